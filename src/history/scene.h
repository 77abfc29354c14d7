// What is recorded: a fabric, or one machine's adapters.
#pragma once

#include <variant>

#include "evidence/fabric.h"
#include "evidence/host.h"
#include "history/catalogue.h"
#include "history/cell.h"

namespace fabscope::history {

/// A fabric's nodes have been named.
using Scene = std::variant<evidence::Fabric, evidence::Host>;

/// "fabric" or "host"
std::string kind_of(const Scene& scene);

/// Here a `peer` is an index into the result.
std::vector<PortEntry> ports_of(const Scene& scene);

/// The counters of one sweep, for the ports in the order of `ports_of`.
struct Image {
  std::vector<std::string> counters;
  std::vector<Reading> readings;  ///< all the counters of one port, then of the next
};

Image image_of(const Scene& scene);

/// A copy with all that stays the same from sweep to sweep, and no counters.
Scene lasting_part(const Scene& scene);

/// sysfs counts data in words or flits, and a store in bytes. These change the name and the unit.
evidence::NamedCounters in_bytes(const evidence::HostPort& port);
void to_words(evidence::NamedCounters& counters, evidence::LinkLayer link_layer);

}  // namespace fabscope::history
