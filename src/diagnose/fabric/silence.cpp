// Nodes that did not answer.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

using Subject = model::UnansweredQuery::Subject;

std::vector<model::UnansweredQuery> in_stable_order(const model::Fabric& fabric) {
  std::vector<model::UnansweredQuery> unanswered = fabric.unanswered;
  std::ranges::sort(unanswered, {}, [&](const model::UnansweredQuery& silence) {
    return std::tuple(fabric.nodes[silence.port.node].guid, silence.port, silence.subject);
  });
  return unanswered;
}

/// The finding that already explains the node's own cable, or one that its counters would have had to cross.
Finding* cause_of_silence(const Examination& exam, const model::UnansweredQuery& silence) {
  const model::Fabric& fabric = exam.fabric;
  if (Finding* own = exam.cause_at(silence.port)) return own;
  const auto& origin = fabric.subnets[fabric[silence.port].subnet].origin;
  if (!origin || silence.subject != Subject::counters) return nullptr;
  for (const model::Route& route :
       {topology::trace(fabric, *origin, silence.port), topology::trace(fabric, silence.port, *origin)}) {
    std::vector<PortRef> exits = route.exits;
    const NodeIndex last =
        exits.empty() ? route.from.node : fabric[exits.back()].peer.value_or(route.from).node;
    const PortRef dead_end{last, fabric.nodes[last].route_to(fabric.lid_of(route.to))};
    if (route.end != model::Route::End::arrived && fabric.has(dead_end)) exits.push_back(dead_end);
    for (const PortRef exit : exits) {
      Finding* cause = exam.cause_at(exit);
      if (cause != nullptr && cause->kind != Kind::link_degraded && cause->kind != Kind::congestion)
        return cause;
    }
  }
  return nullptr;
}

bool may_be_barred_by_partition(const model::Fabric& fabric, const model::UnansweredQuery& silence) {
  return silence.subject == Subject::counters &&
         fabric.subnets[fabric[silence.port].subnet].is_asked_by_limited_member;
}

void note_limited_membership(const Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  std::map<std::size_t, std::uint64_t> barred;
  for (const model::UnansweredQuery& silence : fabric.unanswered) {
    if (may_be_barred_by_partition(fabric, silence)) ++barred[fabric[silence.port].subnet];
  }
  for (const auto& [subnet, count] : barred) {
    exam.coverage.doubts.push_back(fmt::format(
        "{} gave no counters to {}, which is not a full member of the default partition (P_Key 0xffff); run "
        "fabscope on the subnet manager's host, or make this port a full member in partitions.conf",
        counted(count, "node"), fabric.subnets[subnet].source));
  }
}

}  // namespace

void find_silent_neighbours(Examination& exam) {
  std::vector<model::UnansweredQuery> unanswered = in_stable_order(exam.fabric);
  std::erase_if(unanswered, [&](const model::UnansweredQuery& silence) {
    return silence.subject != Subject::neighbour || exam.cause_at(silence.port) != nullptr;
  });
  if (unanswered.empty()) return;

  // One hung switch and several hung devices look alike from outside.
  Finding& finding =
      exam.add(Kind::no_response, Severity::warning, Certainty::one_of, exam.key(unanswered.front().port));
  std::vector<std::string> names;
  for (const model::UnansweredQuery& silence : unanswered) {
    names.push_back(exam.name(silence.port));
    exam.blame_cable(finding, silence.port);
    exam.explain(finding, silence.port);
    exam.observe(finding, silence.port,
                 fmt::format("{} has a link; from its far end, {}", names.back(), silence.reason));
  }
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

void find_silent_nodes(Examination& exam) {
  constexpr std::size_t kMaxHungAtOnce = 10;
  note_limited_membership(exam);
  Finding* finding = nullptr;
  std::vector<std::string> names;
  std::optional<PortRef> last;
  for (const model::UnansweredQuery& silence : in_stable_order(exam.fabric)) {
    if (silence.subject == Subject::neighbour || may_be_barred_by_partition(exam.fabric, silence)) continue;
    const std::string text =
        fmt::format("the {} of {}: {}", name_of(silence.subject), exam.name(silence.port), silence.reason);
    if (Finding* cause = cause_of_silence(exam, silence)) {
      exam.observe(*cause, silence.port, text);
      continue;
    }
    const PortRef node = exam.fabric.addressed(silence.port);
    if (finding == nullptr)
      finding =
          &exam.add(Kind::no_response, Severity::warning, Certainty::confirmed, "queries/" + exam.key(node));
    exam.observe(*finding, silence.port, text);
    if (std::exchange(last, node) == node) continue;
    names.push_back(exam.name(node));
    exam.blame_port(*finding, node);
    if (exam.fabric[node].peer) exam.blame_cable(*finding, node);
  }
  if (finding == nullptr) return;
  finding->summary = fmt::format("{} left queries unanswered, so faults there would not show", listed(names));
  finding->action =
      "Run the check again, with a longer --timeout if the fabric is busy. A node that stays silent has a "
      "hung driver or firmware, or a lossy link on the way to it.";
  if (std::set(finding->hosts.begin(), finding->hosts.end()).size() <= kMaxHungAtOnce) return;
  finding->certainty = Certainty::one_of;
  finding->may_lie_elsewhere = true;
  finding->action =
      "So many hosts have one cause: a lossy link near this host, a busy fabric, or a partition or key that "
      "bars "
      "the queries. Run the check from the subnet manager's host, with a longer --timeout.";
}

}  // namespace fabscope::diagnose
