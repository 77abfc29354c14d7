// A counter at its maximum is blind, not clean. So is one whose value is impossible.
#include <algorithm>
#include <set>

#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

struct BlindPort {
  PortRef port;
  std::vector<std::string> titles;
  std::uint32_t mask = 0;
  bool matters = false;
};

std::string reset_command(const Examination& exam, const BlindPort& blind) {
  const Lid lid = exam.fabric.lid_of(blind.port);
  if (blind.mask == 0) return fmt::format("perfquery -T -R {} {}", lid.value, blind.port.number);
  return fmt::format("perfquery -R {} {} {:#x}", lid.value, blind.port.number, blind.mask);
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
  for (const auto& entry : fabric.latest.at(port).entries()) {
    const model::CounterInfo& info = info_of(entry.counter);
    // A sound link at 400 Gb/s corrects 2^32 blocks within weeks, and no rule goes by them.
    if (info.role == Role::corrected_errors || !fabric.latest.at(port).is_saturated(info.counter)) continue;
    blind.titles.emplace_back(info.title);
    blind.mask |= info.reset_bit;
    const bool is_of_restarts =
        info.role == Role::link_downs && hosts_restart_often && faces_a_host(fabric, port);
    blind.matters = blind.matters || (shows_link_faults(info.role) && !is_of_restarts);
  }
  return blind;
}

void note_refused_values(const Examination& exam) {
  std::vector<std::string> refused;
  for (const PortRef socket : exam.link_ends) {
    for (const PortRef port : exam.ends(socket)) {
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
  for (const PortRef socket : exam.link_ends) {
    for (const PortRef port : exam.ends(socket)) {
      BlindPort blind = blindness_of(exam.fabric, port, hosts_restart_often);
      if (!blind.titles.empty()) found.push_back(std::move(blind));
    }
  }
  if (found.empty()) return;
  std::ranges::stable_partition(found, &BlindPort::matters);

  Finding& finding =
      exam.add(Kind::counter_saturated, found.front().matters ? Severity::warning : Severity::info,
               Certainty::confirmed, "fabric");
  std::vector<std::string> names;
  std::set<PortRef> cables;
  for (const BlindPort& blind : found) {
    names.push_back(exam.name(blind.port));
    exam.blame_port(finding, blind.port);
    if (cables.insert(exam.fabric.first_end(blind.port)).second) exam.blame_cable(finding, blind.port);
    // Every port is spelt out, since each has its own command.
    finding.evidence.push_back(
        {exam.fabric.subnets[exam.fabric[blind.port].subnet].source,
         fmt::format("{} has {} at the maximum; to reset: {}", names.back(),
                     listed(blind.titles, blind.titles.size()), reset_command(exam, blind)),
         {{"guid", exam.fabric.nodes[blind.port.node].guid.text()},
          {"port", std::uint64_t{blind.port.number}},
          {"reset_command", reset_command(exam, blind)}}});
  }
  exam.count_pairs(finding, std::vector(cables.begin(), cables.end()));
  finding.summary = fmt::format("Counters are stuck at their maximum on {}, so new {} would not show: {}",
                                counted(found.size(), "port"),
                                found.front().matters ? "errors" : "waits, drops or restarts", listed(names));
  finding.action = fmt::format("Reset them and check again; fabscope itself never does. {}: {}",
                               found.size() == 1 ? "The command" : "Each has its command, the first",
                               reset_command(exam, found.front()));
}

}  // namespace fabscope::diagnose
