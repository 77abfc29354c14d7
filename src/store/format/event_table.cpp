#include "store/format/event_table.h"

#include <algorithm>

namespace fabscope::store {

bool is_of_topology(const model::Event& event) {
  namespace change = model::change;
  constexpr std::array kOthers{change::kStarted,      change::kCleared,       change::kClockStep,
                               change::kReboot,       change::kHostLeft,      change::kHostJoined,
                               change::kHostReadable, change::kHostUnreadable};
  return std::ranges::none_of(kOthers, [&](const char* kind) { return event.kind == kind; });
}

void write_event(Database& database, const StoredEvent& stored) {
  const model::Event& event = stored.event;
  const auto guid = [](const std::optional<model::PortId>& id) {
    return id ? std::optional(id->guid.value) : std::nullopt;
  };
  const model::PortId port = event.port.value_or(model::kEveryPort);
  const model::PortId peer = event.peer.value_or(model::kEveryPort);
  database.run(
      "INSERT INTO events(sweep, time, kind, text, host_id, guid, number, device, port_name, peer_guid, "
      "peer_number, peer_device, peer_port_name) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      stored.sweep, event.at, event.kind, event.text, stored.host_id, guid(event.port), port.number,
      port.node_name, port.port_name, guid(event.peer), peer.number, peer.node_name, peer.port_name);
}

std::vector<StoredEvent> read_events(Database& database, std::span<const SweepEntry> sweeps) {
  std::vector<StoredEvent> events;
  if (sweeps.empty()) return events;
  Database::Query rows = database.query(
      "SELECT sweep, time, kind, text, host_id, guid, number, device, port_name, peer_guid, peer_number, "
      "peer_device, peer_port_name FROM events WHERE sweep BETWEEN ? AND ? ORDER BY sweep, rowid",
      sweeps.front().id - sweeps_in(sweeps.front()) + 1, sweeps.back().id);
  const auto port_at = [&](int column) -> std::optional<model::PortId> {
    if (rows.is_null(column)) return std::nullopt;
    return model::PortId{{static_cast<std::uint64_t>(rows.number(column))},
                         static_cast<unsigned>(rows.number(column + 1)),
                         rows.text(column + 2),
                         rows.text(column + 3)};
  };
  while (rows.next()) {
    const auto nanoseconds = static_cast<std::uint64_t>(rows.number(1));
    events.push_back({rows.number(0),
                      {time_from(nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000), rows.text(2),
                       port_at(5), port_at(9), rows.text(3)},
                      static_cast<HostId>(rows.number(4))});
  }
  return events;
}

}  // namespace fabscope::store
