// Slurm's topology.conf, for its tree plugin.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/parse.h"
#include "report/fabric.h"

namespace fabscope::report {
namespace {

bool is_plain_name(std::string_view name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.") ==
             std::string_view::npos;
}

std::string slurm_switch_name(const evidence::Node& node) {
  std::string name = node.name;
  std::ranges::replace(name, '/', '_');
  return is_plain_name(name) ? name : "switch-" + node.guid.text();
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

std::uint64_t write_slurm_topology(const evidence::Fabric& fabric, std::span<const unsigned> tiers,
                                   const Sink& sink) {
  std::vector<evidence::NodeIndex> switches;
  for (evidence::NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    if (fabric.nodes[node].is_switch()) switches.push_back(node);
  }
  std::ranges::sort(switches, {}, [&](evidence::NodeIndex node) {
    return std::pair<unsigned, std::string_view>(tiers[node], fabric.nodes[node].name);
  });

  // A line has nodes or switches, never both and never neither.
  std::vector<bool> listed(fabric.nodes.size());
  for (const evidence::NodeIndex index : switches) {
    std::vector<std::string> below;
    for (const evidence::Port& port : fabric.nodes[index].ports) {
      if (!port.peer || tiers[port.peer->node] + 1 != tiers[index]) continue;
      const evidence::Node& child = fabric.nodes[port.peer->node];
      if (child.is_switch() && listed[port.peer->node]) below.push_back(slurm_switch_name(child));
      if (!child.host || !is_plain_name(*child.host)) continue;
      below.push_back(*child.host);
      listed[port.peer->node] = true;
    }
    if (below.empty()) continue;
    listed[index] = true;
    sink(fmt::format("SwitchName={} {}={}\n", slurm_switch_name(fabric.nodes[index]),
                     tiers[index] == 1 ? "Nodes" : "Switches", host_list(std::move(below))));
  }
  std::uint64_t left_out = 0;
  for (evidence::NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    if (fabric.nodes[node].type == evidence::NodeType::adapter && !listed[node]) ++left_out;
  }
  return left_out;
}

}  // namespace fabscope::report
