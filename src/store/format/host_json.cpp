#include "store/format/host_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace fabscope::store {
namespace {

using Json = nlohmann::json;

Json port_json(const model::HostPort& port) {
  Json json{{"number", port.number},    {"link_layer", static_cast<unsigned>(port.link_layer)},
            {"state", port.state},      {"physical_state", port.physical_state},
            {"width", port.rate.lanes}, {"speed", port.rate.speed},
            {"lid", port.lid.value},    {"interface", port.interface}};
  if (port.bits_per_second) json["bits_per_second"] = *port.bits_per_second;
  if (port.interface_mtu) json["interface_mtu"] = *port.interface_mtu;
  if (!port.unreadable_counters.empty()) json["unreadable_counters"] = port.unreadable_counters;
  if (port.manager_lid) json["manager_lid"] = port.manager_lid.value;
  if (!port.physical_interface.empty()) json["physical_interface"] = port.physical_interface;
  if (port.is_enabled) json["is_enabled"] = *port.is_enabled;
  if (!port.master.empty()) json["master"] = port.master;
  for (const model::BondMember& member : port.members) {
    Json& added =
        json["members"].emplace_back(Json{{"interface", member.interface}, {"is_up", member.is_up}});
    if (member.bits_per_second) added["bits_per_second"] = *member.bits_per_second;
  }
  if (!port.gids) return json;
  json["gids"] = Json::array();
  for (const model::GidEntry& gid : *port.gids)
    json["gids"].push_back({{"index", gid.index},
                            {"address", gid.address.text()},
                            {"type", gid.type},
                            {"interface", gid.interface}});
  return json;
}

Json pcie_json(const model::PcieLink& link) {
  return {{"address", link.address},
          {"lanes", link.lanes},
          {"most_lanes", link.max_lanes},
          {"gigatransfers", link.gigatransfers},
          {"most_gigatransfers", link.max_gigatransfers}};
}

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
  Json json{{"adapters", Json::array()}};
  if (host.name) json["name"] = *host.name;
  if (!host.lent_functions.empty()) json["lent_functions"] = host.lent_functions;
  for (const DeviceChoice& choice : host.chosen) {
    Json& added = json["chosen"].emplace_back(Json{{"name", choice.name}});
    if (choice.port) added["port"] = *choice.port;
  }
  for (const model::HostAdapter& adapter : host.adapters) {
    Json& added = json["adapters"].emplace_back(Json{{"name", adapter.name},
                                                     {"description", adapter.description},
                                                     {"model", adapter.model},
                                                     {"board", adapter.board},
                                                     {"driver", adapter.driver},
                                                     {"guid", adapter.guid.text()},
                                                     {"role", static_cast<unsigned>(adapter.role)},
                                                     {"system_guid", adapter.system_guid.text()},
                                                     {"pci_address", adapter.pci_address},
                                                     {"pci_id", adapter.pci_id},
                                                     {"verbs", static_cast<unsigned>(adapter.verbs)},
                                                     {"has_timed_out", adapter.has_timed_out},
                                                     {"is_virtual", adapter.is_virtual},
                                                     {"generation", adapter.generation},
                                                     {"ports", Json::array()}});
    if (adapter.pcie) added["pcie"] = pcie_json(*adapter.pcie);
    for (const model::PcieLink& bridge : adapter.bridges) added["bridges"].push_back(pcie_json(bridge));
    for (const model::HostPort& port : adapter.ports) added["ports"].push_back(port_json(port));
  }
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

Result<model::Host> parse_host_json(std::string_view text, const std::string& source) {
  try {
    return host_from(Json::parse(text), source);
  } catch (const Json::exception& error) {
    return fail("{:.160}", error.what());
  }
}

}  // namespace fabscope::store
