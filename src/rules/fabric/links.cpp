// The link rules, on each cable of a fabric.
#include <ranges>

#include "base/text/host_list.h"
#include "rules/fabric/rules.h"
#include "rules/link/link.h"

namespace fabscope::rules {
namespace {

model::LinkLayer layer_of(const Examination& exam, PortRef port) {
  return exam.fabric.subnets[exam.fabric[port].subnet].link_layer;
}

bool has_anything_to_judge(const Examination& exam, PortRef port) {
  const model::History* history = exam.history_of(port);
  return !exam.outages.of(port).empty() || std::ranges::any_of(exam.ends(port), [&](PortRef end) {
    return (history != nullptr && history->error_intervals.contains(exam.id(end))) ||
           exam.fabric.latest.at(end).may_have_physical_errors();
  });
}

Link link_at(const Examination& exam, PortRef port) {
  const std::span<const Outage> outages = exam.outages.of(port);
  Link link{.name = exam.fabric[port].peer ? exam.cable_name(port) : exam.name(port),
            .layer = layer_of(exam, port),
            .type = LinkType::of(exam.fabric.rate_of(port)),
            .is_up = exam.fabric[port].has_link(),
            .history = exam.history_of(port),
            .outages = {outages.begin(), outages.end()},
            .blank = exam.blank_for_cable(port)};
  for (const PortRef end : exam.ends(port)) {
    LinkEnd& seen = link.ends.emplace_back(
        LinkEnd{exam.name(end), exam.id(end), {.span = exam.span(end)}, exam.blank_observation(end, true)});
    for (const auto& entry : exam.fabric.latest.at(end).entries()) {
      if (const std::uint64_t delta = exam.delta(end, entry.counter))
        seen.latest.increases.add(info_of(entry.counter).key, delta);
    }
  }
  return link;
}

/// Whether the last sweep only caught the link in one more of many brief outages. It then keeps one id, so
/// that an alert that waits for it to last does not begin again at each outage.
bool is_caught_down(const Examination& exam, const Link& link) {
  if (link.history == nullptr || link.is_up || link.outages.back().is_long() || link.is_of_range() ||
      std::ranges::any_of(link.blank.hosts, [&](const std::string& host) { return exam.may_be_off(host); }))
    return false;
  // The restarts of a host that is gone have not been told apart, so only what followed the last one counts.
  Duration reach = 1h;
  for (const model::PortId& port : ports_blamed(link.blank)) {
    const auto resets = link.history->resets.find(port);
    if (resets != link.history->resets.end()) reach = std::min(reach, resets->second.back());
  }
  std::uint64_t brief = 0;
  for (const Outage& outage : std::views::reverse(link.outages)) {
    if (outage.is_long() || outage.up_age >= reach) break;
    brief += outage.link_downs;
  }
  return static_cast<double>(brief) >= exam.thresholds.link_downs_a_day;
}

/// The notes of all cables become one.
void make_note(Symptom& note, std::string_view topic) {
  note.group = note.id = fmt::format("{}/{}", name_of(note.kind), topic);
  note.certainty = Certainty::confirmed;
  note.may_be_restart = false;
}

/// An old flap must not keep a host drained.
void note_stable_link(Symptom& note) {
  make_note(note, "stable");
  note.use = Use::finding;
  note.finish = [](Symptom& all, Symptom::Members members) {
    Time since = Time::min();
    for (const Symptom* each : members) since = std::max(since, each->last_seen);
    if (members.size() > 1)
      all.summary = fmt::format("{} went down, and have been stable since {}",
                                counted(members.size(), "link"), readable(since));
  };
}

void note_few_errors(Symptom& note) {
  make_note(note, "few");
  note.action = "A longer --interval can tell a slow trickle from chance.";
  note.finish = [](Symptom& all, Symptom::Members members) {
    all.summary =
        fmt::format("{} had errors, at a rate within the thresholds", counted(members.size(), "cable"));
  };
}

void add_link_symptom(Examination& exam, const Link& link, Symptom symptom) {
  const PortRef port = symptom.port;
  const bool is_of_errors = symptom.kind == Kind::link_errors;
  if (!is_of_errors && !exam.fabric[port].peer &&
      (symptom.severity == Severity::info || symptom.amount < 2)) {
    if (symptom.severity == Severity::info) return;
    symptom.use = Use::evidence;
  }
  if (symptom.use != Use::evidence && symptom.severity == Severity::info) {
    is_of_errors ? note_few_errors(symptom) : note_stable_link(symptom);
  } else if (symptom.use != Use::evidence) {
    if (!is_of_errors && is_caught_down(exam, link)) symptom.fault = Fault::flapping_and_down;
    symptom.finish = [&exam, port](Symptom& finding, Symptom::Members /*members*/) {
      exam.count_pairs(finding, {&port, 1});
      if (finding.certainty != Certainty::one_of) finding.action += advice_until_repair(exam, port);
    };
  }
  exam.symptoms.push_back(std::move(symptom));
}

/// Errors that were counted at some time, and are not being counted now.
void note_old_errors(Examination& exam, const std::vector<PortRef>& cables) {
  const auto largest_total = [&](PortRef port) {
    std::uint64_t largest = 0;
    for (const auto& [counter, is_saturated, total] : exam.fabric.latest.at(port).entries()) {
      if (!is_saturated && is_physical_error(role_of(info_of(counter), layer_of(exam, port))))
        largest = std::max(largest, total);
    }
    return largest;
  };
  std::vector<PortRef> ports;
  for (const PortRef cable : cables) {
    const PortRef worst = std::ranges::max(exam.ends(cable), {}, largest_total);
    if (largest_total(worst) > 0) ports.push_back(worst);
  }
  std::ranges::stable_sort(ports, std::greater(), largest_total);
  const bool watched = !exam.fabric.earlier.empty();
  for (const PortRef port : ports) {
    Symptom& note =
        exam.add(Kind::link_errors, Fault::old_errors, Severity::info, Certainty::confirmed, "old");
    make_note(note, "old");
    note.use = Use::finding;
    note.action = watched ? "Nothing, unless they increase." : "Check again with an --interval.";
    note.finish = [watched](Symptom& all, Symptom::Members members) {
      all.summary = fmt::format("Errors were once counted on {}{}", counted(members.size(), "cable"),
                                watched ? ", and are not rising" : "; one sweep cannot say when");
    };
    exam.blame_cable(note, port);
    std::vector<std::string> parts;
    model::Values values;
    for (const auto& [counter, is_saturated, total] : exam.fabric.latest.at(port).entries()) {
      if (total == 0 || !is_physical_error(info_of(counter).role)) continue;
      parts.push_back(fmt::format("{} {}", info_of(counter).name(), grouped(total)));
      values.emplace_back(info_of(counter).key, total);
    }
    exam.observe_counters(note, port, fmt::format("{} has {}", exam.name(port), listed(parts, parts.size())),
                          values);
  }
}

}  // namespace

void find_bad_links(Examination& exam) {
  std::vector<PortRef> without_errors;
  for (const PortRef port : exam.link_ends) {
    if (!has_anything_to_judge(exam, port)) continue;
    const Link link = link_at(exam, port);
    bool has_errors = false;
    for (Symptom& symptom : judge_link(link, exam.thresholds)) {
      has_errors = has_errors || symptom.fault == Fault::link_errors;
      add_link_symptom(exam, link, std::move(symptom));
    }
    if (!has_errors && (exam.fabric[port].peer || exam.fabric[port].is_assumed_up))
      without_errors.push_back(port);
  }
  note_old_errors(exam, without_errors);
}

}  // namespace fabscope::rules
