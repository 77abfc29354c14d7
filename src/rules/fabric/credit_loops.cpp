// A ring of links, each of which waits for the next to have room: once all are full, none moves.
#include <algorithm>

#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

/// Depth first, over the ports of switches. Empty if there is no ring.
std::vector<PortRef> credit_ring(const Examination& exam) {
  enum class Mark : std::uint8_t { unseen, on_path, clear };
  const model::Fabric& fabric = exam.fabric;
  std::vector<std::vector<Mark>> marks;
  marks.reserve(fabric.nodes.size());
  for (const model::Node& node : fabric.nodes) marks.emplace_back(node.is_switch() ? node.ports.size() : 0);
  const auto mark = [&](PortRef port) -> Mark& { return marks[port.node][port.number]; };

  std::vector<PortRef> path;
  std::vector<unsigned> tried;
  const auto enter = [&](PortRef port) {
    mark(port) = Mark::on_path;
    path.push_back(port);
    tried.push_back(0);
  };
  for (const PortRef start : exam.link_ends) {
    if (fabric.nodes[start.node].is_switch() && mark(start) == Mark::unseen) enter(start);
    while (!path.empty()) {
      const auto& feeds = exam.census.load(path.back()).feeds;
      const PortRef next{fabric[path.back()].peer.value_or(path.back()).node, ++tried.back()};
      if (feeds.none() || !fabric.has(next)) {
        mark(path.back()) = Mark::clear;
        path.pop_back();
        tried.pop_back();
      } else if (feeds.test(next.number) && mark(next) == Mark::on_path) {
        return {std::ranges::find(path, next), path.end()};
      } else if (feeds.test(next.number) && mark(next) == Mark::unseen) {
        enter(next);
      }
    }
  }
  return {};
}

}  // namespace

void find_credit_loops(Examination& exam) {
  const std::vector<PortRef> ring = credit_ring(exam);
  if (ring.empty()) return;
  const PortRef first = std::ranges::min(
      ring, {}, [&](PortRef port) { return std::pair(exam.fabric.nodes[port.node].guid, port); });
  Symptom& symptom =
      exam.add(Kind::credit_loop, Fault::other, Severity::warning, Certainty::likely, exam.key(first));
  std::vector<std::string> names;
  for (std::size_t index = 0; index < ring.size(); ++index) {
    names.push_back(exam.name({ring[index].node, 0}));
    exam.blame_cable(symptom, ring[index]);
    exam.observe(symptom, ring[index],
                 fmt::format("routes that leave by {} go on by {}", exam.name(ring[index]),
                             exam.name(ring[(index + 1) % ring.size()])));
  }
  exam.count_pairs(symptom, ring);
  symptom.summary =
      fmt::format("Routes can deadlock in a ring of {} through {}, unless they use different virtual lanes",
                  counted(ring.size(), "link"), listed(names, 5));
  symptom.action =
      "Route with updn or ftree. LASH, DFSSSP, Nue and torus-2QoS break such rings with virtual lanes, which "
      "are not checked: with one of those, ignore this finding.";
}

}  // namespace fabscope::rules
