// What only an Omni-Path manager can tell: quarantine, link quality, lanes given up, its own scores, and why
// a link went down.
#include <algorithm>

#include "diagnose/bit_errors.h"
#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

using model::LinkHealth;

/// By the manager's default weights, the first quality whose integrity score is over its threshold.
constexpr unsigned kWorryingQuality = 3;

void judge_quality(Examination& exam, PortRef port, unsigned quality) {
  constexpr std::array<std::string_view, 5> kWords{"unknown", "bad", "poor", "good", "very good"};
  if (quality == 0 || quality >= LinkHealth::kBestQuality) return;
  Finding* finding = exam.cause_at(port);
  if (finding == nullptr && quality > kWorryingQuality) return;
  if (finding == nullptr) {
    finding = &exam.add_for_cable(Kind::link_errors, quality == 1 ? Severity::critical : Severity::warning,
                                  Certainty::confirmed, port);
    finding->summary = fmt::format("The signal on the cable {} is weak, so that the link has to send again",
                                   exam.cable_name(port));
    finding->action = "Reseat and clean the cable at both ends, then replace it.";
  }
  exam.observe(
      *finding, port,
      fmt::format("the link quality of {} is {} of 5 ({})", exam.name(port), quality, kWords.at(quality)),
      {{"link_quality", std::uint64_t{quality}}});
}

void judge_lanes(Examination& exam, PortRef port, unsigned lanes_down) {
  if (lanes_down == 0) return;
  Finding* finding = exam.cause_at(port);
  if (finding == nullptr) {
    finding = &exam.add_for_cable(Kind::link_degraded, Severity::warning, Certainty::confirmed, port);
    finding->summary = fmt::format("The link {} has given up {} that failed", exam.cable_name(port),
                                   counted(lanes_down, "lane"));
    finding->action =
        "Reseat the cable at both ends and bounce the port. If lanes fail again, replace the cable.";
  }
  exam.observe(*finding, port, fmt::format("{} has {} down", exam.name(port), counted(lanes_down, "lane")),
               {{"lanes_down", std::uint64_t{lanes_down}}});
}

void judge_burst(Examination& exam, PortRef port, const LinkHealth::Burst& burst) {
  BitErrors errors({.errors = burst.errors}, burst.span, LinkType::of(exam.fabric.rate_of(port)),
                   exam.thresholds);
  Finding* finding = exam.cause_at(port);
  if (finding == nullptr && errors.severity == Severity::info) return;
  if (finding == nullptr) {
    finding = &exam.add_for_cable(Kind::link_errors, Severity::warning, Certainty::confirmed, port);
    finding->summary = fmt::format("The cable {} had a burst of {}, which ended at {}", exam.cable_name(port),
                                   counted(burst.errors, "error"), readable(burst.last));
    finding->action =
        "Unless someone was handling the cable then, reseat and clean it at both ends. If the errors return, "
        "replace it.";
  }
  errors.values.emplace_back("errors", burst.errors);
  errors.values.emplace_back("last_at", rfc3339(burst.last));
  exam.observe(
      *finding, port,
      fmt::format("{} counted {} in {} up to {}: {}", exam.name(port), counted(burst.errors, "error"),
                  readable(burst.span), readable(burst.last), errors.text),
      std::move(errors.values));
}

/// The site's own weights and threshold may count what the other rules let pass.
Finding& add_for_integrity(Examination& exam, PortRef port) {
  Finding& finding = exam.add_for_cable(Kind::link_errors, Severity::warning, Certainty::likely, port);
  finding.summary = fmt::format("The manager's integrity score for the cable {} has reached its threshold",
                                exam.cable_name(port));
  finding.action =
      "See which counters rise with 'fabscope history'. If they go on, reseat and clean the cable at both "
      "ends, then replace it.";
  return finding;
}

/// What a score over its threshold means where no other rule has explained it.
struct ScoreMeaning {
  std::string_view category;
  Kind kind;
  Severity severity;
  std::string_view what;
  std::string_view action;
};

constexpr auto kScoreMeanings = std::to_array<ScoreMeaning>({
    {"security", Kind::host_config, Severity::warning,
     "Packets with a P_Key or source LID that is not allowed are being dropped",
     "Check that the job's virtual fabric includes these hosts."},
    {"routing", Kind::route_broken, Severity::warning, "Packets that have no route are being dropped",
     "Look for a job that still sends to a host that has left."},
    {"sma-congestion", Kind::congestion, Severity::warning, "Management packets are being held up",
     "Look for a tool that floods the fabric with queries."},
    {"bubble", Kind::congestion, Severity::info, "Idle gaps inside packets are wasting the link",
     "Look for a slower link or host upstream."},
});

}  // namespace

void find_quarantined_nodes(Examination& exam) {
  for (const model::Quarantine& held : exam.fabric.quarantined) {
    Finding& finding =
        exam.add(Kind::quarantined, Severity::critical, Certainty::confirmed, exam.key(held.behind));
    // What the node says of itself may be false, so it is no host name.
    finding.cables.push_back(
        {{named_port(exam.fabric, held.behind), {held.guid.text(), held.description, held.guid}}});
    exam.explain(finding, held.behind);
    finding.summary = fmt::format("The fabric manager keeps the node behind {} off the fabric: {}",
                                  exam.name(held.behind), held.reasons);
    finding.action =
        "If the node belongs there, mend the manager's predefined topology or the node's settings, and "
        "bounce the port. If not, unplug it.";
    exam.observe(finding, held.behind,
                 fmt::format("{} calls itself '{}'", held.guid.text(), held.description),
                 {{"reasons", held.reasons}});
  }
}

void find_weak_links(Examination& exam) {
  for (const auto& [port, health] : exam.fabric.health) judge_lanes(exam, port, health.lanes_down);
  for (const auto& [port, health] : exam.fabric.health) judge_quality(exam, port, health.quality);
  for (const auto& [port, health] : exam.fabric.health) {
    if (health.burst) judge_burst(exam, port, *health.burst);
  }
}

void find_high_scores(Examination& exam) {
  std::map<std::string_view, Finding*> by_category;
  for (const auto& [port, health] : exam.fabric.health) {
    for (const LinkHealth::Score& score : health.scores) {
      Finding* finding = exam.cause_at(port);
      const auto* meaning = std::ranges::find(kScoreMeanings, score.category, &ScoreMeaning::category);
      if (meaning != kScoreMeanings.end() && (finding == nullptr || score.category == "security")) {
        Finding*& shared = by_category[meaning->category];
        if (shared == nullptr) {
          shared = &exam.add(meaning->kind, meaning->severity, Certainty::likely, score.category);
          shared->summary = fmt::format("{}, first on {}", meaning->what, exam.cable_name(port));
          shared->action = meaning->action;
        }
        exam.blame_cable(*shared, port);
        finding = shared;
      }
      if (finding == nullptr && score.category == "integrity") finding = &add_for_integrity(exam, port);
      // A congested port is part of the back-pressure that has been reported, as its root or a victim.
      if (finding == nullptr) continue;
      exam.observe(
          *finding, port,
          fmt::format("the manager's {} score for {} is {}, against a threshold of {}", score.category,
                      exam.name(port), grouped(score.value), grouped(score.threshold)),
          {{"category", score.category}, {"score", score.value}, {"threshold", score.threshold}});
    }
  }
}

void add_link_history(Examination& exam) {
  for (const model::Subnet& subnet : exam.fabric.subnets) {
    if (!subnet.history_cut_at) continue;
    exam.coverage.skipped.push_back(
        {"history",
         fmt::format("time ran out when the manager's history had been searched back to {}, so a "
                     "fault may be older than it seems, and one that was over by then would not show",
                     readable(*subnet.history_cut_at))});
  }
  for (const auto& [port, health] : exam.fabric.health) {
    Finding* finding = exam.cause_at(port);
    if (finding == nullptr) continue;
    const auto begins = [&](Time time) { finding->since = std::min(finding->since.value_or(time), time); };
    if (health.errors_since && health.errors_may_be_older) {
      finding->first_seen = std::min(finding->first_seen.value_or(Time::max()), *health.errors_since);
    } else if (health.errors_since) {
      begins(*health.errors_since);
    }
    if (health.falls.empty()) continue;
    const LinkHealth::LinkDownEvent& last = health.falls.back();
    if (finding->kind == Kind::link_missing || finding->kind == Kind::link_flapping) begins(last.at);
    exam.observe(*finding, port,
                 fmt::format("{} last went down at {}: {}", exam.name(port), readable(last.at), last.reason),
                 {{"link_down_reason", last.reason}, {"link_down_at", rfc3339(last.at)}});
  }
}

}  // namespace fabscope::diagnose
