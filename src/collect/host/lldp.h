// What lldpd has heard on this machine's interfaces.
#pragma once

#include <map>
#include <set>

#include "base/result.h"
#include "model/host_setup.h"

namespace fabscope::host {

/// By which the host knows its own frames, and those of its cards' firmware.
struct OwnNames {
  /// Without their domains.
  std::set<std::string> hosts;
  /// As sysfs writes them.
  std::set<std::string> mac_addresses;
};

/// By interface.
using Neighbours = std::map<std::string, model::Neighbour>;

/// `json` is lldpcli's format "json0". Of several neighbours on an interface it gives the switch, or none if
/// that cannot be told.
Result<Neighbours> neighbours_in(std::string_view json, const OwnNames& own);

Result<Neighbours> ask_lldpd(const OwnNames& own);

}  // namespace fabscope::host
