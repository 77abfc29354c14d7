// The fabric, or a host, is stored whole whenever it changes, without its counters.
#pragma once

#include "store/format/block_tiers.h"

namespace fabscope::store {

/// How many earlier snapshots of a fabric, or of one host, a question may read.
inline constexpr std::size_t kMaxSnapshots = 32;

void write_fabric_snapshot(Database& database, SweepId sweep, const model::Fabric& fabric);
/// `json` is from `host_json`.
void write_host_snapshot(Database& database, HostId host, SweepId sweep, const std::string& json);

/// These give the snapshot in force at `sweep`. Reports call it `source`.
Result<model::Fabric> read_fabric_snapshot(Database& database, SweepId sweep, const std::string& source);
Result<model::Host> read_host_snapshot(Database& database, HostId host, SweepId sweep,
                                       const std::string& source);

/// `text` is as `write_fabric_snapshot` made it, before compression.
Result<model::Fabric> parse_fabric_snapshot(std::string_view text, const std::string& source);

}  // namespace fabscope::store
