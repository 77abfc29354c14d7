// Two devices with one GUID, or two ports with one LID.
#include <algorithm>
#include <ranges>

#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

void find_duplicate_guids(Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  std::map<NodeIndex, Symptom*> by_node;
  for (const model::DuplicateGuid& duplicate : fabric.duplicate_guids) {
    const model::Node& node = fabric.nodes[duplicate.claimed.node];
    Symptom*& symptom = by_node[duplicate.claimed.node];
    if (symptom == nullptr) {
      symptom = &exam.add(Kind::duplicate_id, Fault::duplicate_id, Severity::critical, Certainty::likely,
                          "guid/" + node.guid.text());
      symptom->summary =
          fmt::format("Two devices have the GUID {} of {}, or a cable was moved while the fabric was read",
                      node.guid.text(), node.name);
      symptom->action =
          "Run the check again. If this stays, unplug one of the two and give it a GUID of its own.";
      exam.blame_port(*symptom, duplicate.claimed);
      symptom->places.emplace();
    }
    exam.blame_port(*symptom, duplicate.seen_from);
    if (symptom->places) symptom->places->push_back(symptom->ports.back());
    const PortRef first = fabric[duplicate.claimed].peer.value_or(duplicate.claimed);
    exam.observe(*symptom, duplicate.seen_from,
                 fmt::format("{} answers behind both {} and {}", exam.name(duplicate.claimed),
                             exam.name(first), exam.name(duplicate.seen_from)));
  }
}

void find_duplicate_lids(Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  std::vector<std::pair<std::tuple<unsigned, Lid, Guid>, PortRef>> in_order;
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    for (PortRef port{node, 0}; fabric.has(port); ++port.number) {
      if (fabric.addressed(port) == port && fabric.lid_of(port))
        in_order.push_back({{fabric[port].subnet, fabric.lid_of(port), fabric.nodes[node].guid}, port});
    }
  }
  std::ranges::sort(in_order);
  std::vector<PortRef> owners;
  std::ranges::copy(std::views::values(in_order), std::back_inserter(owners));
  std::map<unsigned, std::vector<std::pair<PortRef, PortRef>>> clashes;
  for (std::size_t first = 0, next = 1; next < owners.size(); ++next) {
    const model::Port& owner = fabric[owners[first]];
    const bool overlaps =
        owner.subnet == fabric[owners[next]].subnet &&
        fabric.lid_of(owners[next]).value - fabric.lid_of(owners[first]).value < 1U << owner.lmc;
    if (overlaps) clashes[owner.subnet].emplace_back(owners[first], owners[next]);
    if (!overlaps) first = next;
  }
  // The subnet manager hands LIDs out, so all the clashes of a subnet have one cause.
  for (const auto& [subnet, pairs] : clashes) {
    Symptom& symptom = exam.add(Kind::duplicate_id, Fault::duplicate_id, Severity::critical,
                                Certainty::confirmed, "lid/" + exam.key(pairs.front().first));
    for (const auto& [one, other] : pairs) {
      const Lid lid = fabric.lid_of(other);
      const std::string text =
          fmt::format("{} and {} both have LID {}", exam.name(one), exam.name(other), lid.value);
      if (symptom.summary.empty())
        symptom.summary = pairs.size() == 1
                              ? text
                              : fmt::format("{}, and {} clash", text, counted(pairs.size() - 1, "more pair"));
      exam.observe(symptom, other, text, {{"lid", std::uint64_t{lid.value}}});
      for (const PortRef port : {one, other}) exam.blame_port(symptom, port);
    }
    symptom.action =
        "Look for a second subnet manager, or for two subnets that were joined, and have the master assign "
        "LIDs again (opensm --reassign_lids).";
  }
}

}  // namespace

void find_duplicate_ids(Examination& exam) {
  find_duplicate_guids(exam);
  find_duplicate_lids(exam);
}

}  // namespace fabscope::rules
