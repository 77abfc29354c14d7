// The ports and counters that a store has ever held, as they were last seen.
#pragma once

#include "model/history.h"
#include "model/series.h"
#include "store/format/database.h"

namespace fabscope::store {

/// A port's place in the store: its group is this over `kGroupPorts`.
using Slot = std::uint32_t;

inline constexpr Slot kMaxSlots = 1U << 22;

struct PortEntry {
  /// "leaf7[23]"
  [[nodiscard]] std::string text() const { return fmt::format("{}[{}]", name, id.number); }
  [[nodiscard]] model::SeriesPort for_series() const {
    return {id.guid, id.number, description, host, label, name};
  }
  bool operator==(const PortEntry&) const = default;

  model::PortId id;
  bool is_switch = false;
  std::string name;  ///< the node's
  std::string description;
  std::optional<std::string> host;
  std::string label;
  Lid lid;
  /// The far end of the last cable that it had.
  std::optional<Slot> peer;
  std::optional<std::uint64_t> bits_per_second;
};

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

/// The ports of the nodes with that GUID, name or host, else with that description, else with that LID. Case
/// does not count. An adapter and the one that replaced it may have one name.
Result<std::vector<Slot>> slots_of_node(Database& database, const std::string& name);

}  // namespace fabscope::store
