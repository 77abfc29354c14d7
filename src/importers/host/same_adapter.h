// Which sightings of one host are of the same adapter.
#pragma once

#include <span>

#include "importers/host/report.h"

namespace fabscope::importers::host_tools {

/// Gives each sighting its `identity`, by the names, addresses and GUIDs that the sightings share, and a
/// `fallback_name` if it has no other.
void identify_adapters(std::span<Report> reports);

}  // namespace fabscope::importers::host_tools
