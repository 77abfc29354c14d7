// Packets that a port refused. Multicast, a host that has left and a tool's own queries all cause some, and
// no cable is to blame, so they are only ever a note.
#include "rules/fabric/rules.h"
#include "rules/link/link.h"

namespace fabscope::rules {

void find_dropped_packets(Examination& exam) {
  struct Drop {
    Role role;
    Kind kind;
    std::string_view topic;
    std::string_view what;
    std::string_view action;
  };
  const std::array<Drop, 3> drops{{
      {Role::no_route_drops, Kind::route_broken, "relay-errors", "packets that it had no route for",
       "If this goes on, look for a job that still sends to a host that has left."},
      {Role::partition_drops, Kind::host_config, "constraint-errors",
       "packets of a partition that it is not in", "Check the P_Keys that the job uses."},
      {Role::management_drops, Kind::congestion, "management", "management packets",
       "Look for a tool that floods the fabric with queries."},
  }};
  std::vector<PortRef> ports = exam.fabric.ports();
  std::erase_if(ports, [&](PortRef port) {
    return std::ranges::none_of(drops, [&](const Drop& drop) { return exam.delta(port, drop.role) > 0; });
  });
  for (const Drop& drop : drops) {
    Symptom* note = nullptr;
    for (const PortRef port : ports) {
      for (const auto& [counter, is_saturated, total] : exam.fabric.latest.at(port).entries()) {
        if (info_of(counter).role != drop.role) continue;
        const std::uint64_t delta = exam.delta(port, counter);
        // Omni-Path's manager scores these itself.
        if (static_cast<double>(delta) < std::max(exam.thresholds.discards, 1.0) ||
            exam.fabric.subnets[exam.fabric[port].subnet].is_omni_path())
          continue;
        if (note == nullptr) {
          note = &exam.add(drop.kind, Fault::other, Severity::info, Certainty::confirmed,
                           std::string(drop.topic));
          note->summary = fmt::format("{} dropped {}", exam.name(port), drop.what);
          note->action = drop.action;
        }
        exam.blame_port(*note, port);
        note->counters.emplace(info_of(counter).key);
        exam.observe_counters(*note, port,
                              fmt::format("at {}, {} increased by {} in {}", exam.name(port),
                                          info_of(counter).name(), grouped(delta), readable(exam.span(port))),
                              {{delta_key(info_of(counter).key), delta}});
      }
    }
  }
}

}  // namespace fabscope::rules
