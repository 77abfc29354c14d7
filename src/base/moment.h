// Points in time as users type and read them.
#pragma once

#include "base/result.h"
#include "base/time.h"

namespace fabscope {

/// A date as for `parse_date`, or a duration such as "15m" before `now`. A time with no zone is local, as
/// those that Slurm and the journal print are.
Result<Time> parse_moment(std::string_view text, Time now);

/// RFC 3339, with no fraction if the second is whole.
std::string moment_text(Time time);

}  // namespace fabscope
