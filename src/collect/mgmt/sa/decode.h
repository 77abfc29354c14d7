// From an administrator's table to records with names and units.
#pragma once

#include <functional>

#include "model/record.h"
#include "wire/exchange.h"

namespace fabscope::mgmt {

/// The names of a type's fields, a group's standing for all in it.
std::vector<std::string_view> field_names(const wire::RecordType& type);

/// Passes each record to `take`, for the length of the call. It has the fields that `wanted` names, in that
/// order, or all. A cable's two halves become one record, and a log comes oldest first.
void decode_records(const wire::RecordType& type, const wire::RecordTable& table,
                    std::span<const std::string> wanted,
                    const std::function<void(const model::Record&)>& take);

/// A number in the unit that the field's name states.
std::uint64_t scaled_number(const wire::Field& field, Bytes record, unsigned index = 0);

}  // namespace fabscope::mgmt
