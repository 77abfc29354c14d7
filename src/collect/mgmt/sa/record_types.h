// The types of record that `query` offers, by name.
#pragma once

#include "wire/record.h"

namespace fabscope::mgmt {

struct QueryType {
  std::string_view name;  ///< opasaquery's, for what it has
  std::string_view alias;
  std::string_view summary;
  const wire::RecordType* omni_path = nullptr;
  const wire::RecordType* infiniband = nullptr;
  /// The fields, of either fabric, that text shows as a table. A lone one makes a plain list, also in JSON.
  std::string_view columns;
  const wire::RecordType* of_a_vf = nullptr;  ///< in place of `omni_path`, for a virtual fabric
};

std::span<const QueryType> query_types();

/// By name or alias. Null if there is none.
const QueryType* find_query_type(std::string_view name);

}  // namespace fabscope::mgmt
