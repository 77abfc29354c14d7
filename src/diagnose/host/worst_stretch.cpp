// The rules about rising counters, run on each stretch of a range.
#include "diagnose/host/rules.h"
#include "diagnose/past/stretches.h"

namespace fabscope::diagnose {
namespace {

using evidence::Finding;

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
                                const evidence::RangeProfile& profile, Stretch window) {
  const evidence::PortId id = id_of(exam.host, *local.adapter, local.port->number);
  const Duration span = span_of(profile, {profile, id, evidence::kUnreadTime}, window);
  const evidence::Host host{.source = exam.host.source,
                            .name = exam.host.name,
                            .at = Time(span),
                            .earlier = evidence::HostSample{}};
  evidence::HostPort port{.number = local.port->number, .link_layer = local.port->link_layer};
  port.bits_per_second = local.port->bits_per_second;
  evidence::HostSample::Port earlier;
  for (const auto& [name, sums] : profile.rises.at(id)) {
    if (sums[window.to] == sums[window.from]) continue;
    earlier.counters[name] = sums[window.from];
    port.counters[name] = sums[window.to];
  }
  const Past none({});
  HostExamination part{host, exam.thresholds, exam.coverage, none, {{local.adapter, &port, &earlier}}};
  find_rising_counters(part);
  // The store's own windows judge these.
  std::erase_if(part.findings, [](const Finding& finding) {
    return finding.kind == evidence::Kind::link_errors || finding.kind == evidence::Kind::link_flapping;
  });
  return std::move(part.findings);
}

Episode episode_of(Finding finding, Stretch window, Duration length) {
  constexpr std::string_view kSuffix = "_rise";
  Episode episode{std::move(finding), window};
  for (const auto& [key, value] : episode.finding.evidence.front().values) {
    const auto* rise = std::get_if<std::uint64_t>(&value);
    const double rate =
        rise == nullptr ? 0 : static_cast<double>(*rise) / in_seconds(std::max<Duration>(length, 1ms));
    if (!key.ends_with(kSuffix) || rate <= episode.per_second) continue;
    episode.counter = key.substr(0, key.size() - kSuffix.size());
    episode.per_second = rate;
  }
  return episode;
}

std::pair<evidence::Severity, double> gravity_of(const Episode& episode) {
  return {episode.finding.severity, episode.per_second};
}

/// By the finding's id.
std::map<std::string, std::vector<Episode>> episodes_of(const HostExamination& exam, const LocalPort& local,
                                                        const evidence::History& history) {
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

Finding worst_of(std::vector<Episode> episodes, const evidence::PortId& port,
                 const evidence::History& history) {
  constexpr double kShareOfWorstRate = 0.1;
  Duration total{};
  for (Episode& episode : episodes) {
    const evidence::CounterProfile counter(history.profile, port, episode.counter);
    episode.whole = trimmed_to(episode.whole, [&](Stretch part) {
      return static_cast<double>(counter.rise(part)) >
             kShareOfWorstRate * episode.per_second * in_seconds(length_of(history.profile, part));
    });
    accumulate(total, length_of(history.profile, episode.whole));
  }
  Episode& worst = *std::ranges::max_element(episodes, {}, gravity_of);
  if (worst.finding.kind == evidence::Kind::congestion && is_brief(total, history))
    worst.finding.severity = evidence::Severity::info;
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
  const auto cause = std::ranges::find_if(exam.findings, [&](const Finding& finding) {
    using enum evidence::Kind;
    return finding.severity != evidence::Severity::info && finding.id.ends_with('/' + local.name()) &&
           (finding.kind == port_down || finding.kind == link_degraded || finding.kind == link_flapping ||
            finding.kind == link_errors);
  });
  // A fault of the link already has its resends as evidence.
  const bool is_of_resends =
      worst.kind == evidence::Kind::packet_loss || worst.kind == evidence::Kind::peer_silent;
  if (cause == exam.findings.end() || !is_of_resends) exam.findings.push_back(std::move(worst));
}

}  // namespace

void find_worst_stretches(HostExamination& exam) {
  for (const evidence::History& history : exam.past.histories()) {
    if (history.source != exam.host.source) continue;
    for (const LocalPort& local : exam.ports) {
      const evidence::PortId port = id_of(exam.host, *local.adapter, local.port->number);
      if (!history.profile.rises.contains(port)) continue;
      for (auto& [id, episodes] : episodes_of(exam, local, history))
        add_worst(exam, local, worst_of(std::move(episodes), port, history));
    }
  }
}

}  // namespace fabscope::diagnose
