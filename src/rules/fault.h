// The types of symptom. They are finer than the kinds of finding: a narrow PCIe link and a small MTU are both
// `host-config`, and explain different things. verdict/causes.cpp says which explains which.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

namespace fabscope::rules {

/// Causes come before their effects.
enum class Fault : std::uint8_t {
  // Links.
  duplicate_id,
  quarantined,
  flapping_and_down,  ///< the last reading caught a flapping link in one of its outages
  switch_down,
  link_lost,
  miswired,
  silent_neighbour,
  port_down,
  slow_port,  ///< by its own host's measure
  restart,
  bouncing_device,  ///< all the links of a host or a switch go down together
  flapping,
  sick_switch,  ///< errors on most of its cables
  link_errors,
  ended_link_fault,     ///< a fault of a link that was over by the end of the range
  lifetime_errors,      ///< in all the time that its counters have run
  lifetime_link_downs,  ///< likewise
  few_link_downs,       ///< no more than a repair or a restart would bring
  lanes_down,
  weak_signal,
  slow_cable,
  integrity_score,
  logged_link_down,  ///< once, often or for good, by a log; `Symptom::also` says which
  // The subnet.
  missing_rail,
  no_manager,
  lost_manager,
  unconfigured_port,
  unrouted_port,
  dead_end,  ///< routes that lead to a port with no cable
  broken_routes,
  unanswered_query,
  // Hosts.
  narrow_pcie,
  small_mtu,
  pausing_host,
  adapter_drops,
  // Traffic, as a fabric's counters, a mesh or a capture show it.
  full_trunk,
  stalled_trunk,
  full_host_link,
  slow_receiver,
  port_discards,
  mtu_mismatch,
  corruption,
  packet_loss,
  slow_path,
  incast,  ///< switches mark the traffic to one host, which does not pause them, while a mesh runs
  slow_host,
  queue_at_host,  ///< as `incast`, but seen from one sender only, or minutes from the mesh
  delayed_host,   ///< as `slow_host`, but the smallest messages are late too, as they are behind a queue
  peer_silent,
  congestion,
  no_receive_buffers,
  // Traffic, as the counters of a host show it. They do not say where on the way the fault is.
  felt_corruption,
  felt_loss,
  felt_silence,
  felt_congestion,
  felt_missing_buffers,
  // What a job's log shows, and other evidence must place.
  job_timeout,
  job_hang,
  // What adds to the picture of a link.
  wear,
  link_detail,
  old_errors,
  link_down_time,
  stuck_counter,
  tool_error,  ///< by the tool that wrote the file
  /// It neither explains another symptom, nor is explained by one.
  other,

  // Never a symptom's own type: what it amounts to as well, in `Symptom::also`.
  error_flood,
  discarding,
};

class FaultSet {
 public:
  constexpr FaultSet() = default;
  constexpr FaultSet(std::initializer_list<Fault> faults) {
    for (const Fault fault : faults) {
      const auto index = static_cast<unsigned>(fault);
      words_[index / 64] |= std::uint64_t{1} << (index % 64);
    }
  }

  [[nodiscard]] constexpr bool meets(const FaultSet& other) const {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      if ((words_[word] & other.words_[word]) != 0) return true;
    }
    return false;
  }
  [[nodiscard]] constexpr bool has(Fault fault) const { return meets({fault}); }
  [[nodiscard]] constexpr bool empty() const { return !meets(*this); }
  constexpr FaultSet operator|(FaultSet other) const {
    for (std::size_t word = 0; word < words_.size(); ++word) other.words_[word] |= words_[word];
    return other;
  }

 private:
  /// A bit for each value that a `Fault` can have. In C++20 std::bitset cannot build a constant table.
  std::array<std::uint64_t, 4> words_{};
};

}  // namespace fabscope::rules
