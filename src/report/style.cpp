#include "report/style.h"

#include <fmt/core.h>

#include <array>

#include "base/text/text.h"

namespace fabscope::report {

std::string Style::paint(Colour ink, std::string_view text) const {
  constexpr std::array kCodes{"1", "2", "1;31", "1;33", "1;32", "1;34"};
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(ink)), text)
                : std::string(text);
}

std::string Style::paragraph(std::string_view label, std::string_view text) const {
  constexpr std::size_t kNarrowest = 30;
  const std::string safe = printable(text);
  const std::size_t room =
      width == 0 ? safe.size() : std::max(width, label.size() + kNarrowest) - label.size();
  std::string out(label);
  std::string_view rest = safe;
  while (rest.size() > room) {
    std::size_t space = rest.rfind(' ', room);
    if (space == std::string_view::npos) space = rest.find(' ');
    if (space == std::string_view::npos) break;
    out.append(rest.substr(0, space)).append(1, '\n').append(label.size(), ' ');
    rest.remove_prefix(space + 1);
  }
  return out.append(rest) + '\n';
}

}  // namespace fabscope::report
