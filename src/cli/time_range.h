// `--since` and `--until`, which are read together.
#pragma once

#include "base/time.h"
#include "cli/command.h"

namespace fabscope::cli {

struct TimeRangeParsers {
  ValueParser since;
  ValueParser until;
};

/// An end such as "17:00" is the first after the start. The arguments must outlive the parsers.
TimeRangeParsers into_time_range(std::optional<Time>& since, std::optional<Time>& until);

}  // namespace fabscope::cli
