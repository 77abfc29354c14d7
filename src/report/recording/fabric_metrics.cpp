// A fabric's ports, as infiniband_exporter names them.
#include "model/port_id.h"
#include "report/recording/exposition.h"
#include "report/recording/metrics.h"

namespace fabscope::report {
namespace {

using model::PortRef;

std::string exporter_name(const model::CounterInfo& info) {
  if (!info.fabric_metric.empty()) return std::string(info.fabric_metric);
  return lower_case(info.key.substr(info.key.starts_with("port_") ? 5 : 0));
}

/// That exporter knows an adapter's port by the port's own GUID. A node without one goes by its name.
std::string exported_guid(const model::Fabric& fabric, PortRef port) {
  const model::Node& node = fabric.nodes[port.node];
  const Guid guid = !node.is_switch() && fabric[port].guid ? fabric[port].guid : node.guid;
  return guid ? guid.text() : node.name;
}

struct ExportedPort {
  PortRef port;
  std::string labels;
};

void append_topology(TextBuffer& out, const model::Fabric& fabric, std::string_view kind,
                     std::span<const ExportedPort> ports) {
  const auto lid = [&](PortRef port) { return std::to_string(fabric.lid_of(port).value); };
  Family info(out, fmt::format("infiniband_{}_info", kind), "Its name and LID.");
  std::string last_guid;
  for (const auto& [port, text] : ports) {
    if (std::string guid = exported_guid(fabric, port); std::exchange(last_guid, guid) != guid)
      info.add(labels({{"guid", guid}, {kind, fabric.nodes[port.node].name}, {"lid", lid(port)}}),
               std::uint64_t{1});
  }
  Family uplink(out, fmt::format("infiniband_{}_uplink_info", kind), "The far end of the port's cable.");
  for (const auto& [port, text] : ports) {
    const auto& peer = fabric[port].peer;
    if (!peer) continue;
    const model::Node& far = fabric.nodes[peer->node];
    uplink.add(text + ',' +
                   labels({{kind, fabric.nodes[port.node].name},
                           {"uplink", far.name},
                           {"uplink_guid", exported_guid(fabric, *peer)},
                           {"uplink_type", far.is_switch() ? "SW" : "CA"},
                           {"uplink_port", id_of(fabric, *peer).port_text()},
                           {"uplink_lid", lid(*peer)}}),
               std::uint64_t{1});
  }
  Family rate(out, fmt::format("infiniband_{}_port_rate_bytes_per_second", kind),
              "The nominal rate of the port's link.");
  for (const auto& [port, text] : ports) {
    if (const auto bits = fabric[port].has_link() ? fabric.rate_of(port).bits_per_second() : std::nullopt)
      rate.add(text, *bits / 8);
  }
}

void append_managers(TextBuffer& out, const model::Fabric& fabric) {
  Family managers(out, "fabscope_subnet_managers", "Subnet managers in that state.");
  for (const model::Subnet& subnet : fabric.subnets) {
    if (!subnet.managers) continue;
    for (const std::string state : {"master", "standby"})
      managers.add(
          labels({{"subnet", subnet.source}, {"state", state}}),
          static_cast<std::uint64_t>(std::ranges::count(*subnet.managers, state, &model::Manager::state)));
  }
}

}  // namespace

void append_metrics(TextBuffer& out, const model::Fabric& fabric) {
  append_managers(out, fabric);
  std::array<std::vector<ExportedPort>, 2> of_kind;
  for (const PortRef port : fabric.ports()) {
    if (fabric[port].has_link() || !fabric.latest.at(port).empty())
      of_kind.at(fabric.nodes[port.node].is_switch() ? 0 : 1)
          .push_back({port, labels({{"guid", exported_guid(fabric, port)},
                                    {"port", id_of(fabric, port).port_text()}})});
  }
  TextBuffer stuck_text;
  Family stuck(stuck_text, "fabscope_port_saturated",
               "The counter is stuck at its maximum, and counts nothing more.");
  for (std::size_t index = 0; index < of_kind.size(); ++index) {
    const std::string_view kind = index == 0 ? "switch" : "hca";
    append_topology(out, fabric, kind, of_kind.at(index));
    std::vector<const model::PortCounters*> readings;
    for (const auto& [port, text] : of_kind.at(index)) readings.push_back(&fabric.latest.at(port));
    for (const model::Counter counter : counters_in(readings)) {
      const model::CounterInfo& info = info_of(counter);
      Family family(out, fmt::format("infiniband_{}_port_{}_total", kind, exporter_name(info)),
                    fmt::format("The port's {}.", info.name()));
      for (const auto& [port, text] : of_kind.at(index)) {
        const model::PortCounters& counters = fabric.latest.at(port);
        if (const auto total = counters.get(info.counter)) family.add(text, *total);
        if (counters.is_saturated(info.counter))
          stuck.add(text + ',' + labels({{"counter", std::string(info.key)}}), std::uint64_t{1});
      }
    }
  }
  out << stuck_text.view();
}

}  // namespace fabscope::report
