// Markup that text cannot break out of.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <concepts>
#include <string>

namespace fabscope::page {

/// Safe in an element and in a quoted attribute. What is not printable shows as it does on a terminal.
std::string escaped(std::string_view text);

/// At most `max_length` characters, with an ellipsis for the middle: names differ most at their ends.
std::string shortened(std::string_view text, std::size_t max_length);

/// Markup comes only from literals in our source. Every string that is put into it goes through `escaped`.
class Html {
  static std::string_view filled(const Html& html) { return html.text_; }
  static std::string filled(std::string_view text) { return escaped(text); }
  static auto filled(std::integral auto number) { return +number; }
  /// Coordinates, to a tenth.
  static double filled(std::floating_point auto number) { return std::round(number * 10) / 10; }

  template <typename Value>
  using Filled = decltype(filled(std::declval<const Value&>()));

 public:
  template <typename... Values>
  using Markup = fmt::format_string<Filled<Values>...>;

  template <typename... Values>
  Html& add(Markup<Values...> markup, const Values&... values) {
    text_ += fmt::format(markup, filled(values)...);
    return *this;
  }

  template <typename... Values>
  static Html of(Markup<Values...> markup, const Values&... values) {
    Html html;
    html.text_ = fmt::format(markup, filled(values)...);
    return html;
  }

  [[nodiscard]] bool empty() const { return text_.empty(); }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace fabscope::page
