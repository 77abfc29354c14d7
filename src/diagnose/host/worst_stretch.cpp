// The rules about rising counters, run on each stretch of a range.
#include "diagnose/host/increases.h"
#include "diagnose/past/stretches.h"

namespace fabscope::diagnose {
namespace {

using model::Finding;

/// Consecutive windows that gave one finding.
struct Episode {
  Finding finding;
  Stretch whole;
  /// The counter that rose most in the worst window, and how fast.
  std::string counter;
  double per_second = 0;
};

/// As if `port` had been read at both ends of the window.
std::deque<Finding> findings_in(const HostExamination& exam, const LocalPort& local,
                                const model::RangeProfile& profile, Stretch window) {
  const model::PortId id = id_of(exam.host, *local.adapter, local.port->number);
  const Duration span = span_of(profile, {profile, id, model::kUnreadTime}, window);
  model::CounterInterval interval{.span = span};
  for (const auto& [name, sums] : profile.deltas.at(id)) {
    if (sums[window.to] != sums[window.from]) interval.increases[name] = sums[window.to] - sums[window.from];
  }
  HostExamination part{exam.host, exam.policy, exam.coverage, exam.past};
  judge_transport(part, local, interval);
  return std::move(part.findings);
}

Episode episode_of(Finding finding, Stretch window, Duration length) {
  constexpr std::string_view kSuffix = "_rise";
  Episode episode{std::move(finding), window};
  for (const auto& [key, value] : episode.finding.evidence.front().values) {
    const auto* delta = std::get_if<std::uint64_t>(&value);
    const double rate =
        delta == nullptr ? 0 : static_cast<double>(*delta) / in_seconds(std::max<Duration>(length, 1ms));
    if (!key.ends_with(kSuffix) || rate <= episode.per_second) continue;
    episode.counter = key.substr(0, key.size() - kSuffix.size());
    episode.per_second = rate;
  }
  return episode;
}

std::pair<model::Severity, double> gravity_of(const Episode& episode) {
  return {episode.finding.severity, episode.per_second};
}

/// By the finding's id.
std::map<std::string, std::vector<Episode>> episodes_of(const HostExamination& exam, const LocalPort& local,
                                                        const model::History& history) {
  const std::vector<Stretch> windows = sliding_windows(history.profile, history.window);
  std::map<std::string, std::vector<Episode>> all;
  std::size_t next_from = 0;
  for (const Stretch window : windows) {
    // Windows that overlap by half miss little, and the rules are slow.
    if (window.from < next_from && window != windows.back()) continue;
    next_from = (window.from + window.to) / 2;
    for (Finding& finding : findings_in(exam, local, history.profile, window)) {
      std::vector<Episode>& episodes = all[finding.id];
      Episode episode = episode_of(std::move(finding), window, length_of(history.profile, window));
      if (episodes.empty() || episodes.back().whole.to < window.from) {
        episodes.push_back(std::move(episode));
        continue;
      }
      const Stretch whole{episodes.back().whole.from, window.to};
      if (gravity_of(episode) > gravity_of(episodes.back())) episodes.back() = std::move(episode);
      episodes.back().whole = whole;
    }
  }
  return all;
}

Finding worst_of(std::vector<Episode> episodes, const model::PortId& port, const model::History& history) {
  constexpr double kShareOfWorstRate = 0.1;
  Duration total{};
  for (Episode& episode : episodes) {
    const model::CounterProfile counter(history.profile, port, episode.counter);
    episode.whole = trimmed_to(episode.whole, [&](Stretch part) {
      return static_cast<double>(counter.delta(part)) >
             kShareOfWorstRate * episode.per_second * in_seconds(length_of(history.profile, part));
    });
    accumulate(total, length_of(history.profile, episode.whole));
  }
  Episode& worst = *std::ranges::max_element(episodes, {}, gravity_of);
  if (worst.finding.kind == model::Kind::congestion && is_brief(total, history))
    worst.finding.severity = model::Severity::info;
  date_by_stretch(worst.finding, history, worst.whole);
  worst.finding.evidence.push_back(stretches_seen(history, episodes.size(), total));
  return std::move(worst.finding);
}

void add_worst(HostExamination& exam, const LocalPort& local, Finding worst) {
  const auto same = std::ranges::find(exam.findings, worst.id, &Finding::id);
  if (same != exam.findings.end()) {
    if (worst.severity >= same->severity) *same = std::move(worst);
    return;
  }
  // A fault of the link already has its retransmissions as evidence.
  using enum model::Kind;
  const bool is_of_losses =
      worst.kind == packet_loss || worst.kind == peer_silent || worst.kind == corruption;
  if (!is_of_losses || exam.link_fault_of(local) == nullptr) exam.findings.push_back(std::move(worst));
}

}  // namespace

void find_worst_stretches(HostExamination& exam) {
  const model::History* history = exam.history();
  if (history == nullptr) return;
  for (const auto* ports : {&exam.ports, &exam.virtual_ports}) {
    for (const LocalPort& local : *ports) {
      const model::PortId port = id_of(exam.host, *local.adapter, local.port->number);
      if (!history->profile.deltas.contains(port)) continue;
      for (auto& [id, episodes] : episodes_of(exam, local, *history))
        add_worst(exam, local, worst_of(std::move(episodes), port, *history));
    }
  }
}

}  // namespace fabscope::diagnose
