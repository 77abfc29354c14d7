// Uplinks that could stand in for each other, of which one carries far more than its share.
#include <algorithm>

#include "base/hash.h"
#include "rules/fabric/rules.h"
#include "topology/shape.h"

namespace fabscope::rules {
namespace {

struct Imbalance {
  PortRef busiest;
  std::uint64_t destinations = 0;
  double fair_share = 0;
  std::size_t uplinks = 0;
};

/// Equal for two switches that are equally far from every leaf, and so equally good for every destination.
std::vector<std::uint64_t> vantage_points(const Examination& exam) {
  std::vector<NodeIndex> leaves;
  for (NodeIndex node = 0; node < exam.fabric.nodes.size(); ++node) {
    if (exam.tiers[node] == 1 && !exam.fabric.nodes[node].forwarding.empty()) leaves.push_back(node);
  }
  std::vector<std::uint64_t> signatures(exam.fabric.nodes.size());
  topology::measure_from_each(exam.fabric, leaves, [&](const topology::Reached& reached) {
    std::uint64_t& signature = signatures[reached.node];
    signature = mix(mix(mix(signature, reached.first_start), reached.distance), reached.starts);
  });
  return signatures;
}

void weigh_uplinks(const Examination& exam, NodeIndex node, const std::vector<std::uint64_t>& signatures,
                   std::vector<Imbalance>& found) {
  // Below this, the excess is only the remainder of an uneven division.
  constexpr double kMinExcess = 4;
  const model::Fabric& fabric = exam.fabric;
  std::map<std::pair<std::uint64_t, std::string>, std::vector<PortRef>> alike;
  for (PortRef port{node, 1}; fabric.has(port); ++port.number) {
    const auto& peer = fabric[port].peer;
    if (peer && exam.tiers[peer->node] > exam.tiers[node])
      alike[{signatures[peer->node], fabric.rate_of(port).text()}].push_back(port);
  }
  const auto load = [&](PortRef port) { return exam.census.load(port).destinations; };
  for (const auto& [key, ports] : alike) {
    double total = 0;
    for (const PortRef port : ports) total += load(port);
    const PortRef busiest = std::ranges::max(ports, {}, load);
    const double fair = total / static_cast<double>(ports.size());
    if (load(busiest) >= exam.thresholds.route_imbalance * fair && load(busiest) >= fair + kMinExcess)
      found.push_back({busiest, load(busiest), fair, ports.size()});
  }
}

}  // namespace

void find_route_imbalance(Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  if (!fabric.has_routes()) return;
  const std::vector<std::uint64_t> signatures = vantage_points(exam);
  std::vector<Imbalance> found;
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    if (fabric.nodes[node].is_switch()) weigh_uplinks(exam, node, signatures, found);
  }
  if (found.empty()) return;
  std::ranges::sort(found, {}, [&](const Imbalance& one) {
    return std::tuple(exam.tiers[one.busiest.node], one.fair_share / static_cast<double>(one.destinations),
                      fabric.nodes[one.busiest.node].guid, one.busiest);
  });

  // OpenSM's default routing is even at the leaves and uneven above them on any large fabric, so only the
  // leaves show a fault. Adaptive routing evens out whatever the tables say.
  const Imbalance& worst = found.front();
  const bool at_leaf = exam.tiers[worst.busiest.node] == 1;
  Symptom& symptom = exam.add(Kind::route_imbalance, Fault::other,
                              at_leaf && !fabric.routes_adaptively() ? Severity::warning : Severity::info,
                              Certainty::confirmed, at_leaf ? "leaves" : "spines");
  std::vector<PortRef> cables;
  for (const Imbalance& one : found) {
    if (at_leaf && exam.tiers[one.busiest.node] != 1) break;
    cables.push_back(one.busiest);
    exam.blame_cable(symptom, one.busiest);
    exam.observe(
        symptom, one.busiest,
        fmt::format("{} carries {}, where each of {} could carry {:.0f}", exam.name(one.busiest),
                    counted(one.destinations, "destination"), counted(one.uplinks, "uplink"), one.fair_share),
        {{"destinations", one.destinations},
         {"fair_share", one.fair_share},
         {"routes", exam.census.load(one.busiest).routes}});
  }
  exam.count_pairs(symptom, cables);
  symptom.summary =
      fmt::format("Routes crowd onto {}; {} has {:.1f} times its share", counted(cables.size(), "uplink"),
                  exam.cable_name(worst.busiest), static_cast<double>(worst.destinations) / worst.fair_share);
  symptom.action =
      "Have the subnet manager route afresh: it keeps old routes when cables come back. On a fat tree, the "
      "ftree engine spreads them best.";
}

}  // namespace fabscope::rules
