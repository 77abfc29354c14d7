// One record of a subnet or performance administrator, decoded.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/text/text_buffer.h"
#include "base/time.h"

namespace fabscope::model {

/// The first is unknown. A `string_view` is one of our own words, and a `string` may be the fabric's.
using RecordValue =
    std::variant<std::monostate, bool, std::uint64_t, double, Hex, Time, std::string_view, std::string>;

/// Neighbours of one group form an object or, if they are lists, the columns of a table.
struct RecordField {
  std::string_view group;
  std::string_view name;
  bool is_list = false;
  std::vector<RecordValue> values;  ///< one, unless it is a list
};

using Record = std::vector<RecordField>;

}  // namespace fabscope::model
