// Our own file of a fabric's topology, routes and counters. docs/fabric-files.md gives the format.
#pragma once

#include <span>

#include "base/os/file.h"
#include "model/fabric.h"
#include "topology/reading.h"

namespace fabscope::topology {

void read_snapshot(Reading& reading, Contents& contents);

std::string snapshot_text(const model::Fabric& fabric);
/// `gaps` say why part of the fabric is missing, so that a reader does not take it for whole.
Result<> write_snapshot(const model::Fabric& fabric, const File& file,
                        std::span<const std::string> gaps = {});

}  // namespace fabscope::topology
