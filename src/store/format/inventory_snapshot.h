// What one sweep records: a fabric, or the adapters of some hosts.
#pragma once

#include <variant>

#include "model/fabric.h"
#include "model/host.h"
#include "store/format/cell.h"
#include "store/format/port_table.h"

namespace fabscope::store {

struct Hosts {
  /// How many the recorder was asked to read.
  [[nodiscard]] std::size_t size() const { return read.size() + unreadable.size(); }

  /// The `source` of each is the folder that it is read from.
  std::vector<model::Host> read;
  /// The folders of the others.
  std::vector<std::string> unreadable;
};

/// A fabric's nodes have been named.
using InventorySnapshot = std::variant<model::Fabric, Hosts>;

/// "fabric" or "host"
std::string kind_of(const InventorySnapshot& snapshot);

/// Here a `peer` is an index into the result.
std::vector<PortEntry> ports_of(const model::Fabric& fabric);
std::vector<PortEntry> ports_of(const model::Host& host, HostId id);

/// The counters of one sweep, for the ports in the order of `ports_of`, host after host.
struct Image {
  std::vector<std::string> counters;
  std::vector<Reading> readings;  ///< all the counters of one port, then of the next
};

Image image_of(const InventorySnapshot& snapshot);

/// A copy with all that stays the same from sweep to sweep, and no counters.
model::Fabric without_counters(model::Fabric fabric);
model::Host without_counters(model::Host host);

}  // namespace fabscope::store
