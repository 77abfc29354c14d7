// Back-pressure. A port waits because the next switch has no room, which is because one of that switch's
// ports waits or is full, and so on along the routes. Only the last port is the cause.
#pragma once

#include "rules/fabric/examination.h"
#include "rules/past/stretches.h"

namespace fabscope::rules {

/// What one port counted in some time.
struct Waiting {
  [[nodiscard]] bool discards_many(const model::Thresholds& limits) const {
    return static_cast<double>(discards) >= std::max(limits.discards, 1.0);
  }
  [[nodiscard]] double ticks_per_second() const {
    return static_cast<double>(ticks) / in_seconds(std::max<Duration>(span, 1ms));
  }
  /// Of the time for which it had something to send.
  [[nodiscard]] double wait_share() const {
    return model::wait_share(static_cast<double>(ticks) * bits_of_tick / model::kBitsOfWaitTick,
                             static_cast<double>(bytes));
  }
  /// Whether the waits took a real share of the link's time.
  [[nodiscard]] bool waits_long(const model::Thresholds& limits) const;
  /// A packet that is discarded for waiting too long has waited, which shows unless the counter is blind.
  [[nodiscard]] bool is_stalled(const model::Thresholds& limits) const;
  [[nodiscard]] bool is_troubled(const model::Thresholds& limits) const {
    return discards_many(limits) || is_stalled(limits);
  }

  std::uint64_t ticks = 0;
  std::uint64_t bytes = 0;
  /// Without those that came with an outage.
  std::uint64_t discards = 0;
  Duration span{};
  std::optional<std::uint64_t> bits_per_second;
  double bits_of_tick = model::kBitsOfWaitTick;
  /// The wait counter is saturated, or was not read.
  bool is_blind = false;
};

/// The same, for any stretch of a range.
class WaitingProfile {
 public:
  WaitingProfile(const Examination& exam, const model::RangeProfile& profile, PortRef port);

  [[nodiscard]] bool may_stall() const { return ticks_.increased() || discards_.increased(); }
  [[nodiscard]] Waiting in(Stretch stretch) const;

 private:
  const Examination& exam_;
  const model::RangeProfile& profile_;
  PortRef port_;
  Waiting of_link_;
  model::CounterProfile ticks_, bytes_, discards_, unread_;
};

class BackPressure {
 public:
  /// Between the two sweeps.
  explicit BackPressure(const Examination& exam) : exam_(exam), fabric_(exam.fabric) {}
  BackPressure(const Examination& exam, const model::RangeProfile& profile, Stretch stretch)
      : exam_(exam), fabric_(exam.fabric), profile_(&profile), stretch_(stretch) {}

  [[nodiscard]] Waiting waiting(PortRef port) const;
  [[nodiscard]] bool is_stalled(PortRef port) const;
  /// Stalled, or discarding for another reason.
  [[nodiscard]] bool is_troubled(PortRef port) const {
    const model::PortCounters& counters = fabric_.latest.at(port);
    if (profile_ == nullptr && fabric_.health.empty() && !counters.may_have_counted(Role::wait_ticks) &&
        !counters.may_have_counted(Role::discards))
      return false;
    return is_stalled(port) || (fabric_[port].peer && waiting(port).discards_many(exam_.thresholds));
  }
  [[nodiscard]] bool has_saturated_waits(PortRef port) const {
    const auto* waits = fabric_.latest.at(port).find(Role::wait_ticks);
    return waits != nullptr && waits->is_saturated;
  }
  /// The share of its rate at which it sent.
  [[nodiscard]] double use_of(PortRef port) const;

  /// The ports of the next switch that packets from `port` may leave by.
  [[nodiscard]] std::vector<PortRef> exits_after(PortRef port) const;

  /// In a ring, the port at which the walk closes.
  PortRef root_of(PortRef start);

 private:
  /// The port of the next switch that holds `port` up, or `port` itself if there is none.
  [[nodiscard]] PortRef blocker_of(PortRef port) const;

  const Examination& exam_;
  const model::Fabric& fabric_;
  const model::RangeProfile* profile_ = nullptr;
  Stretch stretch_;
  std::map<PortRef, std::optional<PortRef>> roots_;
};

/// A port at which back-pressure begins, or which discards without it.
struct Bottleneck {
  PortRef root;
  /// The ports that are held up, which may include the root.
  std::vector<PortRef> troubled;
  const BackPressure* pressure = nullptr;
};

/// Gives the symptom of each. Those with one cause are one group.
std::vector<Symptom*> report_bottlenecks(Examination& exam, std::span<const Bottleneck> bottlenecks);

}  // namespace fabscope::rules
