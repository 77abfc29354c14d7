#include "topology/missing_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/text/units.h"

namespace fabscope::topology {
namespace {

struct TablesOfSubnet {
  /// Null unless a file was meant to hold them all.
  const std::string* source = nullptr;
  Lid highest_lid;
  std::size_t switches = 0;
  std::size_t missing = 0;
  std::size_t ending_early = 0;
};

}  // namespace

void note_missing_tables(const model::Fabric& fabric, std::vector<ForwardingTable>& tables,
                         std::vector<model::Problem>& problems) {
  if (std::ranges::none_of(tables, &ForwardingTable::is_of_whole_subnet)) return;
  std::vector<TablesOfSubnet> subnets(fabric.subnets.size());
  for (const model::PortRef port : fabric.ports()) {
    Lid& highest = subnets[fabric[port].subnet].highest_lid;
    highest = std::max(highest, fabric.routed_lid_of(port));
  }
  std::unordered_set<Guid> with_table;
  for (ForwardingTable& table : tables) {
    with_table.insert(table.guid);
    const auto node = fabric.find(table.guid);
    if (!node || !table.is_of_whole_subnet) continue;
    TablesOfSubnet& subnet = subnets[fabric[{*node, 0}].subnet];
    subnet.source = &table.source;
    if (table.ports.size() > subnet.highest_lid.value) continue;
    table.is_partial = true;
    ++subnet.ending_early;
  }
  for (const model::Node& node : fabric.nodes) {
    if (!node.is_switch()) continue;
    TablesOfSubnet& subnet = subnets[node.ports.front().subnet];
    ++subnet.switches;
    if (node.forwarding.empty() && !with_table.contains(node.guid)) ++subnet.missing;
  }
  for (const TablesOfSubnet& subnet : subnets) {
    if (subnet.source == nullptr || subnet.missing + subnet.ending_early == 0) continue;
    problems.push_back(
        {*subnet.source,
         fmt::format(
             "is cut short, or older than the topology: it has {} of the {}, up to LID {}",
             grouped(subnet.switches - std::min(subnet.switches, subnet.missing + subnet.ending_early)),
             counted(subnet.switches, "table"), subnet.highest_lid.value)});
  }
}

}  // namespace fabscope::topology
