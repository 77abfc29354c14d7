// The one way to write JSON.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text_buffer.h"

namespace fabscope {

/// Writes compact JSON in the order of the calls, and puts in the commas. The caller balances what it begins,
/// and gives each value in an object a key.
///
///     json.begin_object().member("lid", 7).key("ends").array(ends, write_port).end_object();
///
/// The output is all ASCII, so that no byte of it can act on a terminal. What is not UTF-8 becomes U+FFFD.
class JsonWriter {
 public:
  /// A key that is written millions of times, and so is escaped only once.
  class Key {
   public:
    explicit Key(std::string_view name) : text_(JsonWriter().key(name).text()) {}
    [[nodiscard]] std::string_view text() const { return text_; }

   private:
    std::string text_;
  };

  /// Keeps the text, for `text()`.
  JsonWriter() = default;
  /// Hands the text to `sink` at each `flush`, so that a long document is never whole in memory.
  explicit JsonWriter(std::function<void(std::string_view)> sink) : sink_(std::move(sink)) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);
  JsonWriter& key(const Key& name) {
    raw() << name.text();
    needs_comma_ = false;
    return *this;
  }

  JsonWriter& null();
  JsonWriter& value(std::string_view text);
  /// The fewest digits that read back as `number`, with a point or an exponent. Null unless it is finite.
  JsonWriter& value(double number);

  template <std::integral Number>
  JsonWriter& value(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      raw() << (number ? "true" : "false");
    } else if constexpr (std::unsigned_integral<Number>) {
      raw() << number;
    } else {
      signed_value(number);
    }
    return *this;
  }

  template <typename T>
  JsonWriter& value(const std::optional<T>& known) {
    return known ? value(*known) : null();
  }

  template <typename T>
  JsonWriter& value(const std::vector<T>& elements) {
    begin_array();
    for (const T& element : elements) value(element);
    return end_array();
  }

  template <typename T>
  JsonWriter& member(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  /// Null unless `is_known`.
  template <typename T>
  JsonWriter& member_or_null(std::string_view name, bool is_known, const T& content) {
    return is_known ? member(name, content) : key(name).null();
  }

  /// Null if `text` is empty.
  JsonWriter& member_or_null(std::string_view name, std::string_view text) {
    return member_or_null(name, !text.empty(), text);
  }

  // These call `write(*this, element)`, which must write one value.

  template <typename T, typename Write>
  JsonWriter& nullable(const std::optional<T>& known, const Write& write) {
    if (!known) return null();
    write(*this, *known);
    return *this;
  }

  template <typename Range, typename Write>
  JsonWriter& array(const Range& elements, const Write& write) {
    begin_array();
    for (const auto& element : elements) write(*this, element);
    return end_array();
  }

  /// For an array that may be long: each element starts a line, and is flushed.
  template <typename Range, typename Write>
  JsonWriter& array_of_lines(const Range& elements, const Write& write) {
    begin_array();
    for (const auto& element : elements) {
      write(new_line(), element);
      flush();
    }
    return end_array();
  }

  /// Where the caller must write one value that is JSON already.
  [[gnu::always_inline]] TextBuffer& raw() {
    if (needs_comma_) out_ << ',';
    needs_comma_ = true;
    return out_;
  }

  /// Puts the array's next element on a line of its own.
  JsonWriter& new_line() { return open('\n'); }
  /// Ends the line and flushes. Another document may follow.
  JsonWriter& end_document();
  /// Does nothing without a sink.
  void flush();

  /// What has not been flushed.
  [[nodiscard]] std::string text() const { return std::string(out_.view()); }

 private:
  JsonWriter& open(char letter);
  JsonWriter& close(char letter);
  void signed_value(std::int64_t number);

  TextBuffer out_;
  std::function<void(std::string_view)> sink_;
  bool needs_comma_ = false;
};

}  // namespace fabscope
