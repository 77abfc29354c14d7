#include "history/scene_table.h"

#include <nlohmann/json.hpp>

#include "evidence/naming.h"
#include "topology/files/formats.h"
#include "topology/snapshot.h"

namespace fabscope::history {
namespace {

using Json = nlohmann::json;

/// Eight rails of 6,000 hosts, with their tables, take a quarter of this.
constexpr std::size_t kMostSceneBytes = std::size_t{1} << 29;
constexpr std::string_view kHostStart = R"({"adapters":)";

Json port_json(const evidence::HostPort& port) {
  Json json{{"number", port.number},    {"link_layer", static_cast<unsigned>(port.link_layer)},
            {"state", port.state},      {"physical_state", port.physical_state},
            {"width", port.rate.lanes}, {"speed", port.rate.speed},
            {"lid", port.lid.value},    {"interface", port.interface}};
  if (port.bits_per_second) json["bits_per_second"] = *port.bits_per_second;
  if (port.interface_mtu) json["interface_mtu"] = *port.interface_mtu;
  if (!port.unreadable_counters.empty()) json["unreadable_counters"] = port.unreadable_counters;
  if (!port.gids) return json;
  json["gids"] = Json::array();
  for (const evidence::GidEntry& gid : *port.gids)
    json["gids"].push_back({{"index", gid.index},
                            {"address", gid.address.text()},
                            {"type", gid.type},
                            {"interface", gid.interface}});
  return json;
}

std::string scene_text(const evidence::Host& host) {
  Json json{{"adapters", Json::array()}};
  if (host.name) json["name"] = *host.name;
  for (const evidence::HostAdapter& adapter : host.adapters) {
    Json& added = json["adapters"].emplace_back(Json{{"name", adapter.name},
                                                     {"description", adapter.description},
                                                     {"model", adapter.model},
                                                     {"board", adapter.board},
                                                     {"driver", adapter.driver},
                                                     {"guid", adapter.guid.text()},
                                                     {"ports", Json::array()}});
    if (const auto& pcie = adapter.pcie)
      added["pcie"] = {{"address", pcie->address},
                       {"lanes", pcie->lanes},
                       {"most_lanes", pcie->most_lanes},
                       {"gigatransfers", pcie->gigatransfers},
                       {"most_gigatransfers", pcie->most_gigatransfers}};
    for (const evidence::HostPort& port : adapter.ports) added["ports"].push_back(port_json(port));
  }
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string scene_text(const evidence::Fabric& fabric) { return topology::snapshot_text(fabric); }

/// The library would turn a huge fraction into a whole number unchecked.
template <typename Number = unsigned>
Number whole_at(const Json& json, const char* key) {
  return static_cast<Number>(json.at(key).get_ref<const std::uint64_t&>());
}

evidence::HostPort port_from(const Json& json) {
  evidence::HostPort port{
      .number = whole_at(json, "number"),
      .link_layer = static_cast<evidence::LinkLayer>(std::min(whole_at(json, "link_layer"), 2U)),
      .state = json.at("state"),
      .physical_state = json.at("physical_state"),
      .rate = {whole_at(json, "width"), json.at("speed")},
      .lid = {whole_at(json, "lid")},
      .interface = json.at("interface")};
  if (json.contains("bits_per_second"))
    port.bits_per_second = whole_at<std::uint64_t>(json, "bits_per_second");
  if (json.contains("interface_mtu")) port.interface_mtu = whole_at(json, "interface_mtu");
  port.unreadable_counters = json.value("unreadable_counters", std::vector<std::string>());
  if (!json.contains("gids")) return port;
  std::vector<evidence::GidEntry>& gids = port.gids.emplace();
  for (const Json& gid : json["gids"]) {
    if (const auto address = Address::parse(gid.at("address").get<std::string>()))
      gids.push_back({whole_at(gid, "index"), *address, gid.at("type"), gid.at("interface")});
  }
  return port;
}

evidence::Host host_from(const Json& json, const std::string& source) {
  evidence::Host host{.source = source};
  if (json.contains("name")) host.name = json["name"].get<std::string>();
  for (const Json& saved : json.at("adapters")) {
    evidence::HostAdapter adapter{
        saved.at("name"),   saved.at("description"),
        saved.at("model"),  saved.at("board"),
        saved.at("driver"), Guid::parse(saved.at("guid").get<std::string>()).value_or(Guid{})};
    if (const auto pcie = saved.find("pcie"); pcie != saved.end())
      adapter.pcie = {pcie->at("address"), whole_at(*pcie, "lanes"), whole_at(*pcie, "most_lanes"),
                      pcie->at("gigatransfers"), pcie->at("most_gigatransfers")};
    for (const Json& port : saved.at("ports")) adapter.ports.push_back(port_from(port));
    host.adapters.push_back(std::move(adapter));
  }
  return host;
}

}  // namespace

void write_scene(Database& database, SweepId sweep, const Scene& scene) {
  const std::string text = std::visit([](const auto& seen) { return scene_text(seen); }, scene);
  const Blob frame = compressed(as_bytes(text), Effort::usual);
  database.run("INSERT OR REPLACE INTO scenes VALUES (?, ?)", sweep, Bytes(frame));
}

Result<Scene> read_scene(Database& database, SweepId sweep, const std::string& source) {
  Database::Query row =
      database.query("SELECT text FROM scenes WHERE sweep <= ? ORDER BY sweep DESC LIMIT 1", sweep);
  if (!row.next()) return fail("its topology is {}", database.forgive_damage() ? "damaged" : "missing");
  const Result<Blob> text = decompressed(row.blob(0), kMostSceneBytes);
  Result<Scene> scene = text ? parse_scene(as_text(*text), source) : fail(text.error());
  if (!scene) return fail("its topology is damaged: {}", scene.error().message);
  return scene;
}

Result<Scene> parse_scene(std::string_view text, const std::string& source) {
  if (text.starts_with(kHostStart)) {
    try {
      return host_from(Json::parse(text), source);
    } catch (const Json::exception& error) {
      return fail("{:.160}", error.what());
    }
  }
  topology::Reading reading(source, Lines(text));
  topology::Contents contents;
  std::vector<evidence::Problem> problems;
  topology::kSnapshot.read(reading, contents);
  reading.report_to(problems);
  if (!problems.empty()) return fail(Error{problems.front().text});
  name_nodes(contents.fabrics.at(0));
  return std::move(contents.fabrics.front());
}

}  // namespace fabscope::history
