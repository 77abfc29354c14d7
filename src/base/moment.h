// Points in time as users type and read them, to the second.
#pragma once

#include "base/result.h"
#include "base/time.h"

namespace fabscope {

/// "2026-12-25T11:50:05Z", with an offset in place of the Z, or a duration such as "15m" before `now`.
Result<Time> parse_moment(std::string_view text, Time now);

/// RFC 3339, with no fraction if the second is whole.
std::string moment_text(Time time);

}  // namespace fabscope
