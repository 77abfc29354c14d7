// How text is laid out for the reader.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fabscope::report {

struct Style {
  enum class Colour : std::uint8_t { bold, dim, red, yellow, green, blue };

  [[nodiscard]] std::string paint(Colour ink, std::string_view text) const;

  /// `label` and then `text`, made printable and folded under its own first letter. Ends in a newline.
  [[nodiscard]] std::string paragraph(std::string_view label, std::string_view text) const;

  bool colour = false;
  /// Zero leaves each paragraph on one line, for grep.
  std::size_t width = 0;
};

}  // namespace fabscope::report
