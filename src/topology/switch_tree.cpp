#include "topology/switch_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/disjoint_sets.h"
#include "base/text/units.h"
#include "topology/leaf_choice.h"
#include "topology/shape.h"

namespace fabscope::topology {
namespace {

using model::NodeIndex;

/// A switch of the tree that has no parent yet.
struct Subtree {
  std::string name;
  std::vector<NodeIndex> switches;  ///< those of the fabric that it stands for
};

class TreeBuilder {
 public:
  explicit TreeBuilder(const model::Fabric& fabric) : fabric_(fabric), tiers_(tiers(fabric)) {}

  model::SwitchTree build(std::span<const std::string> adapters) {
    // Slurm gives up on a tree that is 20 deep, and no real fabric has half as many tiers.
    constexpr unsigned kMaxTiers = 10;
    LeafChoice choice = choose_leaves(fabric_, tiers_, adapters);
    tree_.remarks = std::move(choice.remarks);
    add_leaves(std::move(choice.hosts));
    for (unsigned tier = 2; tier <= kMaxTiers && (tier == 2 || tops_.size() > 1); ++tier) add_tier(tier);
    if (merged_ > 0)
      tree_.remarks.push_back(fmt::format(
          "a tree has one way up, so {} above the same leaves as another, and {} written as that one",
          merged_ == 1 ? "1 switch is" : grouped(merged_) + " switches are", merged_ == 1 ? "is" : "are"));
    if (tops_.size() > 1) add_dragonfly_groups();
    if (tops_.size() > 1) add_root();
    return std::move(tree_);
  }

 private:
  [[nodiscard]] std::vector<NodeIndex> switches_next_to(NodeIndex node) const {
    std::set<NodeIndex> found;
    for (const model::Port& port : fabric_.nodes[node].ports) {
      if (port.peer && port.peer->node != node && fabric_.nodes[port.peer->node].is_switch())
        found.insert(port.peer->node);
    }
    return {found.begin(), found.end()};
  }

  [[nodiscard]] std::string slurm_name(NodeIndex index) const {
    // Slurm takes 64 bytes, some of which a suffix may need.
    constexpr std::size_t kLongest = 50;
    const model::Node& node = fabric_.nodes[index];
    std::string name = node.name;
    std::ranges::replace(name, '/', '_');
    if (is_plain_name(name) && name.size() <= kLongest) return name;
    return "switch-" + (node.guid ? node.guid.text() : std::to_string(index));
  }

  /// Gives the name that it got, which no other has.
  std::string add_switch(const std::string& wanted, bool is_leaf, std::vector<std::string> children) {
    std::string name = wanted;
    while (!names_.insert(name).second) name = fmt::format("{}-{}", wanted, ++renamed_ + 1);
    tree_.switches.push_back({name, is_leaf, std::move(children)});
    return name;
  }

  [[nodiscard]] std::vector<std::string> names_of(const std::vector<std::size_t>& tops) const {
    std::vector<std::string> names;
    names.reserve(tops.size());
    for (const std::size_t top : tops) names.push_back(tops_[top].name);
    return names;
  }

  /// A Slurm switch has hosts or switches and never both, so hosts on a spine get a leaf of their own.
  void add_leaves(std::map<NodeIndex, std::vector<std::string>> hosts) {
    std::vector<std::pair<std::string, NodeIndex>> leaves;
    leaves.reserve(hosts.size());
    for (const auto& [node, names] : hosts)
      leaves.emplace_back(slurm_name(node) + (tiers_[node] > 1 ? "-hosts" : ""), node);
    std::ranges::sort(leaves);
    for (const auto& [name, node] : leaves)
      tops_.push_back({add_switch(name, true, std::move(hosts[node])), {node}});
  }

  /// By switch of that tier, the subtrees right below it.
  [[nodiscard]] std::map<NodeIndex, std::set<std::size_t>> subtrees_below(unsigned tier) const {
    std::map<NodeIndex, std::set<std::size_t>> below;
    for (std::size_t top = 0; top < tops_.size(); ++top) {
      for (const NodeIndex node : tops_[top].switches) {
        if (tiers_[node] == tier) below[node].insert(top);
        if (tiers_[node] + 1 != tier) continue;
        for (const NodeIndex above : switches_next_to(node)) {
          if (tiers_[above] == tier) below[above].insert(top);
        }
      }
    }
    return below;
  }

  /// Switches that share a child become one, named after that with the most.
  void add_tier(unsigned tier) {
    std::map<NodeIndex, std::set<std::size_t>> below = subtrees_below(tier);
    DisjointSets siblings(tops_.size());
    for (const auto& [node, tops] : below) {
      for (const std::size_t top : tops) siblings.unite(top, *tops.begin());
    }
    std::map<std::size_t, std::vector<NodeIndex>> parents;
    for (const auto& [node, tops] : below) parents[siblings.find(*tops.begin())].push_back(node);

    std::vector<Subtree> next;
    for (const std::vector<std::size_t>& children : siblings.sets()) {
      const std::vector<NodeIndex>& above = parents[siblings.find(children.front())];
      if (above.empty()) {
        next.push_back(tops_[children.front()]);
      } else if (children.size() == 1 && tier > 2) {
        next.push_back({tops_[children.front()].name, above});
      } else {
        const NodeIndex first = std::ranges::min(above, {}, [&](NodeIndex node) {
          return std::pair<std::size_t, std::string_view>(SIZE_MAX - below[node].size(),
                                                          fabric_.nodes[node].name);
        });
        next.push_back({add_switch(slurm_name(first), false, names_of(children)), above});
        merged_ += above.size() - 1;
      }
    }
    tops_ = std::move(next);
  }

  /// In a dragonfly's group every leaf has a cable to every other, so two of them have many neighbours in
  /// common. The ends of a cable between groups have few or none.
  void add_dragonfly_groups() {
    std::map<NodeIndex, std::size_t> top_of;
    std::vector<std::vector<NodeIndex>> neighbours;
    for (const Subtree& top : tops_) {
      if (tiers_[top.switches.front()] != 1 ||
          fabric_.nodes[top.switches.front()].port_count() > model::Node::kMaxInfinibandPorts)
        return;
      top_of.emplace(top.switches.front(), neighbours.size());
      neighbours.push_back(switches_next_to(top.switches.front()));
    }
    DisjointSets groups(tops_.size());
    for (std::size_t top = 0; top < tops_.size(); ++top) {
      std::vector<std::pair<std::ptrdiff_t, std::size_t>> shared;
      for (const NodeIndex node : neighbours[top]) {
        const auto other = top_of.find(node);
        if (other == top_of.end()) continue;
        const auto is_common = [&](NodeIndex third) {
          return std::ranges::binary_search(neighbours[other->second], third);
        };
        shared.emplace_back(std::ranges::count_if(neighbours[top], is_common), other->second);
      }
      const std::ptrdiff_t max_shared = shared.empty() ? 0 : std::ranges::max(shared).first;
      for (const auto& [count, other] : shared) {
        if (2 * count > max_shared) groups.unite(top, other);
      }
    }
    const std::vector<std::vector<std::size_t>> sets = groups.sets();
    if (sets.size() < 2 || std::ranges::any_of(sets, [](const auto& set) { return set.size() < 3; })) return;
    std::vector<Subtree> next;
    next.reserve(sets.size());
    for (const std::vector<std::size_t>& set : sets)
      next.push_back({add_switch(fmt::format("group{}", next.size() + 1), false, names_of(set)),
                      tops_[set.front()].switches});
    tops_ = std::move(next);
    tree_.remarks.push_back(fmt::format(
        "added a switch above each of {} of leaves that are cabled to each other, as in a dragonfly",
        counted(tops_.size(), "group")));
  }

  void add_root() {
    const std::vector<unsigned> distance =
        SwitchGraph(fabric_).distances(std::span(tops_.front().switches).first(1));
    const bool is_connected = std::ranges::none_of(
        tops_, [&](const Subtree& top) { return distance[top.switches.front()] == kUnreached; });
    std::vector<std::size_t> all(tops_.size());
    std::iota(all.begin(), all.end(), std::size_t{0});
    const std::string root = add_switch("root", false, names_of(all));
    tree_.remarks.push_back(
        is_connected
            ? fmt::format(
                  "the fabric is not a tree: no switch is above all hosts, so added '{}', without which "
                  "Slurm would refuse a job that needs more than one part",
                  root)
            : fmt::format(
                  "added '{}' above parts of the fabric that no cable joins; delete its line to keep each "
                  "job within one part",
                  root));
  }

  const model::Fabric& fabric_;
  const std::vector<unsigned> tiers_;
  model::SwitchTree tree_;
  std::vector<Subtree> tops_;
  std::set<std::string> names_;
  std::uint64_t renamed_ = 0;
  std::uint64_t merged_ = 0;  ///< switches that another stands for
};

}  // namespace

model::SwitchTree switch_tree(const model::Fabric& fabric, std::span<const std::string> adapters) {
  return TreeBuilder(fabric).build(adapters);
}

}  // namespace fabscope::topology
