// Every counter that fabscope knows, of any port and vendor: one row each, in catalogue.cpp.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/counters/role.h"
#include "model/link_layer.h"

namespace fabscope::model {

/// A row of the catalogue. A row that is kept for each priority makes eight of these.
enum class Counter : std::uint16_t {};

/// A word is four bytes, and on Omni-Path a flit of eight. The length of a tick is the vendor's choice.
enum class Unit : std::uint8_t { events, bytes, words, ticks, microseconds };

struct CounterInfo {
  /// As perfquery or opapaquery print it, or else the key.
  [[nodiscard]] std::string_view name() const { return title.empty() ? key : title; }

  /// In JSON and stores, and in sysfs or `ethtool -S`. In a row, `#` stands for the priority.
  std::string_view key;
  Role role = Role::none;
  /// In node_exporter's metrics, between `node_infiniband_` and `_total`.
  std::string_view node_metric;
  std::string_view title;
  /// In infiniband_exporter's metrics, if that is not the key.
  std::string_view fabric_metric;
  /// Of its narrowest form, which sticks at its maximum.
  unsigned bits = 64;
  /// Its bit in the mask of `perfquery -R`; zero if that cannot reset it.
  std::uint32_t reset_bit = 0;
  Unit unit = Unit::events;
  /// Omni-Path mends these errors on the link without losing a packet, and sums them up as its link quality.
  bool is_mended_on_omni_path = false;

  // Not part of a row.
  std::optional<unsigned> priority;
  Counter counter{};
};

/// In the order of `Counter`.
std::span<const CounterInfo> all_counters();

inline const CounterInfo& info_of(Counter counter) {
  return all_counters()[static_cast<std::size_t>(counter)];
}

/// By its key, or by the name that `member_counter` gives. Null if the catalogue lacks it.
const CounterInfo* find_counter(std::string_view name);

/// `Role::none` for a counter that the catalogue lacks. This is what rules go by.
Role role_of(std::string_view name);

/// The same on that kind of link, where some errors do no harm.
Role role_of(const CounterInfo& info, LinkLayer link_layer);

/// For a counter that the catalogue lacks, a guess from the words in its name: drivers bring hundreds. It is
/// good for showing and ranking counters, and never for a verdict.
Role likely_role_of(std::string_view name);

inline Category category_of(std::string_view name) { return category_of(likely_role_of(name)); }

/// Errors and discards: what a healthy port never counts.
inline bool is_error(std::string_view name) { return category_of(name) <= Category::discards; }

/// What one count stands for, in bytes if it counts data, and else 1.
std::uint64_t scale_of(const CounterInfo& info, LinkLayer link_layer);

/// sysfs does not say how wide a counter is, so one that stands at the top of its narrowest form is taken to
/// be stuck there.
bool is_at_maximum(const CounterInfo& info, std::uint64_t total, LinkLayer link_layer);

/// The keys under which stores keep a port's data.
inline constexpr std::string_view kSentBytes = "port_xmit_bytes";
inline constexpr std::string_view kReceivedBytes = "port_rcv_bytes";

/// "eth0__rx_crc_errors", for a member of a bond, in the letters that a store keeps.
std::string member_counter(std::string_view interface, std::string_view counter);

/// "rx_crc_errors" from that. Any other name as it is.
std::string_view without_member(std::string_view counter);

}  // namespace fabscope::model
