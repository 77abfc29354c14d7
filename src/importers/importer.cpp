#include "importers/importer.h"

#include <algorithm>
#include <cctype>

#include "base/packing.h"
#include "topology/reading.h"

namespace fabscope::importers {

bool has_content(std::string_view line) {
  return !line.empty() && !line.starts_with('#') && !topology::is_prompt_or_fence(line);
}

Match sniff_lines(const Prefix& prefix, LineTest claims, LineTest is_usual) {
  const auto claim = std::ranges::find_if(prefix.lines, [&](const std::string& line) {
    return claims(line) && (prefix.is_named || is_usual(line));
  });
  if (claim == prefix.lines.end()) return std::nullopt;
  const auto is_foreign = [&](const std::string& line) { return has_content(line) && !is_usual(line); };
  const bool is_sure = prefix.is_named || std::none_of(prefix.lines.begin(), claim, is_foreign) ||
                       10 * std::ranges::count_if(prefix.lines, is_foreign) <=
                           std::ranges::count_if(prefix.lines, has_content);
  return is_sure ? Match(static_cast<std::size_t>(claim - prefix.lines.begin()) + 1) : std::nullopt;
}

bool is_binary(std::string_view start) {
  return std::ranges::count_if(start.substr(0, kPackingProbeSize), [](unsigned char byte) {
           return byte < ' ' && byte != '\x1b' && byte != '\a' && byte != '\b' && std::isspace(byte) == 0;
         }) > 2;
}

}  // namespace fabscope::importers
