// Back-pressure. A port waits because the next switch has no room, which is because one of that switch's
// ports waits or is full, and so on along the routes. Only the last port is the cause.
#pragma once

#include <algorithm>

#include "diagnose/fabric/examination.h"
#include "diagnose/past/stretches.h"

namespace fabscope::diagnose {

/// What one port counted in some time.
struct Waiting {
  [[nodiscard]] bool discards_many(const evidence::Thresholds& limits) const {
    // A port also discards what it is handed while its link is down.
    return static_cast<double>(discards) >= std::max(limits.discards, 1.0) && link_downs == 0;
  }
  [[nodiscard]] double ticks_per_second() const {
    return static_cast<double>(ticks) / in_seconds(std::max<Duration>(span, 1ms));
  }
  [[nodiscard]] bool is_stalled(const evidence::Thresholds& limits) const {
    return discards_many(limits) || (ticks > 0 && ticks_per_second() >= limits.wait_ticks_per_second &&
                                     evidence::wait_share(static_cast<double>(ticks),
                                                          static_cast<double>(bytes)) >= limits.wait_share);
  }

  std::uint64_t ticks = 0;
  std::uint64_t bytes = 0;
  std::uint64_t discards = 0;
  std::uint64_t link_downs = 0;
  Duration span{};
};

/// The same, for any stretch of a range.
class WaitingProfile {
 public:
  WaitingProfile(const evidence::RangeProfile& profile, const evidence::PortId& port)
      : profile_(profile),
        ticks_(profile, port, info_of(Counter::xmit_wait).key),
        bytes_(profile, port, info_of(Counter::xmit_bytes).key),
        discards_(profile, port, info_of(Counter::xmit_discards).key),
        link_downs_(profile, port, info_of(Counter::link_downs).key),
        unread_(profile, port, evidence::kUnreadTime) {}

  [[nodiscard]] bool may_stall() const { return ticks_.rose() || discards_.rose(); }
  [[nodiscard]] Waiting in(Stretch stretch) const {
    return {ticks_.rise(stretch), bytes_.rise(stretch), discards_.rise(stretch), link_downs_.rise(stretch),
            span_of(profile_, unread_, stretch)};
  }

 private:
  const evidence::RangeProfile& profile_;
  evidence::CounterProfile ticks_, bytes_, discards_, link_downs_, unread_;
};

class BackPressure {
 public:
  /// Between the two sweeps.
  explicit BackPressure(Examination& exam) : exam_(exam), fabric_(exam.fabric) {}
  BackPressure(Examination& exam, const evidence::RangeProfile& profile, Stretch stretch)
      : exam_(exam), fabric_(exam.fabric), profile_(&profile), stretch_(stretch) {}

  [[nodiscard]] bool is_stalled(PortRef port) const {
    // The manager's scores are those of its last sweep.
    const auto health = profile_ == nullptr ? fabric_.health.find(port) : fabric_.health.end();
    const bool scores =
        health != fabric_.health.end() &&
        std::ranges::count(health->second.scores, "congestion", &evidence::LinkHealth::Score::category) > 0;
    return fabric_[port].peer && (scores || waiting(port).is_stalled(exam_.thresholds));
  }

  /// In a ring, the port at which the walk closes.
  PortRef root_of(PortRef start) {
    std::vector<PortRef> walked;
    PortRef at = start;
    while (roots_.try_emplace(at, std::nullopt).second) {
      walked.push_back(at);
      if (is_stalled(at)) at = blocker_of(at);
    }
    const PortRef root = roots_[at].value_or(at);
    for (const PortRef port : walked) roots_[port] = root;
    return root;
  }

  /// Gives the finding if it is a new one, and null if another explains the root.
  Finding* report(PortRef root, std::vector<PortRef> stalled) {
    std::ranges::sort(stalled, std::greater(),
                      [&](PortRef port) { return std::pair(port == root, waiting(port).ticks); });
    Finding* finding = exam_.cause_at(root);
    const bool at_host = !fabric_.nodes[fabric_[root].peer.value_or(root).node].is_switch();
    // Neither a trickle of errors nor a slow cable to a host makes its own port wait.
    const bool is_beside_the_point =
        finding != nullptr &&
        ((finding->kind == Kind::link_errors && finding->severity != Severity::critical) ||
         (finding->kind == Kind::link_degraded && at_host)) &&
        is_stalled(root);
    const bool is_new = finding == nullptr || is_beside_the_point;
    if (is_new) {
      finding = &exam_.add_for_cable(Kind::congestion, Severity::warning, Certainty::likely, root);
      word(*finding, root, stalled.size() - static_cast<std::size_t>(std::ranges::count(stalled, root)));
    }
    observe(*finding, root, stalled);
    return is_new ? finding : nullptr;
  }

 private:
  [[nodiscard]] Waiting waiting(PortRef port) const {
    if (profile_ != nullptr) return WaitingProfile(*profile_, exam_.id(port)).in(stretch_);
    return {exam_.rise(port, Counter::xmit_wait), exam_.rise(port, Counter::xmit_bytes),
            exam_.rise(port, Counter::xmit_discards), exam_.rise(port, Counter::link_downs),
            exam_.span(port)};
  }

  [[nodiscard]] double use_of(PortRef port) const {
    const auto capacity = fabric_.rate_of(port).bits_per_second();
    const Waiting seen = waiting(port);
    const double bits_per_second =
        static_cast<double>(seen.bytes) * 8 / in_seconds(std::max<Duration>(seen.span, 1ms));
    return capacity ? bits_per_second / static_cast<double>(*capacity) : 0;
  }

  [[nodiscard]] bool is_blind(PortRef port) const {
    return fabric_.latest.at(port).is_saturated(Counter::xmit_wait);
  }

  /// The port of the next switch that holds `port` up, or `port` itself if there is none.
  [[nodiscard]] PortRef blocker_of(PortRef port) const {
    // Line coding takes a fifth of the older speeds' nominal rate.
    constexpr double kFull = 0.75;
    const PortRef arrival = fabric_[port].peer.value_or(port);
    const evidence::Node& next = fabric_.nodes[arrival.node];
    const bool routed = fabric_.nodes[port.node].is_switch() &&
                        !fabric_.nodes[port.node].forwarding.empty() && !next.forwarding.empty() &&
                        !fabric_.routes_adaptively();
    const bool descending = exam_.tiers[arrival.node] < exam_.tiers[port.node];
    PortRef best = port;
    std::pair<int, double> best_claim;
    for (PortRef exit{arrival.node, 1}; next.is_switch() && fabric_.has(exit); ++exit.number) {
      const auto& beyond = fabric_[exit].peer;
      if (exit == arrival || !beyond) continue;
      // Without tables, assume only that no route goes down and then up.
      if (routed ? !exam_.census.load(port).feeds.test(exit.number)
                 : descending && exam_.tiers[beyond->node] > exam_.tiers[arrival.node])
        continue;
      std::pair<int, double> claim;
      if (exam_.cause_at(exit) != nullptr && exam_.cause_at(exit)->kind == Kind::link_degraded)
        claim = {1, 0};
      // The port that has waited longest is the first whose counter fills.
      if (is_blind(exit)) claim = {1, 1};
      if (use_of(exit) >= kFull) claim = {2, use_of(exit)};
      if (is_stalled(exit)) claim = {3, waiting(exit).ticks_per_second()};
      if (claim > best_claim) std::tie(best, best_claim) = std::pair(exit, claim);
    }
    return best;
  }

  void word(Finding& finding, PortRef root, std::size_t victims) const {
    const PortRef far = fabric_[root].peer.value_or(root);
    const evidence::Node& receiver = fabric_.nodes[far.node];
    const std::string spread =
        victims == 0 ? "" : fmt::format(", and holds up {} behind it", counted(victims, "more port"));
    if (!is_stalled(root) && is_blind(root)) {
      finding.certainty = Certainty::one_of;
      finding.summary = fmt::format(
          "Back-pressure leads to {}, whose own wait counter is saturated{}: the cause is {} or lies beyond "
          "it",
          exam_.name(root), spread, receiver.name);
      finding.action = "Reset that counter, as the counter-saturated finding says, and check again.";
    } else if (!is_stalled(root)) {
      finding.summary =
          fmt::format("The link from {} to {} is full{}", exam_.name(root), exam_.name(far), spread);
      finding.action =
          receiver.is_switch()
              ? "Too many flows share this cable. Spread the routes, or place the job on fewer switches."
              : "Many hosts are sending to this one at once. Spread the load, or turn congestion control on.";
    } else if (!receiver.is_switch()) {
      finding.summary = fmt::format("{} takes packets more slowly than they come{}",
                                    receiver.host.value_or(receiver.name), spread);
      finding.action =
          "Run 'fabscope check --local' on that host: look for a narrow PCIe link, busy memory or a stuck "
          "driver.";
    } else {
      finding.certainty = Certainty::one_of;
      finding.summary = fmt::format("{} waits for {}{}: traffic meets there in bursts, or the switch is slow",
                                    exam_.name(root), receiver.name, spread);
      finding.action =
          "Check again with a shorter --interval while the job runs, to see which of that switch's ports "
          "fills.";
    }
  }

  void observe(Finding& finding, PortRef root, const std::vector<PortRef>& stalled) const {
    if (!is_stalled(root) && use_of(root) > 0)
      exam_.observe(finding, root,
                    fmt::format("{} sent at {} of its rate", exam_.name(root), percent(use_of(root))),
                    {{"utilisation", use_of(root)}});
    for (const PortRef port : stalled) {
      const Waiting seen = waiting(port);
      exam_.observe(finding, port,
                    fmt::format("{}{} waited {}{} in {}", exam_.name(port), port == root ? "" : ", a victim,",
                                counted(seen.ticks, "tick"),
                                seen.discards > 0 ? " and discarded " + counted(seen.discards, "packet") : "",
                                readable(seen.span)),
                    {{"port_xmit_wait_rise", seen.ticks},
                     {"port_xmit_discards_rise", seen.discards},
                     {"wait_share",
                      evidence::wait_share(static_cast<double>(seen.ticks), static_cast<double>(seen.bytes))},
                     {"interval_seconds", in_seconds(seen.span)}});
    }
  }

  Examination& exam_;
  const evidence::Fabric& fabric_;
  const evidence::RangeProfile* profile_ = nullptr;
  Stretch stretch_;
  std::map<PortRef, std::optional<PortRef>> roots_;
};

}  // namespace fabscope::diagnose
