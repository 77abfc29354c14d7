// Every field that a user can name.
#pragma once

#include <map>

#include "base/result.h"
#include "packets/view/derived_fields.h"

namespace fabscope::packets {

/// All the places that one name stands for. A packet may hold it several times, or not at all.
struct NamedField {
  struct Place {
    const wire::Layout* layout;
    const wire::Field* field;
  };

  /// The format is the same in every place.
  [[nodiscard]] const wire::Field& field() const {
    return derived != nullptr ? derived->field : *places.front().field;
  }

  /// Calls `visit(Value)` for each occurrence, outermost first.
  template <typename Visit>
  void for_each(const Decoded& decoded, Visit visit) const {
    if (derived != nullptr) {
      if (const auto value = derived->value(decoded)) visit(*value);
      return;
    }
    for (const Layer& layer : decoded.layers) {
      for (const Place& place : places) {
        if (place.layout == layer.layout) for_each_value(layer, *place.field, visit);
      }
    }
  }

  const DerivedField* derived = nullptr;
  std::vector<Place> places;
};

const std::map<std::string, NamedField, std::less<>>& catalogue();

/// Takes any letter case. The error suggests the nearest name.
Result<const NamedField*> find_field(std::string_view name);

/// The headers that a protocol's name, such as "infiniband.aeth" or "ucx", stands for; none if it is not one.
std::vector<const wire::Layout*> find_protocol(std::string_view name);

}  // namespace fabscope::packets
