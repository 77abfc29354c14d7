#include "topology/supplement.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text/units.h"
#include "topology/load.h"

namespace fabscope::topology {
namespace {

using model::Fabric;
using model::NodeIndex;
using model::PortCounters;
using model::PortRef;

/// Finds the ports of a supplement in a fabric.
class SupplementMatcher {
 public:
  SupplementMatcher(const Fabric& whole, const Fabric& part) : whole_(whole), part_(part) {
    for (const PortRef port : whole.ports()) {
      if (whole[port].guid && !whole.nodes[port.node].is_switch())
        by_port_guid_.emplace(whole[port].guid, port);
    }
    for (NodeIndex node = 0; node < whole.nodes.size(); ++node) {
      const auto [known, is_new] = by_description_.emplace(whole.nodes[node].description, node);
      if (!is_new || known->first.empty()) known->second.reset();
    }
  }

  /// The node may lack a port of that number.
  [[nodiscard]] std::optional<PortRef> locate(PortRef was) const {
    const model::Node& given = part_.nodes[was.node];
    for (const Guid guid : {part_[was].guid, given.guid}) {
      const auto same = by_port_guid_.find(guid);
      if (same != by_port_guid_.end() && (guid == part_[was].guid || same->second.number == was.number))
        return same->second;
    }
    if (const auto node = whole_.find(given.guid)) return PortRef{*node, was.number};
    const auto namesake = by_description_.find(given.description);
    const std::optional<NodeIndex> node = namesake == by_description_.end() ? std::nullopt : namesake->second;
    if (!node || !whole_.has({*node, was.number})) return std::nullopt;
    // Two GUIDs of one kind that differ are of two devices, and one has replaced the other.
    const PortRef now{*node, was.number};
    const bool has_both = whole_[whole_.addressed(now)].guid && part_[part_.addressed(was)].guid;
    return has_both || (given.is_switch() && given.guid && whole_.nodes[*node].guid) ? std::nullopt
                                                                                     : std::optional(now);
  }

  [[nodiscard]] std::optional<PortRef> find(PortRef was) const {
    const auto now = locate(was);
    return now && whole_.has(*now) ? now : std::nullopt;
  }

 private:
  const Fabric& whole_;
  const Fabric& part_;
  std::unordered_map<Guid, PortRef> by_port_guid_;
  /// Nothing for one that several nodes have.
  std::unordered_map<std::string, std::optional<NodeIndex>> by_description_;
};

/// Raises both sweeps alike, so that what rose between them stays as it is. False if no total is higher.
bool raise_totals(Fabric& whole, PortRef port, const PortCounters& undated) {
  bool has_raised = false;
  for (const auto& [counter, is_saturated, value] : undated.entries()) {
    const auto known = whole.latest.at(port).get(counter);
    if (!known || value <= *known) continue;
    has_raised = true;
    if (const auto before = whole.earlier.at(port).get(counter))
      whole.earlier.add(port).set(counter, value - model::delta(*before, *known));
    whole.latest.add(port).set(counter, value, is_saturated);
  }
  return has_raised;
}

/// True if totals with no date and totals with one have been mixed.
bool add_counters(Fabric& whole, PortRef port, const PortCounters& given) {
  if (given.empty()) return false;
  const PortCounters latest = whole.latest.at(port);
  const PortCounters& earlier = whole.earlier.at(port);
  // A file without a date has the time zero, and cannot be one of two sweeps.
  if (latest.empty()) {
    whole.latest.add(port) = given;
  } else if (given.at == Time() && latest.at == Time()) {
    for (const auto& [counter, is_saturated, value] : given.entries())
      whole.latest.add(port).set(counter, value, is_saturated);
  } else if (given.at == Time()) {
    return raise_totals(whole, port, given);
  } else if (latest.at == Time()) {
    whole.latest.add(port) = given;
    return raise_totals(whole, port, latest);
  } else if (given.at > latest.at) {
    if (earlier.empty()) whole.earlier.add(port) = latest;
    whole.latest.add(port) = given;
  } else if (given.at < (earlier.empty() ? latest : earlier).at) {
    whole.earlier.add(port) = given;
  }
  return false;
}

void note_source_of_counters(model::Subnet& subnet, const model::Subnet& given, bool is_first) {
  constexpr auto kField = model::Subnet::Field::counters;
  constexpr std::size_t kLongestSources = 1000;
  const model::Provenance added = given.source_of(kField);
  if (is_first && subnet.merged.try_emplace(kField, added).second) return;
  model::Provenance sources = subnet.source_of(kField);
  if (sources.source.ends_with(added.source) || sources.source.size() > kLongestSources) return;
  sources.source += " and " + added.source;
  subnet.merged[kField] = std::move(sources);
}

void add_details(Fabric& whole, PortRef now, const Fabric& part, PortRef was) {
  model::Port& port = whole[now];
  const model::Port& given = part[was];
  if (!port.cable) port.cable = given.cable;
  if (port.fec == model::FecMode{}) port.fec = given.fec;
  if (port.label.empty() && !given.has_made_up_number) port.label = given.label;
  if (port.state == model::PortState::unknown && port.has_link() == given.has_link())
    port.state = given.state;
  if (port.supported == model::RateSet{} && given.peer && whole.rate_of(now) == part.rate_of(was)) {
    port.supported = given.supported;
    port.enabled = given.enabled;
  }
  const PortCounters& counters = part.latest.at(was);
  const bool is_first = whole.latest.at(now).empty();
  const bool are_undated = counters.at == Time() && whole.latest.at(now).at == Time();
  if (is_first) port.refused_counters = given.refused_counters;
  bool is_mixed = add_counters(whole, now, part.earlier.at(was));
  is_mixed = add_counters(whole, now, counters) || is_mixed;
  if (!counters.empty() && (is_first || are_undated || is_mixed))
    note_source_of_counters(whole.subnets[port.subnet], part.subnets[given.subnet], is_first);
  const auto physical = part.physical.find(was);
  if (physical == part.physical.end()) return;
  const auto [known, is_new] = whole.physical.try_emplace(now, physical->second);
  if (!is_new) known->second.fill_from(physical->second);
}

/// The linked ports of some of a subnet's nodes: all, its switches or the others, as one run may have asked.
struct AskedPorts {
  void add(PortRef port) {
    if (ports.empty() || ports.back().node != port.node) ++nodes;
    ports.push_back(port);
  }

  std::uint64_t nodes = 0;
  std::vector<PortRef> ports;
};

/// A survey says only how many nodes it asked. Gives their ports if just one choice of nodes fits that, and
/// holds all the ports that it lists.
std::vector<PortRef> ports_surveyed(const Fabric& whole, const model::CounterSurvey& survey,
                                    const std::set<PortRef>& listed) {
  std::vector<std::array<AskedPorts, 3>> subnets(whole.subnets.size());
  for (const PortRef port : whole.ports()) {
    if (!whole[port].has_link()) continue;
    subnets[whole[port].subnet][0].add(port);
    subnets[whole[port].subnet].at(whole.nodes[port.node].is_switch() ? 1 : 2).add(port);
  }
  std::vector<PortRef> found;
  for (auto& choices : subnets) {
    auto* choice = std::ranges::find_if(choices, [&](const AskedPorts& asked) {
      return asked.nodes == survey.nodes && asked.ports.size() <= survey.ports &&
             std::ranges::all_of(listed, [&](PortRef port) {
               return !whole[port].has_link() || std::ranges::binary_search(asked.ports, port);
             });
    });
    if (choice == choices.end()) continue;
    if (!found.empty()) return {};
    found = std::move(choice->ports);
  }
  return found;
}

void add_unlisted_ports(Fabric& whole, const Fabric& part, const model::CounterSurvey& survey) {
  const SupplementMatcher matcher(whole, part);
  std::set<PortRef> listed;
  for (const PortRef was : part.ports()) {
    if (const auto now = part.latest.at(was).empty() ? std::nullopt : matcher.find(was)) listed.insert(*now);
  }
  for (const PortRef port : ports_surveyed(whole, survey, listed)) {
    if (listed.contains(port)) continue;
    if (whole.latest.at(port).empty())
      note_source_of_counters(whole.subnets[whole[port].subnet], part.subnets.front(), true);
    add_counters(whole, port, survey.unlisted);
  }
}

/// Gives `whole` the ports and cables of `part` that it lacks.
void add_missing_ports(Fabric& whole, const Fabric& part) {
  const SupplementMatcher matcher(whole, part);
  std::vector<std::optional<NodeIndex>> added(part.nodes.size());
  std::map<PortRef, PortRef> cabled;
  for (const PortRef was : part.ports()) {
    const model::Node& node = part.nodes[was.node];
    const bool is_mentioned = part[was].has_link() || !part.latest.at(was).empty() || part[was].cable ||
                              part.physical.contains(was) || part[was].state != model::PortState::unknown;
    if (!is_mentioned) continue;
    const auto known = matcher.locate(was);
    std::optional<NodeIndex>& index = added[was.node];
    if (!known && !index)
      index = whole.add({.guid = node.guid,
                         .type = node.type,
                         .description = node.description,
                         .ports = {node.ports.front()}});
    const PortRef now = known.value_or(PortRef{index.value_or(0), was.number});
    std::vector<model::Port>& ports = whole.nodes[now.node].ports;
    ports.resize(std::max<std::size_t>(ports.size(), now.number + 1));
    model::Port& port = ports[now.number];
    if (!port.peer && port.state == model::PortState::unknown && (part[was].has_link() || !port.has_link())) {
      port = part[was];
      port.peer.reset();
    }
    if (part[was].peer) cabled.emplace(was, now);
  }
  for (const auto& [was, now] : cabled) whole.connect(now, cabled.at(part[was].peer.value_or(was)));
}

}  // namespace

std::size_t supplement(Fabric& whole, const Fabric& part) {
  const SupplementMatcher matcher(whole, part);
  std::size_t strays = 0;
  for (const PortRef was : part.ports()) {
    if (const auto now = matcher.find(was)) {
      add_details(whole, *now, part, was);
    } else if (!part.latest.at(was).empty() || part.physical.contains(was)) {
      ++strays;
    }
  }
  return strays;
}

void add_supplements(Fabric& whole, const std::vector<Fabric>& parts, std::vector<model::Problem>& problems) {
  const model::Subnet* surveyed = nullptr;
  for (const Fabric& part : parts) {
    const model::Subnet& subnet = part.subnets.front();
    if (const std::size_t strays = supplement(whole, part); strays > 0)
      problems.push_back(
          {subnet.source, fmt::format("tells of {} that the topology lacks", counted(strays, "port"))});
    if (!subnet.survey) continue;
    add_unlisted_ports(whole, part, *subnet.survey);
    surveyed = &subnet;
  }
  if (surveyed == nullptr) return;
  std::vector<PortRef> linked = whole.ports();
  std::erase_if(linked, [&](PortRef port) {
    return !whole[port].has_link() || whole.subnets[whole[port].subnet].survey;
  });
  const auto unread =
      std::ranges::count_if(linked, [&](PortRef port) { return whole.latest.at(port).empty(); });
  if (unread == 0) return;
  problems.push_back(
      {surveyed->source,
       fmt::format("does not show whether {} of the {} with a link were checked",
                   grouped(static_cast<std::uint64_t>(unread)), counted(linked.size(), "port")),
       false});
}

void promote_supplements(Contents& contents) {
  for (Fabric& part : std::exchange(contents.supplements, {})) {
    const auto same =
        std::ranges::find_if(contents.fabrics, [&](const Fabric& view) { return overlap(view, part); });
    if (same == contents.fabrics.end()) {
      contents.fabrics.push_back(std::move(part));
    } else {
      add_missing_ports(*same, part);
      contents.supplements.push_back(std::move(part));
    }
  }
}

}  // namespace fabscope::topology
