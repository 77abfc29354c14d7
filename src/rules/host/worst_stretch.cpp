// The rules about rising counters, run on each stretch of a range.
#include "rules/host/increases.h"
#include "rules/past/stretches.h"

namespace fabscope::rules {
namespace {

/// Consecutive windows that gave one finding.
struct Episode {
  Symptom symptom;
  Stretch whole;
  /// Of the counter that increased most in the worst window.
  double per_second = 0;
};

/// As if `port` had been read at both ends of the window.
TransportFaults faults_in(const HostExamination& exam, const LocalPort& local,
                          const model::RangeProfile& profile, Stretch window) {
  const model::PortId id = id_of(exam.host, *local.adapter, local.port->number);
  const Duration span = span_of(profile, {profile, id, model::kUnreadTime}, window);
  model::CounterInterval interval{.span = span};
  for (const auto& [name, sums] : profile.deltas.at(id)) {
    if (sums[window.to] != sums[window.from]) interval.increases[name] = sums[window.to] - sums[window.from];
  }
  TransportFaults found;
  judge_transport(exam, local, interval, found);
  return found;
}

std::pair<model::Severity, double> gravity_of(const Episode& episode) {
  return {episode.symptom.severity, episode.per_second};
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
    const double seconds = in_seconds(std::max<Duration>(length_of(history.profile, window), 1ms));
    for (auto& [id, symptom] : faults_in(exam, local, history.profile, window)) {
      std::vector<Episode>& episodes = all[id];
      const double per_second = static_cast<double>(symptom.amount) / seconds;
      Episode episode{std::move(symptom), window, per_second};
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

Symptom worst_of(std::vector<Episode> episodes, const model::PortId& port, const model::History& history) {
  constexpr double kShareOfWorstRate = 0.1;
  Duration total{};
  for (Episode& episode : episodes) {
    episode.whole = trimmed_to(episode.whole, [&](Stretch part) {
      return std::ranges::any_of(episode.symptom.counters, [&](const std::string& counter) {
        return static_cast<double>(model::CounterProfile(history.profile, port, counter).delta(part)) >
               kShareOfWorstRate * episode.per_second * in_seconds(length_of(history.profile, part));
      });
    });
    accumulate(total, length_of(history.profile, episode.whole));
  }
  Episode& worst = *std::ranges::max_element(episodes, {}, gravity_of);
  if (worst.symptom.kind == model::Kind::congestion && is_brief(total, history))
    worst.symptom.severity = model::Severity::info;
  date_by_stretch(worst.symptom, history, worst.whole);
  worst.symptom.evidence.push_back(stretches_seen(history, episodes.size(), total));
  return std::move(worst.symptom);
}

}  // namespace

void judge_worst_stretches(const HostExamination& exam, const LocalPort& local, TransportFaults& found) {
  const model::PortId port = id_of(exam.host, *local.adapter, local.port->number);
  if (exam.history == nullptr || !exam.history->profile.deltas.contains(port)) return;
  for (auto& [id, episodes] : episodes_of(exam, local, *exam.history)) {
    Symptom worst = worst_of(std::move(episodes), port, *exam.history);
    if (Symptom& known = found[id]; worst.severity >= known.severity) known = std::move(worst);
  }
}

}  // namespace fabscope::rules
