// Link-downs and discards in a reading with no date, as ibqueryerrors' is. They cannot be watched for a rise.
#include <algorithm>

#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

void note_totals_of(Examination& exam, Role role, Kind kind, std::string_view what) {
  std::vector<std::pair<PortRef, model::PortCounters::Entry>> totals;
  for (const PortRef link_end : exam.link_ends) {
    for (const PortRef port : {link_end, exam.fabric[link_end].peer.value_or(link_end)}) {
      const model::PortCounters& counters = exam.fabric.latest.at(port);
      const auto* total = counters.at == Time() ? counters.find(role) : nullptr;
      if (total != nullptr && total->value > 0 && (totals.empty() || totals.back().first != port))
        totals.emplace_back(port, *total);
    }
  }
  if (totals.empty()) return;
  std::ranges::stable_sort(totals, std::greater(), [](const auto& each) { return each.second.value; });
  Symptom& note = exam.add(kind, Fault::other, Severity::info, Certainty::confirmed, "totals");
  note.summary = fmt::format("{} at some time counted {}, most of all {}", counted(totals.size(), "port"),
                             what, exam.name(totals.front().first));
  note.action = "A reboot at the other end counts these too. A live check shows whether they still rise.";
  totals.resize(std::min(totals.size(), kMaxObservations));
  for (const auto& [port, total] : totals) {
    const model::CounterInfo& info = info_of(total.counter);
    exam.observe_counters(note, port,
                          fmt::format("{} has {} {}", exam.name(port), info.name(), grouped(total.value)),
                          {{std::string(info.key), total.value}});
  }
}

}  // namespace

void note_undated_totals(Examination& exam) {
  if (exam.fabric.latest.empty() || !exam.fabric.earlier.empty()) return;
  note_totals_of(exam, Role::link_downs, Kind::link_flapping, "link-downs");
  note_totals_of(exam, Role::discards, Kind::congestion, "discarded packets");
}

}  // namespace fabscope::rules
