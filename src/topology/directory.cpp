#include "topology/directory.h"

#include <fmt/format.h>

#include <cctype>
#include <span>

#include "base/text/host_list.h"
#include "base/text/parse.h"
#include "base/text/text.h"
#include "model/naming.h"

namespace fabscope::topology {

using model::NodeIndex;
using model::PortRef;

namespace {

/// By its label or its number. A number that was made up counts only if the label ends in it, as 7 for
/// "swp7".
bool is_called(const model::Fabric& fabric, PortRef port, std::string_view text) {
  const std::string label = named_port(fabric, port).label;
  if (!text.empty() && lower_case(label) == lower_case(text)) return true;
  return whole_number(text) == port.number &&
         (!fabric[port].has_made_up_number || label.substr(label.find_last_not_of("0123456789") + 1) == text);
}

}  // namespace

std::string without_domains(std::string_view name) {
  if (name.find('.') == std::string_view::npos) return lower_case(name);
  const std::size_t end = std::min(name.find_first_of(" /"), name.size());
  const std::size_t dot = name.substr(0, end).find('.');
  const std::size_t last_dot = name.substr(0, end).rfind('.');
  // "leaf1.2" and an IP address have no domain.
  if (dot == std::string_view::npos || dot == 0 || last_dot + 1 == end ||
      std::isalpha(static_cast<unsigned char>(name[last_dot + 1])) == 0)
    return lower_case(name);
  return lower_case(name.substr(0, dot)) + lower_case(name.substr(end));
}

Directory::Directory(const model::Fabric& fabric) : fabric_(fabric) {
  for (NodeIndex index = 0; index < fabric.nodes.size(); ++index) {
    const model::Node& node = fabric.nodes[index];
    const auto list = [&](std::size_t rank, std::string_view name) {
      std::vector<NodeIndex>& nodes = indexes_.at(rank)[lower_case(trimmed(name))];
      if (nodes.empty() || nodes.back() != index) nodes.push_back(index);
    };
    for (const std::string& name : {node.name, node.description, node.guid.text()}) list(0, name);
    if (!node.mapped_name.empty()) list(0, node.mapped_name);
    if (node.is_switch()) list(0, model::switch_name_in(node.description));
    for (const model::Port& port : node.ports) {
      if (port.guid) list(0, port.guid.text());
    }
    if (node.host) list(2, without_domains(node.name));
    if (node.is_switch()) list(3, without_domains(node.name));
    if (!node.host) continue;
    list(1, *node.host);
    list(2, without_domain(*node.host));
  }
}

std::vector<NodeIndex> Directory::nodes_called(std::string_view name) const {
  const auto guid = Guid::parse(name);
  const std::string key = lower_case(trimmed(name));
  for (const Index& index : indexes_) {
    auto found = index.find(key);
    if (found == index.end() && guid) found = index.find(guid->text());
    if (found != index.end()) return found->second;
  }
  const std::string plain = without_domains(key);
  if (plain == key) return {};
  for (const Index& index : std::span(indexes_).first(3)) {
    if (const auto found = index.find(plain); found != index.end()) return found->second;
  }
  return {};
}

/// A port's own GUID or LID picks that port; any other name gives all that a packet could start from.
std::vector<PortRef> Directory::ports_called(std::string_view text) const {
  const Guid guid = Guid::parse(text).value_or(Guid{});
  std::vector<PortRef> ports;
  for (const NodeIndex index : nodes_called(text)) {
    const model::Node& node = fabric_.nodes[index];
    const bool by_port_guid =
        guid && guid != node.guid && std::ranges::count(node.ports, guid, &model::Port::guid) > 0;
    const std::size_t before = ports.size();
    for (unsigned number = 1; !node.is_switch() && number <= node.port_count(); ++number) {
      if (by_port_guid ? node.ports[number].guid == guid : node.ports[number].peer.has_value())
        ports.push_back({index, number});
    }
    if (ports.size() == before)
      ports.push_back({index, node.is_switch() ? 0 : std::min(1U, node.port_count())});
  }
  const auto lid = Lid::parse(text);
  if (!ports.empty() || !lid) return ports;
  for (NodeIndex index = 0; index < fabric_.nodes.size(); ++index) {
    for (unsigned number = 0; number <= fabric_.nodes[index].port_count(); ++number) {
      const model::Port& port = fabric_[{index, number}];
      if (port.lid && *port.lid && lid->value - port.lid->value < (1U << port.lmc))
        ports.push_back({index, number});
    }
  }
  return ports;
}

Result<std::vector<PortRef>> Directory::candidates(std::string_view text) const {
  std::vector<PortRef> ports = ports_called(text);
  const std::size_t mark = text.ends_with(']') ? text.rfind('[') : text.rfind(':');
  if (ports.empty() && mark != std::string_view::npos) {
    const std::string_view name = text.substr(0, mark);
    const std::string_view number = text.substr(mark + 1, text.size() - mark - (text.ends_with(']') ? 2 : 1));
    const std::vector<PortRef> of_node = ports_called(name);
    for (PortRef port : of_node) {
      for (port.number = 0; fabric_.has(port); ++port.number) {
        if (is_called(fabric_, port, number) && (ports.empty() || ports.back() != port))
          ports.push_back(port);
      }
    }
    if (!of_node.empty() && ports.empty()) return fail("'{}' has no port {}", name, number);
  }
  if (ports.empty()) return fail("no node has the name, GUID or LID '{}'", text);
  return ports;
}

Result<PortRef> Directory::port(std::string_view text) const {
  constexpr std::size_t kMaxListed = 8;
  const Result<std::vector<PortRef>> found = candidates(text);
  if (!found) return fail(found.error());
  const std::vector<PortRef>& ports = *found;
  if (ports.size() == 1) return ports.front();
  std::vector<std::string> choices;
  for (const PortRef port : std::span(ports).first(std::min(ports.size(), kMaxListed))) {
    choices.push_back(
        fmt::format("'{}:{}'", fabric_.nodes[port.node].name,
                    fabric_[port].has_made_up_number ? fabric_[port].label : std::to_string(port.number)));
  }
  return fail("'{}' is ambiguous: it could be {}{}", text, fmt::join(choices, ", "),
              ports.size() > kMaxListed ? " or others" : "");
}

}  // namespace fabscope::topology
