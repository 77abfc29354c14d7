// What the counters of the kernel and of each driver count.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fabscope::model {

enum class Meaning : std::uint8_t {
  unknown,
  // Traffic, which the others are measured against.
  rdma_packets,
  received_frames,  ///< of any Ethernet traffic
  sent_words,
  // The link.
  link_downs,
  carrier_losses,  ///< also raised by a change of the interface's settings
  physical_errors,
  corrected_errors,
  // The transport.
  bad_icrcs,
  retransmissions,
  routine_retransmissions,  ///< of a transport that is built for a lossy network
  timeouts,
  retries_exceeded,
  failed_requests,
  flushed_requests,
  remote_errors,
  path_events,  ///< evidence for a loss, and none by themselves
  // The receiver.
  no_receive_buffer,
  adapter_discards,
  // Flow and congestion control.
  paused_microseconds,
  pausing_microseconds,
  pause_frames,
  pause_storm_warnings,
  pause_storm_errors,
  cnps,
  ecn_marks,
  wait_ticks,
};

/// By the name in sysfs or `ethtool -S`, or that which `member_counter` gives.
Meaning meaning_of(std::string_view counter);

constexpr bool counts_link_downs(Meaning meaning) {
  return meaning == Meaning::link_downs || meaning == Meaning::carrier_losses;
}

/// "eth0__rx_crc_errors", in the letters that a store keeps.
std::string member_counter(std::string_view interface, std::string_view counter);

/// "rx_crc_errors" from that. Any other name as it is.
std::string_view without_member(std::string_view counter);

}  // namespace fabscope::model
