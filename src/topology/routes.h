// The routes between two ports, and the hosts whose routes cross a cable.
#pragma once

#include <functional>
#include <span>

#include "model/route.h"
#include "topology/paths/next_hops.h"

namespace fabscope::topology {

/// Why the forwarding table of `node` has no exit for `lid`.
model::Route::End end_without_entry(const model::Node& node, Lid lid);

/// How a route to `to` ends when it leaves by `exit`. Nothing if it goes on to another switch.
std::optional<model::Route::End> end_after(const model::Fabric& fabric, model::PortRef exit,
                                           model::PortRef to);

/// The route that the forwarding tables give. Either end may be a switch's port 0. `lid` is one of the
/// destination's, if not its first.
model::Route trace(const model::Fabric& fabric, model::PortRef from, model::PortRef to, Lid lid = {});

/// For each hop of the shortest paths between two ports, the exits that a packet may take. Empty if no cables
/// lead there.
std::vector<std::vector<model::PortRef>> possible_hops(const model::Fabric& fabric, model::PortRef from,
                                                       model::PortRef to);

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

  /// Every adapter whose packets for `to` leave by `exit`.
  void senders(model::PortRef exit, const Destination& to,
               const std::function<void(std::uint32_t)>& visit) const;

  const model::Fabric& fabric_;
  std::vector<Host> hosts_;
  std::vector<std::uint32_t> host_of_;  ///< by node
};

}  // namespace fabscope::topology
