// The files of `--thresholds`, `--ignore` and `--expect-down`. An error names the line: a half-read policy
// could hide a fault.
#pragma once

#include "base/text_file.h"
#include "model/policy.h"

namespace fabscope::verdict {

/// Lines of `NAME = NUMBER`.
Result<model::Thresholds> read_thresholds(Lines& lines);

/// Lines of `ENTRY EXPIRY REASON`, split by blanks or as CSV, whose header may give another order. A date
/// alone holds to the end of that day.
Result<std::vector<model::Acknowledgement>> read_acknowledgements(Lines& lines);

/// Slurm's host lists, on any number of lines. It may name no host.
Result<std::vector<std::string>> read_host_list_file(Lines& lines);

constexpr bool has_wildcard(std::string_view text) {
  return text.find_first_of("*?") != std::string_view::npos;
}

}  // namespace fabscope::verdict
