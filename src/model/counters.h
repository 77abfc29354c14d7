// Port counters, and how far they rose between two readings.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace fabscope::model {

/// The first twelve are in the order of their bits in PortCounters' reset mask.
enum class Counter : std::uint8_t {
  symbol_errors,
  link_recoveries,
  link_downs,
  rcv_errors,
  rcv_remote_errors,
  rcv_relay_errors,
  xmit_discards,
  xmit_constraint_errors,
  rcv_constraint_errors,
  link_integrity_errors,
  buffer_overruns,
  vl15_dropped,
  xmit_wait,
  xmit_bytes,
  rcv_bytes,
  xmit_packets,
  rcv_packets,
  fec_corrected,
  fec_uncorrectable,
  // Only Omni-Path has the rest.
  uncorrectable_errors,
  config_errors,
  congestion_discards,
  congested_time,
  marked_fecn,
  rcv_fecn,
  rcv_becn,
  wasted_flits,
  wait_data,
  rcv_bubbles,
};

struct CounterInfo {
  Counter counter;
  std::string_view key;    ///< in JSON; the name of its file in sysfs, unless the unit differs
  std::string_view title;  ///< as perfquery prints it
  unsigned bits;           ///< of its narrowest form
};

inline constexpr auto kCounters = std::to_array<CounterInfo>({
    {Counter::symbol_errors, "symbol_error", "SymbolErrorCounter", 16},
    {Counter::link_recoveries, "link_error_recovery", "LinkErrorRecoveryCounter", 8},
    {Counter::link_downs, "link_downed", "LinkDownedCounter", 8},
    {Counter::rcv_errors, "port_rcv_errors", "PortRcvErrors", 16},
    {Counter::rcv_remote_errors, "port_rcv_remote_physical_errors", "PortRcvRemotePhysicalErrors", 16},
    {Counter::rcv_relay_errors, "port_rcv_switch_relay_errors", "PortRcvSwitchRelayErrors", 16},
    {Counter::xmit_discards, "port_xmit_discards", "PortXmitDiscards", 16},
    {Counter::xmit_constraint_errors, "port_xmit_constraint_errors", "PortXmitConstraintErrors", 8},
    {Counter::rcv_constraint_errors, "port_rcv_constraint_errors", "PortRcvConstraintErrors", 8},
    {Counter::link_integrity_errors, "local_link_integrity_errors", "LocalLinkIntegrityErrors", 4},
    {Counter::buffer_overruns, "excessive_buffer_overrun_errors", "ExcessiveBufferOverrunErrors", 4},
    {Counter::vl15_dropped, "VL15_dropped", "VL15Dropped", 16},
    {Counter::xmit_wait, "port_xmit_wait", "PortXmitWait", 32},
    {Counter::xmit_bytes, "port_xmit_bytes", "PortXmitData", 32},
    {Counter::rcv_bytes, "port_rcv_bytes", "PortRcvData", 32},
    {Counter::xmit_packets, "port_xmit_packets", "PortXmitPkts", 32},
    {Counter::rcv_packets, "port_rcv_packets", "PortRcvPkts", 32},
    {Counter::fec_corrected, "fec_corrected_blocks", "FECCorrectableBlocks", 32},
    {Counter::fec_uncorrectable, "fec_uncorrectable_blocks", "FECUncorrectableBlocks", 32},
    {Counter::uncorrectable_errors, "uncorrectable_errors", "UncorrectableErrors", 8},
    {Counter::config_errors, "fm_config_errors", "FMConfigErrors", 64},
    {Counter::congestion_discards, "congestion_discards", "CongDiscards", 64},
    {Counter::congested_time, "port_xmit_time_congested", "XmitTimeCong", 64},
    {Counter::marked_fecn, "port_mark_fecn", "MarkFECN", 64},
    {Counter::rcv_fecn, "port_rcv_fecn", "RcvFECN", 64},
    {Counter::rcv_becn, "port_rcv_becn", "RcvBECN", 64},
    {Counter::wasted_flits, "port_xmit_wasted_bandwidth", "XmitWastedBW", 64},
    {Counter::wait_data, "port_xmit_wait_data", "XmitWaitData", 64},
    {Counter::rcv_bubbles, "port_rcv_bubble", "RcvBubble", 64},

});

constexpr const CounterInfo& info_of(Counter counter) {
  return kCounters.at(static_cast<std::size_t>(counter));
}

/// One reading of one port. Zero, absent and saturated are three different things.
class PortCounters {
 public:
  void set(Counter counter, std::uint64_t value, bool saturated = false) {
    values_.at(static_cast<std::size_t>(counter)) = value;
    present_ |= bit(counter);
    saturated_ = saturated ? saturated_ | bit(counter) : saturated_ & ~bit(counter);
  }

  [[nodiscard]] std::optional<std::uint64_t> get(Counter counter) const {
    if ((present_ & bit(counter)) == 0) return std::nullopt;
    return values_.at(static_cast<std::size_t>(counter));
  }
  /// Stuck at its maximum, where it counts nothing more.
  [[nodiscard]] bool is_saturated(Counter counter) const { return (saturated_ & bit(counter)) != 0; }
  [[nodiscard]] bool empty() const { return present_ == 0; }

  Time at;

 private:
  static constexpr std::uint32_t bit(Counter counter) { return 1U << static_cast<unsigned>(counter); }

  static_assert(kCounters.size() <= 32, "each has a bit of the masks");

  std::array<std::uint64_t, kCounters.size()> values_{};
  std::uint32_t present_ = 0;
  std::uint32_t saturated_ = 0;
};

/// The least by which a counter rose. One that fell was cleared in between, and has risen by all that it
/// shows.
constexpr std::uint64_t delta(std::uint64_t before, std::uint64_t after) {
  return after >= before ? after - before : after;
}

/// A tick of PortXmitWait is the time that so many bits take to send, on NVIDIA's Quantum switches and
/// ConnectX-7. Its length is the vendor's choice.
inline constexpr double kBitsOfWaitTick = 64;

/// Of the time for which a port had something to send, the share that it waited.
constexpr double wait_share(double ticks, double bytes_sent) {
  return ticks == 0 ? 0 : ticks / (ticks + (bytes_sent * 8 / kBitsOfWaitTick));
}

/// Zero unless both readings have the counter.
inline std::uint64_t delta(const PortCounters& before, const PortCounters& after, Counter counter) {
  const auto first = before.get(counter);
  const auto last = after.get(counter);
  return first && last ? delta(*first, *last) : 0;
}

}  // namespace fabscope::model
