// Every field that a user can name.
#pragma once

#include <map>

#include "base/result.h"
#include "packets/view/derived_fields.h"

namespace fabscope::packets {

/// All the header fields that one name stands for. A packet may hold it several times, or not at all.
struct NamedField {
  struct HeaderField {
    const wire::Layout* layout;
    const wire::Field* field;
  };

  /// The format is the same in all of them.
  [[nodiscard]] const wire::Field& field() const {
    return derived != nullptr ? derived->field : *header_fields.front().field;
  }

  /// Calls `visit(Value)` for each occurrence, outermost first.
  template <typename Visit>
  void for_each(const Decoded& decoded, Visit visit) const {
    if (derived != nullptr) {
      if (const auto value = derived->value(decoded)) visit(*value);
      return;
    }
    for (const Layer& layer : decoded.layers) {
      for (const HeaderField& each : header_fields) {
        if (each.layout == layer.layout) for_each_value(layer, *each.field, visit);
      }
    }
  }

  const DerivedField* derived = nullptr;
  std::vector<HeaderField> header_fields;
};

const std::map<std::string, NamedField, std::less<>>& catalogue();

/// Takes any letter case. The error suggests the nearest name.
Result<const NamedField*> find_field(std::string_view name);

/// The headers that a protocol's name, such as "infiniband.aeth" or "ucx", stands for; none if it is not one.
std::vector<const wire::Layout*> find_protocol(std::string_view name);

}  // namespace fabscope::packets
