// Whom a server takes tests from.
#pragma once

#include <set>

#include "bench/protocol/net.h"

namespace fabscope::bench {

/// Holds nobody until something is added.
class AllowList {
 public:
  /// Loopback, the private and link-local ranges, and the subnets that this host is on at the time of asking.
  static AllowList by_default();

  /// Items between commas: an address, a network such as 192.0.2.0/24, "default" or "any".
  Result<> add(const std::string& items);

  [[nodiscard]] bool holds(const HostBytes& host) const;

 private:
  std::vector<Network> networks_;
  /// Networks of one address, of which a mesh has thousands.
  std::set<HostBytes> hosts_;
  bool has_own_subnets_ = false;
};

}  // namespace fabscope::bench
