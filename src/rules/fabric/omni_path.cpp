// What only an Omni-Path manager can tell: quarantine, link quality, lanes given up, its own scores, and why
// a link went down.
#include <algorithm>
#include <ranges>

#include "rules/fabric/rules.h"
#include "rules/link/bit_errors.h"

namespace fabscope::rules {
namespace {

using model::LinkHealth;

/// By the manager's default weights, the first quality whose integrity score is over its threshold.
constexpr unsigned kWorryingQuality = 3;

void judge_quality(Examination& exam, PortRef port, unsigned quality) {
  constexpr std::array<std::string_view, 5> kWords{"unknown", "bad", "poor", "good", "very good"};
  if (quality == 0 || quality >= LinkHealth::kBestQuality) return;
  Symptom& symptom =
      exam.add_for_cable(Kind::link_errors, Fault::weak_signal,
                         quality == 1 ? Severity::critical : Severity::warning, Certainty::confirmed, port);
  if (quality > kWorryingQuality) symptom.use = Use::evidence;
  if (quality == 1) symptom.also = {Fault::error_flood};
  symptom.summary = fmt::format("The signal on the cable {} is weak, so that the link has to send again",
                                exam.cable_name(port));
  symptom.action = "Reseat and clean the cable at both ends, then replace it.";
  exam.observe(
      symptom, port,
      fmt::format("the link quality of {} is {} of 5 ({})", exam.name(port), quality, kWords.at(quality)),
      {{"link_quality", std::uint64_t{quality}}});
}

void judge_lanes(Examination& exam, PortRef port, unsigned lanes_down) {
  if (lanes_down == 0) return;
  Symptom& symptom = exam.add_for_cable(Kind::link_degraded, Fault::lanes_down, Severity::warning,
                                        Certainty::confirmed, port);
  symptom.summary = fmt::format("The link {} has given up {} that failed", exam.cable_name(port),
                                counted(lanes_down, "lane"));
  symptom.action =
      "Reseat the cable at both ends and bounce the port. If lanes fail again, replace the cable.";
  exam.observe(symptom, port, fmt::format("{} has {} down", exam.name(port), counted(lanes_down, "lane")),
               {{"lanes_down", std::uint64_t{lanes_down}}});
}

void judge_burst(Examination& exam, PortRef port, const LinkHealth::Burst& burst) {
  BitErrors errors({.errors = burst.errors}, burst.span, LinkType::of(exam.fabric.rate_of(port)),
                   exam.thresholds);
  Symptom& symptom = exam.add_for_cable(Kind::link_errors, Fault::weak_signal, Severity::warning,
                                        Certainty::confirmed, port);
  if (errors.severity == Severity::info) symptom.use = Use::evidence;
  symptom.summary = fmt::format("The cable {} had a burst of {}, which ended at {}", exam.cable_name(port),
                                counted(burst.errors, "error"), readable(burst.last));
  symptom.action =
      "Unless someone was handling the cable then, reseat and clean it at both ends. If the errors return, "
      "replace it.";
  errors.values.emplace_back("errors", burst.errors);
  errors.values.emplace_back("last_at", rfc3339(burst.last));
  exam.observe(
      symptom, port,
      fmt::format("{} counted {} in {} up to {}: {}", exam.name(port), counted(burst.errors, "error"),
                  readable(burst.span), readable(burst.last), errors.text),
      errors.values);
}

/// The site's own weights and threshold may count what the other rules let pass.
Symptom& add_for_integrity(Examination& exam, PortRef port) {
  Symptom& symptom = exam.add_for_cable(Kind::link_errors, Fault::integrity_score, Severity::warning,
                                        Certainty::likely, port);
  symptom.summary = fmt::format("The manager's integrity score for the cable {} has reached its threshold",
                                exam.cable_name(port));
  symptom.action =
      "See which counters increase with 'fabscope history'. If they go on, reseat and clean the cable at "
      "both "
      "ends, then replace it.";
  return symptom;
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

Symptom& add_for_score(Examination& exam, PortRef port, const std::string& category) {
  if (category == "integrity") return add_for_integrity(exam, port);
  const auto* meaning = std::ranges::find(kScoreMeanings, category, &ScoreMeaning::category);
  // A congested port is part of some back-pressure, as its root or a victim.
  if (meaning == kScoreMeanings.end()) return exam.add_detail(port);
  Symptom& symptom = exam.add(meaning->kind, category == "security" ? Fault::other : Fault::link_detail,
                              meaning->severity, Certainty::likely, category);
  symptom.group = symptom.id;
  symptom.summary = fmt::format("{}, first on {}", meaning->what, exam.cable_name(port));
  symptom.action = meaning->action;
  exam.blame_cable(symptom, port);
  return symptom;
}

/// From the manager's log, which alone has the reason.
void add_last_link_down(Examination& exam, PortRef port) {
  const std::vector<const model::Event*> events = exam.context.evidence.events.at_node(exam.id(port).node());
  const auto last = std::ranges::find_if(std::views::reverse(events), [&](const model::Event* event) {
    return event->kind == model::change::kLinkDown && event->port == exam.id(port) && !event->reason.empty();
  });
  if (last == events.rend()) return;
  const model::Event& down = **last;
  exam.add_detail(port, Fault::link_down_time).since = down.at;
  exam.observe(exam.add_detail(port), port,
               fmt::format("{} last went down at {}: {}", exam.name(port), readable(down.at), down.reason),
               {{"link_down_reason", down.reason}, {"link_down_at", rfc3339(down.at)}});
}

}  // namespace

void find_quarantined_nodes(Examination& exam) {
  for (const model::Quarantine& held : exam.fabric.quarantined) {
    Symptom& symptom = exam.add(Kind::quarantined, Fault::quarantined, Severity::critical,
                                Certainty::confirmed, exam.key(held.behind));
    // What the node says of itself may be false, so it is no host name.
    symptom.cables.push_back(
        {{named_port(exam.fabric, held.behind), {held.guid.text(), held.description, held.guid}}});
    symptom.summary = fmt::format("The fabric manager keeps the node behind {} off the fabric: {}",
                                  exam.name(held.behind), held.reasons);
    symptom.action =
        "If the node belongs there, mend the manager's predefined topology or the node's settings, and "
        "bounce the port. If not, unplug it.";
    exam.observe(symptom, held.behind,
                 fmt::format("{} calls itself '{}'", held.guid.text(), held.description),
                 {{"reasons", held.reasons}});
  }
}

void find_weak_links(Examination& exam) {
  for (const auto& [port, health] : exam.fabric.health) {
    judge_lanes(exam, port, health.lanes_down);
    judge_quality(exam, port, health.quality);
    if (health.burst) judge_burst(exam, port, *health.burst);
  }
}

void find_high_scores(Examination& exam) {
  for (const auto& [port, health] : exam.fabric.health) {
    for (const LinkHealth::Score& score : health.scores) {
      exam.observe(
          add_for_score(exam, port, score.category), port,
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
    if (health.errors_since) {
      Symptom& onset = exam.add_detail(port);
      (health.errors_may_be_older ? onset.first_seen : onset.since) = health.errors_since;
    }
    if (!health.link_downs.empty()) add_last_link_down(exam, port);
  }
}

}  // namespace fabscope::rules
