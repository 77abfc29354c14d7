#include "model/kinds.h"

#include <algorithm>

#include "model/events.h"

namespace fabscope::model {
namespace {

constexpr auto kKinds = [] {
  using enum Kind;
  using enum KindInfo::Trait;
  using namespace change;
  return std::to_array<KindInfo>({
      {subnet_manager, "subnet-manager", kIsEverywhere, {kManager}},
      {duplicate_id, "duplicate-id", kDrains | kIsState, {kDiscovery}},
      {port_down, "port-down", kDrains | kIsState, {kLinkDown, kNodeGone}},
      {no_response, "no-response", kDrains | kIsState | kShowsWhileSettling, {kLinkDown, kNodeGone}},
      {link_missing, "link-missing", kDrains | kIsState, {kLinkDown, kNodeGone}},
      {quarantined, "quarantined", kDrains | kIsState, {kDiscovery}},
      {route_broken, "route-broken", kShowsWhileSettling, {kRoutes}},
      {credit_loop, "credit-loop", kIsEverywhere | kShowsWhileSettling, {kRoutes}},
      {restart, "restart", kIsState},
      {link_flapping, "link-flapping", kDrains},
      {link_errors, "link-errors", kDrains, {kLinkQuality}},
      {module_alarm, "module-alarm", kDrains | kIsState},
      {overheating, "overheating", kDrains | kIsState},
      {link_degraded, "link-degraded", kDrains | kIsState, {kLinkRate, kLinkUp}},
      {cables_swapped, "cables-swapped", 0, {kLinkUp}},
      {link_miswired, "link-miswired", 0, {kLinkUp}},
      {slow_link, "slow-link", kDrains},
      {slow_host, "slow-host", kDrains},
      {peer_silent, "peer-silent", kDrains},
      {mtu_mismatch, "mtu-mismatch", kDrains},
      {connection_refused, "connection-refused"},
      {remote_error, "remote-error"},
      {pause_storm, "pause-storm", kDrains},
      {corruption, "corruption", kDrains},
      {packet_loss, "packet-loss", kDrains},
      {receiver_not_ready, "receiver-not-ready"},
      {reordering, "reordering"},
      {duplication, "duplication"},
      {congestion, "congestion"},
      {route_imbalance, "route-imbalance", kShowsWhileSettling},
      {host_config, "host-config", kDrains | kIsState},
      {job_fault, "job-fault"},
      {link_wear, "link-wear"},
      {mixed_firmware, "mixed-firmware", kIsState},
      {changed, "changed"},
      {tool_warning, "tool-warning"},
      {impossible_reading, "impossible-reading"},
      {counter_saturated, "counter-saturated"},
      {capture_gaps, "capture-gaps"},
  });
}();

static_assert(std::ranges::is_sorted(kKinds, {}, &KindInfo::kind) &&
                  kKinds.size() == static_cast<std::size_t>(Kind::capture_gaps) + 1,
              "each kind has its row, in the order of the enum");

}  // namespace

std::span<const KindInfo> all_kinds() { return kKinds; }

const KindInfo& info_of(Kind kind) { return kKinds.at(static_cast<std::size_t>(kind)); }

std::optional<Kind> kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kKinds, name, &KindInfo::name);
  return found == kKinds.end() ? std::nullopt : std::optional(found->kind);
}

}  // namespace fabscope::model
