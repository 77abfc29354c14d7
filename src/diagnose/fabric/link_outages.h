// When each link was down, and which of those times were restarts of a host or a switch.
#pragma once

#include "diagnose/past/past.h"

namespace fabscope::diagnose {

/// A host or a switch whose links went down together.
struct RestartedDevice {
  std::string name;
  bool is_switch = false;
  /// Its own ends of those links.
  std::vector<evidence::PortRef> ports;
  /// Oldest first. The `link_downs` of each are those that most of the links counted.
  std::vector<Outage> restarts;
  /// False for a host with one link whose counters went on: that looks the same as a cable that was out.
  bool is_certain = false;
  /// The links were never down for long enough for a restart, and went down too often for chance.
  bool keeps_bouncing = false;
};

/// From a store, over its `link_down_window`; or else between the two sweeps.
class LinkOutages {
 public:
  LinkOutages(const evidence::Fabric& fabric, const Past& past, const evidence::Policy& policy);

  /// Oldest first. `port` is either end.
  [[nodiscard]] std::span<const Outage> of(evidence::PortRef port) const;
  [[nodiscard]] const std::vector<RestartedDevice>& restarted() const { return restarted_; }
  /// The store that tells of the link in `port`. Null if only the two sweeps do.
  [[nodiscard]] const evidence::History* history_of(evidence::PortRef port) const;

  /// Whether the link in `port` was down, or trained, between those two ages.
  [[nodiscard]] bool touches(evidence::PortRef port, Duration older, Duration newer) const;
  /// Whether `port` may then have had packets for a route that an outage had just broken.
  [[nodiscard]] bool was_rerouting(evidence::PortRef port, Duration older, Duration newer) const;

 private:
  struct Link {
    std::vector<Outage> outages;
    const evidence::History* history = nullptr;
  };

  void read_link(evidence::PortRef socket, const Past& past);
  [[nodiscard]] bool was_reset(evidence::PortRef port, const Outage& outage) const;
  [[nodiscard]] bool counted_link_down(evidence::PortRef port, const Outage& outage) const;
  void find_restarts_of(RestartedDevice device, const std::vector<evidence::PortRef>& cabled);
  void excuse_bounces(evidence::PortRef port, std::uint64_t most);

  const evidence::Fabric& fabric_;
  const evidence::Policy& policy_;
  std::map<evidence::PortRef, Link> links_;  ///< by their first ends
  std::vector<RestartedDevice> restarted_;
  /// The ages at which a link between switches went down or came up, and for each switch its other links.
  std::set<Duration> trunk_changes_;
  std::map<evidence::NodeIndex, std::set<Duration>> edge_changes_;
};

}  // namespace fabscope::diagnose
