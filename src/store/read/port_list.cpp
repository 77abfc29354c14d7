#include "store/read/port_list.h"

#include <set>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "store/format/block.h"

namespace fabscope::store {
namespace {

constexpr std::string_view kSelectPorts =
    "SELECT id, guid, number, device, is_switch, name, description, host, label, lid, peer, bits_per_second "
    "FROM ports WHERE id BETWEEN ? AND ? ORDER BY id";

PortEntry port_in(const Database::Query& row) {
  PortEntry port{
      {Guid{static_cast<std::uint64_t>(row.number(1))}, static_cast<unsigned>(row.number(2)), row.text(3)},
      row.number(4) != 0,
      row.text(5),
      row.text(6),
      std::nullopt,
      row.text(8),
      Lid{static_cast<std::uint32_t>(row.number(9))}};
  if (!row.is_null(7)) port.host = row.text(7);
  if (!row.is_null(10)) port.peer = static_cast<Slot>(row.number(10));
  if (row.number(11) > 0) port.bits_per_second = static_cast<std::uint64_t>(row.number(11));
  return port;
}

}  // namespace

std::vector<Column> read_columns(Database& database) {
  std::vector<Column> columns(1);
  Database::Query rows = database.query("SELECT name, is_error FROM counters ORDER BY id");
  while (columns.size() < kMaxColumns && rows.next()) {
    // It becomes a key in JSON, a heading in CSV and part of a sentence.
    std::string name = rows.text(0);
    std::ranges::replace_if(
        name, [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) == 0; }, '_');
    columns.push_back({std::move(name), rows.number(1) != 0});
  }
  return columns;
}

void write_column(Database& database, std::size_t index, const Column& column) {
  database.run("INSERT INTO counters VALUES (?, ?, ?)", index, column.name, column.is_error);
}

std::vector<PortEntry> read_ports(Database& database) {
  std::vector<PortEntry> ports;
  Database::Query rows = database.query(kSelectPorts, 0, kMaxSlots - 1);
  while (rows.next() && std::cmp_equal(rows.number(0), ports.size())) ports.push_back(port_in(rows));
  return ports;
}

std::optional<PortEntry> read_port(Database& database, Slot slot) {
  Database::Query rows = database.query(kSelectPorts, slot, slot);
  return slot < kMaxSlots && rows.next() ? std::optional(port_in(rows)) : std::nullopt;
}

void write_port(Database& database, Slot slot, const PortEntry& port) {
  database.run("INSERT OR REPLACE INTO ports VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", slot,
               port.id.guid.value, port.id.number, port.id.device, port.is_switch, port.name,
               port.description, port.host, port.label, port.lid.value, port.peer, port.bits_per_second);
}

Result<std::vector<Slot>> slots_of_node(Database& database, const std::string& name) {
  const std::string text(trimmed(name));
  const auto guid = Guid::parse(text);
  const auto lid = Lid::parse(text);
  // The lowest rank that matches anything decides.
  Database::Query rows = database.query(
      "SELECT CASE WHEN guid = ?2 OR name = ?1 COLLATE NOCASE OR host = ?1 COLLATE NOCASE THEN 0 "
      "WHEN substr(host, 1, instr(host, '.') - 1) = ?1 COLLATE NOCASE THEN 1 "
      "WHEN description = ?1 COLLATE NOCASE THEN 2 WHEN lid = ?3 THEN 3 END AS rank, id, guid, host "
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

}  // namespace fabscope::store
