// They are facts, and not a table of their own, so that the format's version stays and any release reads it.
#include "store/format/module_readings.h"

#include <fmt/core.h>

#include "base/text/parse.h"
#include "store/format/compression.h"
#include "store/format/facts.h"
#include "topology/snapshot_physical.h"

namespace fabscope::store {
namespace {

constexpr std::string_view kModuleFact = "module/";

std::string module_fact(Guid node, unsigned port) {
  return fmt::format("{}{}:{}", kModuleFact, node.text(), port);
}

std::optional<model::PortRef> port_of_fact(std::string_view name, const model::Fabric& fabric) {
  const std::size_t colon = name.find(':');
  if (!name.starts_with(kModuleFact) || colon == std::string_view::npos) return std::nullopt;
  const auto guid = Guid::parse(name.substr(kModuleFact.size(), colon - kModuleFact.size()));
  const auto node = guid ? fabric.find(*guid) : std::nullopt;
  const std::uint64_t number = whole_number(name.substr(colon + 1)).value_or(0);
  if (!node || number == 0 || number > fabric.nodes[*node].port_count()) return std::nullopt;
  return model::PortRef{*node, static_cast<unsigned>(number)};
}

}  // namespace

void write_module_readings(Database& database, const model::Fabric& fabric) {
  for (const auto& [port, physical] : fabric.physical) {
    const Guid node = fabric.nodes[port.node].guid;
    if (!node) continue;
    const Blob frame = compressed(as_bytes(topology::physical_text(fabric, port)), Effort::least);
    set_fact(database, module_fact(node, port.number), Bytes(frame));
  }
}

void forget_module_readings(Database& database, const model::Event& event) {
  if (event.kind != model::change::kLinkDown && event.kind != model::change::kLinkUp) return;
  for (const std::optional<model::PortId>& end : {event.port, event.peer}) {
    if (end) database.run("DELETE FROM facts WHERE name = ?", module_fact(end->guid, end->number));
  }
}

std::size_t read_module_readings(Database& database, Time until, model::Fabric& fabric) {
  constexpr std::size_t kMaxBytes = 1 << 14;
  constexpr Duration kMaxAge = 24h;
  std::size_t damaged = 0;
  // '0' follows '/'.
  Database::Query rows =
      database.query("SELECT name, value FROM facts WHERE name > 'module/' AND name < 'module0'");
  while (rows.next()) {
    const std::optional<model::PortRef> port = port_of_fact(rows.text(0), fabric);
    if (!port) continue;
    const model::Port without = fabric[*port];
    const Result<Blob> text = decompressed(rows.blob(1), kMaxBytes);
    if (!text || !topology::load_physical_text(as_text(*text), fabric, *port)) {
      ++damaged;
      continue;
    }
    model::Provenance& from = fabric.physical[*port].from;
    from.source = fabric.subnets[without.subnet].source;
    if (from.seen_at && *from.seen_at <= until && until - *from.seen_at <= kMaxAge) continue;
    fabric.physical.erase(*port);
    fabric[*port] = without;
  }
  return damaged;
}

}  // namespace fabscope::store
