// Links that went down between the two sweeps, or that a store shows to flap, where no restart explains it.
#include <algorithm>
#include <ranges>

#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

std::optional<Falls> falls_at(const Examination& exam, PortRef socket) {
  const std::span<const Outage> outages = exam.outages.of(socket);
  if (outages.empty()) return std::nullopt;
  const Outage& last = outages.back();
  const bool is_enough = static_cast<double>(last.link_downs) >= std::max(exam.thresholds.link_downs, 1.0);
  if (const model::History* history = exam.outages.history_of(socket)) {
    auto falls =
        falls_among(outages, *history, exam.fabric[socket].peer ? exam.cable_name(socket) : exam.name(socket),
                    exam.thresholds);
    // The last sweeps are judged as a live check would judge them.
    if (falls && is_enough && !last.was_seen && last.up_age < exam.span(socket)) falls->is_flapping = true;
    return falls;
  }
  if (!is_enough) return std::nullopt;
  const bool is_rare = last.interval > 24h &&
                       static_cast<double>(last.link_downs) <
                           exam.thresholds.link_downs_a_day * in_seconds(last.interval) / in_seconds(24h);
  return Falls{
      .count = last.link_downs, .span = last.interval, .is_flapping = !is_rare, .up_since = last.up_at};
}

void observe_falls(const Examination& exam, Finding& finding, PortRef socket, const Falls& falls) {
  if (exam.outages.history_of(socket) != nullptr)
    return exam.observe(finding, socket, falls.seen.text, falls.seen.values);
  for (const PortRef end : exam.ends(socket)) {
    const std::uint64_t count = exam.delta(end, Role::link_downs);
    if (count == 0) continue;
    exam.observe(finding, end,
                 fmt::format("LinkDownedCounter of {} rose by {} in {}", exam.name(end), grouped(count),
                             readable(exam.span(end))),
                 {{"link_downed_rise", count}, {"interval_seconds", in_seconds(exam.span(end))}});
  }
}

/// An old flap must not keep a host drained.
void note_stable_links(Examination& exam, std::vector<std::pair<PortRef, Falls>> stable) {
  if (stable.empty()) return;
  std::ranges::stable_sort(stable, std::greater(), [](const auto& link) { return link.second.up_since; });
  Finding& note = exam.add(Kind::link_flapping, Severity::info, Certainty::confirmed, "stable");
  const auto& [latest, its_falls] = stable.front();
  note.summary =
      stable.size() == 1
          ? fmt::format("The link {} went down {}, and has been stable since {}", exam.cable_name(latest),
                        times(its_falls.count), readable(its_falls.up_since))
          : fmt::format("{} went down in the last {}, and have been stable since {}",
                        counted(stable.size(), "link"), readable(its_falls.span),
                        readable(its_falls.up_since));
  note.action = "Nothing, unless it happens again.";
  for (const auto& [socket, falls] : stable) {
    exam.blame_cable(note, socket);
    observe_falls(exam, note, socket, falls);
  }
}

/// A link that sweeps found down may have been pulled, or its host restarted. One that falls between two
/// sweeps, and more often than a reseating would make it, was not.
Certainty certainty_of_flapping(const Examination& exam, PortRef socket, const Falls& falls) {
  constexpr std::uint64_t kMoreThanReseating = 3;
  if (falls.count < 2) return Certainty::one_of;
  std::uint64_t unseen = 0;
  for (const Outage& outage : exam.outages.of(socket))
    unseen += outage.link_downs - std::min<std::uint64_t>(outage.link_downs, outage.was_seen ? 1 : 0);
  return unseen >= kMoreThanReseating ? Certainty::confirmed : Certainty::likely;
}

/// Whether the last sweep only caught the link in one more of many brief outages.
bool is_caught_down(const Examination& exam, PortRef socket, const Finding& cause) {
  const std::span<const Outage> outages = exam.outages.of(socket);
  if (cause.kind != Kind::link_missing || cause.severity == Severity::info || cause.cables.size() != 1 ||
      !cause.ports.empty() || outages.back().is_long() || exam.past.is_of_range())
    return false;
  // The restarts of a host that is gone have not been told apart, so only what followed the last one counts.
  Duration reach = 1h;
  if (const model::History* history = exam.outages.history_of(socket)) {
    for (const model::PortId& port : ports_blamed(cause)) {
      const auto resets = history->resets.find(port);
      if (resets != history->resets.end()) reach = std::min(reach, resets->second.back());
    }
  }
  std::uint64_t brief = 0;
  for (const Outage& outage : std::views::reverse(outages)) {
    if (outage.is_long() || outage.up_age >= reach) break;
    brief += outage.link_downs;
  }
  return static_cast<double>(brief) >= exam.thresholds.link_downs_a_day;
}

Finding& report_flapping(Examination& exam, PortRef socket, const Falls& falls) {
  Finding& finding = exam.add_for_cable(Kind::link_flapping, Severity::warning,
                                        certainty_of_flapping(exam, socket, falls), socket);
  const std::string link = exam.cable_name(socket);
  if (falls.count < 2) {
    finding.may_be_restart = true;
    finding.summary = fmt::format(
        "The link {} went down once while it was watched: it flaps, or one end was restarted or unplugged",
        link);
    finding.action =
        exam.past.is_of_range()
            ? "Ask whether someone handled the cable then. If not, reseat it at both ends, then replace it."
            : "Check again in a few minutes. If it has gone down again, reseat the cable at both ends, then "
              "replace it.";
    return finding;
  }
  finding.summary =
      exam.outages.history_of(socket) == nullptr || exam.past.is_of_range()
          ? fmt::format("The link {} went down {} while it was watched", link, times(falls.count))
          : fmt::format("The link {} is still flapping: it went down {} in {}", link, times(falls.count),
                        readable(falls.span));
  finding.action = "Reseat the cable at both ends, then replace it." + advice_until_repair(exam, socket);
  return finding;
}

}  // namespace

void find_flapping(Examination& exam) {
  std::vector<std::pair<PortRef, Falls>> stable;
  for (const PortRef socket : exam.link_ends) {
    std::optional<Falls> falls = falls_at(exam, socket);
    if (!falls) continue;
    Finding* cause = exam.cause_at(socket);
    const bool has_cable = exam.fabric[socket].peer.has_value();
    if (!falls->is_flapping) {
      if (cause == nullptr && has_cable) stable.emplace_back(socket, std::move(*falls));
    } else if (cause != nullptr && is_caught_down(exam, socket, *cause)) {
      // It keeps one id, so that an alert that waits for it to last does not begin again at each outage.
      observe_falls(exam, report_flapping(exam, socket, *falls), socket, *falls);
      exam.supersede(*cause);
    } else if (cause != nullptr) {
      observe_falls(exam, *cause, socket, *falls);
    } else if (has_cable || falls->count > 1) {
      observe_falls(exam, report_flapping(exam, socket, *falls), socket, *falls);
    }
  }
  note_stable_links(exam, std::move(stable));
}

}  // namespace fabscope::diagnose
