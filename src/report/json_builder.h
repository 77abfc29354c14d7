// What the JSON reports share. It is slow to compile, so only they include it.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "report/sink.h"

namespace fabscope::report {

using Json = nlohmann::ordered_json;

inline constexpr int kSchema = 1;

/// All ASCII, so that no byte of it can act on a terminal. What is not UTF-8 becomes U+FFFD.
inline std::string dump(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(std::string_view name) { return name.empty() ? Json() : Json(name); }

/// Builds an object in order. Unlike an initialiser list it copies nothing, and unlike `[]` it searches for
/// nothing.
class Object {
 public:
  explicit Object(std::size_t size = 0) { members_.reserve(size); }

  Object& operator()(std::string key, Json value) {
    members_.Container::emplace_back(std::move(key), std::move(value));
    return *this;
  }
  Json done() { return Json(std::move(members_)); }

 private:
  Json::object_t members_;
};

/// Writes `head` with one more member, an array, whose elements `write_element` writes a line each.
template <typename Range, typename Write>
void write_with_list(const Json& head, std::string_view key, const Range& elements, const Sink& sink,
                     Write write_element) {
  std::string text = dump(head);
  text.pop_back();
  sink(text + ",\"" + std::string(key) + "\":[");
  const char* separator = "\n";
  for (const auto& element : elements) {
    sink(std::exchange(separator, ",\n"));
    write_element(element);
  }
  sink("]}");
}

template <typename Range, typename Convert>
Json array_of(const Range& elements, Convert convert) {
  Json array = Json::array();
  for (const auto& element : elements) array.push_back(convert(element));
  return array;
}

}  // namespace fabscope::report
