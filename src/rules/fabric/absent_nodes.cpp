// Nodes of the baseline that are gone. Whatever vanished together is one finding.
#include <algorithm>
#include <set>

#include "base/text/host_list.h"
#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

using Baseline = Examination::Baseline;

/// What a hole has lost.
enum class Loss : std::uint8_t {
  switches,
  /// Of hosts that still have others.
  adapters,
  whole_hosts,
  /// Whole hosts that `--expect-down` names.
  expected_hosts,
};

/// Absent nodes that were cabled to each other, by their indexes in the baseline.
struct Hole {
  std::vector<NodeIndex> nodes;
  /// Their ports whose far end is still there, and that far end as it is now.
  std::vector<std::pair<PortRef, PortRef>> edge;
  Loss loss = Loss::switches;
};

std::vector<Hole> holes_in(const Baseline& baseline) {
  const model::Fabric& before = baseline.fabric;
  std::vector<Hole> holes;
  std::vector<bool> seen(before.nodes.size());
  for (NodeIndex start = 0; start < before.nodes.size(); ++start) {
    if (seen[start] || !baseline.matching.is_gone(start)) continue;
    seen[start] = true;
    Hole& hole = holes.emplace_back(Hole{{start}});
    for (std::size_t next = 0; next < hole.nodes.size(); ++next) {
      for (PortRef port{hole.nodes[next], 1}; before.has(port); ++port.number) {
        const auto& peer = before[port].peer;
        if (!peer) continue;
        if (const auto now = baseline.matching.now(*peer)) {
          hole.edge.emplace_back(port, *now);
        } else if (!seen[peer->node]) {
          seen[peer->node] = true;
          hole.nodes.push_back(peer->node);
        }
      }
    }
  }
  return holes;
}

/// Joins the holes that `key` gives one name, if `is_whole` then agrees that they have one cause.
template <typename Key, typename Whole>
void join_holes(std::vector<Hole>& holes, Key key, Whole is_whole) {
  std::map<std::pair<Loss, std::string>, std::vector<Hole>> groups;
  std::vector<Hole> kept;
  for (Hole& hole : holes) groups[{hole.loss, key(hole)}].push_back(std::move(hole));
  for (auto& [sort, group] : groups) {
    const bool join = !sort.second.empty() && is_whole(group);
    for (std::size_t index = 0; index < group.size(); ++index) {
      if (!join || index == 0) kept.push_back({.loss = sort.first});
      kept.back().nodes.insert(kept.back().nodes.end(), group[index].nodes.begin(), group[index].nodes.end());
      kept.back().edge.insert(kept.back().edge.end(), group[index].edge.begin(), group[index].edge.end());
    }
  }
  holes = std::move(kept);
}

struct Casualties {
  std::vector<std::string> switches;
  std::vector<std::string> hosts;  ///< or adapters, where the host is not known
};

Casualties casualties_of(const Hole& hole, const model::Fabric& before) {
  std::set<std::string> switches;
  std::set<std::string> hosts;
  for (const NodeIndex index : hole.nodes) {
    const model::Node& node = before.nodes[index];
    if (node.is_switch()) {
      switches.insert(node.name);
    } else if (node.type != model::NodeType::aggregation || hole.nodes.size() == 1) {
      hosts.insert(node.host.value_or(node.name));
    }
  }
  return {{switches.begin(), switches.end()}, {hosts.begin(), hosts.end()}};
}

void tell_losses_apart(std::vector<Hole>& holes, const Examination& exam, const Baseline& baseline) {
  const model::Fabric& before = baseline.fabric;
  std::set<std::string> hosts_up;
  for (const model::Node& node : exam.fabric.nodes) {
    if (node.host) hosts_up.insert(plain_host_name(*node.host));
  }
  // An adapter has its factory name until its host has started.
  for (NodeIndex was = 0; was < before.nodes.size(); ++was) {
    const auto& host = before.nodes[was].host;
    if (host && !baseline.matching.is_gone(was)) hosts_up.insert(plain_host_name(*host));
  }
  for (Hole& hole : holes) {
    if (std::ranges::any_of(hole.nodes, [&](NodeIndex node) { return before.nodes[node].is_switch(); }))
      continue;
    const model::Node& node = before.nodes[hole.nodes.front()];
    const std::string host = plain_host_name(node.host.value_or(node.name));
    const bool is_whole = node.type == model::NodeType::adapter && !hosts_up.contains(host);
    hole.loss = is_whole ? Loss::whole_hosts : Loss::adapters;
    if (is_whole && exam.may_be_off(host)) hole.loss = Loss::expected_hosts;
  }
}

/// All the adapters of a host, all the hosts of a switch, and more hosts than fail by chance.
void join_by_cause(std::vector<Hole>& holes, const Examination& exam, const model::Fabric& before) {
  constexpr std::size_t kMinForRack = 4;
  constexpr std::size_t kMaxHostsSingledOut = 10;
  const model::Fabric& fabric = exam.fabric;
  join_holes(
      holes,
      [&](const Hole& hole) -> std::string {
        if (hole.loss == Loss::expected_hosts) return "all";
        return hole.loss != Loss::switches ? before.nodes[hole.nodes.front()].host.value_or("") : "";
      },
      [](const std::vector<Hole>& /*group*/) { return true; });
  join_holes(
      holes,
      [&](const Hole& hole) {
        return hole.loss != Loss::switches
                   ? std::to_string(
                         std::ranges::min(hole.edge, {}, &std::pair<PortRef, PortRef>::second).second.node)
                   : "";
      },
      [&](const std::vector<Hole>& group) {
        const NodeIndex leaf =
            std::ranges::min(group.front().edge, {}, &std::pair<PortRef, PortRef>::second).second.node;
        return group.size() >= kMinForRack &&
               std::ranges::none_of(fabric.nodes[leaf].ports, [&](const model::Port& port) {
                 return port.peer && fabric.nodes[port.peer->node].type == model::NodeType::adapter;
               });
      });
  join_holes(
      holes, [&](const Hole& hole) { return hole.loss != Loss::switches ? "hosts" : ""; },
      [](const std::vector<Hole>& group) { return group.size() > kMaxHostsSingledOut; });
}

void word_absent_hosts(Symptom& symptom, const Casualties& lost, Loss loss) {
  const bool is_one = lost.hosts.size() == 1;
  const std::string hosts = is_one ? lost.hosts.front() : counted(lost.hosts.size(), "host");
  const std::string names = is_one ? "" : ": " + listed(lost.hosts);
  if (loss == Loss::expected_hosts) {
    symptom.summary = fmt::format("{} {} off, as expected{}", hosts, is_one ? "is" : "are", names);
    symptom.action = "Nothing.";
    return;
  }
  const bool may_be_cable = symptom.cables.size() == 1;
  symptom.summary = fmt::format(
      "{} {} gone from the fabric, and may be off or restarting{}{}", hosts, is_one ? "is" : "are", names,
      may_be_cable ? fmt::format("; or the cable {} is down", symptom.cables.front().text()) : "");
  symptom.action = fmt::format(
      "Check that {}. A host that may be off belongs in --expect-down. On one that is on, 'fabscope check "
      "--local' "
      "tells a missing driver from a dead link.",
      is_one ? "it is on" : "they have power");
}

void word_hole(Symptom& symptom, const Casualties& lost, bool silent) {
  const std::size_t cables = symptom.cables.size();
  const std::string cut_off =
      lost.hosts.empty()
          ? ""
          : fmt::format("; {} cut off: {}", counted(lost.hosts.size(), "host"), listed(lost.hosts));
  const std::string switches =
      fmt::format("{} {}", lost.switches.size() == 1 ? "Switch" : "Switches", listed(lost.switches));
  if (silent) {
    symptom.summary = lost.switches.empty()
                          ? fmt::format("The link to {} is up, and nothing answers", listed(lost.hosts))
                          : fmt::format("{}: the links are up, and nothing answers{}", switches, cut_off);
    symptom.action =
        "Restart the device, whose firmware may have hung. If the subnet has an M_Key, give it with "
        "--m-key-file.";
  } else if (!lost.switches.empty() && cables > 1) {
    symptom.summary =
        fmt::format("{} {} gone, with all {} that led there{}", switches,
                    lost.switches.size() == 1 ? "is" : "are", counted(cables, "cable"), cut_off);
    symptom.action = "Check the switch's power and fans. So many cables do not fail together.";
  } else if (cables > 1) {
    symptom.summary = fmt::format("{} are down, to {}", counted(cables, "cable"), listed(lost.hosts));
    symptom.action =
        lost.hosts.size() == 1
            ? "The host is on. Run 'fabscope check --local' there, and look for what those adapters share, "
              "such as a PCIe switch."
            : "The hosts are on, and so many cables do not fail together. Look for what they share: a "
              "switch's ports, or a change to the hosts.";
  } else if (lost.switches.empty()) {
    symptom.summary =
        fmt::format("The cable {} is down, or that adapter has failed", symptom.cables.front().text());
    symptom.action =
        "Run 'fabscope check --local' on the host. If the adapter is there, reseat the cable at both ends, "
        "then replace it.";
  } else {
    symptom.summary = fmt::format("The cable {} is down, or {} is off{}", symptom.cables.front().text(),
                                  listed(lost.switches), cut_off);
    symptom.action =
        "Check that the device at the far end is on. If it is, reseat the cable at both ends, then replace "
        "it.";
  }
}

void blame_hole(Examination& exam, const model::Fabric& before, const Hole& hole, Symptom& symptom) {
  std::vector<PortRef> cables;
  std::vector<model::NamedPort>& places = symptom.places.emplace();
  for (const auto& [was, now] : hole.edge) {
    cables.push_back(was);
    exam.blame_former_cable(symptom, was);
    if (!exam.fabric.has(now)) continue;
    const auto& occupant = exam.fabric[now].peer;
    if (!occupant) places.push_back(named_port(exam.fabric, now));
    std::string state = leads_to_silence(exam.fabric, now) ? "has a link and gets no answer" : "has no link";
    if (occupant) state = "leads to " + exam.name(*occupant);
    exam.observe(symptom, now,
                 fmt::format("{} {}; it led to {}", exam.name(now), state, named_port(before, was).text()));
  }
  for (const NodeIndex node : hole.nodes) {
    if (before.nodes[node].is_switch()) symptom.ports.push_back(named_port(before, {node, 0}));
    if (const auto& host = before.nodes[node].host) symptom.hosts.push_back(*host);
    for (PortRef port{node, 1}; before.has(port); ++port.number) {
      if (before[port].peer) places.push_back(named_port(before, port));
    }
  }
  places.insert(places.end(), symptom.ports.begin(), symptom.ports.end());
  if (hole.loss != Loss::expected_hosts) exam.count_pairs(symptom, cables, true);
}

void report_hole(Examination& exam, const Baseline& baseline, Hole& hole) {
  const model::Fabric& before = baseline.fabric;
  std::ranges::sort(hole.edge, {}, [&](const auto& edge) {
    return std::pair(exam.fabric.nodes[edge.second.node].guid, edge.second);
  });
  const Casualties lost = casualties_of(hole, before);
  const bool silent = std::ranges::any_of(
      hole.edge, [&](const auto& edge) { return leads_to_silence(exam.fabric, edge.second); });
  const bool only_aggregation =
      hole.nodes.size() == 1 && before.nodes[hole.nodes.front()].type == model::NodeType::aggregation;
  const Certainty certainty = hole.edge.size() == 1 ? Certainty::one_of : Certainty::likely;
  // A plan has no GUID for a switch that is not there, so the port that led to it names the finding.
  const PortRef first = hole.edge.front().second;
  const std::string subject = hole.edge.size() == 1 || !exam.fabric.has(first)
                                  ? key_of(cable_at(before, hole.edge.front().first))
                                  : exam.key(first);
  const bool is_expected = hole.loss == Loss::expected_hosts;
  const bool is_away = is_expected || (hole.loss == Loss::whole_hosts && !silent);
  Severity severity = only_aggregation || is_away ? Severity::warning : Severity::critical;
  if (is_expected) severity = Severity::info;
  Symptom& symptom =
      exam.add(silent && !is_away ? Kind::no_response : Kind::link_missing,
               lost.switches.empty() ? Fault::link_lost : Fault::switch_down, severity,
               silent && !is_away ? Certainty::confirmed : certainty, is_expected ? "expected" : subject);
  symptom.explains_as_note = true;
  symptom.may_be_restart = is_away || hole.loss == Loss::switches;
  symptom.may_lie_elsewhere = symptom.may_be_restart || lost.hosts.size() > 1;
  blame_hole(exam, before, hole, symptom);
  if (is_away) return word_absent_hosts(symptom, lost, hole.loss);
  word_hole(symptom, lost, silent);

  const auto switches_left =
      static_cast<std::size_t>(std::ranges::count_if(exam.fabric.nodes, &model::Node::is_switch));
  if (silent || lost.switches.size() <= std::max<std::size_t>(switches_left, 1)) return;
  symptom.summary = fmt::format(
      "This side of the fabric is cut off from {} switches and {}: it has lost {}",
      grouped(lost.switches.size()), counted(lost.hosts.size(), "host"),
      hole.edge.size() == 1
          ? "the cable " + symptom.cables.front().text()
          : fmt::format("all {} of {}", counted(hole.edge.size(), "uplink"), exam.name({first.node, 0})));
  symptom.action =
      "The fault is probably near: check these cables and ports, and run the check from a host on the other "
      "side.";
}

}  // namespace

void find_absent_nodes(Examination& exam) {
  if (!exam.baseline) return;
  const Baseline& baseline = *exam.baseline;
  std::vector<Hole> holes = holes_in(baseline);
  std::uint64_t elsewhere = 0;
  std::erase_if(holes, [&](Hole& hole) {
    if (hole.edge.empty()) elsewhere += hole.nodes.size();
    // A stranger in the node's place is one fault, a miswiring.
    std::erase_if(hole.edge, [&](const auto& edge) {
      if (!exam.fabric.has(edge.second)) return false;
      const auto& occupant = exam.fabric[edge.second].peer;
      return (occupant && baseline.matching.is_new(occupant->node)) || has_stranger(exam.fabric, edge.second);
    });
    return hole.edge.empty();
  });
  if (elsewhere == baseline.fabric.nodes.size()) {
    exam.coverage.doubts.push_back(baseline.fabric.subnets.front().source +
                                   " has no node in common with this fabric");
  } else if (elsewhere > 0) {
    const std::string unseen =
        fmt::format("the baseline has {} with no cable to this fabric, as on a rail that was not seen",
                    counted(elsewhere, "node"));
    if (exam.fabric.is_chosen_part) exam.coverage.skipped.push_back({"cabling", unseen});
    if (!exam.fabric.is_chosen_part) exam.coverage.doubts.push_back(unseen);
  }
  tell_losses_apart(holes, exam, baseline);
  join_by_cause(holes, exam, baseline.fabric);
  for (Hole& hole : holes) report_hole(exam, baseline, hole);
}

}  // namespace fabscope::rules
