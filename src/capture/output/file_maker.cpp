#include "capture/output/file_maker.h"

#include <fcntl.h>

#include <charconv>
#include <filesystem>

#include "base/text/text.h"
#include "packets/file/output_file.h"
#include "packets/file/reader.h"

namespace fabscope::capture {
namespace {

void give_file_to(const std::optional<Account>& owner, int file) {
  // Where the file system refuses, as NFS may, the file stays its creator's, which is no less private.
  if (owner && owner->owns_files) std::ignore = fchown(file, owner->user, owner->group);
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
    const auto refuse = [&](const Error& error) { return fail("{}: {}", name(next_), error.message); };
    const Result<OutputPath> place = OutputPath::resolve(name(next_));
    if (!place) return refuse(place.error());
    // First, so that a disk with room for just so many is enough.
    if (keep_ && next_ - first_ >= *keep_)
      unlinkat(place->folder.get(), std::filesystem::path(name(first_++)).filename().c_str(), 0);
    Result<Descriptor> file = create_private(*place);
    if (!file) return refuse(file.error());
    give_file_to(owner_, file->get());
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

bool holds_packets(const std::string& path) {
  std::error_code missing;
  if (path == "-" || !std::filesystem::is_regular_file(path, missing)) return false;
  Result<File> file = File::open(path);
  if (!file) return false;
  Result<packets::Reader> reader = packets::Reader::open(input::file_source(std::move(*file)), path);
  return reader && (!reader->next().empty() ||
                    std::ranges::any_of(reader->problems(), &model::Problem::loses_evidence));
}

Result<FileMaker> FileMaker::prepare(const Plan& plan, const std::optional<Account>& owner,
                                     std::span<const std::string> inputs) {
  FileMaker maker;
  if (plan.numbered) {
    auto helper = Helper::start("the process that creates the files", 30s,
                                [&] { return std::make_unique<NumberedFiles>(plan, owner); });
    if (!helper) return fail(helper.error());
    maker.numbered_ = std::move(*helper);
    return maker;
  }
  Result<Output> output = Output::open(plan.path, packets::kCaptureOutput, inputs);
  if (!output) return fail(output.error());
  if (!output->is_stream()) give_file_to(owner, output->file().descriptor());
  if (output->would_replace() && holds_packets(plan.path)) {
    Result<HeldOutput> held = HeldOutput::hold(std::move(*output));
    if (!held) return fail(held.error());
    maker.replacement_ = std::make_unique<HeldOutput>(std::move(*held));
  } else {
    maker.single_ = std::move(*output);
  }
  return maker;
}

Result<FileMaker::CreatedFile> FileMaker::next() {
  const auto made = [](const Output& output) {
    return CreatedFile{output.name(), Descriptor(fcntl(output.file().descriptor(), F_DUPFD_CLOEXEC, 0))};
  };
  if (replacement_) return made(replacement_->output());
  if (single_) {
    // With no packets to lose, the file has its name at once and can be read as it grows.
    if (const Result<> named = single_->publish(); !named) return fail(named.error());
    return made(*single_);
  }
  auto answer = numbered_->ask(0);
  if (!answer) return fail(answer.error());
  return CreatedFile{answer->text, std::move(answer->descriptor)};
}

}  // namespace fabscope::capture
