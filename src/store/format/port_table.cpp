#include "store/format/port_table.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "store/format/block.h"

namespace fabscope::store {
namespace {

constexpr std::string_view kSelectPorts =
    "SELECT id, guid, number, device, is_switch, name, description, host, label, lid, peer, bits_per_second, "
    "host_id FROM ports WHERE id BETWEEN ? AND ? ORDER BY id";

PortEntry port_in(const Database::Query& row) {
  PortEntry port;
  port.guid = {static_cast<std::uint64_t>(row.number(1))};
  port.number = static_cast<unsigned>(row.number(2));
  port.is_switch = row.number(4) != 0;
  port.name = row.text(5);
  port.description = row.text(6);
  port.label = row.text(8);
  port.lid = {static_cast<std::uint32_t>(row.number(9))};
  port.host_id = static_cast<HostId>(row.number(12));
  port.id = id_of(port);
  port.id.node_name = row.text(3);
  if (!row.is_null(7)) port.host = row.text(7);
  if (!row.is_null(10)) port.peer = static_cast<Slot>(row.number(10));
  if (row.number(11) > 0) port.bits_per_second = static_cast<std::uint64_t>(row.number(11));
  return port;
}

}  // namespace

bool is_same_row(const PortEntry& one, const PortEntry& other) {
  const auto row = [](const PortEntry& port) {
    return std::tie(port.id, port.number, port.host_id, port.is_switch, port.name, port.description,
                    port.host, port.label, port.lid, port.peer, port.bits_per_second);
  };
  return row(one) == row(other);
}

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
  database.run("INSERT OR REPLACE INTO ports VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", slot,
               port.id.guid.value, port.id.number, port.id.node_name, port.is_switch, port.name,
               port.description, port.host, port.label, port.lid.value, port.peer, port.bits_per_second,
               port.host_id);
}

}  // namespace fabscope::store
