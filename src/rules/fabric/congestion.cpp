// Congestion between two sweeps, and in the worst stretches of a range.
#include <algorithm>
#include <set>

#include "rules/fabric/back_pressure.h"
#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

/// Consecutive windows in which one port was stalled.
struct Stall {
  PortRef port;
  Stretch whole;
  Stretch worst_window;
  Waiting counted;  ///< in `whole`
};

std::vector<Stall> stalls_of(const Examination& exam, PortRef port, const model::RangeProfile& profile,
                             std::span<const Stretch> windows) {
  const WaitingProfile waiting(exam, profile, port);
  if (!waiting.may_stall() || !exam.fabric[port].peer) return {};
  const auto is_bad = [&](Stretch stretch) { return waiting.in(stretch).is_troubled(exam.thresholds); };
  const auto badness = [&](Stretch stretch) {
    return std::pair(waiting.in(stretch).ticks_per_second(), waiting.in(stretch).discards);
  };
  std::vector<Stall> stalls;
  for (const Stretch window : windows) {
    if (!is_bad(window)) continue;
    if (stalls.empty() || stalls.back().whole.to < window.from) stalls.push_back({port, window, window});
    stalls.back().whole.to = window.to;
    if (badness(window) > badness(stalls.back().worst_window)) stalls.back().worst_window = window;
  }
  for (Stall& stall : stalls) {
    stall.whole = trimmed_to(stall.whole, is_bad);
    stall.counted = waiting.in(stall.whole);
    // A stall that is shorter than a window fills its cable only for its own time.
    if (stall.counted.span < length_of(profile, stall.worst_window)) stall.worst_window = stall.whole;
  }
  return stalls;
}

/// Follows each port's stalls to their roots, and reports each root as it was in the worst of them.
class StallsInRange {
 public:
  StallsInRange(Examination& exam, const model::History& history) : exam_(exam), history_(history) {}

  /// Adds the ports that stalled to `stalled`.
  void report(std::set<PortRef>& stalled) {
    const std::vector<Stretch> windows = sliding_windows(history_.profile, history_.window);
    for (const PortRef port : exam_.fabric.ports()) {
      std::vector<Stall> stalls = stalls_of(exam_, port, history_.profile, windows);
      if (!stalls.empty()) stalled.insert(port);
      follow(std::move(stalls));
    }
    std::vector<std::pair<PortRef, Root>> roots(roots_.begin(), roots_.end());
    std::ranges::stable_sort(roots, std::greater(), [](const auto& root) { return root.second.total; });
    std::vector<Bottleneck> bottlenecks;
    for (const auto& [port, root] : roots) {
      const BackPressure& pressure = pressure_in(root.worst.worst_window);
      std::vector<PortRef> victims(root.victims.begin(), root.victims.end());
      std::erase_if(victims, [&](PortRef victim) { return !pressure.is_troubled(victim); });
      bottlenecks.push_back({port, std::move(victims), &pressure});
    }
    const std::vector<Symptom*> symptoms = report_bottlenecks(exam_, bottlenecks);
    for (std::size_t index = 0; index < roots.size(); ++index) date(*symptoms[index], roots[index].second);
  }

 private:
  struct Root {
    Stall worst;
    std::set<PortRef> victims;
    /// Of the victim that was stalled longest.
    std::size_t stalls = 0;
    Duration total{};
    bool discards = false;
  };

  static auto harm_of(const Stall& stall) { return std::pair(stall.counted.ticks, stall.counted.discards); }

  BackPressure& pressure_in(Stretch window) {
    return pressures_.try_emplace(window, exam_, history_.profile, window).first->second;
  }

  /// Those of one port. The lesser ones are taken to have the root of its worst.
  void follow(std::vector<Stall> stalls) {
    constexpr std::size_t kMaxFollowed = 8;
    std::ranges::stable_sort(stalls, std::greater(), harm_of);
    std::map<PortRef, std::pair<std::size_t, Duration>> shares;
    PortRef first_root;
    for (std::size_t index = 0; index < stalls.size(); ++index) {
      const Stall& stall = stalls[index];
      const PortRef port =
          index < kMaxFollowed ? pressure_in(stall.worst_window).root_of(stall.port) : first_root;
      if (index == 0) first_root = port;
      Root& root = roots_.try_emplace(port, Root{stall}).first->second;
      if (harm_of(stall) > harm_of(root.worst)) root.worst = stall;
      root.victims.insert(stall.port);
      root.discards = root.discards || stall.counted.discards_many(exam_.thresholds);
      auto& [count, total] = shares[port];
      ++count;
      accumulate(total, stall.counted.span);
      if (total > root.total) std::tie(root.stalls, root.total) = std::tie(count, total);
    }
  }

  void date(Symptom& symptom, const Root& root) const {
    if (!root.discards && is_brief(root.total, history_)) symptom.severity = Severity::info;
    date_by_stretch(symptom, history_, root.worst.whole);
    // Of a group, only the worst is dated.
    symptom.finish = [finish = std::move(symptom.finish),
                      seen = stretches_seen(history_, root.stalls, root.total)](Symptom& finding,
                                                                                Symptom::Members members) {
      finish(finding, members);
      finding.evidence.insert(finding.evidence.begin() + (finding.evidence.empty() ? 0 : 1), seen);
    };
  }

  Examination& exam_;
  const model::History& history_;
  std::map<Stretch, BackPressure> pressures_;
  std::map<PortRef, Root> roots_;
};

}  // namespace

void find_congestion(Examination& exam) {
  std::set<PortRef> reported;
  for (const model::History* history : exam.histories) {
    if (!history->profile.deltas.empty()) StallsInRange(exam, *history).report(reported);
  }
  BackPressure pressure(exam);
  std::map<PortRef, std::vector<PortRef>> victims;
  for (const PortRef port : exam.fabric.ports()) {
    if (pressure.is_troubled(port) && !reported.contains(port))
      victims[pressure.root_of(port)].push_back(port);
  }
  std::vector<Bottleneck> bottlenecks;
  bottlenecks.reserve(victims.size());
  for (auto& [root, ports] : victims) bottlenecks.push_back({root, std::move(ports), &pressure});
  report_bottlenecks(exam, bottlenecks);
}

}  // namespace fabscope::rules
