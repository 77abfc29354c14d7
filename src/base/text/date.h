// Dates as people type them.
#pragma once

#include "base/result.h"
#include "base/time.h"

namespace fabscope {

struct Date {
  /// Midnight if no time of day was given. A time with no zone is UTC.
  Time time;
  bool has_time_of_day = false;
  bool has_zone = false;
};

/// "2027-01-31", "2027/1/31", "31.01.2027", "1/31/2027", "31 Jan 2027" or "January 31, 2027", and then
/// perhaps "14:05", "2:05:09 PM" or "T14:05:09.5+01:00". Fails, naming both readings, on one such as
/// "01/02/2027".
Result<Date> parse_date(std::string_view text);

}  // namespace fabscope
