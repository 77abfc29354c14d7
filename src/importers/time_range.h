// What is left out when the question is about the past.
#pragma once

#include "model/evidence.h"
#include "store/read/reader.h"

namespace fabscope::importers {

/// Only a store's own view of a subnet has the counters of the range, so those of files go, even newer ones.
void prefer_stores_views(std::span<const model::Fabric> of_stores, std::vector<model::Fabric>& of_files,
                         std::vector<model::Problem>& problems);

/// A capture is analysed whole, so it counts if any of it is in the range. If nothing has a time range, the
/// problem names `first_path`.
void keep_to_range(model::Evidence& evidence, const store::Range& range, const std::string& first_path);

}  // namespace fabscope::importers
