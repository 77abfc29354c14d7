// The ports and counters that a store has ever held, as they were last seen.
#pragma once

#include "model/port_id.h"
#include "store/format/database.h"

namespace fabscope::store {

/// A port's place in the store: its group is this over `kGroupPorts`.
using Slot = std::uint32_t;

inline constexpr Slot kMaxSlots = 1U << 22;

/// A host's number in its store, from 1.
using HostId = std::uint32_t;

/// For the ports of a fabric, and for the events that are not those of one host.
inline constexpr HostId kNoHost = 0;

/// No two slots have the same `host_id` and `id`.
struct PortEntry : model::NamedPort {
  [[nodiscard]] const model::NamedPort& named() const { return *this; }

  model::PortId id;
  HostId host_id = kNoHost;
  bool is_switch = false;
  /// The far end of the last cable that it had.
  std::optional<Slot> peer;
  std::optional<std::uint64_t> bits_per_second;
};

/// Whether both would be stored alike.
bool is_same_row(const PortEntry& one, const PortEntry& other);

struct Column {
  std::string name;
  bool is_error = false;
};

/// By column. The first is the port's own cell, and has no name.
std::vector<Column> read_columns(Database& database);
void write_column(Database& database, std::size_t index, const Column& column);

/// By slot.
std::vector<PortEntry> read_ports(Database& database);
std::optional<PortEntry> read_port(Database& database, Slot slot);
void write_port(Database& database, Slot slot, const PortEntry& port);

}  // namespace fabscope::store
