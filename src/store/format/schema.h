// The tables of each version of the format. docs/store-format.md describes them.
#pragma once

#include "store/format/database.h"

namespace fabscope::store {

inline constexpr std::int64_t kFormatVersion = 2;

/// Zero for a database with nothing in it yet. Fails on one that this release cannot read.
Result<std::int64_t> read_format_version(Database& database);

/// Makes the tables of an empty database, or migrates those of an older version, in one transaction.
Result<> upgrade_format(Database& database, std::int64_t version);

/// Has this connection see a store of an older version as if it had been migrated. The file is not written.
Result<> view_as_current_format(Database& database, std::int64_t version);

}  // namespace fabscope::store
