// The one store that `history` or `top` is given.
#pragma once

#include "importers/store.h"

namespace fabscope::cli {

/// Its `files` has exactly one. An error names the path.
Result<importers::Stores> find_one_store(const std::vector<std::string>& paths);

}  // namespace fabscope::cli
