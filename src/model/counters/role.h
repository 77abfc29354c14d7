// What a counter counts, whatever its vendor calls it. Rules ask for roles, and never for names.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace fabscope::model {

enum class Role : std::uint8_t {
  none,
  // Traffic, which the others are measured against.
  sent_data,
  received_data,
  rdma_packets,
  received_frames,  ///< of any Ethernet traffic
  // The link.
  link_downs,
  carrier_losses,  ///< also increased by a change of the interface's settings
  physical_errors,
  link_recoveries,
  uncorrectable_blocks,
  corrected_errors,
  upstream_errors,  ///< packets that were damaged on an earlier cable
  // Packets that a port did not pass on.
  discards,
  congestion_discards,
  no_route_drops,
  partition_drops,
  management_drops,
  adapter_discards,
  // The transport.
  bad_checksums,
  retransmissions,
  routine_retransmissions,  ///< of a transport that is built for a lossy network
  duplicate_requests,
  timeouts,
  retries_exceeded,
  failed_requests,
  flushed_requests,
  remote_errors,
  path_events,  ///< evidence for a loss, and none by themselves
  no_receive_buffer,
  other_errors,
  // Flow and congestion control.
  wait_ticks,
  paused_time,
  pausing_time,
  pause_frames,
  pause_storm_warnings,
  pause_storm_errors,
  cnps,
  ecn_marks,
  // The kernel's sockets.
  socket_overflows,
  send_queue_overflows,
  closed_ports,
  lost_fragments,
  fragmented_datagrams,
};

/// What `history --by` and `top` rank ports by.
enum class Category : std::uint8_t { errors, discards, congestion, traffic, other };

inline constexpr std::array<std::string_view, 4> kCategoryNames{"errors", "discards", "congestion",
                                                                "traffic"};

Category category_of(Role role);

/// What it says of a link test that such a counter increased. Empty if sound traffic increases it.
std::string_view explanation_of(Role role);

/// A damaged signal increases it, at the port that receives the signal.
constexpr bool is_physical_error(Role role) {
  return role == Role::physical_errors || role == Role::link_recoveries || role == Role::uncorrectable_blocks;
}

constexpr bool counts_link_downs(Role role) {
  return role == Role::link_downs || role == Role::carrier_losses;
}

/// A healthy port never counts these, so a fault could hide behind one that is saturated. Discards fill up
/// whenever a host restarts under traffic.
constexpr bool shows_link_faults(Role role) { return is_physical_error(role) || role == Role::link_downs; }

/// A packet that the fabric lost or damaged shows in one of these.
constexpr bool counts_lost_packets(Role role) {
  return shows_link_faults(role) || (role >= Role::discards && role <= Role::partition_drops);
}

}  // namespace fabscope::model
