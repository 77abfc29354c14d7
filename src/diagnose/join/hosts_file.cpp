#include "diagnose/join/hosts_file.h"

#include "base/text.h"

namespace fabscope::diagnose {

Result<std::map<Address, std::string>> read_host_names(Lines& lines) {
  constexpr std::size_t kMostNames = 1'000'000;
  std::map<Address, std::string> names;
  while (const auto line = lines.next()) {
    std::string text(line->substr(0, line->find('#')));
    std::ranges::replace_if(
        text, [](char letter) { return std::string_view(",;|\t\"").find(letter) != std::string::npos; }, ' ');
    std::vector<std::string> words = cells_of(text, ' ');
    std::erase(words, "");
    if (words.empty()) continue;
    // An IPv6 address may name its interface.
    const auto address = Address::parse(words.front().substr(0, words.front().find('%')));
    const bool is_title =
        names.empty() && !address && std::isdigit(static_cast<unsigned char>(words.front().front())) == 0;
    if (is_title) continue;
    if (!address || words.size() < 2)
      return fail("line {}: expected an address and then a host's name", lines.number());
    if (names.size() == kMostNames) return fail("line {}: more than a million names", lines.number());
    names.emplace(*address, words[1]);
  }
  if (const auto& error = lines.error()) return fail(*error);
  if (names.empty()) return fail("has no line of an address and then a host's name");
  return names;
}

}  // namespace fabscope::diagnose
