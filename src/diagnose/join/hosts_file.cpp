#include "diagnose/join/hosts_file.h"

#include <algorithm>

#include "base/host_list.h"

namespace fabscope::diagnose {
namespace {

std::vector<std::string> words_before_comment(std::string_view line) {
  constexpr std::string_view kSeparators = " \t,;|\"";
  line = line.substr(0, line.find('#'));
  std::vector<std::string> words;
  for (std::size_t start = line.find_first_not_of(kSeparators);
       start != std::string_view::npos && words.size() < HostsFile::kMostAliases + 2;) {
    const std::size_t end = line.find_first_of(kSeparators, start);
    words.emplace_back(line.substr(start, end - start));
    start = line.find_first_not_of(kSeparators, end);
  }
  return words;
}

/// It may be followed by its interface, or by the length of its prefix.
std::optional<Address> address_in(const std::string& word) {
  return Address::parse(word.substr(0, word.find_first_of("%/")));
}

bool could_be_name(const std::string& word) { return word.size() <= kLongestHostName && !address_in(word); }

/// A mistyped address is no title.
bool is_meant_as_address(std::string_view word) {
  return word.find_first_not_of("0123456789.") == std::string_view::npos && std::ranges::count(word, '.') > 2;
}

}  // namespace

Result<HostsFile> read_hosts_file(Lines& lines) {
  HostsFile file;
  while (const auto line = lines.next()) {
    if (lines.number() > HostsFile::kMostLines) return fail("has more than a million lines");
    std::vector<std::string> words = words_before_comment(*line);
    if (words.empty()) continue;
    if (words.size() > 1 && !address_in(words[0]) && address_in(words[1])) std::swap(words[0], words[1]);
    const auto address = address_in(words.front());
    if (!address && file.names.empty() && !is_meant_as_address(words.front())) continue;
    std::erase_if(words, std::not_fn(could_be_name));
    if (!address || words.empty()) {
      if (file.bad_lines++ == 0) file.first_bad_line = lines.number();
      continue;
    }
    file.names.try_emplace(*address, std::move(words));
  }
  if (const auto& error = lines.error()) return fail(*error);
  if (file.names.empty()) return fail("has no line of an address and then a host's name");
  return file;
}

}  // namespace fabscope::diagnose
