#include "collect/slurm/commands.h"

#include <random>

#include "base/os/program.h"
#include "base/text/text.h"
#include "collect/slurm/sacct.h"
#include "collect/slurm/scontrol.h"

namespace fabscope::slurm {
namespace {

/// Room for the records of an array of 10,000 elements.
constexpr std::size_t kMaxAnswerBytes = 32'000'000;
constexpr std::size_t kLongestQuote = 200;

Result<ProgramOutput> run_slurm(const std::string& command, std::vector<std::string> arguments,
                                Duration time_limit) {
  arguments.insert(arguments.begin(), command);
  // Seconds since 1970 are the same in every time zone.
  return run_program({std::move(arguments), {{"SLURM_TIME_FORMAT", "%s"}}, time_limit, kMaxAnswerBytes});
}

/// Slurm's last line says what it gave up on.
Error failure_of(std::string_view command, const ProgramOutput& output) {
  const std::string_view said = trimmed(output.err.empty() ? output.out : output.err);
  if (said.empty()) return {fmt::format("{} failed", command)};
  return {fmt::format("{} failed: {}", command, said.substr(said.rfind('\n') + 1, kLongestQuote))};
}

Answer named_after(std::string_view command, Answer answer) {
  if (answer) return answer;
  return fail("the answer of {} cannot be used: {}", command,
              answer.error().message.substr(0, kLongestQuote));
}

}  // namespace

Answer ask_scontrol(const JobId& id, Duration time_limit) {
  const Result<ProgramOutput> output = run_slurm("scontrol", {"show", "job", id.text()}, time_limit);
  if (!output) return fail(output.error());
  if (output->succeeded) return named_after("scontrol", read_scontrol(output->out, id));
  const Error failure = failure_of("scontrol", *output);
  const bool is_unknown = failure.message.ends_with("Invalid job id specified") ||
                          failure.message.ends_with(fmt::format("Job {} not found", id.text()));
  return is_unknown ? Answer() : fail(failure);
}

Answer ask_sacct(const JobId& id, Duration time_limit) {
  const Result<ProgramOutput> fields = run_slurm("sacct", {"--helpformat"}, time_limit);
  if (!fields) return fail(fields.error());
  std::random_device random;
  const SacctFormat format(fields->out, fmt::format("@{:08x}{:08x},", random(), random()));
  const Result<ProgramOutput> output = run_slurm("sacct", format.arguments(id), time_limit);
  if (!output) return fail(output.error());
  if (!output->succeeded) return fail(failure_of("sacct", *output));
  return named_after("sacct", format.read(output->out, id));
}

}  // namespace fabscope::slurm
