// The spellings of sysfs.
#pragma once

#include <utility>

#include "model/host.h"

namespace fabscope::host {

/// "ACTIVE" from "4: ACTIVE".
std::string state_name(std::string_view text);

/// 16 from "16.0 GT/s PCIe".
std::optional<double> leading_number(std::string_view text);

/// The width and speed, and the bits a second, from "2.5 Gb/sec (1X SDR)".
std::pair<model::LinkRate, std::optional<std::uint64_t>> port_rate(std::string_view text);

/// Nothing for an empty entry of a GID table.
std::optional<Address> gid_in_use(const std::string& text);

}  // namespace fabscope::host
