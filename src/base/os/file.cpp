#include "base/os/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/os/interrupt.h"

namespace fabscope {

Result<File> File::open(const std::string& path) {
  if (path == "-") return File(STDIN_FILENO, false);
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return fail("cannot open: {}", errno_text());
  return File(descriptor, true);
}

File File::standard_output() { return {STDOUT_FILENO, false}; }

File::File(File&& other) noexcept
    : descriptor_(other.descriptor_), owned_(std::exchange(other.owned_, false)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(owned_, other.owned_);
  return *this;
}

File::~File() {
  if (owned_) ::close(descriptor_);
}

Result<std::size_t> File::read(MutableBytes into) const {
  while (!interrupted()) {
    const ssize_t count = ::read(descriptor_, into.data(), into.size());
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
