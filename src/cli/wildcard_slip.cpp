#include "cli/wildcard_slip.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>
#include <utility>
#include <vector>

#include "base/text/text.h"

namespace fabscope::cli {
namespace {

/// The narrowest pattern for one part of some paths: a plain name, or PREFIX*SUFFIX.
class NamePattern {
 public:
  explicit NamePattern(const std::string& name) : prefix_(name), suffix_(name) {}

  [[nodiscard]] bool matches(const std::string& name) const {
    return has_star_ ? name.starts_with(prefix_) && name.ends_with(suffix_) : name == prefix_;
  }

  void widen_for(const std::string& name) {
    has_star_ = has_star_ || name != prefix_;
    while (!name.starts_with(prefix_)) prefix_.pop_back();
    while (!name.ends_with(suffix_)) suffix_.erase(0, 1);
  }

  /// Adds what it matches in `folder`.
  void expand(const std::filesystem::path& folder, std::set<std::filesystem::path>& found) const {
    std::error_code unreadable;
    if (!has_star_) {
      if (std::filesystem::exists(folder / prefix_, unreadable)) found.insert(folder / prefix_);
      return;
    }
    for (std::filesystem::directory_iterator entry(folder / ".", unreadable), end; entry != end;
         entry.increment(unreadable)) {
      const std::string name = entry->path().filename().string();
      if (matches(name) && (!name.starts_with('.') || prefix_.starts_with('.'))) found.insert(folder / name);
    }
  }

 private:
  std::string prefix_;
  std::string suffix_;
  bool has_star_ = false;
};

std::set<std::filesystem::path> paths_matching(std::span<const NamePattern> patterns) {
  std::set<std::filesystem::path> found{std::filesystem::path()};
  for (const NamePattern& pattern : patterns) {
    for (const std::filesystem::path& folder : std::exchange(found, {})) pattern.expand(folder, found);
  }
  return found;
}

std::vector<std::string> parts_of_path(const std::filesystem::path& path) {
  std::vector<std::string> parts;
  for (const std::filesystem::path& part : path) parts.push_back(part.string());
  return parts;
}

/// Whether the first few words are all that some pattern with stars matches.
bool starts_with_all_matches(std::span<const std::string> words) {
  std::vector<NamePattern> patterns;
  for (const std::string& part : parts_of_path(words.front())) patterns.emplace_back(part);
  std::set<std::filesystem::path> taken;
  const auto is_all = [&] { return taken.size() > 1 && paths_matching(patterns) == taken; };
  for (const std::string& word : words) {
    const std::vector<std::string> parts = parts_of_path(word);
    if (word.starts_with('-') || parts.size() != patterns.size()) break;
    // A word that does not fit may have been typed after the wildcard.
    if (!std::ranges::equal(patterns, parts, &NamePattern::matches) && is_all()) return true;
    for (std::size_t index = 0; index < parts.size(); ++index) patterns[index].widen_for(parts[index]);
    taken.insert(word);
  }
  return is_all();
}

/// What job[1-4].pcap, gpu{01,02}/cap.pcap and **/cap.pcap give, which may be only some of the files with
/// such names.
bool starts_as_series(std::span<const std::string> words) {
  const auto without_digits = [](std::string word) {
    std::erase_if(word, [](unsigned char letter) { return std::isdigit(letter) != 0; });
    return word;
  };
  const auto is_namesake = [&](const std::filesystem::path& word) {
    return word.filename() == std::filesystem::path(words[0]).filename();
  };
  std::error_code unreadable;
  if (words[0] == words[1] || !std::filesystem::is_regular_file(words[0], unreadable)) return false;
  return without_digits(words[0]) == without_digits(words[1]) ||
         (words.size() > 2 && is_namesake(words[1]) && is_namesake(words[2]));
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
  if (words.size() < 2) return false;
  return starts_as_series(words) || (may_sort_before(words[0], words[1]) && starts_with_all_matches(words));
}

}  // namespace fabscope::cli
