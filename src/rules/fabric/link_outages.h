// When each link was down, and which of those times were restarts of a host or a switch.
#pragma once

#include "rules/context.h"
#include "rules/link/outages.h"

namespace fabscope::rules {

/// From a host's first link to its driver's, on a large server.
inline constexpr Duration kTimeToBoot = 15min;

/// The store that recorded the port's subnet, or null.
const model::History* recording_of(const Context& context, const model::Fabric& fabric, model::PortRef port);

/// Only the baseline, which may be null, knows where a port led that has no link now.
bool is_between_switches(const model::Fabric& fabric, const model::Fabric* baseline, model::PortRef port);

struct PortOutage {
  model::PortRef port;
  Outage* outage = nullptr;
};

/// A host or a switch whose links went down together.
struct RestartedDevice {
  std::string name;
  bool is_switch = false;
  /// Its own ends of those links.
  std::vector<model::PortRef> ports;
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
  /// `baseline` may be null.
  LinkOutages(const model::Fabric& fabric, const model::Fabric* baseline, const Context& context);

  /// Oldest first. `port` is either end.
  [[nodiscard]] std::span<const Outage> of(model::PortRef port) const;
  [[nodiscard]] const std::vector<RestartedDevice>& restarted() const { return restarted_; }
  /// The store that tells of the link in `port`. Null if only the two sweeps do.
  [[nodiscard]] const model::History* history_of(model::PortRef port) const;

  /// Whether the link in `port` was down, or trained, between those two ages.
  [[nodiscard]] bool touches(model::PortRef port, Duration older, Duration newer) const;
  /// Whether switches may then have had packets for routes that an outage had just broken.
  [[nodiscard]] bool was_rerouting(Duration older, Duration newer) const;

 private:
  struct Link {
    std::vector<Outage> outages;
    const model::History* history = nullptr;
  };

  void read_link(model::PortRef link_end, const model::History* history, bool is_trunk);
  [[nodiscard]] bool was_reset(model::PortRef port, const Outage& outage) const;
  [[nodiscard]] bool counted_link_down(model::PortRef port, const Outage& outage) const;
  /// Those of each time at which nearly all the links of `device` were down.
  [[nodiscard]] std::vector<std::vector<PortOutage>> outages_of_whole(
      const RestartedDevice& device, const std::vector<model::PortRef>& cabled);
  struct Candidate;
  [[nodiscard]] std::vector<Candidate> possible_restarts(const RestartedDevice& device,
                                                         const std::vector<model::PortRef>& cabled);
  void find_restarts_of(RestartedDevice device, const std::vector<model::PortRef>& cabled);
  void excuse_bounces(model::PortRef port, std::uint64_t most);

  const model::Fabric& fabric_;
  const model::Policy& policy_;
  std::map<model::PortRef, Link> links_;  ///< by their first ends
  std::vector<RestartedDevice> restarted_;
  /// The ages at which a link between switches went down or came up.
  std::set<Duration> trunk_changes_;
};

}  // namespace fabscope::rules
