// Following forwarding tables.
#pragma once

#include <functional>
#include <span>

#include "model/route.h"

namespace fabscope::topology {

/// Either end may be a switch's port 0. `lid` is one of the destination's, if not its first.
model::Route trace(const model::Fabric& fabric, model::PortRef from, model::PortRef to, Lid lid = {});

/// The adapter ports that can send and receive, by host. Borrows the fabric.
class HostPairs {
 public:
  explicit HostPairs(const model::Fabric& fabric);

  /// Visits once each ordered pair of different hosts with a route over any of these cables, in either
  /// direction. The time grows with the pairs visited and the switches, never with all pairs.
  void crossing(std::span<const model::PortRef> cables,
                const std::function<void(model::HostPair)>& visit) const;
  [[nodiscard]] std::uint64_t count_crossing(std::span<const model::PortRef> cables) const;

 private:
  static constexpr std::uint32_t kNoHost = UINT32_MAX;

  struct Host {
    std::string name;
    std::vector<model::PortRef> ports;
  };

  /// Every adapter whose packets for `lid` leave by `exit`.
  void senders(model::PortRef exit, Lid lid, const std::function<void(std::uint32_t)>& visit) const;

  const model::Fabric& fabric_;
  std::vector<Host> hosts_;
  std::vector<std::uint32_t> host_of_;  ///< by node
};

}  // namespace fabscope::topology
