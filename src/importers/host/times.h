// When a host's tool ran, and how long the host had been up.
#pragma once

#include "importers/host/report.h"

namespace fabscope::importers::host_tools {

/// From the output of `date`, `date -Is` or `timedatectl`.
std::optional<Timestamp> timestamp_in(std::string_view output);

/// Takes a date such as "2027-01-31" or "20270131-1405" out of a file's name.
std::optional<Timestamp> take_timestamp(std::string& name);

/// From the output of `uptime`, or from /proc/uptime.
std::optional<Duration> uptime_in(std::string_view output);

}  // namespace fabscope::importers::host_tools
