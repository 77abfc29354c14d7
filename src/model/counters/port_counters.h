// Port counters, and how much they increased between two readings.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/time.h"
#include "model/counters/catalogue.h"

namespace fabscope::model {

/// No counter gets this far by counting: it takes decades at 800 Gb/s. A real ConnectX-7 has read 2^64-40.
inline constexpr std::uint64_t kMinImpossibleCount = std::uint64_t{1} << 63;

/// One reading of one port. Zero, absent and saturated are three different things.
class PortCounters {
 public:
  struct Entry {
    Counter counter{};
    /// Stuck at its maximum, where it counts nothing more.
    bool is_saturated = false;
    std::uint64_t value = 0;
  };

  void reserve(std::size_t counters) { entries_.reserve(counters); }
  void set(Counter counter, std::uint64_t value, bool is_saturated = false);
  [[nodiscard]] std::optional<std::uint64_t> get(Counter counter) const {
    const Entry* entry = find(counter);
    return entry == nullptr ? std::nullopt : std::optional(entry->value);
  }
  [[nodiscard]] bool is_saturated(Counter counter) const {
    const Entry* entry = find(counter);
    return entry != nullptr && entry->is_saturated;
  }
  /// The first counter that has the role. Null if the port has none.
  [[nodiscard]] const Entry* find(Role role) const;
  /// In the catalogue's order.
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  Time at;

 private:
  [[nodiscard]] const Entry* find(Counter counter) const {
    // Most ports have the catalogue's first counters, without a gap.
    const auto row = static_cast<std::size_t>(counter);
    if (row < entries_.size() && entries_[row].counter == counter) return &entries_[row];
    const auto found = std::ranges::lower_bound(entries_, counter, {}, &Entry::counter);
    return found != entries_.end() && found->counter == counter ? &*found : nullptr;
  }

  std::vector<Entry> entries_;
};

/// Those that any of the readings has, in the catalogue's order.
std::vector<Counter> counters_in(std::span<const PortCounters* const> readings);

/// The least by which a counter increased. One that went down was cleared in between, and has counted all
/// that it shows.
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

/// One event may increase several counters of a role, so the largest delta stands for them all.
std::uint64_t delta(const PortCounters& before, const PortCounters& after, Role role);

}  // namespace fabscope::model
