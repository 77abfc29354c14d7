#include "report/fabric/fabric_json.h"

#include "report/fabric/fabric.h"

namespace fabscope::report {
namespace {

Json guid_or_null(Guid guid) { return guid ? Json(guid.text()) : Json(); }
Json lid_or_null(Lid lid) { return lid ? Json(lid.value) : Json(); }

Json node_json(const model::Fabric& fabric, const model::Node& node) {
  const auto addressed =
      std::ranges::find_if(node.ports, [](const model::Port& port) { return port.lid.has_value(); });
  const model::PortRef first{
      static_cast<model::NodeIndex>(&node - fabric.nodes.data()),
      addressed == node.ports.end() ? 0 : static_cast<unsigned>(addressed - node.ports.begin())};
  Object object(9);
  object("node", node.description);
  object("guid", guid_or_null(node.guid));
  object("host", or_null(node.host));
  object("type", name_of(node.type));
  object("name", node.name);
  object("lid", lid_or_null(fabric.lid_of(first)));
  object("port_count", node.port_count());
  object("vendor_id", node.vendor_id != 0 ? Json(node.vendor_id) : Json());
  object("device_id", node.device_id != 0 ? Json(node.device_id) : Json());
  return object.done();
}

}  // namespace

Json port_json(const model::NamedPort& port) {
  Object object(7);
  object("node", port.name.empty() ? Json() : Json(port.description));
  object("guid", guid_or_null(port.guid));
  object("port", or_null(port.number));
  object("host", or_null(port.host));
  object("label", or_null(port.label));
  object("name", or_null(port.name));
  object("lid", lid_or_null(port.lid));
  return object.done();
}

Json cable_json(const model::Cable& cable) {
  const model::CableIdentity identity = cable.identity.value_or(model::CableIdentity{});
  Object object(9);
  object("ends", array_of(cable.ends, port_json));
  object("width", cable.rate.lanes != 0 ? Json(cable.rate.lanes) : Json());
  if (cable.rate.width_code) object("width_code", *cable.rate.width_code);
  object("speed", or_null(cable.rate.speed_text()));
  object("bits_per_second", or_null(cable.rate.bits_per_second()));
  object("serial_number", or_null(identity.serial_number));
  object("part_number", or_null(identity.part_number));
  object("vendor", or_null(identity.vendor));
  object("length_meters", or_null(identity.length_meters));
  return object.done();
}

void write_topology_json(const model::Fabric& fabric, const Sink& sink, std::span<const std::string> gaps) {
  const auto silence_json = [&](const model::UnansweredQuery& silence) {
    return Object()("at", port_json(named_port(fabric, silence.port)))("subject", name_of(silence.subject))(
               "reason", silence.reason)
        .done();
  };
  Object head;
  head("schema", kSchema);
  head("gaps", array_of(gaps, [](const std::string& gap) { return Json(gap); }));
  head("silent", array_of(fabric.unanswered, silence_json));
  head("nodes", array_of(fabric.nodes, [&](const model::Node& node) { return node_json(fabric, node); }));
  write_with_list(head.done(), "cables", fabric.cables(), sink,
                  [&](model::PortRef port) { sink(dump(cable_json(cable_at(fabric, port)))); });
  sink("\n");
}

void write_route_json(const model::Fabric& fabric, const model::Route& route, const Sink& sink) {
  Object head;
  head("schema", kSchema);
  head("from", port_json(named_port(fabric, route.from)));
  head("to", port_json(named_port(fabric, route.to)));
  head("end", name_of(route.end));
  head("approximate", fabric.routes_adaptively());
  const auto hop_json = [&](model::PortRef exit) {
    model::Cable hop = cable_at(fabric, exit);
    if (fabric.first_end(exit) != exit) std::swap(hop.ends[0], hop.ends[1]);
    return cable_json(hop);
  };
  if (!route.possible_hops.empty())
    head("possible_hops",
         array_of(route.possible_hops, [&](const auto& exits) { return array_of(exits, hop_json); }));
  write_with_list(head.done(), "hops", route.exits, sink,
                  [&](model::PortRef exit) { sink(dump(hop_json(exit))); });
  sink("\n");
}

}  // namespace fabscope::report
