// A scene is stored whole whenever it changes: a fabric as a snapshot, a host as JSON.
#pragma once

#include "store/format/block_tiers.h"
#include "store/format/inventory_snapshot.h"

namespace fabscope::store {

/// How many earlier scenes one question may read. Each is a whole topology.
inline constexpr std::size_t kMaxSnapshots = 32;

void write_snapshot(Database& database, SweepId sweep, const InventorySnapshot& snapshot);

/// The one in force at `sweep`. Reports call it `source`.
Result<InventorySnapshot> read_snapshot(Database& database, SweepId sweep, const std::string& source);

/// `text` is as `write_snapshot` made it, before compression.
Result<InventorySnapshot> parse_snapshot(std::string_view text, const std::string& source);

}  // namespace fabscope::store
