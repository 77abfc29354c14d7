// A counter at its maximum is blind, not clean.
#include <algorithm>
#include <set>

#include "diagnose/fabric/rules.h"
#include "diagnose/saturation.h"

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

}  // namespace

void find_saturated_counters(Examination& exam) {
  std::vector<BlindPort> found;
  for (const PortRef socket : exam.sockets) {
    for (const PortRef port : exam.ends(socket)) {
      BlindPort blind{port};
      for (const evidence::CounterInfo& info : evidence::kCounters) {
        if (!exam.fabric[port].has_link() || !exam.fabric.latest.at(port).is_saturated(info.counter))
          continue;
        blind.titles.emplace_back(info.title);
        blind.mask |= reset_bit(info.counter);
        blind.matters = blind.matters || hides_faults(info.counter);
      }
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
                                found.front().matters ? "errors" : "congestion", listed(names));
  finding.action = fmt::format("Reset them and check again; fabscope itself never does. {}: {}",
                               found.size() == 1 ? "The command" : "Each has its command, the first",
                               reset_command(exam, found.front()));
}

}  // namespace fabscope::diagnose
