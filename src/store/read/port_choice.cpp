#include "store/read/port_choice.h"

#include <set>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::store {
namespace {

/// The ports of the nodes with that GUID, name or host, else with that description, else with that LID. Case
/// does not count. An adapter and the one that replaced it may have one name.
Result<std::vector<Slot>> slots_of_node(Database& database, const std::string& name) {
  const std::string text(trimmed(name));
  const auto guid = Guid::parse(text);
  const auto lid = Lid::parse(text);
  // The lowest rank that matches anything decides.
  Database::Query rows = database.query(
      "SELECT CASE WHEN guid = ?2 OR name = ?1 COLLATE NOCASE OR host = ?1 COLLATE NOCASE "
      "OR (host_id AND host || ' ' || name = ?1 COLLATE NOCASE) THEN 0 "
      "WHEN substr(host, 1, instr(host, '.') - 1) = ?1 COLLATE NOCASE THEN 1 "
      "WHEN description = ?1 COLLATE NOCASE THEN 2 WHEN lid = ?3 THEN 3 END AS rank, id, iif(guid, guid, "
      "device), host "
      "FROM ports WHERE rank IS NOT NULL ORDER BY rank, id",
      text, guid ? std::optional(guid->value) : std::nullopt, lid ? std::optional(lid->value) : std::nullopt);
  std::vector<Slot> slots;
  std::set<std::string> owners;
  for (std::optional<std::int64_t> rank; rows.next() && rank.value_or(rows.number(0)) == rows.number(0);) {
    rank = rows.number(0);
    slots.push_back(static_cast<Slot>(rows.number(1)));
    if (rank > 0) owners.insert(rows.text(rank == 1 ? 3 : 2));
  }
  if (slots.empty()) return fail("no node has the name, GUID or LID '{}'", name);
  if (owners.size() > 1) return fail("'{}' is ambiguous: it fits {} nodes; give a GUID", name, owners.size());
  return slots;
}

}  // namespace

Result<Ports> choose_ports(Reader& reader, const PortChoice& choice) {
  Ports ports;
  const auto consider = [&](Slot slot, PortEntry port) {
    const bool is_of_kind = choice.nodes == PortChoice::Nodes::all ||
                            port.is_switch == (choice.nodes == PortChoice::Nodes::switches);
    const bool has_label = choice.label.empty() || lower_case(choice.label) == lower_case(port.label);
    if (is_of_kind && has_label && choice.number.value_or(port.id.number) == port.id.number)
      ports.emplace(slot, std::move(port));
  };
  if (choice.names.empty()) {
    Slot slot = 0;
    for (PortEntry& port : reader.ports()) consider(slot++, std::move(port));
  }
  for (const std::string& name : choice.names) {
    const Result<std::vector<Slot>> slots = slots_of_node(reader.database, name);
    if (!slots) return fail(slots.error());
    for (const Slot slot : *slots) {
      if (auto port = reader.port(slot)) consider(slot, std::move(*port));
    }
  }
  if (ports.empty()) return fail("has no such port");
  return ports;
}

}  // namespace fabscope::store
