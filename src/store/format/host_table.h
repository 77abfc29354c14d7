// The hosts that a store has ever held, and the sweeps in which each was read.
#pragma once

#include <map>

#include "store/format/block_tiers.h"

namespace fabscope::store {

enum class HostState : std::uint8_t {
  read,
  /// The recorder tried, and failed.
  unreadable,
  /// The recorder was not asked to read it.
  left,
};

/// As it was last seen.
struct HostEntry {
  /// What messages call it.
  [[nodiscard]] std::string text() const { return name.value_or(folder.empty() ? "a host" : folder); }
  [[nodiscard]] HostState state_at(SweepId sweep) const;
  /// In that sweep or an earlier one.
  [[nodiscard]] bool was_read_by(SweepId sweep) const;

  std::optional<std::string> name;
  /// The `--sysfs` that it was read from.
  std::string folder;
  /// Of its physical adapters, in order and as one text.
  std::string guids;
  /// By the sweep in which each began.
  std::map<SweepId, HostState> states;
};

std::map<HostId, HostEntry> read_hosts(Database& database);
/// All but its states.
void write_host(Database& database, HostId id, const HostEntry& host);
void write_host_state(Database& database, HostId id, SweepId sweep, HostState state);

}  // namespace fabscope::store
