// Slurm's topology.conf, for its tree plugin.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/parse.h"
#include "report/fabric.h"

namespace fabscope::report {
namespace {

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

std::string host_list(std::vector<std::string> names) {
  constexpr std::size_t kMostDigits = 18;
  std::map<std::pair<std::string, std::size_t>, std::set<std::uint64_t>> families;
  for (std::string& name : names) {
    const std::size_t stem = name.find_last_not_of("0123456789") + 1;
    const std::size_t digits = name.size() - stem;
    if (digits == 0 || digits > kMostDigits) {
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

void write_slurm_topology(const evidence::SwitchTree& tree, const Sink& sink) {
  for (const evidence::SwitchTree::Switch& each : tree.switches)
    sink(fmt::format("SwitchName={} {}={}\n", each.name, each.is_leaf ? "Nodes" : "Switches",
                     host_list(each.children)));
}

}  // namespace fabscope::report
