// Which format a file is of, by its content alone.
#pragma once

#include "importers/importer.h"

namespace fabscope::importers {

/// The importer with the best match, or null.
const Importer* importer_for(const Prefix& prefix);

/// It consumes nothing, and reads ahead no further than it must.
const Importer* importer_for(input::Member& member);

/// What to tell the user of a file that they named, and that no importer knows.
std::string why_unknown(input::Stream stream, const Request& request);

}  // namespace fabscope::importers
