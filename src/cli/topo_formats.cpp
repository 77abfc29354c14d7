#include "cli/topo_formats.h"

#include "base/text/units.h"
#include "report/csv.h"
#include "topology/plan/plan.h"
#include "topology/reading.h"

namespace fabscope::cli {

void write_gap_comments(const model::Fabric& fabric, std::span<const std::string> gaps,
                        const report::Sink& sink) {
  for (const std::string& gap : gaps) sink(topology::gap_comment(gap));
  if (!fabric.unanswered.empty())
    sink(topology::gap_comment(counted(fabric.unanswered.size(), "request") + " went unanswered"));
  if (!fabric.duplicate_guids.empty())
    sink(topology::gap_comment("two devices have one GUID and only one is shown"));
}

void write_plan_csv(const model::Fabric& fabric, const report::Sink& sink) {
  using topology::DeviceRole;
  const std::vector<topology::PlannedCable> plan = topology::plan_of(fabric);
  const bool has_roles = !plan.empty() && plan.front().ends[0].stated != DeviceRole::unknown;
  sink(has_roles ? "Node A,Port A,Node B,Port B,Speed,Role A,Role B\n"
                 : "Node A,Port A,Node B,Port B,Speed\n");
  for (const topology::PlannedCable& cable : plan) {
    std::string row;
    for (const topology::PlannedEnd& end : cable.ends)
      row += report::printable_csv_cell(end.node) + ',' + report::printable_csv_cell(end.port) + ',';
    if (cable.rate.bits_per_second()) row += cable.rate.text();
    for (const topology::PlannedEnd& end : cable.ends) {
      if (has_roles) row += end.stated == DeviceRole::host ? ",host" : ",switch";
    }
    sink(row + '\n');
  }
}

}  // namespace fabscope::cli
