// What a port counted in some consecutive parts of a range.
#pragma once

#include "model/history.h"

namespace fabscope::model {

/// A pseudo-counter among a port's deltas: the nanoseconds, modulo 2^64, by which they reach back
/// further than their sweeps, because the port went unread.
inline constexpr const char* kUnreadTime = "unread_time";

/// Indexes into the bounds of a `RangeProfile`.
struct Stretch {
  auto operator<=>(const Stretch&) const = default;

  std::size_t from = 0;
  std::size_t to = 0;
};

/// One counter of one port. It borrows from the profile.
class CounterProfile {
 public:
  CounterProfile(const RangeProfile& profile, const PortId& port, std::string_view counter) {
    const auto counters = profile.deltas.find(port);
    if (counters == profile.deltas.end()) return;
    if (const auto found = counters->second.find(counter); found != counters->second.end())
      sums_ = &found->second;
  }

  /// The port's first counter that has the role.
  CounterProfile(const RangeProfile& profile, const PortId& port, Role role) {
    const auto counters = profile.deltas.find(port);
    if (counters == profile.deltas.end()) return;
    const auto found =
        std::ranges::find(counters->second, role, [](const auto& counter) { return role_of(counter.first); });
    if (found != counters->second.end()) sums_ = &found->second;
  }

  [[nodiscard]] bool increased() const { return sums_ != nullptr; }
  [[nodiscard]] std::uint64_t delta(Stretch stretch) const {
    return increased() ? (*sums_)[stretch.to] - (*sums_)[stretch.from] : 0;
  }

 private:
  const std::vector<std::uint64_t>* sums_ = nullptr;
};

inline Duration length_of(const RangeProfile& profile, Stretch stretch) {
  return profile.clock[stretch.to] - profile.clock[stretch.from];
}

/// The time that a port's deltas in the stretch cover. `unread` is the port's `kUnreadTime`.
inline Duration span_of(const RangeProfile& profile, const CounterProfile& unread, Stretch stretch) {
  const std::uint64_t ticks =
      static_cast<std::uint64_t>(length_of(profile, stretch).count()) + unread.delta(stretch);
  return std::max(Duration(static_cast<std::int64_t>(ticks)), Duration::zero());
}

}  // namespace fabscope::model
