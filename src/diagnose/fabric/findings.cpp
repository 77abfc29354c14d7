#include <algorithm>
#include <set>
#include <utility>

#include "base/text/text.h"
#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

void count_examined(const Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  auto& examined = exam.coverage.examined;
  std::set<std::string_view> hosts;
  for (const char* key :
       {"adapters", "switches", "forwarding_tables", "ports_with_counters", "unnamed_adapters"})
    examined[key] += 0;
  for (const model::Node& node : fabric.nodes) {
    if (node.host) hosts.insert(*node.host);
    if (node.type == model::NodeType::adapter) ++examined["adapters"];
    if (node.type == model::NodeType::adapter && !node.host) ++examined["unnamed_adapters"];
    if (node.is_switch()) ++examined["switches"];
    if (!node.forwarding.empty()) ++examined["forwarding_tables"];
  }
  for (const PortRef port : fabric.ports()) {
    if (!fabric.latest.at(port).empty()) ++examined["ports_with_counters"];
  }
  examined["subnets"] = fabric.subnets.size();
  examined["hosts"] = hosts.size();
  examined["cables"] = fabric.cables().size();
  examined["routes"] = exam.census.routes - exam.census.unknown_routes;
}

void note_skipped(const Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  model::Coverage& coverage = exam.coverage;
  if (coverage.examined["cables"] == 0)
    coverage.doubts.push_back(fabric.subnets.front().source + " shows no cables");
  if (fabric.latest.empty()) {
    coverage.skipped.push_back(
        {"counters", "no port counters were read, so errors, flaps and congestion would not show"});
  } else if (fabric.earlier.empty()) {
    coverage.skipped.push_back({"counters", "one sweep cannot show which counters are rising"});
  }
  if (!exam.baseline)
    coverage.skipped.push_back(
        {"cabling", exam.past.empty() ? "a missing or moved cable shows only against a --baseline"
                                      : "a cable that was lost or moved before recording began, or without "
                                        "--nodelist over a day ago, shows only against a --baseline"});
  if (!fabric.has_routes() && coverage.examined["switches"] > 0) {
    coverage.skipped.push_back({"routes", "there are no forwarding tables; dump_fts prints them"});
  } else if (exam.census.unknown_routes > 0) {
    coverage.skipped.push_back(
        {"routes", fmt::format("{} of {} reach a switch whose table is not known",
                               grouped(exam.census.unknown_routes), counted(exam.census.routes, "route"))});
  }
  const auto has_long_lid = [&](PortRef port) { return fabric.lid_of(port) != fabric.routed_lid_of(port); };
  if (std::ranges::any_of(fabric.ports(), has_long_lid))
    coverage.skipped.push_back({"routes", "those to LIDs above 0xbfff are not followed"});
  if (fabric.has_routes() && fabric.routes_adaptively())
    coverage.skipped.push_back(
        {"routes", "routing is adaptive, so paths and counts of host pairs are approximate"});
}

void note_share_of_counters(const Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  if (std::ranges::count(fabric.unanswered, model::UnansweredQuery::Subject::counters,
                         &model::UnansweredQuery::subject) == 0)
    return;
  std::uint64_t linked = 0;
  std::uint64_t read = 0;
  for (const PortRef port : fabric.ports()) {
    linked += fabric[port].has_link() ? 1U : 0U;
    read += fabric[port].has_link() && !fabric.latest.at(port).empty() ? 1U : 0U;
  }
  if (read == linked) return;
  exam.coverage.skipped.push_back(
      {"counters", fmt::format("those of {} of the {} with a link were read ({})", grouped(read),
                               counted(linked, "port"), percent(share(read, linked)))});
  exam.coverage.partial.push_back({fabric.subnets.front().source, "counters", share(read, linked)});
}

void note_silent(const Examination& exam) {
  for (const model::UnansweredQuery& silence : exam.fabric.unanswered) {
    model::SilentNode silent{named_port(exam.fabric, silence.port), {}, silence.subject, silence.reason};
    if (silence.subject == model::UnansweredQuery::Subject::neighbour) {
      silent.via = std::exchange(silent.port, {});
      const auto was = exam.baseline ? exam.baseline->matching.was(silence.port) : std::nullopt;
      if (exam.baseline && was)
        silent.port = named_port(exam.baseline->fabric, exam.baseline->fabric[*was].peer.value_or(*was));
    }
    exam.coverage.silent.push_back(std::move(silent));
  }
}

/// By name, which a plan and a topology spell alike.
std::vector<std::string> culprit_names(const Finding& finding) {
  const auto name = [](const model::NamedPort& port) {
    return fmt::format("{}:{}", lower_case(port.host.value_or(port.name)), port.number.value_or(0));
  };
  std::vector<std::string> names;
  names.reserve(finding.cables.size() + finding.ports.size());
  for (const model::Cable& cable : finding.cables)
    names.push_back(std::min(name(cable.ends[0]), name(cable.ends[1])) +
                    std::max(name(cable.ends[0]), name(cable.ends[1])));
  std::ranges::transform(finding.ports, std::back_inserter(names), name);
  return names;
}

}  // namespace

std::vector<Finding> fabric_findings(const model::Fabric& fabric, const model::Fabric* baseline,
                                     const model::Policy& policy, model::Coverage& coverage, const Past& past,
                                     std::span<const std::string> job) {
  Examination exam(fabric, baseline, policy, coverage, past, job);
  count_examined(exam);
  note_skipped(exam);
  note_silent(exam);
  note_share_of_counters(exam);
  for (const auto rule : kFabricRules) rule(exam);
  for (Finding& finding : exam.findings) {
    std::ranges::sort(finding.hosts);
    finding.hosts.erase(std::ranges::unique(finding.hosts).begin(), finding.hosts.end());
  }
  doubt_unsettled_findings(exam);
  for (Finding& finding : exam.findings) {
    if (finding.severity != Severity::info && finding.cables.size() + finding.ports.size() > 1)
      finding.id += '/' + fingerprint(culprit_names(finding));
  }
  return {std::make_move_iterator(exam.findings.begin()), std::make_move_iterator(exam.findings.end())};
}

}  // namespace fabscope::diagnose
