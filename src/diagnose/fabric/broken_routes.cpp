// Routes that end short of their destination, or never.
#include <algorithm>

#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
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

void observe_break(const Examination& exam, Finding& finding, const Break& broken) {
  if (finding.evidence.size() >= kMaxObservations) return;
  exam.observe(finding, broken.at, break_text(exam, broken),
               {{"routes", broken.routes},
                {"destinations", broken.destinations},
                {"end", std::string(name_of(broken.end))}});
}

void report_unrouted(Examination& exam) {
  std::vector<PortRef> ports = exam.census.unrouted;
  std::erase_if(ports, [&](PortRef port) {
    return exam.cause_at(port) != nullptr && exam.cause_at(port)->kind != Kind::link_degraded;
  });
  if (ports.empty()) return;
  Finding& finding =
      exam.add(Kind::route_broken, Severity::critical, Certainty::confirmed, "to/" + exam.key(ports.front()));
  std::vector<std::string> names;
  for (const PortRef port : ports) {
    names.push_back(exam.name(port));
    exam.blame_port(finding, port);
    exam.explain(finding, port);
    exam.observe(finding, port,
                 fmt::format("the tables have no entry for LID {} of {}", exam.fabric.lid_of(port).value,
                             names.back()));
  }
  finding.summary = "No route leads to " + listed(names);
  finding.action = kReroute;
}

/// The subnet manager wrote all the tables, so all the breaks of one sort are one finding.
void report_breaks(Examination& exam, std::vector<Break> breaks, bool loops) {
  if (breaks.empty()) return;
  std::ranges::sort(breaks, {},
                    [&](const Break& one) { return std::pair(exam.fabric.nodes[one.at.node].guid, one.at); });
  Finding& finding = exam.add(Kind::route_broken, Severity::critical, Certainty::confirmed,
                              (loops ? "loop/" : "at/") + exam.key(breaks.front().at));
  std::ranges::stable_sort(breaks, std::greater(), &Break::routes);
  std::uint64_t routes = 0;
  std::vector<std::string> names;
  for (const Break& broken : breaks) {
    routes += broken.routes;
    names.push_back(exam.name(broken.at));
    exam.blame_port(finding, broken.at);
    if (exam.fabric[broken.at].peer) exam.blame_cable(finding, broken.at);
    observe_break(exam, finding, broken);
  }
  finding.summary = fmt::format("{} between hosts {} at {}", counted(routes, "route"),
                                loops ? "go round a loop" : "come to a dead end", listed(names));
  finding.action = kReroute;
}

}  // namespace

void find_broken_routes(Examination& exam) {
  report_unrouted(exam);
  std::vector<Break> loops;
  std::vector<Break> dead_ends;
  for (const Break& broken : exam.census.breaks) {
    // Routes still point at a cable that has only just failed.
    Finding* cause = broken.end == End::dead_port ? exam.cause_at(broken.at) : nullptr;
    if (cause != nullptr) {
      cause->severity = Severity::critical;
      observe_break(exam, *cause, broken);
    } else {
      (broken.end == End::loop ? loops : dead_ends).push_back(broken);
    }
  }
  report_breaks(exam, std::move(loops), true);
  report_breaks(exam, std::move(dead_ends), false);
}

}  // namespace fabscope::diagnose
