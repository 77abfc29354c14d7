// A cabling plan where there is no fabric to say what its names mean, as on most RoCE sites.
#include <algorithm>
#include <unordered_set>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "topology/directory.h"
#include "topology/plan/devices.h"
#include "topology/reading.h"

namespace fabscope::topology {
namespace {

class TopologyBuilder {
 public:
  explicit TopologyBuilder(const PlanDevices& devices) : devices_(devices) {}

  Result<> add(const PlannedCable& cable) {
    const Result<PortName> near = port_name(cable.ends[0]);
    const Result<PortName> far = near ? port_name(cable.ends[1]) : near;
    if (!far) return fail(far.error());
    const Result<model::PortRef> one = port_for(cable.ends[0].node, *near);
    const Result<model::PortRef> other = one ? port_for(cable.ends[1].node, *far) : one;
    if (!other) return fail(other.error());
    if (*one == *other || !fabric.connect(*one, *other))
      return fail("one of its ports is in another row too");
    if (cable.rate != model::LinkRate{}) fabric[*one].rate = fabric[*other].rate = cable.rate;
    return {};
  }

  model::Fabric fabric;

 private:
  Result<model::PortRef> port_for(const std::string& name, const PortName& port) {
    const PlanDevices::Device& device = devices_[name];
    const bool is_switch = device.role == DeviceRole::switch_device;
    const bool is_adapter = !is_switch && !port.label.empty();
    const std::string adapter =
        !is_adapter ? "" : ' ' + (port.number == 0 || port.part.empty() ? port.label : port.part);
    if (fabric.nodes.size() == model::Fabric::kMaxNodes) return fail("{}", model::Fabric::too_many_nodes());
    const auto [known, is_new] = nodes_.try_emplace({devices_.index_of(name), lower_case(adapter)},
                                                    static_cast<model::NodeIndex>(fabric.nodes.size()));
    if (is_new)
      fabric.add({.type = is_switch ? model::NodeType::switch_node : model::NodeType::adapter,
                  .description = device.name + adapter});

    const bool is_numbered = is_adapter || port.form == PortName::Form::number;
    const unsigned number =
        is_numbered ? std::max(port.number, 1U) : number_for(known->second, port.label, device.highest_port);
    const model::PortRef at{known->second, number};
    if (const Result<> added = add_ports_up_to(fabric, at, ports_); !added) return fail(added.error());
    if (is_switch && !is_numbered) {
      fabric[at].label = port.label;
      fabric[at].has_made_up_number = true;
    }
    return at;
  }

  /// For a port that the plan does not number: the number that its name ends in, or else one that is free.
  /// Those up to `reserved` are for the rows that give numbers.
  unsigned number_for(model::NodeIndex node, const std::string& label, unsigned reserved) {
    const std::pair key(node, lower_case(label));
    if (const auto same = labelled_.find(key); same != labelled_.end()) return same->second;
    const std::vector<model::Port>& ports = fabric.nodes[node].ports;
    const auto is_taken = [&](unsigned number) {
      return number <= reserved ||
             (number < ports.size() && (ports[number].peer || ports[number].has_made_up_number));
    };
    auto number = static_cast<unsigned>(parse_count(label.substr(label.find_last_not_of("0123456789") + 1), 1,
                                                    model::Node::kMaxInfinibandPorts)
                                            .value_or(0));
    if (is_taken(number)) {
      unsigned& next = next_free_[node];
      while (is_taken(next)) ++next;
      number = next;
    }
    if (!label.empty()) labelled_.emplace(key, number);
    return number;
  }

  const PlanDevices& devices_;
  std::map<std::pair<std::uint32_t, std::string>, model::NodeIndex> nodes_;  ///< by device and adapter
  std::map<std::pair<model::NodeIndex, std::string>, unsigned> labelled_;
  std::unordered_map<model::NodeIndex, unsigned> next_free_;
  std::size_t ports_ = 0;
};

}  // namespace

model::Fabric topology_from(const std::vector<PlannedCable>& plan, std::span<const std::string> known_hosts,
                            std::vector<model::Problem>& problems) {
  std::unordered_set<std::string> hosts;
  for (const std::string& host : known_hosts) hosts.insert(without_domains(host));
  const PlanDevices devices(plan, [&](const std::string& name) {
    return hosts.contains(without_domains(name)) ? DeviceRole::host : DeviceRole::unknown;
  });
  TopologyBuilder builder(devices);
  builder.fabric.subnets.push_back({plan.front().source});
  add_rows(plan, [&](const PlannedCable& cable) { return builder.add(cable); }, problems);
  return std::move(builder.fabric);
}

}  // namespace fabscope::topology
