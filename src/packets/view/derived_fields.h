// Fields that are worked out from a packet, and not read from one of its headers.
#pragma once

#include "packets/view/decoder.h"
#include "packets/view/value.h"

namespace fabscope::packets {

struct DerivedField {
  wire::Field field;  ///< its full name and format
  /// Nothing if the packet does not have the field. The value's `field` is left for the caller.
  std::optional<Value> (*compute)(const Decoded&) = nullptr;

  [[nodiscard]] std::optional<Value> value(const Decoded& decoded) const {
    std::optional<Value> result = compute(decoded);
    if (result) result->field = &field;
    return result;
  }
};

std::span<const DerivedField> derived_fields();

}  // namespace fabscope::packets
