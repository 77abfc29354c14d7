#include "base/text/host_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/address.h"
#include "base/text/parse.h"
#include "base/text/text.h"
#include "base/text/units.h"

namespace fabscope {
namespace {

constexpr std::string_view kHostSeparators = ", \t\r\n";

struct NumberRange {
  std::uint64_t first = 0, last = 0;
  std::size_t width = 0;
};

/// Plain text, and then the bracket group that follows it, if one does.
struct NamePiece {
  std::string_view text;
  std::vector<NumberRange> ranges;
};

struct NamePattern {
  std::vector<NamePiece> pieces;
  std::uint64_t count = 1;
  std::size_t longest = 0;
};

auto too_many_hosts() { return fail("the list has more than {} hosts", grouped(kMaxListedHosts)); }

Result<NumberRange> number_range(std::string_view text) {
  const std::size_t dash = text.find('-');
  const std::string_view low = trimmed(text.substr(0, dash));
  const auto first = whole_number(low);
  const auto last = dash == std::string_view::npos ? first : whole_number(trimmed(text.substr(dash + 1)));
  if (!first || !last) return fail("'{}' is not a number or a range such as 01-16", text);
  if (*last < *first) return fail("the range '{}' runs backwards", text);
  if (*last - *first >= kMaxListedHosts) return too_many_hosts();
  return NumberRange{*first, *last, low.size()};
}

Result<> add_bracket_group(std::string_view group, NamePattern& pattern) {
  std::uint64_t count = 0;
  std::size_t widest = 0;
  for (std::size_t at = 0; at <= group.size();) {
    const std::size_t end = std::min(group.find(',', at), group.size());
    const auto range = number_range(group.substr(at, end - at));
    if (!range) return fail(range.error());
    count += range->last - range->first + 1;
    if (count * pattern.count > kMaxListedHosts) return too_many_hosts();
    widest = std::max({widest, range->width, std::to_string(range->last).size()});
    pattern.pieces.back().ranges.push_back(*range);
    at = end + 1;
  }
  pattern.count *= count;
  pattern.longest += widest;
  return {};
}

/// Takes one pattern from the front of `rest`.
Result<NamePattern> take_name_pattern(std::string_view& rest) {
  NamePattern pattern;
  while (!rest.empty() && kHostSeparators.find(rest.front()) == std::string_view::npos) {
    const std::string_view text = rest.substr(0, rest.find_first_of("[], \t\r\n"));
    rest.remove_prefix(text.size());
    pattern.pieces.push_back({text});
    pattern.longest += text.size();
    if (rest.starts_with(']')) return fail("a ']' has no '['");
    if (rest.starts_with('[')) {
      const std::size_t close = rest.find(']');
      if (close == std::string_view::npos) return fail("a '[' has no ']'");
      if (auto added = add_bracket_group(rest.substr(1, close - 1), pattern); !added)
        return fail(added.error());
      rest.remove_prefix(close + 1);
    }
    if (pattern.longest > kLongestHostName) return fail("a name is longer than {} bytes", kLongestHostName);
  }
  return pattern;
}

std::vector<std::string> names_of_pattern(const NamePattern& pattern) {
  std::vector<std::string> names{""};
  for (const NamePiece& piece : pattern.pieces) {
    std::vector<std::string> longer;
    for (std::string& name : names) {
      name += piece.text;
      for (const NumberRange& range : piece.ranges) {
        for (std::uint64_t step = 0; step <= range.last - range.first; ++step)
          longer.push_back(fmt::format("{}{:0{}}", name, range.first + step, range.width));
      }
    }
    if (!piece.ranges.empty()) names = std::move(longer);
  }
  return names;
}

/// "01-04,07"
std::string number_ranges(const std::set<std::uint64_t>& numbers, std::size_t digits) {
  std::vector<std::string> ranges;
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last = first;
    while (std::next(last) != numbers.end() && *std::next(last) == *last + 1) ++last;
    ranges.push_back(first == last ? fmt::format("{:0{}}", *first, digits)
                                   : fmt::format("{:0{}}-{:0{}}", *first, digits, *last, digits));
    first = std::next(last);
  }
  return fmt::format("{}", fmt::join(ranges, ","));
}

}  // namespace

std::string plain_host_name(std::string_view name) {
  const bool is_address = name.find('.') != std::string_view::npos && Address::parse(std::string(name));
  return lower_case(is_address ? name : without_domain(name));
}

Result<std::vector<std::string>> expand_host_list(std::string_view list) {
  std::vector<NamePattern> patterns;
  std::uint64_t count = 0;
  while (true) {
    list.remove_prefix(std::min(list.find_first_not_of(kHostSeparators), list.size()));
    if (list.empty()) break;
    auto pattern = take_name_pattern(list);
    if (!pattern) return fail(pattern.error());
    count += pattern->count;
    if (count > kMaxListedHosts) return too_many_hosts();
    patterns.push_back(std::move(*pattern));
  }
  if (patterns.empty()) return fail("the list names no host");
  std::vector<std::string> names;
  names.reserve(count);
  for (const NamePattern& pattern : patterns)
    std::ranges::move(names_of_pattern(pattern), std::back_inserter(names));
  return names;
}

std::string host_list(std::vector<std::string> names) {
  constexpr std::size_t kMaxDigits = 18;
  std::map<std::pair<std::string, std::size_t>, std::set<std::uint64_t>> families;
  for (std::string& name : names) {
    const std::size_t stem = name.find_last_not_of("0123456789") + 1;
    const std::size_t digits = name.size() - stem;
    if (digits == 0 || digits > kMaxDigits) {
      families[{std::move(name), 0}];
    } else {
      families[{name.substr(0, stem), digits}].insert(whole_number(name.substr(stem)).value_or(0));
    }
  }
  std::vector<std::string> parts;
  for (const auto& [family, numbers] : families) {
    const std::string ranges = number_ranges(numbers, family.second);
    parts.push_back(family.first + (numbers.size() > 1 ? '[' + ranges + ']' : ranges));
  }
  return fmt::format("{}", fmt::join(parts, ","));
}

}  // namespace fabscope
