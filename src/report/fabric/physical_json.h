// Chips and the physical layer, in `topo --json`.
#pragma once

#include "base/text/json_writer.h"
#include "model/fabric.h"

namespace fabscope::report {

void write_chip_members(JsonWriter& json, const model::Chip& chip);

/// An array, with each port of whose physical layer anything is known.
void write_physical_ports(JsonWriter& json, const model::Fabric& fabric);

}  // namespace fabscope::report
