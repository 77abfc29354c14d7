// Back-pressure. A port waits because the next switch has no room, which is because one of that switch's
// ports waits or is full, and so on along the routes. Only the last port is the cause.
#include <algorithm>

#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

class BackPressure {
 public:
  explicit BackPressure(Examination& exam) : exam_(exam), fabric_(exam.fabric) {
    for (const PortRef port : fabric_.ports()) {
      if (is_stalled(port)) next_[port] = port;
    }
    for (auto& [port, next] : next_) next = blocker_of(port);
  }

  void report() {
    std::map<PortRef, std::vector<PortRef>> victims;
    for (const auto& [port, next] : next_) victims[root_of(port)].push_back(port);
    for (auto& [root, ports] : victims) {
      std::ranges::sort(ports, std::greater(), [&, cause = root](PortRef port) {
        return std::pair(port == cause, exam_.rise(port, Counter::xmit_wait));
      });
      report(root, ports);
    }
  }

 private:
  [[nodiscard]] double per_second(PortRef port, Counter counter) const {
    return static_cast<double>(exam_.rise(port, counter)) /
           in_seconds(std::max<Duration>(exam_.span(port), 1ms));
  }

  [[nodiscard]] double wait_share(PortRef port) const {
    return evidence::wait_share(per_second(port, Counter::xmit_wait), per_second(port, Counter::xmit_bytes));
  }

  [[nodiscard]] double use_of(PortRef port) const {
    const auto capacity = fabric_.rate_of(port).bits_per_second();
    return capacity ? per_second(port, Counter::xmit_bytes) * 8 / static_cast<double>(*capacity) : 0;
  }

  [[nodiscard]] bool is_blind(PortRef port) const {
    return fabric_.latest.at(port).is_saturated(Counter::xmit_wait);
  }

  [[nodiscard]] bool is_stalled(PortRef port) const {
    const evidence::Thresholds& limits = exam_.thresholds;
    const bool waits = exam_.rise(port, Counter::xmit_wait) > 0 &&
                       per_second(port, Counter::xmit_wait) >= limits.wait_ticks_per_second &&
                       wait_share(port) >= limits.wait_share;
    // A port also discards what it is handed while its link is down.
    const bool discards =
        static_cast<double>(exam_.rise(port, Counter::xmit_discards)) >= std::max(limits.discards, 1.0) &&
        exam_.rise(port, Counter::link_downs) == 0;
    const auto health = fabric_.health.find(port);
    const bool scores =
        health != fabric_.health.end() &&
        std::ranges::count(health->second.scores, "congestion", &evidence::LinkHealth::Score::category) > 0;
    return fabric_[port].peer && (waits || discards || scores);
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
      if (next_.contains(exit)) claim = {3, per_second(exit, Counter::xmit_wait)};
      if (claim > best_claim) std::tie(best, best_claim) = std::pair(exit, claim);
    }
    return best;
  }

  /// In a ring, the port at which the walk closes.
  PortRef root_of(PortRef start) {
    std::vector<PortRef> walked;
    PortRef at = start;
    while (roots_.try_emplace(at, std::nullopt).second) {
      walked.push_back(at);
      if (const auto next = next_.find(at); next != next_.end()) at = next->second;
    }
    const PortRef root = roots_[at].value_or(at);
    for (const PortRef port : walked) roots_[port] = root;
    return root;
  }

  void word(Finding& finding, PortRef root, std::size_t victims) const {
    const PortRef far = fabric_[root].peer.value_or(root);
    const evidence::Node& receiver = fabric_.nodes[far.node];
    const std::string spread =
        victims == 0 ? "" : fmt::format(", and holds up {} behind it", counted(victims, "more port"));
    if (!next_.contains(root) && is_blind(root)) {
      finding.certainty = Certainty::one_of;
      finding.summary = fmt::format(
          "Back-pressure leads to {}, whose own wait counter is saturated{}: the cause is {} or lies beyond "
          "it",
          exam_.name(root), spread, receiver.name);
      finding.action = "Reset that counter, as the counter-saturated finding says, and check again.";
    } else if (!next_.contains(root)) {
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

  void report(PortRef root, const std::vector<PortRef>& stalled) {
    Finding* finding = exam_.cause_at(root);
    const bool at_host = !fabric_.nodes[fabric_[root].peer.value_or(root).node].is_switch();
    // Neither a trickle of errors nor a slow cable to a host makes its own port wait.
    const bool is_beside_the_point =
        finding != nullptr &&
        ((finding->kind == Kind::link_errors && finding->severity != Severity::critical) ||
         (finding->kind == Kind::link_degraded && at_host)) &&
        next_.contains(root);
    if (finding == nullptr || is_beside_the_point) {
      finding = &exam_.add_for_cable(Kind::congestion, Severity::warning, Certainty::likely, root);
      word(*finding, root, stalled.size() - (next_.contains(root) ? 1 : 0));
    }
    if (!next_.contains(root) && use_of(root) > 0)
      exam_.observe(*finding, root,
                    fmt::format("{} sent at {} of its rate", exam_.name(root), percent(use_of(root))),
                    {{"utilisation", use_of(root)}});
    for (const PortRef port : stalled) {
      const std::uint64_t ticks = exam_.rise(port, Counter::xmit_wait);
      const std::uint64_t discards = exam_.rise(port, Counter::xmit_discards);
      exam_.observe(*finding, port,
                    fmt::format("{}{} waited {}{} in {}", exam_.name(port), port == root ? "" : ", a victim,",
                                counted(ticks, "tick"),
                                discards > 0 ? " and discarded " + counted(discards, "packet") : "",
                                readable(exam_.span(port))),
                    {{"port_xmit_wait_rise", ticks},
                     {"port_xmit_discards_rise", discards},
                     {"wait_share", wait_share(port)},
                     {"interval_seconds", in_seconds(exam_.span(port))}});
    }
  }

  Examination& exam_;
  const evidence::Fabric& fabric_;
  std::map<PortRef, PortRef> next_;  ///< for each stalled port
  std::map<PortRef, std::optional<PortRef>> roots_;
};

}  // namespace

void find_congestion(Examination& exam) { BackPressure(exam).report(); }

}  // namespace fabscope::diagnose
