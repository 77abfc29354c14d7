// What is recorded: a fabric, or one machine's adapters.
#pragma once

#include <variant>

#include "model/fabric.h"
#include "model/host.h"
#include "store/format/cell.h"
#include "store/read/port_list.h"

namespace fabscope::store {

/// A fabric's nodes have been named.
using InventorySnapshot = std::variant<model::Fabric, model::Host>;

/// "fabric" or "host"
std::string kind_of(const InventorySnapshot& snapshot);

/// Here a `peer` is an index into the result.
std::vector<PortEntry> ports_of(const InventorySnapshot& snapshot);

/// The counters of one sweep, for the ports in the order of `ports_of`.
struct Image {
  std::vector<std::string> counters;
  std::vector<Reading> readings;  ///< all the counters of one port, then of the next
};

Image image_of(const InventorySnapshot& snapshot);

/// A copy with all that stays the same from sweep to sweep, and no counters.
InventorySnapshot lasting_part(const InventorySnapshot& snapshot);

}  // namespace fabscope::store
