// A cabling plan read with the names of the fabric that it is compared with.
#include <algorithm>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "model/naming.h"
#include "topology/directory.h"
#include "topology/plan/devices.h"

namespace fabscope::topology {
namespace {

using model::Fabric;
using model::NodeIndex;
using model::PortRef;

/// One end of a row, and what the fabric has by that name.
struct PlanEndpoint {
  std::string name;
  std::string label;  ///< in place of the number
  unsigned number = 1;
  bool is_switch = false;
  bool names_port = true;
  std::vector<NodeIndex> candidates;
  /// The row does not single out one port of its host, so the one at the other end of the cable is meant.
  bool is_open = false;
  /// That was done for a port which the row does name, so nothing shows that it is the right one.
  bool is_by_position = false;
  bool is_only_cable = false;  ///< of its device, in the plan
};

/// "gpu1 mlx" for "gpu1 mlx5_0", and "gpu1 hca-" for "gpu1 HCA-1".
std::string naming_style(std::string_view name) {
  return without_domains(name.substr(0, name.find_first_of("0123456789", name.rfind(' ') + 1)));
}

class BaselineBuilder {
 public:
  BaselineBuilder(const std::vector<PlannedCable>& plan, const Fabric& fabric)
      : fabric_(fabric),
        has_guids_(
            std::ranges::any_of(fabric.nodes, [](const model::Node& node) { return node.guid != Guid{}; })),
        directory_(fabric),
        devices_(plan, [this](const std::string& name) { return role_in_fabric(name); }) {
    for (const PortRef port : fabric.ports()) {
      if (const std::string label = named_port(fabric, port).label; !label.empty())
        by_label_.try_emplace({port.node, lower_case(label)}, port.number);
    }
  }

  Result<> add(const PlannedCable& cable) {
    std::array<PlanEndpoint, 2> endpoints;
    for (const std::size_t side : {0U, 1U}) {
      Result<PlanEndpoint> endpoint = endpoint_of(cable.ends.at(side));
      if (!endpoint) return fail(endpoint.error());
      endpoints.at(side) = std::move(*endpoint);
    }
    std::array<PortRef, 2> ends;
    for (const std::size_t side : {0U, 1U}) {
      PlanEndpoint& endpoint = endpoints.at(side);
      if (endpoint.is_open || endpoint.candidates.size() > 1) follow_cable(endpoint, endpoints.at(1 - side));
      const Result<PortRef> end = planned_port(endpoint);
      if (!end) return fail(end.error());
      ends.at(side) = *end;
    }
    if (ends[0] == ends[1] || !baseline.connect(ends[0], ends[1]))
      return fail("one of its ports is in another row too");
    if (cable.rate != model::LinkRate{}) baseline[ends[0]].rate = cable.rate;
    return {};
  }

  Fabric baseline;

 private:
  [[nodiscard]] DeviceRole role_in_fabric(const std::string& name) const {
    const std::vector<NodeIndex> nodes = directory_.nodes_called(name);
    if (nodes.empty()) return DeviceRole::unknown;
    return fabric_.nodes[nodes.front()].is_switch() ? DeviceRole::switch_device : DeviceRole::host;
  }

  [[nodiscard]] Result<PlanEndpoint> endpoint_of(const PlannedEnd& end) const {
    using enum PortName::Form;
    const Result<PortName> port = port_name(end);
    if (!port) return fail(port.error());
    const PlanDevices::Device& device = devices_[end.node];
    PlanEndpoint endpoint{
        device.name, {}, port->number, device.role == DeviceRole::switch_device, port->form != none};
    if (port->form == blade) endpoint.name += '/' + port->part;
    endpoint.candidates = directory_.nodes_called(endpoint.name);
    const bool is_known_port =
        endpoint.candidates.size() == 1 && fabric_.has({endpoint.candidates.front(), port->number});
    if (port->form == number && port->number > model::Node::kMaxInfinibandPorts && has_guids_ &&
        !is_known_port)
      return fail(
          "'{}' is not a port of one chip, which has at most 254; write a director's as 'Blade 16_Port 2/20'",
          end.port);
    if (port->form == name && !endpoint.is_switch)
      return adapter_endpoint(std::move(endpoint), *port, device);
    if (endpoint.is_switch && port->form == none)
      return fail("{} is a switch, so the row must give its port", end.node);

    endpoint.is_only_cable = device.cables == 1;
    if (port->form == cage || port->form == name) endpoint.label = port->label;
    endpoint.is_open = !endpoint.is_switch && (port->form == none || endpoint.candidates.size() > 1);
    return endpoint;
  }

  /// `endpoint` has the adapters of the host.
  [[nodiscard]] Result<PlanEndpoint> adapter_endpoint(PlanEndpoint endpoint, const PortName& port,
                                                      const PlanDevices::Device& host) const {
    if (port.number == 0) return fail("'{}' is not an adapter's port such as mlx5_0 or mlx5_0:2", port.label);
    endpoint.name += ' ' + port.part;
    if (std::vector<NodeIndex> named = directory_.nodes_called(endpoint.name); !named.empty()) {
      endpoint.candidates = std::move(named);
      return endpoint;
    }
    // The plan may say mlx5_0 where the host says HCA-1. That leaves no doubt only if there is just one.
    const bool is_only_one = endpoint.candidates.size() == 1 && host.cables == 1;
    std::erase_if(endpoint.candidates, [&](NodeIndex node) {
      return naming_style(fabric_.nodes[node].name) == naming_style(endpoint.name);
    });
    endpoint.is_open = !is_only_one && !endpoint.candidates.empty();
    return endpoint;
  }

  void follow_cable(PlanEndpoint& endpoint, const PlanEndpoint& other) const {
    if (other.candidates.size() != 1 || other.is_open) return;
    const auto number = number_on(other.candidates.front(), other);
    if (!number || !fabric_.has({other.candidates.front(), *number})) return;
    const auto& peer = fabric_[{other.candidates.front(), *number}].peer;
    if (!peer || std::ranges::count(endpoint.candidates, peer->node) == 0) return;
    endpoint.is_by_position = endpoint.names_port;
    endpoint.candidates = {peer->node};
    if (std::exchange(endpoint.is_open, false)) {
      endpoint.number = peer->number;
      endpoint.label.clear();
    }
  }

  [[nodiscard]] std::optional<unsigned> number_on(NodeIndex node, const PlanEndpoint& endpoint) const {
    if (endpoint.label.empty()) return endpoint.number;
    // NVIDIA's tools put the number of the switch's chip before that of the cage: "1/18/1", "IB1/18/1",
    // "IB1/7".
    const std::string wanted = lower_case(endpoint.label);
    const bool has_prefix = wanted.starts_with("ib1/");
    const std::string on_chip =
        has_prefix || wanted.starts_with("1/") ? wanted.substr(wanted.find('/') + 1) : wanted;
    for (const std::string& label : {wanted, on_chip}) {
      if (const auto found = by_label_.find({node, label}); found != by_label_.end()) return found->second;
    }
    const auto number =
        static_cast<unsigned>(parse_count(on_chip, 1, fabric_.nodes[node].port_count()).value_or(0));
    const bool is_plain_number =
        has_prefix && number != 0 && named_port(fabric_, {node, number}).label.empty();
    return is_plain_number ? std::optional(number) : std::nullopt;
  }

  /// A node of the fabric gets its GUID, unless it is known only by its position, which `Matching` then
  /// finds.
  Result<PortRef> planned_port(const PlanEndpoint& endpoint) {
    // A host's only port is where it is, even if that is not where the row says.
    const bool is_found =
        endpoint.candidates.size() == 1 &&
        (!endpoint.is_open || (!endpoint.names_port && endpoint.is_only_cable &&
                               fabric_.nodes[endpoint.candidates.front()].port_count() == 1));
    model::Node node{.type = endpoint.is_switch ? model::NodeType::switch_node : model::NodeType::adapter,
                     .description = endpoint.name};
    std::string key = is_found ? "" : lower_case(endpoint.name);
    std::optional<unsigned> number = endpoint.number;
    if (is_found) {
      const model::Node& real = fabric_.nodes[endpoint.candidates.front()];
      if (!endpoint.is_by_position || !real.guid)
        node = {.guid = real.guid,
                .type = real.type,
                .description = real.description,
                .mapped_name = real.mapped_name};
      key = std::to_string(endpoint.candidates.front()) + '\n';
      number = number_on(endpoint.candidates.front(), endpoint);
      // A list of ports does not say how many a node has.
      if (number > real.port_count() && real.device_id != 0)
        return fail("{} has no port {}", real.name, endpoint.number);
    } else if (endpoint.candidates.size() > 1 && !fabric_.nodes[endpoint.candidates.front()].host) {
      return fail("several nodes are called '{}'; give a GUID", endpoint.name);
    } else if (!endpoint.candidates.empty() || !endpoint.names_port) {
      // None of the host's adapters is where this row says, so one is missing or elsewhere.
      key += '\n' + std::to_string(baseline.nodes.size());
    }
    if (baseline.nodes.size() == Fabric::kMaxNodes) return fail("{}", Fabric::too_many_nodes());
    const auto [known, is_new] = by_key_.try_emplace(key, static_cast<NodeIndex>(baseline.nodes.size()));
    if (is_new) baseline.add(std::move(node));
    const bool is_made_up = !is_found && !endpoint.label.empty();
    // The numbers behind the labels of a switch that is not there cannot be known.
    if (is_made_up)
      number =
          made_up_
              .try_emplace({known->second, endpoint.label}, baseline.nodes[known->second].port_count() + 1)
              .first->second;
    if (!number)
      return fail("no port of {} is known to be marked {}; give its number", endpoint.name, endpoint.label);
    const PortRef at{known->second, *number};
    if (const Result<> added = add_ports_up_to(baseline, at, ports_); !added) return fail(added.error());
    baseline[at].label = endpoint.label;
    baseline[at].has_made_up_number =
        is_made_up ||
        (!endpoint.label.empty() && fabric_[{endpoint.candidates.front(), *number}].has_made_up_number);
    return at;
  }

  using NumbersByLabel = std::map<std::pair<NodeIndex, std::string>, unsigned>;

  const Fabric& fabric_;
  bool has_guids_;
  Directory directory_;
  PlanDevices devices_;
  std::unordered_map<std::string, NodeIndex> by_key_;
  NumbersByLabel by_label_;  ///< of the fabric, in lower case
  NumbersByLabel made_up_;   ///< of the baseline
  std::size_t ports_ = 0;
};

}  // namespace

Result<> add_ports_up_to(Fabric& fabric, PortRef port, std::size_t& all_ports) {
  model::Node& node = fabric.nodes[port.node];
  if (fabric.has(port)) return {};
  if (port.number > kMaxPlannedPorts)
    return fail("{} has more than {} ports", node.description, grouped(kMaxPlannedPorts));
  all_ports += port.number - node.port_count();
  if (all_ports > Fabric::kMaxPorts) return fail("more than {} ports", grouped(Fabric::kMaxPorts));
  node.ports.resize(port.number + 1);
  return {};
}

void add_rows(const std::vector<PlannedCable>& plan, const std::function<Result<>(const PlannedCable&)>& add,
              std::vector<model::Problem>& problems) {
  constexpr std::uint64_t kMaxNamed = 5;
  std::uint64_t rejected = 0;
  for (const PlannedCable& cable : plan) {
    const Result<> added = add(cable);
    if (!added && ++rejected <= kMaxNamed)
      problems.push_back({cable.source, fmt::format("line {}: {}", cable.line, added.error().message)});
  }
  if (rejected > kMaxNamed)
    problems.push_back({plan.front().source, counted(rejected, "row") + " in all could not be used"});
}

Fabric baseline_from(const std::vector<PlannedCable>& plan, const Fabric& fabric,
                     std::vector<model::Problem>& problems) {
  BaselineBuilder builder(plan, fabric);
  builder.baseline.subnets.push_back({plan.empty() ? "" : plan.front().source});
  add_rows(plan, [&](const PlannedCable& cable) { return builder.add(cable); }, problems);
  return std::move(builder.baseline);
}

}  // namespace fabscope::topology
