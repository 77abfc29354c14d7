#include "topology/leaf_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text/text.h"
#include "base/text/units.h"
#include "topology/directory.h"

namespace fabscope::topology {
namespace {

using model::NodeIndex;

struct CabledHost {
  std::string name;
  /// The switch at the end of each of its cables, and of those of the adapters that the user chose.
  std::vector<NodeIndex> switches;
  std::vector<NodeIndex> chosen;
  std::vector<NodeIndex> groups;  ///< that it is in, by the leaves that stand for them
};

struct LeafSwitch {
  std::set<CabledHost*> hosts;
  std::uint64_t bits_per_second = 1;  ///< of its fastest cable to a host
  NodeIndex group = 0;
};

class LeafChooser {
 public:
  LeafChooser(const model::Fabric& fabric, std::span<const unsigned> tiers)
      : fabric_(fabric), tiers_(tiers) {}

  LeafChoice choose(std::span<const std::string> adapters) {
    find_hosts(adapters);
    group_rails();
    std::uint64_t on_several = 0;
    std::string example;
    for (const auto& [key, host] : hosts_) {
      const NodeIndex leaf = best_group(host);
      choice_.hosts[leaf].push_back(host.name);
      const auto other = std::ranges::find_if(host.switches, [&](NodeIndex node) { return node != leaf; });
      if (other != host.switches.end() && on_several++ == 0)
        example = fmt::format("{} under {} and not {}", host.name, fabric_.nodes[leaf].name,
                              fabric_.nodes[*other].name);
    }
    if (on_several > 0)
      choice_.remarks.push_back(
          fmt::format("{} cabled to several leaf switches, and Slurm needs one for each: chose that with the "
                      "most bandwidth, "
                      "then the fewest hosts, such as {}; --adapters chooses by adapter",
                      counted(on_several, "host") + (on_several == 1 ? " is" : " are"), example));
    return std::move(choice_);
  }

 private:
  void find_hosts(std::span<const std::string> adapters) {
    std::uint64_t left_out = 0;
    for (NodeIndex index = 0; index < fabric_.nodes.size(); ++index) {
      if (fabric_.nodes[index].type == model::NodeType::adapter && !add_adapter(index, adapters)) ++left_out;
    }
    if (left_out > 0)
      choice_.remarks.push_back(
          fmt::format("left out {} with no host name or no cable to a switch; --node-name-map names them",
                      counted(left_out, "adapter")));
    std::uint64_t without_chosen = 0;
    for (auto& [key, host] : hosts_) {
      if (host.chosen.empty()) ++without_chosen;
      if (!host.chosen.empty()) host.switches = host.chosen;
      for (const NodeIndex leaf : host.switches) leaves_[leaf].hosts.insert(&host);
    }
    if (!adapters.empty() && without_chosen > 0)
      choice_.remarks.push_back(
          fmt::format("placed {} by other adapters, for want of those that --adapters names",
                      counted(without_chosen, "host")));
  }

  bool add_adapter(NodeIndex index, std::span<const std::string> adapters) {
    const model::Node& node = fabric_.nodes[index];
    if (!node.host || !is_plain_name(*node.host)) return false;
    const bool is_chosen = std::ranges::any_of(adapters, [&](const std::string& adapter) {
      return lower_case(node.name + ' ').find(' ' + lower_case(adapter) + ' ') != std::string::npos;
    });
    bool is_cabled = false;
    for (model::PortRef port{index, 1}; fabric_.has(port); ++port.number) {
      const auto& peer = fabric_[port].peer;
      if (!peer || !fabric_.nodes[peer->node].is_switch()) continue;
      CabledHost& host = hosts_[without_domains(*node.host)];
      if (host.name.empty() || node.host->size() < host.name.size()) host.name = *node.host;
      host.switches.push_back(peer->node);
      if (is_chosen) host.chosen.push_back(peer->node);
      std::uint64_t& fastest = leaves_[peer->node].bits_per_second;
      fastest = std::max(fastest, fabric_.rate_of(port).bits_per_second().value_or(0));
      is_cabled = true;
    }
    return is_cabled;
  }

  /// Three quarters of their hosts in common leave room for a few cables that are down.
  void group_rails() {
    std::vector<NodeIndex> order;
    order.reserve(leaves_.size());
    for (const auto& [node, leaf] : leaves_) order.push_back(node);
    std::ranges::sort(order, [&](NodeIndex one, NodeIndex other) {
      const auto merit = [&](NodeIndex node) {
        return std::pair(leaves_[node].bits_per_second, leaves_[node].hosts.size());
      };
      return merit(one) != merit(other) ? merit(one) > merit(other)
                                        : fabric_.nodes[one].name < fabric_.nodes[other].name;
    });
    for (const NodeIndex node : order) {
      LeafSwitch& leaf = leaves_[node];
      std::map<NodeIndex, std::size_t> in_common;
      for (const CabledHost* host : leaf.hosts) {
        for (const NodeIndex group : host->groups) ++in_common[group];
      }
      const auto alike = std::ranges::find_if(in_common, [&](const auto& entry) {
        return 4 * entry.second >= 3 * (leaf.hosts.size() + leaves_[entry.first].hosts.size() - entry.second);
      });
      leaf.group = alike == in_common.end() ? node : alike->first;
      if (leaf.group != node) continue;
      for (CabledHost* host : leaf.hosts) host->groups.push_back(node);
    }
  }

  NodeIndex best_group(const CabledHost& host) {
    std::map<NodeIndex, std::uint64_t> bandwidth;
    for (const NodeIndex node : host.switches)
      bandwidth[leaves_[node].group] += leaves_[node].bits_per_second;
    const auto rank = [&](const auto& entry) {
      return std::tuple<bool, std::uint64_t, std::size_t, std::string_view>(
          tiers_[entry.first] > 1, UINT64_MAX - entry.second, leaves_[entry.first].hosts.size(),
          fabric_.nodes[entry.first].name);
    };
    return std::ranges::min_element(bandwidth, {}, rank)->first;
  }

  const model::Fabric& fabric_;
  std::span<const unsigned> tiers_;
  std::map<std::string, CabledHost> hosts_;
  std::map<NodeIndex, LeafSwitch> leaves_;
  LeafChoice choice_;
};

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.") ==
             std::string_view::npos;
}

LeafChoice choose_leaves(const model::Fabric& fabric, std::span<const unsigned> tiers,
                         std::span<const std::string> adapters) {
  return LeafChooser(fabric, tiers).choose(adapters);
}

}  // namespace fabscope::topology
