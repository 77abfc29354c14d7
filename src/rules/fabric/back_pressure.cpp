#include "rules/fabric/back_pressure.h"

namespace fabscope::rules {
namespace {

/// SwitchX, Switch-IB and Switch-IB 2 tick once for 32 bytes on each lane, says ibdiagnet's manual.
double bits_of_tick_at(const model::Fabric& fabric, PortRef port) {
  constexpr std::array<std::uint16_t, 3> kOlderSwitches{0xc738, 0xcb20, 0xcf08};
  const model::Node& node = fabric.nodes[port.node];
  const bool is_older = node.is_switch() && std::ranges::count(kOlderSwitches, node.device_id) > 0;
  return is_older ? 256.0 * std::max(fabric.rate_of(port).lanes, 1U) : model::kBitsOfWaitTick;
}

Waiting without_counts(const model::Fabric& fabric, PortRef port) {
  const auto* waits = fabric.latest.at(port).find(Role::wait_ticks);
  return {.bits_per_second = fabric.rate_of(port).bits_per_second(),
          .bits_of_tick = bits_of_tick_at(fabric, port),
          .is_blind = waits == nullptr || waits->is_saturated};
}

/// A port discards what it is handed while its link is down, and what has no route after a link between
/// switches went down.
void excuse_discards(const Examination& exam, PortRef port, Duration newer, Waiting& waiting) {
  const Duration older = newer + waiting.span;
  if (waiting.discards > 0 &&
      (exam.outages.touches(port, older, newer) || exam.outages.was_rerouting(older, newer)))
    waiting.discards = 0;
}

}  // namespace

bool Waiting::waits_long(const model::Thresholds& limits) const {
  return ticks > 0 && ticks_per_second() >= limits.wait_ticks_per_second &&
         ticks_per_second() * bits_of_tick >=
             limits.wait_time_share * static_cast<double>(bits_per_second.value_or(0));
}

bool Waiting::is_stalled(const model::Thresholds& limits) const {
  if (discards_many(limits)) return is_blind || waits_long(limits);
  return waits_long(limits) && wait_share() >= limits.wait_share;
}

WaitingProfile::WaitingProfile(const Examination& exam, const model::RangeProfile& profile, PortRef port)
    : exam_(exam),
      profile_(profile),
      port_(port),
      of_link_(without_counts(exam.fabric, port)),
      ticks_(profile, exam.id(port), Role::wait_ticks),
      bytes_(profile, exam.id(port), Role::sent_data),
      discards_(profile, exam.id(port), Role::discards),
      unread_(profile, exam.id(port), model::kUnreadTime) {}

Waiting WaitingProfile::in(Stretch stretch) const {
  Waiting waiting = of_link_;
  waiting.ticks = ticks_.delta(stretch);
  waiting.bytes = bytes_.delta(stretch);
  waiting.discards = discards_.delta(stretch);
  waiting.span = span_of(profile_, unread_, stretch);
  excuse_discards(exam_, port_, profile_.clock.back() - profile_.clock[stretch.to], waiting);
  return waiting;
}

Waiting BackPressure::waiting(PortRef port) const {
  if (profile_ != nullptr) return WaitingProfile(exam_, *profile_, port).in(stretch_);
  Waiting waiting = without_counts(fabric_, port);
  waiting.ticks = exam_.delta(port, Role::wait_ticks);
  waiting.bytes = exam_.delta(port, Role::sent_data);
  waiting.discards = exam_.delta(port, Role::discards);
  waiting.span = exam_.span(port);
  excuse_discards(exam_, port, {}, waiting);
  return waiting;
}

bool BackPressure::is_stalled(PortRef port) const {
  // The manager's scores are those of its last sweep.
  const auto health = profile_ == nullptr ? fabric_.health.find(port) : fabric_.health.end();
  const bool scores =
      health != fabric_.health.end() &&
      std::ranges::count(health->second.scores, "congestion", &model::LinkHealth::Score::category) > 0;
  return fabric_[port].peer && (scores || waiting(port).is_stalled(exam_.thresholds));
}

PortRef BackPressure::root_of(PortRef start) {
  constexpr double kPartOfStall = 4;
  std::vector<PortRef> walked;
  PortRef at = start;
  while (roots_.try_emplace(at, std::nullopt).second) {
    walked.push_back(at);
    // A link that is busy, and yet spends a part of its time waiting, is not what holds the traffic up.
    const Waiting seen = waiting(at);
    const bool waits =
        seen.waits_long(exam_.thresholds) && kPartOfStall * seen.wait_share() >= exam_.thresholds.wait_share;
    if (waits || is_stalled(at)) at = blocker_of(at);
  }
  const PortRef root = roots_[at].value_or(at);
  for (const PortRef port : walked) roots_[port] = root;
  return root;
}

double BackPressure::use_of(PortRef port) const {
  const Waiting seen = waiting(port);
  const double bits_per_second =
      static_cast<double>(seen.bytes) * 8 / in_seconds(std::max<Duration>(seen.span, 1ms));
  return seen.bits_per_second ? bits_per_second / static_cast<double>(*seen.bits_per_second) : 0;
}

std::vector<PortRef> BackPressure::exits_after(PortRef port) const {
  const PortRef arrival = fabric_[port].peer.value_or(port);
  const model::Node& next = fabric_.nodes[arrival.node];
  const bool routed = fabric_.nodes[port.node].is_switch() && !fabric_.nodes[port.node].forwarding.empty() &&
                      !next.forwarding.empty() && !fabric_.routes_adaptively();
  const bool descending = exam_.tiers[arrival.node] < exam_.tiers[port.node];
  std::vector<PortRef> exits;
  for (PortRef exit{arrival.node, 1}; next.is_switch() && fabric_.has(exit); ++exit.number) {
    const auto& beyond = fabric_[exit].peer;
    if (exit == arrival || !beyond) continue;
    // Without tables, assume only that no route goes down and then up.
    if (routed ? !exam_.census.load(port).feeds.test(exit.number)
               : descending && exam_.tiers[beyond->node] > exam_.tiers[arrival.node])
      continue;
    exits.push_back(exit);
  }
  return exits;
}

PortRef BackPressure::blocker_of(PortRef port) const {
  // Line coding takes a fifth of the older speeds' nominal rate.
  constexpr double kFull = 0.75;
  PortRef best = port;
  std::pair<int, double> best_claim;
  for (const PortRef exit : exits_after(port)) {
    std::pair<int, double> claim;
    // The port that has waited longest is the first whose counter fills.
    if (has_saturated_waits(exit)) claim = {1, 1};
    if (use_of(exit) >= kFull) claim = {2, use_of(exit)};
    if (is_stalled(exit)) claim = {3, waiting(exit).ticks_per_second()};
    if (claim > best_claim) std::tie(best, best_claim) = std::pair(exit, claim);
  }
  return best;
}

}  // namespace fabscope::rules
