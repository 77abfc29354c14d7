// Which hosts are meant to be alike. docs/collect.md gives the reasons.
#pragma once

#include <span>

#include "model/host.h"

namespace fabscope::rules {

using HostList = std::vector<const model::Host*>;

struct HostGroup {
  HostList members;
  /// The good hosts that they are compared with. Empty if they are compared with each other.
  HostList baseline;
  /// Not all hosts of the check have one name and a number, so that a name says something of a role.
  bool has_telling_names = false;
};

/// Every host that shows all its adapters is in one group, and a host that is there twice only once.
std::vector<HostGroup> group_hosts(std::span<const model::Host> hosts, std::span<const model::Host> baseline);

/// Its name without digits: "gpu" from "gpu017", "rack-n" from "rack3-n12".
std::string role_in_name(const model::Host& host);

/// "MT4129", or as much as is known of the kind of card.
std::string chip_of(const model::HostAdapter& adapter);

}  // namespace fabscope::rules
