// A fabric's cables as the rows of a plan.
#include <algorithm>
#include <cctype>

#include "model/naming.h"
#include "topology/directory.h"
#include "topology/plan/devices.h"

namespace fabscope::topology {
namespace {

/// A spreadsheet makes a number or a date of "001", "1e5" and "mar1", and a plan's reader passes over
/// "spare".
bool survives_as_cell(const std::string& name) {
  const auto is_plain = [](unsigned char letter) { return std::isprint(letter) != 0; };
  const std::size_t letters = name.find_first_of("-0123456789");
  const bool may_be_month = letters == 3 && !port_name({"", name.substr(0, letters) + "-1"});
  return !name.empty() && std::isalpha(static_cast<unsigned char>(name.front())) != 0 &&
         std::ranges::all_of(name, is_plain) && !means_nothing(name) && !may_be_month;
}

PlannedEnd planned_end(const model::Fabric& fabric, const Directory& directory, model::PortRef at) {
  const model::Node& node = fabric.nodes[at.node];
  const std::string& label = fabric[at].label;
  PlannedEnd end{node.name, std::to_string(at.number)};
  if (fabric[at].has_made_up_number) {
    const bool is_cage = !label.empty() && std::isdigit(static_cast<unsigned char>(label.front())) != 0;
    end.port = (is_cage ? "Port " : "") + label;
  }
  if (node.guid &&
      (!survives_as_cell(node.name) || directory.nodes_called(node.name) != std::vector{at.node}))
    return {node.guid.text(), end.port};
  if (!node.host || !node.name.starts_with(*node.host + ' ') || !survives_as_cell(*node.host)) return end;

  const std::string adapter = node.name.substr(node.host->size() + 1);
  const PlannedEnd by_host{*node.host, at.number == 1 ? adapter : adapter + ':' + end.port};
  const Result<PortName> port = port_name(by_host);
  const std::vector<model::NodeIndex> namesakes = directory.nodes_called(*node.host);
  const bool reads_back = port && port->form == PortName::Form::name && port->part == adapter &&
                          survives_as_cell(adapter) && !namesakes.empty() &&
                          !fabric.nodes[namesakes.front()].is_switch();
  return reads_back ? by_host : end;
}

}  // namespace

std::vector<PlannedCable> plan_of(const model::Fabric& fabric) {
  const Directory directory(fabric);
  const auto order = [&](model::PortRef port) {
    const model::Node& node = fabric.nodes[port.node];
    return std::tuple<bool, std::string_view, unsigned>(!node.is_switch(), node.name, port.number);
  };
  std::vector<std::array<model::PortRef, 2>> cables;
  for (const model::PortRef near : fabric.cables()) {
    const model::PortRef far = fabric[near].peer.value_or(near);
    if (fabric.nodes[far.node].type == model::NodeType::aggregation) continue;
    cables.push_back(order(near) < order(far) ? std::array{near, far} : std::array{far, near});
  }
  std::ranges::sort(cables, {}, [&](const auto& ends) { return order(ends[0]); });
  std::vector<PlannedCable> plan;
  plan.reserve(cables.size());
  for (const auto& [near, far] : cables)
    plan.push_back({.ends = {planned_end(fabric, directory, near), planned_end(fabric, directory, far)},
                    .rate = fabric.rate_of(near)});

  const PlanDevices devices(plan, [](const std::string& /*name*/) { return DeviceRole::unknown; });
  bool is_mistaken = false;
  for (std::size_t index = 0; index < plan.size(); ++index) {
    for (const std::size_t side : {0U, 1U}) {
      PlannedEnd& end = plan[index].ends.at(side);
      end.stated = fabric.nodes[cables[index].at(side).node].is_switch() ? DeviceRole::switch_device
                                                                         : DeviceRole::host;
      is_mistaken = is_mistaken || devices[end.node].role != end.stated;
    }
  }
  if (is_mistaken) return plan;
  for (PlannedCable& cable : plan) cable.ends[0].stated = cable.ends[1].stated = DeviceRole::unknown;
  return plan;
}

}  // namespace fabscope::topology
