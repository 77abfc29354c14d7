// The kinds of finding, and all that depends on a finding's kind: one row each, in kinds.cpp.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace fabscope::model {

/// In the order in which findings of one severity are listed.
enum class Kind : std::uint8_t {
  subnet_manager,
  duplicate_id,
  port_down,
  no_response,
  link_missing,
  quarantined,
  route_broken,
  credit_loop,
  restart,
  link_flapping,
  link_errors,
  module_alarm,
  overheating,
  link_degraded,
  cables_swapped,
  link_miswired,
  slow_link,
  slow_host,
  peer_silent,
  mtu_mismatch,
  connection_refused,
  remote_error,
  pause_storm,
  corruption,
  packet_loss,
  receiver_not_ready,
  reordering,
  duplication,
  congestion,
  route_imbalance,
  host_config,
  job_fault,
  link_wear,
  mixed_firmware,
  changed,
  tool_warning,
  impossible_reading,
  counter_saturated,
  capture_gaps,
};

struct KindInfo {
  enum Trait : std::uint8_t {
    /// Draining the host cures it. The other kinds are faults of the job, the routing or the plan, which
    /// another host would share.
    kDrains = 1 << 0,
    /// One look shows it, with no earlier counters. Once it has ended it is over, whereas errors pause.
    kIsState = 1 << 1,
    /// It touches every job, wherever that runs.
    kIsEverywhere = 1 << 2,
    /// It may show for a moment while the subnet manager works, after any change.
    kShowsWhileSettling = 1 << 3,
  };

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }

  Kind kind{};
  /// In JSON, text and ids.
  std::string_view name;
  int traits = 0;
  /// The kinds of event with which such a fault begins.
  std::array<std::string_view, 2> onsets;
};

std::span<const KindInfo> all_kinds();
const KindInfo& info_of(Kind kind);
inline std::string_view name_of(Kind kind) { return info_of(kind).name; }
std::optional<Kind> kind_named(std::string_view name);

}  // namespace fabscope::model
