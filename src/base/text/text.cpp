#include "base/text/text.h"

#include <fmt/format.h>

namespace fabscope {

std::string printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string printable_but_quotes(std::string_view text) {
  std::string shown;
  for (std::size_t quote = text.find('"'); quote != std::string_view::npos; quote = text.find('"')) {
    shown += printable(text.substr(0, quote)) + '"';
    text.remove_prefix(quote + 1);
  }
  return shown + printable(text);
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return out;
}

// In blocks whose count fits a byte, which the compiler turns into vector instructions.
std::uint64_t count_of(char letter, std::string_view text) {
  constexpr std::size_t kBlock = 64;
  std::uint64_t count = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    std::uint8_t in_block = 0;
    for (std::size_t at = 0; at < kBlock; ++at) in_block += static_cast<std::uint8_t>(text[at] == letter);
    count += in_block;
  }
  return count + static_cast<std::uint64_t>(std::ranges::count(text, letter));
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\v\f";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string> split_at_commas(std::span<const std::string> lists) {
  std::vector<std::string> items;
  for (const std::string_view list : lists) {
    for (std::size_t start = 0; start < list.size();) {
      const std::size_t end = std::min(list.find(',', start), list.size());
      items.emplace_back(trimmed(list.substr(start, end - start)));
      start = end + 1;
    }
  }
  return items;
}

}  // namespace fabscope
