#include "model/naming.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"

namespace fabscope::model {
namespace {

std::string first_word(std::string_view text) {
  text = trimmed(text);
  return std::string(text.substr(0, text.find_first_of(" \t")));
}

/// By a name map, whose entry counts even where it would pass for a factory name.
bool is_named_by_user(const Node& node) { return !trimmed(node.mapped_name).empty(); }

/// A Quantum-2 switch has two ports in each of its 32 cages, and a 65th inside.
std::string label_by_model(const Node& node, unsigned number) {
  constexpr std::uint16_t kQuantum2 = 0xd2f2;
  if (!node.is_switch() || node.device_id != kQuantum2 || node.port_count() != 65 || number == 0 ||
      number > 64)
    return {};
  return fmt::format("{}/{}", (number + 1) / 2, 2 - (number % 2));
}

}  // namespace

std::optional<std::string> host_in(std::string_view description) {
  constexpr std::array kInFactoryNames{" technologies", "mellanox ",       "nvidia ",     "connectx",
                                       "bluefield ",    "qlogic ",         "infiniband ", "omni-path",
                                       "infinipath",    "aggregation node"};
  // With no host name yet, the naming service leaves the device's name alone.
  constexpr std::array kNotHosts{"localhost", "(none)", "hca-", "mlx4_", "mlx5_", "hfi1_"};
  description = trimmed(description);
  const std::string lower = lower_case(description);
  if (lower.empty() ||
      std::ranges::any_of(kInFactoryNames, [&](const char* word) { return contains(lower, word); }) ||
      std::ranges::any_of(kNotHosts, [&](const char* word) { return lower.starts_with(word); }))
    return std::nullopt;
  return first_word(description);
}

std::string switch_name_in(std::string_view description) {
  description = trimmed(description);
  const std::size_t colon = description.rfind(':');
  if (!description.starts_with("MF0;") || colon == std::string_view::npos || colon <= 4)
    return std::string(description);
  const std::string_view model = description.substr(colon);
  const std::string_view place = model.substr(std::min(model.find('/'), model.size()));
  return fmt::format("{}{}", description.substr(4, colon - 4), place == "/U1" ? "" : place);
}

bool is_aggregation_node(const Node& node) {
  return node.type == NodeType::aggregation ||
         (node.type == NodeType::adapter && contains(node.description, "Aggregation Node"));
}

void name_nodes(Fabric& fabric) {
  std::unordered_map<std::string, unsigned> uses(fabric.nodes.size());
  std::vector<const unsigned*> uses_of_node;
  for (Node& node : fabric.nodes) {
    if (is_aggregation_node(node)) node.type = NodeType::aggregation;
    const std::string& given = node.mapped_name.empty() ? node.description : node.mapped_name;
    node.name = node.is_switch() ? switch_name_in(given) : trimmed(given);
    node.host.reset();
    if (node.type == NodeType::adapter)
      node.host = is_named_by_user(node) ? first_word(given) : host_in(given);
    if (node.type == NodeType::adapter && !node.host && node.guid) node.name.clear();
    uses_of_node.push_back(&++uses[node.name]);
  }
  for (NodeIndex index = 0; index < fabric.nodes.size(); ++index) {
    Node& node = fabric.nodes[index];
    const bool shared = *uses_of_node[index] > 1;
    // One machine has one mlx5_0, so two adapters that both say "ubuntu mlx5_0" do not say where they are.
    if (shared && node.mapped_name.empty() && node.host != node.name) node.host.reset();
    if (node.name.empty()) {
      node.name = node.guid.text();
    } else if (shared && node.guid) {
      node.name += ' ' + node.guid.text();
    }
  }
}

std::string NamedPort::text() const {
  if (name.empty()) return "?";
  if (has_made_up_number) return fmt::format("{}[{}]", name, label);
  std::string out = number > 0U ? fmt::format("{}[{}]", name, number.value_or(0)) : name;
  return label.empty() ? out : fmt::format("{} (marked {})", out, label);
}

NamedPort named_port(const Fabric& fabric, PortRef port) {
  const Node& node = fabric.nodes[port.node];
  const std::string& label = fabric[port].label;
  if (fabric[port].has_made_up_number && label.empty()) return {node.name, node.description};
  return {node.name,
          node.description,
          node.guid,
          port.number,
          node.host,
          label.empty() ? label_by_model(node, port.number) : label,
          fabric.lid_of(port),
          node.type == NodeType::adapter,
          fabric[port].has_made_up_number};
}

Cable cable_at(const Fabric& fabric, PortRef port) {
  const PortRef first = fabric.first_end(port);
  Cable cable{{named_port(fabric, first)}, {}, fabric[first].cable};
  if (fabric[first].has_link()) cable.rate = fabric.rate_of(first);
  if (const auto& peer = fabric[first].peer) {
    cable.ends[1] = named_port(fabric, *peer);
    if (!cable.identity) cable.identity = fabric[*peer].cable;
  }
  return cable;
}

}  // namespace fabscope::model
