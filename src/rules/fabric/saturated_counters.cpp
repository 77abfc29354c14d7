// A counter at its maximum is blind, not clean. So is one whose value is impossible.
#include <algorithm>
#include <set>

#include "rules/fabric/rules.h"
#include "rules/link/link.h"

namespace fabscope::rules {
namespace {

struct BlindPort {
  PortRef port;
  StuckCounters stuck;
};

std::string reset_command(const Examination& exam, const BlindPort& blind) {
  const Lid lid = exam.fabric.lid_of(blind.port);
  if (blind.stuck.reset_mask == 0) return fmt::format("perfquery -T -R {} {}", lid.value, blind.port.number);
  return fmt::format("perfquery -R {} {} {:#x}", lid.value, blind.port.number, blind.stuck.reset_mask);
}

bool faces_a_host(const model::Fabric& fabric, PortRef port) {
  const auto& peer = fabric[port].peer;
  return fabric.nodes[port.node].is_switch() && peer &&
         fabric.nodes[peer->node].type == model::NodeType::adapter;
}

/// Where hosts are switched off whenever they are idle, their switch ports all fill their counts of
/// link-downs. Elsewhere a full one is of a link that flaps. An adapter's own count starts again with its
/// host.
bool do_hosts_restart_often(const model::Fabric& fabric) {
  constexpr std::uint64_t kManyRestarts = 64;
  std::size_t ports = 0;
  std::size_t often_down = 0;
  for (const PortRef port : fabric.ports()) {
    if (!faces_a_host(fabric, port)) continue;
    ++ports;
    const auto* downs = fabric.latest.at(port).find(Role::link_downs);
    if (downs != nullptr && downs->value >= kManyRestarts) ++often_down;
  }
  return often_down > 1 && 2 * often_down > ports;
}

BlindPort blindness_of(const model::Fabric& fabric, PortRef port, bool hosts_restart_often) {
  BlindPort blind{port};
  if (!fabric[port].has_link()) return blind;
  for (const auto& [counter, is_saturated, total] : fabric.latest.at(port).entries()) {
    if (!is_saturated) continue;
    const model::CounterInfo& info = info_of(counter);
    const bool did_hide_faults = blind.stuck.hide_faults;
    blind.stuck.add(info, info.name());
    if (info.role == Role::link_downs && hosts_restart_often && faces_a_host(fabric, port))
      blind.stuck.hide_faults = did_hide_faults;
  }
  return blind;
}

void note_refused_values(const Examination& exam) {
  std::vector<std::string> refused;
  for (const PortRef link_end : exam.link_ends) {
    for (const PortRef port : exam.ends(link_end)) {
      for (const Counter counter : exam.fabric[port].refused_counters)
        refused.push_back(fmt::format("{} of {}", info_of(counter).title, exam.name(port)));
    }
  }
  if (refused.empty()) return;
  exam.coverage.examined["refused_counter_values"] = refused.size();
  exam.coverage.skipped.push_back(
      {"counters", fmt::format("{} of 2^63 or more cannot be true, and went unused: {}",
                               counted(refused.size(), "64-bit value"), listed(refused))});
}

void word_blind_ports(const Examination& exam, const BlindPort& first, Symptom& finding,
                      Symptom::Members members) {
  std::set<PortRef> cables;
  // Every port is spelt out, since each has its own command.
  finding.evidence.clear();
  for (const Symptom* member : members) {
    finding.evidence.push_back(member->evidence.front());
    if (!cables.insert(exam.fabric.first_end(member->port)).second) continue;
    Symptom cable;
    exam.blame_cable(cable, member->port);
    finding.cables.push_back(std::move(cable.cables.front()));
    std::ranges::move(cable.hosts, std::back_inserter(finding.hosts));
  }
  std::ranges::sort(finding.hosts);
  finding.hosts.erase(std::ranges::unique(finding.hosts).begin(), finding.hosts.end());
  exam.count_pairs(finding, std::vector(cables.begin(), cables.end()));
  finding.summary = summary_of_stuck_counters(names_of(exam, members), first.stuck.hide_faults);
  finding.action = fmt::format(
      "{}eset them and check again; fabscope itself never does. {}: {}",
      first.stuck.hide_faults ? "A bad cable fills such a counter, so note which they are. Then r" : "R",
      members.size() == 1 ? "The command" : "Each has its command, the first", reset_command(exam, first));
}

}  // namespace

void find_saturated_counters(Examination& exam) {
  note_refused_values(exam);
  const bool hosts_restart_often = do_hosts_restart_often(exam.fabric);
  std::vector<BlindPort> found;
  for (const PortRef link_end : exam.link_ends) {
    for (const PortRef port : exam.ends(link_end)) {
      BlindPort blind = blindness_of(exam.fabric, port, hosts_restart_often);
      if (!blind.stuck.names.empty()) found.push_back(std::move(blind));
    }
  }
  if (found.empty()) return;
  std::ranges::stable_partition(found, [](const BlindPort& blind) { return blind.stuck.hide_faults; });

  const auto all = std::make_shared<const std::vector<BlindPort>>(std::move(found));
  for (std::size_t index = 0; index < all->size(); ++index) {
    const BlindPort& blind = (*all)[index];
    Symptom& symptom = exam.add(Kind::counter_saturated, Fault::stuck_counter,
                                blind.stuck.hide_faults ? Severity::warning : Severity::info,
                                Certainty::confirmed, "fabric");
    exam.blame_port(symptom, blind.port);
    exam.observe_counters(
        symptom, blind.port,
        fmt::format("{}; to reset: {}", blind.stuck.text(exam.name(blind.port)), reset_command(exam, blind)),
        {{"reset_command", reset_command(exam, blind)}});
    std::tie(symptom.port, symptom.amount, symptom.use) = std::tuple(blind.port, index, Use::finding);
    symptom.group = symptom.id;
    symptom.finish = [&exam, all](Symptom& finding, Symptom::Members members) {
      word_blind_ports(exam, (*all)[members.front()->amount], finding, members);
    };
  }
}

}  // namespace fabscope::rules
