#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text/text.h"
#include "base/text/units.h"
#include "report/fabric/fabric.h"
#include "report/table.h"

namespace fabscope::report {
namespace {

std::string port_text(const model::Fabric& fabric, model::PortRef port) {
  return printable(named_port(fabric, port).text());
}

std::string lid_text(Lid lid) { return lid ? std::to_string(lid.value) : "-"; }

std::string fabric_size_line(const model::Fabric& fabric, std::size_t cables) {
  const auto count = [&](model::NodeType type) {
    return static_cast<std::uint64_t>(std::ranges::count(fabric.nodes, type, &model::Node::type));
  };
  std::set<std::string_view> hosts;
  std::uint64_t unnamed = 0;
  for (const model::Node& node : fabric.nodes) {
    if (node.host) hosts.insert(*node.host);
    if (node.type == model::NodeType::adapter && !node.host) ++unnamed;
  }
  const std::uint64_t switches = count(model::NodeType::switch_node);
  std::string line = fmt::format("{}, {}", counted(hosts.size(), "host"),
                                 counted(count(model::NodeType::adapter), "adapter"));
  if (unnamed > 0) line += fmt::format(" ({} with no host name)", grouped(unnamed));
  line += fmt::format(", {} {}", grouped(switches), switches == 1 ? "switch" : "switches");
  if (count(model::NodeType::router) > 0) line += ", " + counted(count(model::NodeType::router), "router");
  if (count(model::NodeType::aggregation) > 0)
    line += ", " + counted(count(model::NodeType::aggregation), "aggregation node");
  return fmt::format("{}, {}{}\n", line, counted(cables, "cable"),
                     fabric.subnets.size() > 1 ? " in " + counted(fabric.subnets.size(), "subnet") : "");
}

std::string possible_hops_text(const model::Fabric& fabric, const model::Route& route, const Style& style) {
  if (route.possible_hops.empty()) return {};
  Table table({{"Hop"}, {"Out of", false}, {"Into", false}});
  for (std::size_t hop = 0; hop < route.possible_hops.size(); ++hop) {
    for (const model::PortRef exit : route.possible_hops[hop])
      table.add_row({std::to_string(hop + 1), port_text(fabric, exit),
                     port_text(fabric, fabric[exit].peer.value_or(exit))});
  }
  return "\nThe cables of the shortest paths, any of which a packet may take:\n\n" + table.text(style);
}

}  // namespace

std::string cable_details(const model::Cable& cable) {
  std::string text = cable.rate == model::LinkRate{} ? "" : cable.rate.text();
  const auto add = [&](const std::string& part) { text += text.empty() ? part : ", " + part; };
  if (const auto& identity = cable.identity) {
    if (const auto meters = identity->length_meters) add(fmt::format("{:g} m", *meters));
    if (!identity->part_number.empty()) add(identity->part_number);
    if (!identity->serial_number.empty()) add("serial number " + identity->serial_number);
  }
  return text;
}

void write_topology_text(const model::Fabric& fabric, const Style& style, const Sink& sink) {
  std::vector<model::PortRef> cables = fabric.cables();
  std::ranges::sort(cables, {}, [&](model::PortRef port) {
    return std::pair<std::string_view, unsigned>(fabric.nodes[port.node].name, port.number);
  });
  sink(fabric_size_line(fabric, cables.size()));
  if (cables.empty()) return;
  Table table({{"From", false}, {"LID"}, {"To", false}, {"LID"}, {"Link", false}});
  for (const model::PortRef port : cables) {
    const model::Cable cable = cable_at(fabric, port);
    table.add_row({printable(cable.ends[0].text()), lid_text(cable.ends[0].lid),
                   printable(cable.ends[1].text()), lid_text(cable.ends[1].lid),
                   printable(cable_details(cable))});
  }
  sink('\n' + table.text(style));
}

std::string route_text(const model::Fabric& fabric, const model::Route& route, const Style& style) {
  const bool lacks_lids = !fabric.lid_of(route.from) && !fabric.lid_of(route.to);
  if (!route.possible_hops.empty() && (route.end == model::Route::End::no_table || lacks_lids)) {
    const model::PortRef last =
        route.exits.empty() ? route.from : fabric[route.exits.back()].peer.value_or(route.from);
    return fmt::format("From {} to {}: the route is not known, since {}\n{}", port_text(fabric, route.from),
                       port_text(fabric, route.to),
                       lacks_lids ? "there are no LIDs and no forwarding tables"
                                  : port_text(fabric, {last.node, 0}) + " has no known forwarding table",
                       possible_hops_text(fabric, route, style));
  }
  std::string out = fmt::format("From {} (LID {}) to {} (LID {}): {}\n", port_text(fabric, route.from),
                                lid_text(fabric.lid_of(route.from)), port_text(fabric, route.to),
                                lid_text(fabric.lid_of(route.to)), counted(route.exits.size(), "hop"));
  Table table({{"Hop"}, {"Out of", false}, {"Into", false}, {"Link", false}});
  model::PortRef last = route.from;
  for (std::size_t hop = 0; hop < route.exits.size(); ++hop) {
    const model::PortRef exit = route.exits[hop];
    last = fabric[exit].peer.value_or(exit);
    table.add_row({std::to_string(hop + 1), port_text(fabric, exit), port_text(fabric, last),
                   printable(cable_details(cable_at(fabric, exit)))});
  }
  if (!route.exits.empty()) out += '\n' + table.text(style);
  if (route.end == model::Route::End::arrived) return out + possible_hops_text(fabric, route, style);
  return fmt::format("{}\n{}: {} {}\n{}", out, style.paint(Style::Colour::red, "Does not arrive"),
                     port_text(fabric, {last.node, 0}), explanation_of(route.end),
                     possible_hops_text(fabric, route, style));
}

}  // namespace fabscope::report
