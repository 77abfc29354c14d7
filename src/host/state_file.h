// The sample that one run of `check --local` leaves for the next. docs/host.md gives the format.
#pragma once

#include "base/text_file.h"
#include "evidence/host.h"

namespace fabscope::host {

/// Nothing for an empty file. Fails on a file that is not one of ours, which must then not be replaced.
Result<std::optional<evidence::HostSample>> read_state(Lines& lines);

/// What `host` shows now, and the best that its earlier sample remembers of each port.
std::string state_text(const evidence::Host& host);

}  // namespace fabscope::host
