// What ibdiagnet itself complained of.
#include "base/text/units.h"
#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

using model::ToolRemark;

/// An error counts, unless it does no harm or the same data has been judged by our own rules.
bool counts_as_fault(const model::Fabric& fabric, const ToolRemark& remark) {
  const auto has = [&](std::string_view word) { return remark.event.find(word) != std::string::npos; };
  if (has("BER") && has("EXCEED")) {
    const auto physical = remark.port ? fabric.physical.find(*remark.port) : fabric.physical.end();
    return physical == fabric.physical.end() || physical->second.rates.empty();
  }
  constexpr std::array kHarmless{"LINK_UNEXPECTED", "FW_VERSION", "NODE_DESC", "NOT_SUPPORT", "HIERARCHY"};
  return remark.is_error && !remark.event.starts_with("PM_") && std::ranges::none_of(kHarmless, has);
}

void report_error(Examination& exam, const ToolRemark& remark) {
  Symptom& symptom =
      exam.add(Kind::tool_warning, Fault::tool_error, Severity::warning, Certainty::likely, remark.event);
  symptom.may_lie_elsewhere = true;
  std::string place;
  if (const auto& port = remark.port) {
    port->number == 0 ? exam.blame_port(symptom, *port) : exam.blame_cable(symptom, *port);
    place = " at " + exam.name(*port);
  }
  symptom.evidence.push_back(
      {remark.source, fmt::format("ibdiagnet reports{}: {}", place, remark.text), {{"event", remark.event}}});
  symptom.summary = fmt::format("ibdiagnet reports {}{}", remark.event, place);
  symptom.action = "Read what it says in ibdiagnet2.log, and run it again to see whether that lasts.";
  symptom.group = symptom.id;
  symptom.finish = [](Symptom& all, Symptom::Members members) {
    if (members.size() > 1) all.summary += ", and " + times(members.size() - 1) + " more";
  };
}

}  // namespace

void report_tool_remarks(Examination& exam) {
  if (exam.fabric.remarks.empty()) return;
  std::map<std::string_view, std::pair<const ToolRemark*, std::uint64_t>> by_event;
  std::uint64_t errors = 0;
  for (const ToolRemark& remark : exam.fabric.remarks) {
    errors += remark.is_error ? 1U : 0U;
    ++by_event.try_emplace(remark.event, &remark, 0).first->second.second;
    if (counts_as_fault(exam.fabric, remark)) report_error(exam, remark);
  }
  Symptom& note =
      exam.add(Kind::tool_warning, Fault::other, Severity::info, Certainty::confirmed, "ibdiagnet");
  note.summary = fmt::format("ibdiagnet's database lists {} and {}", counted(errors, "error"),
                             counted(exam.fabric.remarks.size() - errors, "warning"));
  note.action = "Nothing. Any of them that hurts work is a finding above.";
  for (const auto& [event, seen] : by_event) {
    const auto [first, count] = seen;
    add_observation(
        note, {first->source},
        fmt::format("{} {}{} {}", event, times(count), count == 1 ? ":" : ", first:", first->text),
        {{"event", std::string(event)}, {"count", count}});
  }
}

}  // namespace fabscope::rules
