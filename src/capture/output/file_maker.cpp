#include "capture/output/file_maker.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>
#include <filesystem>

#include "base/text.h"

namespace fabscope::capture {
namespace {

constexpr mode_t kOwnerOnly = S_IRUSR | S_IWUSR;

Result<Descriptor> create_new(const std::string& path, const std::optional<Account>& owner) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kOwnerOnly));
  if (!file) return fail("{}: cannot create: {}", path, errno_text());
  // Where the file system refuses, as NFS may, the file stays its creator's, which is no less private.
  if (owner && owner->owns_files) std::ignore = fchown(file.get(), owner->user, owner->group);
  return file;
}

/// It may be a named pipe or a device. Its owner stays.
Result<Descriptor> open_existing(const std::string& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kOwnerOnly));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return fail("{}: cannot create: {}", path, errno_text());
  // This fails on another user's file, who has then chosen to share it.
  if (S_ISREG(status.st_mode)) fchmod(file.get(), kOwnerOnly);
  return file;
}

class NumberedFiles final : public Helper::Job {
 public:
  NumberedFiles(const FileMaker::Plan& plan, std::optional<Account> owner)
      : keep_(plan.keep), owner_(std::move(owner)) {
    std::filesystem::path path(plan.path);
    if (lower_case(path.extension().string()) == ".zst") {
      suffix_ = path.extension().string();
      path.replace_extension();
    }
    suffix_.insert(0, path.extension().string());
    prefix_ = path.replace_extension().string() + '-';
    first_ = next_ = highest_number() + 1;
  }

  Result<Helper::Answer> answer(std::uint32_t /*request*/) override {
    // First, so that a disk with room for just so many is enough.
    if (keep_ && next_ - first_ >= *keep_) unlink(name(first_++).c_str());
    auto file = create_new(name(next_), owner_);
    if (!file) return fail(file.error());
    return Helper::Answer{name(next_++), std::move(*file)};
  }

 private:
  [[nodiscard]] std::string name(std::uint64_t number) const {
    return fmt::format("{}{:05}{}", prefix_, number, suffix_);
  }

  /// A capture that is started again must not replace what it caught last night.
  [[nodiscard]] std::uint64_t highest_number() const {
    const std::filesystem::path prefix(prefix_);
    const std::string start = prefix.filename().string();
    std::uint32_t highest = 0;
    std::error_code unreadable;
    for (std::filesystem::directory_iterator entry(prefix.parent_path() / ".", unreadable), end; entry != end;
         entry.increment(unreadable)) {
      const std::string file = entry->path().filename().string();
      if (!file.starts_with(start)) continue;
      std::uint32_t number = 0;
      const auto parsed = std::from_chars(file.data() + start.size(), file.data() + file.size(), number);
      if (parsed.ptr == suffix_) highest = std::max(highest, number);
    }
    return highest;
  }

  std::optional<std::uint64_t> keep_;
  std::optional<Account> owner_;
  std::string prefix_;
  std::string suffix_;
  std::uint64_t first_ = 0;
  std::uint64_t next_ = 0;
};

}  // namespace

Result<FileMaker> FileMaker::prepare(Plan plan, std::optional<Account> owner) {
  FileMaker maker;
  if (plan.numbered) {
    auto helper = Helper::start("the process that creates the files", 30s,
                                [&] { return std::make_unique<NumberedFiles>(plan, owner); });
    if (!helper) return fail(helper.error());
    maker.helper_ = std::move(*helper);
  }
  maker.plan_ = std::move(plan);
  maker.owner_ = std::move(owner);
  return maker;
}

Result<FileMaker::Made> FileMaker::next() {
  if (helper_) {
    auto answer = helper_->ask(0);
    if (!answer) return fail(answer.error());
    return Made{answer->text, std::move(answer->descriptor)};
  }
  if (plan_.path == "-") return Made{"standard output", Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0))};
  auto file = create_new(plan_.path, owner_);
  if (!file) file = open_existing(plan_.path);
  if (!file) return fail(file.error());
  return Made{plan_.path, std::move(*file)};
}

}  // namespace fabscope::capture
