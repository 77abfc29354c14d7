#include "rules/fabric/slow_cables.h"

#include <algorithm>
#include <set>

namespace fabscope::rules {
namespace {

void observe_rate(const Examination& exam, Symptom& symptom, PortRef link_end, const SlowCables& slow) {
  const model::LinkRate& rate = exam.fabric.rate_of(link_end);
  std::string text =
      fmt::format("{} is {}; {} {}", exam.name(link_end), rate.text(), slow.measure, slow.due.text());
  for (const PortRef end : capped_ends(exam, link_end))
    text += fmt::format("; {} has only {} enabled", exam.name(end), exam.fabric[end].enabled.text());
  exam.observe(symptom, link_end, std::move(text),
               {{"bits_per_second", rate.bits_per_second().value_or(0)},
                {"expected_bits_per_second", slow.due.bits_per_second().value_or(0)}});
}

bool is_at_its_cap(const Examination& exam, PortRef link_end) {
  return std::ranges::any_of(capped_ends(exam, link_end), [&](PortRef end) {
    return !exam.fabric.rate_of(link_end).slower_than(
        exam.fabric[end].enabled.best().value_or(model::LinkRate{}));
  });
}

std::string advice_for(const Examination& exam, PortRef link_end, const SlowCables& slow) {
  const model::LinkRate& rate = exam.fabric.rate_of(link_end);
  if (is_at_its_cap(exam, link_end))
    return "A port's settings allow no more. Enable its full width and speed, or save a new baseline.";
  // A plan's "100G" says nothing of the lanes, but a single one is seldom meant.
  const bool is_narrow = rate.lanes < (slow.due.lanes == 0 ? 2 : slow.due.lanes);
  if (slow.certainty == Certainty::one_of) {
    return fmt::format(
        "Either that is by design, as with {}, or the link is faulty. The part numbers of the cable and the "
        "adapter "
        "decide. If it is by design, a --baseline ends this warning; if not, reseat the cable, then replace "
        "it.",
        is_narrow ? "a split cable or a half-rate adapter" : "an older cable or a slower adapter");
  }
  if (!is_narrow) {
    return fmt::format(
        "Check that the cable is rated for {} and that neither port is capped, then reseat or replace it.",
        slow.due.speed_text());
  }
  return fmt::format("{} failed to train. Reseat the cable at both ends, then replace it.",
                     slow.certainty == Certainty::confirmed || rate.lanes != 2
                         ? "Lanes"
                         : "Unless it is a split cable, lanes");
}

void warn_of_one(Examination& exam, PortRef link_end, const SlowCables& slow) {
  Symptom& symptom =
      exam.add_for_cable(Kind::link_degraded, Fault::slow_cable, Severity::warning, slow.certainty, link_end);
  symptom.may_lie_elsewhere = slow.certainty == Certainty::one_of;
  symptom.summary = fmt::format(
      "The link {} runs at {}, {} {}", exam.cable_name(link_end), exam.fabric.rate_of(link_end).text(),
      symptom.may_lie_elsewhere ? "where " + slow.measure : "and should run at", slow.due.text());
  symptom.action = advice_for(exam, link_end, slow);
  observe_rate(exam, symptom, link_end, slow);
}

Symptom& add_group(Examination& exam, const SlowCables& slow, Severity severity, std::string_view where) {
  const model::LinkRate& rate = exam.fabric.rate_of(slow.cables.front());
  Symptom& symptom =
      exam.add(Kind::link_degraded, severity == Severity::info ? Fault::other : Fault::slow_cable, severity,
               slow.certainty, fmt::format("{}/{}", rate.text(), exam.key(slow.cables.front())));
  symptom.summary =
      fmt::format("{}{} {} at {}, where {} {}", counted(slow.cables.size(), "cable"), where,
                  slow.cables.size() == 1 ? "runs" : "run", rate.text(), slow.measure, slow.due.text());
  for (const PortRef link_end : slow.cables) {
    exam.blame_cable(symptom, link_end);
    observe_rate(exam, symptom, link_end, slow);
  }
  return symptom;
}

}  // namespace

std::vector<PortRef> capped_ends(const Examination& exam, PortRef link_end) {
  std::vector<PortRef> ends = exam.ends(link_end);
  std::erase_if(ends, [&](PortRef end) {
    const model::Port& port = exam.fabric[end];
    return !has_credible_rates(port) || port.enabled.best() == port.supported.best();
  });
  return ends;
}

void note_slow_cables(Examination& exam, const SlowCables& slow, std::string action) {
  add_group(exam, slow, Severity::info, "").action = std::move(action);
}

void warn_of_slow_group(Examination& exam, const SlowCables& slow, std::string_view where) {
  if (slow.cables.size() == 1) return warn_of_one(exam, slow.cables.front(), slow);
  Symptom& symptom = add_group(exam, slow, Severity::warning, where);
  symptom.may_lie_elsewhere =
      slow.certainty == Certainty::one_of || std::set(symptom.hosts.begin(), symptom.hosts.end()).size() > 1;
  if (symptom.may_lie_elsewhere) symptom.certainty = Certainty::one_of;
  symptom.action =
      "So many have one cause: a width or speed limit in the subnet manager's or the switch's settings, or "
      "cables or adapters of a slower kind, which their part numbers would show. If it is by design, a "
      "--baseline ends this warning.";
  exam.count_pairs(symptom, slow.cables);
}

void warn_of_slow_cables(Examination& exam, const Peers& peers, const SlowCables& slow) {
  if (slow.cables.empty()) return;
  if (slow.cables.size() > kMaxSingledOut) return warn_of_slow_group(exam, slow);
  for (const PortRef end : exam.ends(slow.cables.front())) {
    const auto is_on_it = [&](PortRef link_end) {
      return std::ranges::count(exam.ends(link_end), end.node, &PortRef::node) > 0 &&
             peers.is_like_its_switch(link_end);
    };
    if (std::ranges::all_of(slow.cables, is_on_it))
      return warn_of_slow_group(exam, slow, " of " + exam.name({end.node, 0}));
  }
  for (const PortRef link_end : slow.cables) warn_of_one(exam, link_end, slow);
}

}  // namespace fabscope::rules
