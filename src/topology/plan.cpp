#include "topology/plan.h"

#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"
#include "evidence/naming.h"
#include "topology/directory.h"
#include "topology/files/reading.h"

namespace fabscope::topology {
namespace {

using evidence::Fabric;
using evidence::NodeIndex;
using evidence::PortRef;

/// One end with its spelling undone.
struct Place {
  std::string name;
  std::string host;  ///< if the end names an adapter of a host
  unsigned number = 1;
  std::string label;  ///< in place of the number
};

std::optional<Place> place_of(const PlannedEnd& end) {
  constexpr auto kMost = evidence::Node::kMostPorts;
  Scanner port(end.port);
  // One chip of a director, as NVIDIA's plans write it.
  if (port.take("Blade")) {
    const auto blade = port.decimal(kMost);
    const auto chip = port.take("_Port") ? port.decimal(kMost) : std::nullopt;
    const auto number = port.take("/") ? port.decimal(kMost) : std::nullopt;
    if (!blade || !chip || number.value_or(0) == 0) return std::nullopt;
    return Place{
        fmt::format("{}/L{:02}/U{}", end.node, *blade, *chip), {}, static_cast<unsigned>(number.value_or(0))};
  }
  if (!port.take("Port")) port.take("P");
  if (std::string_view digits = port.rest();
      digits.find_first_not_of("0123456789/.") == std::string_view::npos) {
    if (digits.empty()) return Place{end.node};
    if (digits.find('/') != std::string_view::npos)
      return Place{.name = end.node, .label = std::string(digits)};
    if (digits.ends_with(".0")) digits.remove_suffix(2);
    const std::uint64_t number = whole_number(digits).value_or(0);
    if (number == 0 || number > kMost) return std::nullopt;
    return Place{end.node, {}, static_cast<unsigned>(number)};
  }
  std::string_view device = end.port;
  if (lower_case(device).starts_with(lower_case(end.node) + ' '))
    device = trimmed(device.substr(end.node.size()));
  // A spreadsheet turns the label 2/1 into a date.
  if (device.empty() || std::isalpha(static_cast<unsigned char>(device.front())) == 0) return std::nullopt;
  const std::size_t mark = std::min(device.find_last_of(":/"), device.size());
  const auto number =
      mark < device.size() ? parse_count(device.substr(mark + 1), 1, kMost) : Result<std::uint64_t>(1);
  if (!number) return std::nullopt;
  return Place{fmt::format("{} {}", end.node, device.substr(0, mark)), end.node,
               static_cast<unsigned>(*number)};
}

class Planner {
 public:
  explicit Planner(const Fabric& fabric) : fabric_(fabric), directory_(fabric) {}

  Result<> add(const PlannedCable& cable) {
    std::array<Place, 2> places;
    std::array<std::vector<NodeIndex>, 2> candidates;
    for (const std::size_t side : {0U, 1U}) {
      const auto place = place_of(cable.ends.at(side));
      if (!place) return fail("'{}' is not a port such as 7, 18/1 or mlx5_0", cable.ends.at(side).port);
      places.at(side) = *place;
      candidates.at(side) = nodes_for(*place);
      const std::vector<NodeIndex> owners = directory_.nodes_called(place->host);
      if (!place->host.empty() && owners.size() == 1 && fabric_.nodes[owners.front()].is_switch())
        return fail("{} is a switch, and '{}' is not one of its ports", place->host,
                    cable.ends.at(side).port);
    }
    std::array<PortRef, 2> ends;
    for (const std::size_t side : {0U, 1U}) {
      if (candidates.at(side).size() > 1)
        keep_those_cabled_to(candidates.at(side), candidates.at(1 - side), places.at(1 - side));
      const Result<PortRef> end = planned_port(places.at(side), candidates.at(side));
      if (!end) return fail(end.error());
      ends.at(side) = *end;
    }
    if (ends[0] == ends[1] || !baseline.connect(ends[0], ends[1]))
      return fail("one of its ports is in another row too");
    baseline[ends[0]].rate = cable.rate;
    return {};
  }

  Fabric baseline;

 private:
  [[nodiscard]] std::vector<NodeIndex> nodes_for(const Place& place) const {
    std::vector<NodeIndex> nodes = directory_.nodes_called(place.name);
    // The plan may call a host's only adapter mlx5_0 where the host calls it HCA-1.
    if (nodes.empty() && !place.host.empty()) {
      nodes = directory_.nodes_called(place.host);
      const auto naming_style = [](std::string_view name) {
        return lower_case(name.substr(0, name.find_first_of("0123456789", name.rfind(' ') + 1)));
      };
      std::erase_if(nodes, [&](NodeIndex node) {
        return fabric_.nodes[node].is_switch() ||
               naming_style(fabric_.nodes[node].name) == naming_style(place.name);
      });
    }
    return nodes;
  }

  /// A plan that names only a host means whichever of its adapters is at the other end, if one is.
  void keep_those_cabled_to(std::vector<NodeIndex>& nodes, const std::vector<NodeIndex>& others,
                            const Place& other) const {
    if (others.size() != 1) return;
    const auto number = number_on(others.front(), other);
    if (!number || !fabric_.has({others.front(), *number})) return;
    const auto& peer = fabric_[{others.front(), *number}].peer;
    if (peer && std::ranges::count(nodes, peer->node) > 0) nodes = {peer->node};
  }

  [[nodiscard]] std::optional<unsigned> number_on(NodeIndex node, const Place& place) const {
    if (place.label.empty()) return place.number;
    for (unsigned number = 1; number <= fabric_.nodes[node].port_count(); ++number) {
      if (named_port(fabric_, {node, number}).label == place.label) return number;
    }
    return std::nullopt;
  }

  Result<PortRef> planned_port(const Place& place, const std::vector<NodeIndex>& candidates) {
    evidence::Node node{.description = place.name};
    std::string key = lower_case(place.name);
    std::optional<unsigned> number = place.number;
    if (candidates.size() == 1) {
      const evidence::Node& real = fabric_.nodes[candidates.front()];
      node = {.guid = real.guid,
              .type = real.type,
              .description = real.description,
              .mapped_name = real.mapped_name};
      key = std::to_string(candidates.front()) + '\n';
      number = number_on(candidates.front(), place);
      // A list of ports does not say how many a node has.
      if (number > real.port_count() && real.device_id != 0)
        return fail("{} has no port {}", real.name, place.number);
    } else if (candidates.size() > 1) {
      if (!fabric_.nodes[candidates.front()].host)
        return fail("several nodes are called '{}'; give a GUID", place.name);
      // None of the host's adapters is where this row says, so one is missing or elsewhere.
      key += '\n' + std::to_string(baseline.nodes.size());
    }
    if (baseline.nodes.size() == Fabric::kMostNodes) return fail("more than 500,000 nodes");
    const auto [known, is_new] = by_key_.try_emplace(key, static_cast<NodeIndex>(baseline.nodes.size()));
    if (is_new) baseline.add(std::move(node));
    evidence::Node& planned = baseline.nodes[known->second];
    // The numbers behind the labels of a switch that is not there cannot be known.
    if (candidates.size() != 1 && !place.label.empty())
      number = std::min(planned.port_count() + 1, evidence::Node::kMostPorts);
    if (!number)
      return fail("no port of {} is known to be marked {}; give its number", place.name, place.label);
    if (*number > planned.port_count()) planned.ports.resize(*number + 1);
    planned.ports[*number].label = place.label;
    // No adapter has a third port.
    if (candidates.empty() && place.host.empty() && *number > 2)
      planned.type = evidence::NodeType::switch_node;
    return PortRef{known->second, *number};
  }

  const Fabric& fabric_;
  Directory directory_;
  std::unordered_map<std::string, NodeIndex> by_key_;
};

}  // namespace

void add_rows(const std::vector<PlannedCable>& plan, const std::function<Result<>(const PlannedCable&)>& add,
              std::vector<evidence::Problem>& problems) {
  constexpr std::uint64_t kMostNamed = 5;
  std::uint64_t rejected = 0;
  for (const PlannedCable& cable : plan) {
    const Result<> added = add(cable);
    if (!added && ++rejected <= kMostNamed)
      problems.push_back({cable.source, fmt::format("line {}: {}", cable.line, added.error().message)});
  }
  if (rejected > kMostNamed)
    problems.push_back({plan.front().source, counted(rejected, "row") + " in all could not be used"});
}

Fabric baseline_from(const std::vector<PlannedCable>& plan, const Fabric& fabric,
                     std::vector<evidence::Problem>& problems) {
  Planner planner(fabric);
  planner.baseline.subnets.push_back({plan.empty() ? "" : plan.front().source});
  add_rows(plan, [&](const PlannedCable& cable) { return planner.add(cable); }, problems);
  return std::move(planner.baseline);
}

}  // namespace fabscope::topology
