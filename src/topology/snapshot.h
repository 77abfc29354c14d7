// Our own file of a fabric's topology, routes and counters. docs/fabric-files.md gives the format.
#pragma once

#include "base/file.h"
#include "evidence/fabric.h"

namespace fabscope::topology {

std::string snapshot_text(const evidence::Fabric& fabric);
Result<> write_snapshot(const evidence::Fabric& fabric, const File& file);

}  // namespace fabscope::topology
