#include "topology/load.h"

#include <algorithm>
#include <numeric>

#include "base/text/units.h"
#include "model/naming.h"
#include "topology/merge.h"
#include "topology/missing_tables.h"
#include "topology/supplement.h"

namespace fabscope::topology {
namespace {

using model::Fabric;
using model::Node;
using model::NodeIndex;
using model::PortRef;
using Problems = std::vector<model::Problem>;

/// Adds the subnets of one fabric to another, with which it has no cable in common.
class Appender {
 public:
  /// `left_out` are subnets of `part`.
  Appender(Fabric& whole, const Fabric& part, std::set<unsigned> left_out = {})
      : whole_(whole), part_(part), left_out_(std::move(left_out)), first_new_node_(whole.nodes.size()) {}

  void append() {
    for (const Node& node : part_.nodes) {
      const bool is_wanted =
          left_out_.empty() || std::ranges::any_of(node.ports, [&](const model::Port& port) {
            return port.has_link() && !left_out_.contains(port.subnet);
          });
      const auto known = whole_.find(node.guid);
      new_node_.push_back(known || !is_wanted ? known : whole_.add(without_ports(node)));
    }
    for (unsigned index = 0; index < part_.subnets.size(); ++index) {
      new_subnet_.push_back(static_cast<std::uint16_t>(whole_.subnets.size()));
      if (!left_out_.contains(index)) add_subnet(part_.subnets[index]);
    }
    for (NodeIndex node = 0; node < part_.nodes.size(); ++node) {
      for (PortRef at{node, 0}; part_.has(at); ++at.number) add_port(at);
    }
    add_notes();
  }

 private:
  static Node without_ports(Node node) {
    node.ports.assign(node.ports.size(), {});
    return node;
  }

  /// Nothing for a port that is left out.
  [[nodiscard]] std::optional<PortRef> now(PortRef port) const {
    const auto& node = new_node_[port.node];
    if (!node || left_out_.contains(part_[port].subnet)) return std::nullopt;
    return PortRef{*node, port.number};
  }

  void add_subnet(model::Subnet subnet) {
    if (subnet.origin) subnet.origin = now(*subnet.origin);
    if (subnet.managers) {
      std::erase_if(*subnet.managers, [&](const model::Manager& manager) { return !now(manager.port); });
      for (model::Manager& manager : *subnet.managers) manager.port = now(manager.port).value_or(PortRef{});
    }
    whole_.subnets.push_back(std::move(subnet));
  }

  void add_port(PortRef was) {
    const auto at = now(was);
    if (!at) return;
    std::vector<model::Port>& ports = whole_.nodes[at->node].ports;
    ports.resize(std::max(ports.size(), part_.nodes[was.node].ports.size()));
    model::Port port = part_[was];
    // What another subnet says of an adapter's other ports stands.
    if (at->node < first_new_node_ && !port.peer && (whole_[*at].peer || (!port.has_link() && !port.lid)))
      return;
    port.subnet = new_subnet_[port.subnet];
    if (port.peer) port.peer = now(*port.peer);
    whole_[*at] = std::move(port);
    if (!part_.earlier.at(was).empty()) whole_.earlier.add(*at) = part_.earlier.at(was);
    if (!part_.latest.at(was).empty()) whole_.latest.add(*at) = part_.latest.at(was);
  }

  void add_notes() {
    for (const model::UnansweredQuery& query : part_.unanswered) {
      if (const auto port = now(query.port))
        whole_.unanswered.push_back({*port, query.subject, query.reason});
    }
    for (const model::DuplicateGuid& duplicate : part_.duplicate_guids) {
      const auto claimed = now(duplicate.claimed);
      const auto seen_from = now(duplicate.seen_from);
      if (claimed && seen_from) whole_.duplicate_guids.push_back({*claimed, *seen_from});
    }
    for (const auto& [was, health] : part_.health) {
      if (const auto port = now(was)) whole_.health[*port] = health;
    }
    for (const auto& [was, physical] : part_.physical) {
      if (const auto port = now(was)) whole_.physical[*port] = physical;
    }
    for (model::ToolRemark remark : part_.remarks) {
      if (remark.port) remark.port = now(*remark.port);
      whole_.remarks.push_back(std::move(remark));
    }
    for (const model::Quarantine& held : part_.quarantined) {
      if (const auto port = now(held.behind))
        whole_.quarantined.push_back({*port, held.guid, held.description, held.reasons});
    }
  }

  Fabric& whole_;
  const Fabric& part_;
  std::set<unsigned> left_out_;
  std::size_t first_new_node_;
  std::vector<std::optional<NodeIndex>> new_node_;  ///< by node of `part_`
  std::vector<std::uint16_t> new_subnet_;           ///< by subnet of `part_`
};

const std::string& source_of_view(const Fabric& view) { return view.subnets.front().source; }

/// Both ends of each cable, in both orders, and its rate.
auto cabling_of(const Fabric& view) {
  std::set<std::tuple<Guid, unsigned, Guid, unsigned, std::optional<std::uint64_t>>> ends;
  // Some formats have the GUIDs of adapters' ports, and not the adapters' own.
  const auto guid_at = [&](PortRef port) {
    return view[port].guid ? view[port].guid : view.nodes[port.node].guid;
  };
  for (const PortRef port : view.ports()) {
    if (const auto peer = view[port].peer)
      ends.emplace(guid_at(port), port.number, guid_at(*peer), peer->number,
                   view.rate_of(port).bits_per_second());
  }
  return ends;
}

/// Merges overlapping views into the newest of each subnet. One may take the place of several, as when a
/// split fabric has healed.
class ViewMerger {
 public:
  ViewMerger(const Contents& contents, Problems& problems) : contents_(contents), problems_(problems) {}

  /// Gives views of which no two overlap, in the order in which their subnets first came.
  std::vector<Fabric> merge(std::vector<Fabric> views) {
    // A view without a date counts as older than any with one. Of equal dates, the last given is the newest.
    std::vector<std::size_t> order(views.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::sort(order, std::greater(), [&](std::size_t index) {
      return std::pair(views[index].subnets.front().seen_at, index);
    });
    for (const std::size_t index : order) add(std::move(views[index]), index);
    std::ranges::stable_sort(newest_, {}, &View::position);
    std::vector<Fabric> merged;
    merged.reserve(newest_.size());
    for (View& view : newest_) merged.push_back(std::move(view.fabric));
    return merged;
  }

  /// Newest first.
  std::vector<Fabric> earlier;

 private:
  struct View {
    Fabric fabric;
    std::size_t position = 0;
  };

  /// `view` is older than all before it.
  void add(Fabric view, std::size_t position) {
    std::set<unsigned> shown_again;
    bool is_superseded = false;
    bool keeps_other_subnets = true;
    for (View& newer : newest_) {
      if (!overlap(newer.fabric, view)) continue;
      is_superseded = true;
      // A dump shows one subnet and says nothing of the others. If a sweep lacks one, that is a loss.
      keeps_other_subnets = keeps_other_subnets && is_dump(newer.fabric);
      newer.position = std::min(newer.position, position);
      shown_again.merge(merge_into(newer.fabric, view));
    }
    if (!is_superseded) {
      const auto later =
          std::ranges::find_if(earlier, [&](const Fabric& other) { return overlap(other, view); });
      if (later == earlier.end()) return newest_.push_back({std::move(view), position});
      note_earlier(view, *later);
    } else if (keeps_other_subnets && !shown_again.empty() && shown_again.size() < view.subnets.size()) {
      Appender(newest_.emplace_back(View{.position = position}).fabric, view, shown_again).append();
    }
    for (model::Subnet& subnet : view.subnets) subnet.is_earlier_view = true;
    earlier.push_back(std::move(view));
  }

  static bool is_dump(const Fabric& view) {
    return view.subnets.size() == 1 &&
           (view.latest.empty() || view.subnets.front().merged.contains(model::Subnet::Field::counters));
  }

  [[nodiscard]] bool is_order_unknown(const Fabric& newer, const Fabric& older) const {
    return newer.subnets.front().seen_at == older.subnets.front().seen_at &&
           std::ranges::count(contents_.found_sources, source_of_view(newer)) > 0 &&
           std::ranges::count(contents_.found_sources, source_of_view(older)) > 0;
  }

  /// Gives the subnets of `older` that `newer` shows too.
  std::set<unsigned> merge_into(Fabric& newer, const Fabric& older) {
    if (is_order_unknown(newer, older) && cabling_of(newer) != cabling_of(older))
      problems_.push_back(
          {source_of_view(older),
           fmt::format("differs from {}, and nothing shows which is newer; name both, the older first",
                       source_of_view(newer))});
    if (std::ranges::count(contents_.partial_sources, source_of_view(newer)) > 0)
      add_unseen_cables(newer, older);
    MergeResult result = merge_fields(newer, older);
    note_earlier(older, newer);
    if (result.has_outdated_tables)
      problems_.push_back({source_of_view(older),
                           "its forwarding tables are not used, since cables or LIDs have changed", false});
    return std::move(result.shown_again);
  }

  /// The start of a live watch has the same source as its end, so there is nothing to report.
  void note_earlier(const Fabric& older, const Fabric& newer) {
    if (source_of_view(older) == source_of_view(newer)) return;
    const bool lacks_date = !older.subnets.front().seen_at && newer.subnets.front().seen_at;
    problems_.push_back({source_of_view(older),
                         fmt::format("{}is taken as an earlier view of {}",
                                     lacks_date ? "has no date, so it " : "", source_of_view(newer)),
                         false});
  }

  const Contents& contents_;
  Problems& problems_;
  std::vector<View> newest_;
};

/// Keeps the last of the views of each subnet.
void refuse_overlaps(std::vector<Fabric>& views, Problems& problems) {
  std::vector<Fabric> kept;
  for (Fabric& view : views) {
    std::erase_if(kept, [&](const Fabric& other) {
      if (!overlap(other, view)) return false;
      problems.push_back(
          {source_of_view(other),
           fmt::format("describes the same subnet as {}; give only one of them", source_of_view(view))});
      return true;
    });
    kept.push_back(std::move(view));
  }
  views = std::move(kept);
}

void attach_tables(Fabric& fabric, std::vector<ForwardingTable> tables, Problems& problems) {
  std::vector<const ForwardingTable*> strays;
  for (ForwardingTable& table : tables) {
    const auto node = fabric.find(table.guid);
    if (node && fabric.nodes[*node].is_switch()) {
      fabric.nodes[*node].forwarding = std::move(table.ports);
      fabric.nodes[*node].forwarding_is_partial = table.is_partial;
      fabric.subnets[fabric[{*node, 0}].subnet].merged[model::Subnet::Field::tables] = {table.source};
    } else {
      strays.push_back(&table);
    }
  }
  for (Node& node : fabric.nodes) {
    // A table has one byte for a port, so it cannot be that of a larger switch.
    if (node.port_count() > Node::kMaxInfinibandPorts) node.forwarding.clear();
  }
  if (strays.empty()) return;
  problems.push_back({strays.front()->source,
                      fmt::format("the topology has no switch {}{}", strays.front()->guid.text(),
                                  strays.size() > 1 ? fmt::format(", nor those of {}",
                                                                  counted(strays.size() - 1, "more table"))
                                                    : ""),
                      strays.size() == tables.size()});
}

void apply_names(Fabric& fabric, const std::vector<std::pair<Guid, std::string>>& names) {
  // `ibnetdiscover --ports` and ibstat show a port's GUID, so a map may have that in place of the node's.
  std::unordered_map<Guid, NodeIndex> by_port;
  for (const PortRef port : names.empty() ? std::vector<PortRef>() : fabric.ports()) {
    if (fabric[port].guid && !fabric.find(fabric[port].guid)) by_port.emplace(fabric[port].guid, port.node);
  }
  for (const auto& [guid, name] : names) {
    if (const auto node = by_port.find(guid); node != by_port.end())
      fabric.nodes[node->second].mapped_name = name;
  }
  for (const auto& [guid, name] : names) {
    if (const auto node = fabric.find(guid)) fabric.nodes[*node].mapped_name = name;
  }
  name_nodes(fabric);
}

}  // namespace

bool overlap(const Fabric& one, const Fabric& other) {
  return std::ranges::any_of(other.nodes, [&](const Node& node) {
    const auto same = one.find(node.guid);
    for (unsigned number = 1; same && number <= node.port_count(); ++number) {
      if (node.ports[number].peer && one.has({*same, number}) && one[{*same, number}].peer) return true;
    }
    return same && (node.is_switch() || one.nodes[*same].is_switch());
  });
}

std::optional<Fabric> join(Contents contents, Problems& problems, std::vector<Fabric>* earlier) {
  constexpr std::size_t kMaxSubnets = 255;
  if (!contents.plan.empty() && contents.fabrics.empty()) {
    contents.fabrics.push_back(topology_from(contents.plan, contents.known_hosts, problems));
  } else if (!contents.plan.empty()) {
    problems.push_back({contents.plan.front().source, "is a cabling plan; give it with --baseline"});
  }
  if (contents.fabrics.empty()) promote_supplements(contents);
  if (contents.fabrics.empty()) {
    if (!contents.tables.empty())
      problems.push_back(
          {contents.tables.front().source,
           "forwarding tables need a topology; give ibnetdiscover's output or an .lst file too"});
    return std::nullopt;
  }
  ViewMerger merger(contents, problems);
  std::vector<Fabric> parts = merger.merge(std::move(contents.fabrics));
  if (earlier != nullptr)
    std::move(merger.earlier.rbegin(), merger.earlier.rend(), std::back_inserter(*earlier));
  Fabric fabric = std::move(parts.front());
  for (std::size_t index = 1; index < parts.size(); ++index) {
    if (fabric.subnets.size() + parts[index].subnets.size() > kMaxSubnets) {
      problems.push_back({parts[index].subnets.front().source, "more than 255 subnets"});
      break;
    }
    const Fabric part = std::move(parts[index]);
    Appender(fabric, part).append();
  }
  add_supplements(fabric, contents.supplements, problems);
  note_missing_tables(fabric, contents.tables, problems);
  attach_tables(fabric, std::move(contents.tables), problems);
  apply_names(fabric, contents.names);
  return fabric;
}

std::optional<Fabric> join_baseline(Contents contents, const Fabric& fabric, Problems& problems) {
  std::erase_if(contents.fabrics, [&](const Fabric& given) {
    const bool lacks_numbers = std::ranges::any_of(given.ports(), [&](model::PortRef port) {
      return given[port].has_made_up_number && given[port].label.empty();
    });
    if (lacks_numbers)
      problems.push_back({given.subnets.front().source, "has no port numbers, so it cannot be a baseline"});
    return lacks_numbers;
  });
  if (!contents.plan.empty())
    contents.fabrics.push_back(baseline_from(std::exchange(contents.plan, {}), fabric, problems));
  refuse_overlaps(contents.fabrics, problems);
  for (const Node& node : fabric.nodes) {
    if (!node.mapped_name.empty()) contents.names.emplace_back(node.guid, node.mapped_name);
  }
  return join(std::move(contents), problems);
}

}  // namespace fabscope::topology
