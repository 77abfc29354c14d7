// The files of `--thresholds` and `--ignore`. An error names the line: a half-read policy could hide a fault.
#pragma once

#include "base/text_file.h"
#include "evidence/policy.h"

namespace fabscope::diagnose {

/// Lines of `NAME = NUMBER`.
Result<evidence::Thresholds> read_thresholds(Lines& lines);

/// Lines of `ID EXPIRY REASON`, split by blanks or as CSV, whose header may give another order. A date alone
/// holds to the end of that day.
Result<std::vector<evidence::Acknowledgement>> read_acknowledgements(Lines& lines);

}  // namespace fabscope::diagnose
