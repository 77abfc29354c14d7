// Reads single values of a snapshot. Each function throws if a value is not what the format says.
#pragma once

#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/text/date.h"

namespace fabscope::topology {

using Json = nlohmann::json;

/// Thrown for a line that is JSON but not what the format says.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename Number>
Number number_in(const Json& json, Number most = std::numeric_limits<Number>::max()) {
  if (!json.is_number_unsigned() || json.get<std::uint64_t>() > most)
    throw Malformed("a number is out of range");
  return json.get<Number>();
}

template <typename Number>
Number number_at(const Json& json, const char* key, Number most = std::numeric_limits<Number>::max()) {
  return json.contains(key) ? number_in(json[key], most) : Number{};
}

inline const std::string& text_at(const Json& json, const char* key) {
  static const std::string kNone;
  return json.contains(key) ? json[key].get_ref<const std::string&>() : kNone;
}

template <typename Enum>
Enum named_at(const Json& json, const char* key, Enum last) {
  for (unsigned value = 0; value <= static_cast<unsigned>(last); ++value) {
    if (name_of(static_cast<Enum>(value)) == text_at(json, key)) return static_cast<Enum>(value);
  }
  if (json.contains(key)) throw Malformed(fmt::format("'{}' has an unknown value", key));
  return {};
}

inline Time time_at(const Json& json, const char* key) {
  const Result<Date> date = parse_date(text_at(json, key));
  if (!date) throw Malformed(date.error().message);
  return date->time;
}

}  // namespace fabscope::topology
