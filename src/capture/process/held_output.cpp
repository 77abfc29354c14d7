#include "capture/process/held_output.h"

namespace fabscope::capture {
namespace {

class ScratchFileJob final : public Helper::Job {
 public:
  enum Request : std::uint8_t { publish, discard };

  explicit ScratchFileJob(Output output) : output_(std::move(output)) {}
  ~ScratchFileJob() override {
    if (output_) output_->keep_unfinished();
  }

  Result<Helper::Answer> answer(std::uint32_t request) override {
    if (request == discard) output_.reset();
    if (const Result<> done = output_ ? output_->publish() : Result<>(); !done) return fail(done.error());
    return Helper::Answer();
  }

 private:
  std::optional<Output> output_;
};

}  // namespace

Result<HeldOutput> HeldOutput::hold(Output output) {
  auto helper = Helper::start("the process that names " + output.name(), 60s,
                              [&] { return std::make_unique<ScratchFileJob>(std::move(output)); });
  if (!helper) return fail(helper.error());
  return HeldOutput(std::move(output), std::move(*helper));
}

/// From here on, the scratch file is for the helper's copy to remove.
HeldOutput::HeldOutput(Output output, std::unique_ptr<Helper> helper)
    : output_(std::move(output)),
      helper_(std::move(helper)),
      scratch_path_(output_.scratch_path()),
      unfinished_note_(output_.keep_unfinished()) {}

HeldOutput::~HeldOutput() {
  if (helper_ && !is_kept_) std::ignore = helper_->ask(ScratchFileJob::discard);
}

Result<> HeldOutput::publish() {
  // Here and not in the helper, whose time is limited.
  if (const Result<> synced = output_.would_replace() ? output_.file().sync() : Result<>(); !synced)
    return fail("{}: {}", output_.name(), synced.error().message);
  const auto answer = helper_->ask(ScratchFileJob::publish);
  return answer ? Result<>() : fail(answer.error());
}

std::string HeldOutput::keep_unfinished() {
  is_kept_ = true;
  return unfinished_note_;
}

}  // namespace fabscope::capture
