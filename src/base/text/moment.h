// Points in time as users type and read them.
#pragma once

#include <optional>

#include "base/result.h"
#include "base/text/date.h"
#include "base/time.h"

namespace fabscope {

/// A date as for `parse_date`, an age such as "15m", or a time as Slurm and journalctl take or print it;
/// docs/history.md lists the forms. A time with no zone is local. One that lacks its day or year is the
/// latest such time up to `now`; or, as the end of a range that begins at `start`, the first after that.
Result<Time> parse_moment(std::string_view text, Time now, std::optional<Time> start = std::nullopt);

/// A date with no zone is local.
Time time_of(const Date& date);

/// "90d", "6mo", "1y" or "1 day 12h". It needs a unit.
Result<Duration> parse_age(std::string_view text);

/// Whether it is what Slurm prints for a time that has not come, which `parse_moment` takes for now.
bool is_unset_time(std::string_view text);

/// RFC 3339, with no fraction if the second is whole.
std::string moment_text(Time time);

}  // namespace fabscope
