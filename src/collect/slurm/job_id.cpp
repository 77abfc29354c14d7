#include "collect/slurm/job_id.h"

#include "base/text/parse.h"

namespace fabscope::slurm {

std::string JobId::text() const {
  if (element) return fmt::format("{}_{}", number, *element);
  if (component) return fmt::format("{}+{}", number, *component);
  return std::to_string(number);
}

std::optional<std::uint32_t> job_number(std::string_view text) {
  // The values above it mean "none" and "all" to Slurm.
  constexpr std::uint64_t kLargest = UINT32_MAX - 2;
  const std::optional<std::uint64_t> number = whole_number(text);
  if (!number || *number > kLargest) return std::nullopt;
  return static_cast<std::uint32_t>(*number);
}

Result<JobId> parse_job_id(std::string_view text) {
  const std::size_t mark = text.find_first_of("_+");
  const bool has_part = mark != std::string_view::npos;
  // Asked for job 0, scontrol shows every job.
  JobId id{job_number(text.substr(0, mark)).value_or(0)};
  if (has_part) (text[mark] == '_' ? id.element : id.component) = job_number(text.substr(mark + 1));
  if (id.number == 0 || (has_part && !id.element && !id.component))
    return fail("'{}' is not a job's ID, such as 1234, 1234_7 or 1234+1", text);
  return id;
}

}  // namespace fabscope::slurm
