// Nodes that did not answer.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

using Subject = model::UnansweredQuery::Subject;

std::vector<model::UnansweredQuery> in_stable_order(const model::Fabric& fabric) {
  std::vector<model::UnansweredQuery> unanswered = fabric.unanswered;
  std::ranges::sort(unanswered, {}, [&](const model::UnansweredQuery& query) {
    return std::tuple(fabric.nodes[query.port.node].guid, query.port, query.subject);
  });
  return unanswered;
}

/// The node's own port, and those that the query for its counters had to cross.
std::vector<model::NamedPort> ports_crossed_by(const Examination& exam, const model::UnansweredQuery& query) {
  const model::Fabric& fabric = exam.fabric;
  std::vector ports{named_port(fabric, query.port)};
  const auto& origin = fabric.subnets[fabric[query.port].subnet].origin;
  if (!origin || query.subject != Subject::counters) return ports;
  for (const model::Route& route :
       {topology::trace(fabric, *origin, query.port), topology::trace(fabric, query.port, *origin)}) {
    std::vector<PortRef> exits = route.exits;
    const NodeIndex last =
        exits.empty() ? route.from.node : fabric[exits.back()].peer.value_or(route.from).node;
    const PortRef dead_end{last, fabric.nodes[last].route_to(fabric.lid_of(route.to))};
    if (route.end != model::Route::End::arrived && fabric.has(dead_end)) exits.push_back(dead_end);
    for (const PortRef exit : exits) ports.push_back(named_port(fabric, exit));
  }
  return ports;
}

bool may_be_barred_by_partition(const model::Fabric& fabric, const model::UnansweredQuery& query) {
  return query.subject == Subject::counters &&
         fabric.subnets[fabric[query.port].subnet].is_asked_by_limited_member;
}

void note_limited_membership(const Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  std::map<std::size_t, std::uint64_t> barred;
  for (const model::UnansweredQuery& query : fabric.unanswered) {
    if (may_be_barred_by_partition(fabric, query)) ++barred[fabric[query.port].subnet];
  }
  for (const auto& [subnet, count] : barred) {
    exam.coverage.doubts.push_back(fmt::format(
        "{} gave no counters to {}, which is not a full member of the default partition (P_Key 0xffff); run "
        "fabscope on the subnet manager's host, or make this port a full member in partitions.conf",
        counted(count, "node"), fabric.subnets[subnet].source));
  }
}

void word_silent_neighbours(const std::vector<std::string>& names, Symptom& finding) {
  finding.summary = names.size() == 1 ? fmt::format(
                                            "Nothing answers at the far end of {}: the device there has "
                                            "hung, or the cable passes nothing",
                                            names.front())
                                      : fmt::format(
                                            "Nothing answers at the far ends of {}: one switch that they all "
                                            "lead to has hung, or several devices have",
                                            listed(names));
  finding.action =
      "Follow the cable and restart the device there; --baseline would name it. If the subnet has an M_Key, "
      "give it with --m-key-file.";
}

void word_silent_nodes(const Examination& exam, Symptom& finding, Symptom::Members members) {
  constexpr std::size_t kMaxHungAtOnce = 10;
  // One node may have left several queries unanswered.
  finding.cables.clear();
  finding.ports.clear();
  std::optional<PortRef> last;
  for (const Symptom* member : members) {
    if (std::exchange(last, member->port) == member->port) continue;
    finding.ports.push_back(member->ports.front());
    finding.cables.insert(finding.cables.end(), member->cables.begin(), member->cables.end());
  }
  finding.summary = fmt::format("{} left queries unanswered, so faults there would not show",
                                listed(names_of(exam, members)));
  finding.action =
      "Run the check again, with a longer --timeout if the fabric is busy. A node that stays silent has a "
      "hung driver or firmware, or a lossy link on the way to it.";
  if (finding.hosts.size() <= kMaxHungAtOnce) return;
  finding.certainty = Certainty::one_of;
  finding.may_lie_elsewhere = true;
  finding.action =
      "So many hosts have one cause: a lossy link near this host, a busy fabric, or a partition or key that "
      "bars the queries. Run the check from the subnet manager's host, with a longer --timeout.";
}

}  // namespace

void find_silent_neighbours(Examination& exam) {
  for (const model::UnansweredQuery& query : in_stable_order(exam.fabric)) {
    if (query.subject != Subject::neighbour) continue;
    Symptom& symptom = exam.add(Kind::no_response, Fault::silent_neighbour, Severity::warning,
                                Certainty::one_of, exam.key(query.port));
    symptom.use = Use::finding;
    exam.blame_cable(symptom, symptom.port = query.port);
    exam.set_places(symptom, {&query.port, 1});
    exam.observe(symptom, query.port,
                 fmt::format("{} has a link; from its far end, {}", exam.name(query.port), query.reason));
    // One hung switch and several hung devices look alike from outside.
    symptom.group = "silent neighbours";
    symptom.finish = [&exam](Symptom& finding, Symptom::Members members) {
      word_silent_neighbours(names_of(exam, members), finding);
    };
  }
}

void find_silent_nodes(Examination& exam) {
  note_limited_membership(exam);
  for (const model::UnansweredQuery& query : in_stable_order(exam.fabric)) {
    if (query.subject == Subject::neighbour || may_be_barred_by_partition(exam.fabric, query)) continue;
    const PortRef node = exam.fabric.addressed(query.port);
    Symptom& symptom = exam.add(Kind::no_response, Fault::unanswered_query, Severity::warning,
                                Certainty::confirmed, "queries/" + exam.key(node));
    symptom.placing = Placing::one_of;
    symptom.subjects = ports_crossed_by(exam, query);
    exam.blame_port(symptom, symptom.port = node);
    if (exam.fabric[node].peer) exam.blame_cable(symptom, node);
    exam.observe(
        symptom, query.port,
        fmt::format("the {} of {}: {}", name_of(query.subject), exam.name(query.port), query.reason));
    symptom.group = "silent nodes";
    symptom.finish = [&exam](Symptom& finding, Symptom::Members members) {
      word_silent_nodes(exam, finding, members);
    };
  }
}

}  // namespace fabscope::rules
