#include "store/format/host_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text/json_writer.h"

namespace fabscope::store {
namespace {

// Keys are written in alphabetical order, as in every release.

void write_bond_member(JsonWriter& json, const model::BondMember& member) {
  json.begin_object();
  if (member.bits_per_second) json.member("bits_per_second", *member.bits_per_second);
  json.member("interface", member.interface).member("is_up", member.is_up).end_object();
}

void write_gid(JsonWriter& json, const model::GidEntry& gid) {
  json.begin_object().member("address", gid.address.text()).member("index", gid.index);
  json.member("interface", gid.interface).member("type", gid.type).end_object();
}

void write_host_port(JsonWriter& json, const model::HostPort& port) {
  json.begin_object();
  if (port.bits_per_second) json.member("bits_per_second", *port.bits_per_second);
  if (port.gids) json.key("gids").array(*port.gids, write_gid);
  json.member("interface", port.interface);
  if (port.interface_mtu) json.member("interface_mtu", *port.interface_mtu);
  if (port.is_enabled) json.member("is_enabled", *port.is_enabled);
  json.member("lid", port.lid.value).member("link_layer", static_cast<unsigned>(port.link_layer));
  if (port.manager_lid) json.member("manager_lid", port.manager_lid.value);
  if (!port.master.empty()) json.member("master", port.master);
  if (!port.members.empty()) json.key("members").array(port.members, write_bond_member);
  json.member("number", port.number);
  if (!port.physical_interface.empty()) json.member("physical_interface", port.physical_interface);
  json.member("physical_state", port.physical_state).member("speed", port.rate.speed);
  json.member("state", port.state);
  if (!port.unreadable_counters.empty()) json.member("unreadable_counters", port.unreadable_counters);
  json.member("width", port.rate.lanes).end_object();
}

void write_pcie_link(JsonWriter& json, const model::PcieLink& link) {
  json.begin_object().member("address", link.address).member("gigatransfers", link.gigatransfers);
  json.member("lanes", link.lanes).member("most_gigatransfers", link.max_gigatransfers);
  json.member("most_lanes", link.max_lanes).end_object();
}

void write_adapter(JsonWriter& json, const model::HostAdapter& adapter) {
  json.begin_object().member("board", adapter.board);
  if (!adapter.bridges.empty()) json.key("bridges").array(adapter.bridges, write_pcie_link);
  json.member("description", adapter.description).member("driver", adapter.driver);
  if (!adapter.firmware.empty()) json.member("firmware", adapter.firmware);
  json.member("generation", adapter.generation).member("guid", adapter.guid.text());
  json.member("has_timed_out", adapter.has_timed_out).member("is_virtual", adapter.is_virtual);
  json.member("model", adapter.model).member("name", adapter.name);
  json.member("pci_address", adapter.pci_address).member("pci_id", adapter.pci_id);
  if (adapter.pcie) write_pcie_link(json.key("pcie"), *adapter.pcie);
  json.key("ports").array(adapter.ports, write_host_port);
  json.member("role", static_cast<unsigned>(adapter.role)).member("system_guid", adapter.system_guid.text());
  json.member("verbs", static_cast<unsigned>(adapter.verbs)).end_object();
}

void write_device_choice(JsonWriter& json, const DeviceChoice& choice) {
  json.begin_object().member("name", choice.name);
  if (choice.port) json.member("port", *choice.port);
  json.end_object();
}

/// For reading.
using Json = nlohmann::json;

/// The library would turn a huge fraction into a whole number unchecked.
template <typename Number = unsigned>
Number whole_at(const Json& json, const char* key) {
  return static_cast<Number>(json.at(key).get_ref<const std::uint64_t&>());
}

template <typename Number = unsigned>
std::optional<Number> whole_if_at(const Json& json, const char* key) {
  return json.contains(key) ? std::optional(whole_at<Number>(json, key)) : std::nullopt;
}

/// One of the values up to `last`, and the first if the key is missing.
template <typename Enum>
Enum enum_at(const Json& json, const char* key, Enum last) {
  return static_cast<Enum>(std::min(whole_if_at(json, key).value_or(0), static_cast<unsigned>(last)));
}

const Json& list_at(const Json& json, const char* key) {
  static const Json kEmpty = Json::array();
  return json.contains(key) ? json.at(key) : kEmpty;
}

model::HostPort port_from(const Json& json) {
  model::HostPort port{.number = whole_at(json, "number"),
                       .link_layer = enum_at(json, "link_layer", model::LinkLayer::omni_path),
                       .state = json.at("state"),
                       .physical_state = json.at("physical_state"),
                       .rate = {whole_at(json, "width"), json.at("speed")},
                       .lid = {whole_at(json, "lid")},
                       .interface = json.at("interface")};
  port.bits_per_second = whole_if_at<std::uint64_t>(json, "bits_per_second");
  port.interface_mtu = whole_if_at(json, "interface_mtu");
  port.manager_lid = {whole_if_at(json, "manager_lid").value_or(0)};
  port.physical_interface = json.value("physical_interface", "");
  if (json.contains("is_enabled")) port.is_enabled = json["is_enabled"].get<bool>();
  port.master = json.value("master", "");
  for (const Json& member : list_at(json, "members"))
    port.members.push_back(
        {member.at("interface"), member.at("is_up"), whole_if_at<std::uint64_t>(member, "bits_per_second")});
  port.unreadable_counters = json.value("unreadable_counters", std::vector<std::string>());
  if (!json.contains("gids")) return port;
  std::vector<model::GidEntry>& gids = port.gids.emplace();
  for (const Json& gid : json["gids"]) {
    if (const auto address = Address::parse(gid.at("address").get<std::string>()))
      gids.push_back({whole_at(gid, "index"), *address, gid.at("type"), gid.at("interface")});
  }
  return port;
}

model::PcieLink pcie_from(const Json& json) {
  return {json.at("address"), whole_at(json, "lanes"), whole_at(json, "most_lanes"), json.at("gigatransfers"),
          json.at("most_gigatransfers")};
}

/// The first release kept no role. Beside an adapter that has a PCIe link, hardware that has none is a
/// virtual function.
void infer_roles(model::Host& host) {
  const bool has_links =
      std::ranges::any_of(host.adapters, [](const auto& one) { return one.pcie.has_value(); });
  for (model::HostAdapter& adapter : host.adapters) {
    if (has_links && !adapter.pcie && !adapter.driver.empty())
      adapter.role = model::AdapterRole::virtual_function;
    if (adapter.name.starts_with("smi")) adapter.role = model::AdapterRole::planes;
  }
}

model::HostAdapter adapter_from(const Json& json) {
  model::HostAdapter adapter{
      json.at("name"),   json.at("description"),
      json.at("model"),  json.at("board"),
      json.at("driver"), Guid::parse(json.at("guid").get<std::string>()).value_or(Guid{})};
  if (json.contains("pcie")) adapter.pcie = pcie_from(json["pcie"]);
  for (const Json& port : json.at("ports")) adapter.ports.push_back(port_from(port));
  adapter.role = enum_at(json, "role", model::AdapterRole::planes);
  adapter.system_guid = Guid::parse(json.value("system_guid", "")).value_or(Guid{});
  adapter.pci_address = json.value("pci_address", adapter.pcie ? adapter.pcie->address : "");
  adapter.firmware = json.value("firmware", "");
  adapter.pci_id = json.value("pci_id", "");
  for (const Json& bridge : list_at(json, "bridges")) adapter.bridges.push_back(pcie_from(bridge));
  adapter.verbs = enum_at(json, "verbs", model::VerbsAccess::no_device_file);
  adapter.has_timed_out = json.value("has_timed_out", false);
  adapter.is_virtual = json.value("is_virtual", false);
  adapter.generation = whole_if_at<std::uint64_t>(json, "generation").value_or(0);
  return adapter;
}

model::Host host_from(const Json& json, const std::string& source) {
  model::Host host{.source = source};
  if (json.contains("name")) host.name = json["name"].get<std::string>();
  for (const Json& choice : list_at(json, "chosen"))
    host.chosen.push_back({choice.at("name"), whole_if_at(choice, "port")});
  host.lent_functions = json.value("lent_functions", std::vector<std::string>());
  const Json& adapters = json.at("adapters");
  for (const Json& saved : adapters) host.adapters.push_back(adapter_from(saved));
  if (!adapters.empty() && !adapters.front().contains("role")) infer_roles(host);
  return host;
}

}  // namespace

std::string host_json(const model::Host& host) {
  JsonWriter json;
  json.begin_object().key("adapters").array(host.adapters, write_adapter);
  if (!host.chosen.empty()) json.key("chosen").array(host.chosen, write_device_choice);
  if (!host.lent_functions.empty()) json.member("lent_functions", host.lent_functions);
  if (host.name) json.member("name", *host.name);
  return json.end_object().text();
}

Result<model::Host> parse_host_json(std::string_view text, const std::string& source) {
  try {
    return host_from(Json::parse(text), source);
  } catch (const Json::exception& error) {
    return fail("{:.160}", error.what());
  }
}

}  // namespace fabscope::store
