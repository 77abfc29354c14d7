// Routes that end short of their destination, or never.
#include <algorithm>

#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

using Break = topology::RouteCensus::Break;
using End = model::Route::End;

constexpr std::string_view kReroute =
    "Have the subnet manager route the fabric again (for OpenSM, kill -HUP), and read its log if the fault "
    "stays.";

std::string break_text(const Examination& exam, const Break& broken) {
  const std::string what =
      fmt::format("{} to {}, such as {} (LID {})", counted(broken.routes, "route"),
                  counted(broken.destinations, "LID"), exam.name(broken.to), broken.lid.value);
  if (broken.end == End::no_entry) return fmt::format("{} has no entry for {}", exam.name(broken.at), what);
  if (broken.end == End::wrong_node)
    return fmt::format("{} delivers to the wrong adapter {}", exam.name(broken.at), what);
  if (broken.end == End::dead_port)
    return fmt::format("{} has no cable, and is the way out for {}",
                       broken.at.number == 0 ? "a port of " + exam.name(broken.at) : exam.name(broken.at),
                       what);
  std::string lap = exam.name({broken.at.node, 0});
  for (const PortRef exit : topology::trace(exam.fabric, {broken.at.node, 0}, broken.to, broken.lid).exits)
    lap += " -> " + exam.name({exam.fabric[exit].peer.value_or(exit).node, 0});
  return fmt::format("the loop {} catches {}", lap, what);
}

void report_unrouted(Examination& exam, PortRef port) {
  Symptom& symptom = exam.add(Kind::route_broken, Fault::unrouted_port, Severity::critical,
                              Certainty::confirmed, "to/" + exam.key(port));
  symptom.use = Use::finding;
  exam.blame_port(symptom, symptom.port = port);
  exam.observe(symptom, port,
               fmt::format("the tables have no entry for LID {} of {}", exam.fabric.lid_of(port).value,
                           exam.name(port)));
  symptom.action = kReroute;
  symptom.group = "unrouted";
  symptom.finish = [&exam](Symptom& finding, Symptom::Members members) {
    finding.summary = "No route leads to " + listed(names_of(exam, members));
  };
}

/// The subnet manager wrote all the tables, so all the breaks of one sort are one finding.
void report_break(Examination& exam, const Break& broken, bool with_evidence) {
  const bool loops = broken.end == End::loop;
  // Routes still point at a cable that has only just failed.
  Symptom& symptom =
      exam.add(Kind::route_broken, broken.end == End::dead_port ? Fault::dead_end : Fault::broken_routes,
               Severity::critical, Certainty::confirmed, loops ? "loop/" : "at/");
  exam.blame_port(symptom, symptom.port = broken.at);
  if (exam.fabric[broken.at].peer) exam.blame_cable(symptom, broken.at);
  if (with_evidence)
    exam.observe(symptom, broken.at, break_text(exam, broken),
                 {{"routes", broken.routes},
                  {"destinations", broken.destinations},
                  {"end", std::string(name_of(broken.end))}});
  symptom.amount = broken.routes;
  symptom.action = kReroute;
  symptom.group = symptom.id;
  symptom.finish = [&exam, loops](Symptom& finding, Symptom::Members members) {
    std::uint64_t routes = 0;
    for (const Symptom* member : members) routes += member->amount;
    finding.id += exam.key(std::ranges::min(members, {}, [&](const Symptom* member) {
                             return std::pair(exam.fabric.nodes[member->port.node].guid, member->port);
                           })->port);
    finding.summary =
        fmt::format("{} between hosts {} at {}", counted(routes, "route"),
                    loops ? "go round a loop" : "come to a dead end", listed(names_of(exam, members)));
  };
}

}  // namespace

void find_broken_routes(Examination& exam) {
  for (const PortRef port : exam.census.unrouted) report_unrouted(exam, port);
  std::vector<Break> breaks = exam.census.breaks;
  std::ranges::sort(breaks, {}, [&](const Break& one) {
    return std::tuple(UINT64_MAX - one.routes, exam.fabric.nodes[one.at.node].guid, one.at);
  });
  // A loop is traced to describe it, and a finding shows only the first few.
  std::size_t loops = 0;
  for (const Break& broken : breaks)
    report_break(exam, broken, broken.end != End::loop || ++loops <= kMaxObservations);
}

}  // namespace fabscope::rules
