#include "report/fabric/fabric_json.h"

#include "report/fabric/fabric.h"
#include "report/fabric/physical_json.h"
#include "report/json_document.h"

namespace fabscope::report {
namespace {

void write_guid_member(JsonWriter& json, Guid guid) { json.member_or_null("guid", guid ? guid.text() : ""); }
void write_lid_member(JsonWriter& json, Lid lid) { json.member_or_null("lid", lid.value != 0, lid.value); }

void write_node(JsonWriter& json, const model::Fabric& fabric, const model::Node& node) {
  const auto addressed =
      std::ranges::find_if(node.ports, [](const model::Port& port) { return port.lid.has_value(); });
  const model::PortRef first{
      static_cast<model::NodeIndex>(&node - fabric.nodes.data()),
      addressed == node.ports.end() ? 0 : static_cast<unsigned>(addressed - node.ports.begin())};
  json.begin_object();
  json.member("node", node.description);
  write_guid_member(json, node.guid);
  json.member("host", node.host);
  json.member("type", name_of(node.type));
  json.member("name", node.name);
  write_lid_member(json, fabric.lid_of(first));
  json.member("port_count", node.port_count());
  json.member_or_null("vendor_id", node.vendor_id != 0, node.vendor_id);
  json.member_or_null("device_id", node.device_id != 0, node.device_id);
  write_chip_members(json, node.chip);
  json.end_object();
}

}  // namespace

void write_port_members(JsonWriter& json, const model::NamedPort& port) {
  json.member_or_null("node", !port.name.empty(), port.description);
  write_guid_member(json, port.guid);
  json.member("port", port.number);
  json.member("host", port.host);
  json.member_or_null("label", port.label);
  json.member_or_null("name", port.name);
  write_lid_member(json, port.lid);
}

void write_port(JsonWriter& json, const model::NamedPort& port) {
  write_port_members(json.begin_object(), port);
  json.end_object();
}

void write_cable(JsonWriter& json, const model::Cable& cable) {
  const model::CableIdentity identity = cable.identity ? *cable.identity : model::CableIdentity{};
  json.begin_object();
  json.key("ends").array(cable.ends, write_port);
  json.member_or_null("width", cable.rate.lanes != 0, cable.rate.lanes);
  if (cable.rate.width_code) json.member("width_code", *cable.rate.width_code);
  json.member_or_null("speed", cable.rate.speed_text());
  json.member("bits_per_second", cable.rate.bits_per_second());
  json.member_or_null("serial_number", identity.serial_number);
  json.member_or_null("part_number", identity.part_number);
  json.member_or_null("vendor", identity.vendor);
  json.member("length_meters", identity.length_meters);
  json.end_object();
}

void write_topology_json(const model::Fabric& fabric, const Sink& sink, std::span<const std::string> gaps) {
  JsonWriter json(sink);
  begin_document(json);
  json.key("gaps").array(gaps, [](JsonWriter& out, const std::string& gap) { out.value(gap); });
  json.key("silent").array(fabric.unanswered, [&](JsonWriter& out, const model::UnansweredQuery& query) {
    write_port(out.begin_object().key("at"), named_port(fabric, query.port));
    out.member("subject", name_of(query.subject)).member("reason", query.reason).end_object();
  });
  json.key("nodes").array(fabric.nodes, [&](JsonWriter& out, const model::Node& node) {
    write_node(out, fabric, node);
    out.flush();
  });
  json.key("cables").array_of_lines(fabric.cables(), [&](JsonWriter& out, model::PortRef port) {
    write_cable(out, cable_at(fabric, port));
  });
  write_physical_ports(json.key("physical"), fabric);
  json.end_object().end_document();
}

void write_route_json(const model::Fabric& fabric, const model::Route& route, const Sink& sink) {
  JsonWriter json(sink);
  begin_document(json);
  write_port(json.key("from"), named_port(fabric, route.from));
  write_port(json.key("to"), named_port(fabric, route.to));
  json.member("end", name_of(route.end));
  json.member("approximate", fabric.routes_adaptively());
  const auto write_hop = [&](JsonWriter& out, model::PortRef exit) {
    model::Cable hop = cable_at(fabric, exit);
    if (fabric.first_end(exit) != exit) std::swap(hop.ends[0], hop.ends[1]);
    write_cable(out, hop);
  };
  if (!route.possible_hops.empty())
    json.key("possible_hops").array(route.possible_hops, [&](JsonWriter& out, const auto& exits) {
      out.array(exits, write_hop);
    });
  json.key("hops").array_of_lines(route.exits, write_hop);
  json.end_object().end_document();
}

}  // namespace fabscope::report
