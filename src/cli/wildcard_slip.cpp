#include "cli/wildcard_slip.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>

#include "base/text.h"

namespace fabscope::cli {
namespace {

/// The files in `folder` that the narrowest pattern PREFIX*SUFFIX for all of `names` matches.
std::set<std::string> matched_with(const std::set<std::string>& names, const std::filesystem::path& folder) {
  std::string_view prefix = *names.begin();
  std::string_view suffix = prefix;
  for (const std::string& name : names) {
    while (!name.starts_with(prefix)) prefix.remove_suffix(1);
    while (!name.ends_with(suffix)) suffix.remove_prefix(1);
  }
  std::set<std::string> matched;
  std::error_code unreadable;
  for (std::filesystem::directory_iterator entry(folder / ".", unreadable), end; entry != end;
       entry.increment(unreadable)) {
    const std::string name = entry->path().filename().string();
    if (!name.starts_with('.') && name.starts_with(prefix) && name.ends_with(suffix)) matched.insert(name);
  }
  return matched;
}

/// In the order of bytes, or in that of most other locales, which pass over case and punctuation.
bool may_sort_before(std::string one, std::string other) {
  if (one < other) return true;
  for (std::string* name : {&one, &other})
    std::erase_if(*name, [](unsigned char letter) { return std::ispunct(letter) != 0; });
  return lower_case(one) < lower_case(other);
}

}  // namespace

bool starts_as_expanded_wildcard(std::span<const std::string> words) {
  if (words.size() < 2 || !may_sort_before(words[0], words[1])) return false;
  const std::filesystem::path folder = std::filesystem::path(words[0]).parent_path();
  std::set<std::string> names;
  for (const std::filesystem::path word : words) {
    if (word.string().starts_with('-') || word.parent_path() != folder) break;
    names.insert(word.filename().string());
  }
  return names.size() > 1 && matched_with(names, folder) == names;
}

}  // namespace fabscope::cli
