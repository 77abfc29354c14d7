#include "base/os/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/os/interrupt.h"

namespace fabscope {

/// An input that cannot be opened a second time, and the bytes that previews have taken from it.
struct File::Previewed {
  /// Those that wait for their next `open`, by path.
  static inline std::map<std::string, std::shared_ptr<Previewed>> waiting;
  static inline std::mutex mutex;

  File file;
  std::string bytes;
  std::size_t position = 0;
  bool is_recording = true;
};

Result<File> File::open_to_preview(const std::string& path) {
  Result<File> file = open(path);
  if (!file || (path != "-" && file->is_regular())) return file;
  File view(file->descriptor_, false);
  view.previewed_ =
      file->previewed_ ? file->previewed_ : std::make_shared<Previewed>(Previewed{std::move(*file)});
  view.previewed_->is_recording = true;
  const std::scoped_lock lock(Previewed::mutex);
  Previewed::waiting[path] = view.previewed_;
  return view;
}

Result<File> File::open(const std::string& path) {
  std::unique_lock lock(Previewed::mutex);
  if (auto entry = Previewed::waiting.extract(path)) {
    File file(entry.mapped()->file.descriptor_, false);
    file.previewed_ = std::move(entry.mapped());
    file.previewed_->position = 0;
    file.previewed_->is_recording = false;
    return file;
  }
  lock.unlock();
  if (path == "-") return File(STDIN_FILENO, false);
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return fail("cannot open: {}", errno_text());
  return File(descriptor, true);
}

File File::standard_output() { return {STDOUT_FILENO, false}; }

File::File(File&& other) noexcept
    : descriptor_(other.descriptor_),
      owned_(std::exchange(other.owned_, false)),
      previewed_(std::move(other.previewed_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(owned_, other.owned_);
  std::swap(previewed_, other.previewed_);
  return *this;
}

File::~File() {
  if (owned_) ::close(descriptor_);
}

Result<std::size_t> File::read(MutableBytes into) const {
  constexpr std::size_t kLongestPreview = 64 << 20;
  if (previewed_ && previewed_->position < previewed_->bytes.size()) {
    const Bytes kept = up_to(as_bytes(previewed_->bytes).subspan(previewed_->position), into.size());
    std::ranges::copy(kept, into.begin());
    previewed_->position += kept.size();
    return kept.size();
  }
  const bool is_recording = previewed_ && previewed_->is_recording;
  if (is_recording && previewed_->bytes.size() > kLongestPreview)
    return fail("its first 64 MiB do not show what it is");
  while (!interrupted()) {
    const ssize_t count = ::read(descriptor_, into.data(), into.size());
    if (count > 0 && is_recording) {
      previewed_->bytes += as_text(into.first(static_cast<std::size_t>(count)));
      previewed_->position = previewed_->bytes.size();
    }
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) return fail("cannot read: {}", errno_text());
  }
  return 0;
}

Result<> File::write(Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return fail("cannot write: {}", errno_text());
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  return {};
}

Result<> File::sync() const {
  if (::fsync(descriptor_) != 0) return fail("cannot write: {}", errno_text());
  return {};
}

std::string File::peek(std::size_t size) const {
  std::string start(size, '\0');
  const ssize_t count =
      is_regular() ? ::pread(descriptor_, start.data(), size, ::lseek(descriptor_, 0, SEEK_CUR)) : 0;
  start.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return start;
}

bool File::is_regular() const {
  struct stat status{};
  return ::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
}

bool File::is_terminal() const { return ::isatty(descriptor_) != 0; }

}  // namespace fabscope
