// The table of single values that a store keeps about itself.
#pragma once

#include "store/format/database.h"

namespace fabscope::store {

/// Empty if there is none.
inline std::string text_fact(Database& database, const std::string& name) {
  Database::Query row = database.query("SELECT value FROM facts WHERE name = ?", name);
  return row.next() ? row.text(0) : "";
}

/// Never negative.
inline std::optional<std::int64_t> number_fact(Database& database, const std::string& name) {
  return database.number("SELECT max(value, 0) FROM facts WHERE name = ?", name);
}

template <typename Value>
void set_fact(Database& database, const std::string& name, const Value& value) {
  database.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value);
}

}  // namespace fabscope::store
