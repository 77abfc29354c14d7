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

  Symptom& symptom = exam.add(Kind::counter_saturated, Fault::other,
                              found.front().stuck.hide_faults ? Severity::warning : Severity::info,
                              Certainty::confirmed, "fabric");
  std::vector<std::string> names;
  std::set<PortRef> cables;
  for (const BlindPort& blind : found) {
    names.push_back(exam.name(blind.port));
    exam.blame_port(symptom, blind.port);
    if (cables.insert(exam.fabric.first_end(blind.port)).second) exam.blame_cable(symptom, blind.port);
    // Every port is spelt out, since each has its own command.
    Symptom one;
    exam.observe_counters(
        one, blind.port,
        fmt::format("{}; to reset: {}", blind.stuck.text(names.back()), reset_command(exam, blind)),
        {{"reset_command", reset_command(exam, blind)}});
    symptom.evidence.push_back(std::move(one.evidence.front()));
    symptom.stores.merge(one.stores);
  }
  exam.count_pairs(symptom, std::vector(cables.begin(), cables.end()));
  symptom.summary = summary_of_stuck_counters(names, found.front().stuck.hide_faults);
  symptom.action = fmt::format("Reset them and check again; fabscope itself never does. {}: {}",
                               found.size() == 1 ? "The command" : "Each has its command, the first",
                               reset_command(exam, found.front()));
}

}  // namespace fabscope::rules
