#include "input/temporary.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <cstdlib>
#include <filesystem>

namespace fabscope::input {
namespace {

std::string temporary_place() {
  const char* chosen = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): nothing sets the environment
  if (chosen != nullptr && *chosen != '\0') return chosen;
  return ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

tl::unexpected<Error> copy_failure(const std::string& why) {
  return fail("cannot make a temporary copy in {}: {}; TMPDIR can name another folder", temporary_place(),
              why);
}

Result<Descriptor> make_unnamed_file() {
  std::string path = temporary_place() + "/fabscope-XXXXXX";
  Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
  if (!file || ::unlink(path.c_str()) != 0) return copy_failure(errno_text());
  return file;
}

/// It leaves some of the disk to the machine's other programs.
Result<> write_copy(const Descriptor& file, Bytes bytes, std::uint64_t offset) {
  constexpr std::uint64_t kSpareBytes = 100'000'000;
  struct statvfs disk{};
  if (::fstatvfs(file.get(), &disk) == 0 && disk.f_blocks > 0 &&
      disk.f_bavail * disk.f_frsize < std::min(kSpareBytes, disk.f_blocks * disk.f_frsize / 10))
    return copy_failure("the disk is nearly full");
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno != EINTR) return copy_failure(errno_text());
    const auto written = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    bytes = bytes.subspan(written);
    offset += written;
  }
  return {};
}

}  // namespace

/// Where a copy lies in the spool, and how its original ended.
struct Spool::Contents {
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  std::vector<Extent> extents;
  std::optional<Error> error;
  bool was_cut = false;
};

class Spool::Copy final : public Source {
 public:
  Copy(std::shared_ptr<const Spool> spool, Contents rest)
      : spool_(std::move(spool)), rest_(std::move(rest)) {}

  Result<std::size_t> read(MutableBytes into) override {
    if (next_ == rest_.extents.size()) return rest_.error ? Result<std::size_t>(fail(*rest_.error)) : 0;
    auto& [offset, size] = rest_.extents[next_];
    const ssize_t count =
        ::pread(spool_->file_->get(), into.data(), std::min(into.size(), size), static_cast<off_t>(offset));
    if (count <= 0) return fail("cannot read its temporary copy: {}", errno_text());
    offset += static_cast<std::size_t>(count);
    size -= static_cast<std::size_t>(count);
    if (size == 0) ++next_;
    return static_cast<std::size_t>(count);
  }

  [[nodiscard]] bool was_cut() const override { return rest_.was_cut; }

 private:
  std::shared_ptr<const Spool> spool_;
  Contents rest_;
  std::size_t next_ = 0;
};

Result<OpenStream> Spool::add(Stream& stream) {
  std::call_once(is_made_, [this] { file_ = make_unnamed_file(); });
  if (!file_) return fail(file_.error());
  Contents copy;
  while (stream.fill(1)) {
    const Bytes bytes = stream.window();
    const std::uint64_t offset = size_.fetch_add(bytes.size());
    if (const Result<> written = write_copy(*file_, bytes, offset); !written) return fail(written.error());
    if (copy.extents.empty() || copy.extents.back().offset + copy.extents.back().size != offset)
      copy.extents.push_back({offset, 0});
    copy.extents.back().size += bytes.size();
    stream.consume(bytes.size());
  }
  copy.error = stream.error();
  copy.was_cut = stream.was_cut();
  return OpenStream([spool = shared_from_this(), copy = std::move(copy)]() -> Result<Stream> {
    return Stream(std::make_unique<Copy>(spool, copy));
  });
}

Result<std::unique_ptr<TemporaryFolder>> TemporaryFolder::make() {
  std::string path = temporary_place() + "/fabscope-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) return copy_failure(errno_text());
  return std::make_unique<TemporaryFolder>(std::move(path));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Result<std::string> TemporaryFolder::add(std::string_view name, Stream stream) const {
  std::string path = fmt::format("{}/{}", path_, name);
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return copy_failure(errno_text());
  for (; stream.fill(1); stream.consume(stream.window().size())) {
    if (const Result<> written = write_copy(file, stream.window(), stream.offset()); !written)
      return fail(written.error());
  }
  if (const auto failure = stream.failure()) return fail(*failure);
  return path;
}

}  // namespace fabscope::input
