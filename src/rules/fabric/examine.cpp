#include <algorithm>
#include <unordered_set>
#include <utility>

#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

void count_examined(const Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  auto& examined = exam.coverage.examined;
  std::unordered_set<std::string_view> hosts;
  std::uint64_t& adapters = examined["adapters"];
  std::uint64_t& unnamed_adapters = examined["unnamed_adapters"];
  std::uint64_t& switches = examined["switches"];
  std::uint64_t& tables = examined["forwarding_tables"];
  std::uint64_t& ports_with_counters = examined["ports_with_counters"];
  for (const model::Node& node : fabric.nodes) {
    if (node.host) hosts.insert(*node.host);
    if (node.type == model::NodeType::adapter) ++adapters;
    if (node.type == model::NodeType::adapter && !node.host) ++unnamed_adapters;
    if (node.is_switch()) ++switches;
    if (!node.forwarding.empty()) ++tables;
  }
  for (const PortRef port : fabric.ports()) {
    if (!fabric.latest.at(port).empty() && !fabric.subnets[fabric[port].subnet].survey) ++ports_with_counters;
  }
  for (const model::Subnet& subnet : fabric.subnets) {
    if (!subnet.survey) continue;
    ports_with_counters += subnet.survey->ports;
    examined["surveyed_ports"] += subnet.survey->ports;
  }
  examined["subnets"] = fabric.subnets.size();
  examined["hosts"] = hosts.size();
  examined["cables"] = static_cast<std::uint64_t>(
      std::ranges::count_if(exam.link_ends, [&](PortRef port) { return fabric[port].peer.has_value(); }));
  examined["routes"] = exam.census.routes - exam.census.unknown_routes;
}

void note_skipped(const Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  model::Coverage& coverage = exam.coverage;
  if (coverage.examined.contains("surveyed_ports")) {
    coverage.skipped.push_back(
        {"link-rates", "ibqueryerrors shows only the ports that have errors; give a topology too"});
  } else if (coverage.examined["cables"] == 0 && fabric.physical.empty()) {
    coverage.doubts.push_back(fabric.subnets.front().source + " shows no cables");
  }
  for (const model::Subnet& subnet : fabric.subnets) {
    if (subnet.has_skipped_counters && !subnet.merged.contains(model::Subnet::Field::counters))
      coverage.doubts.push_back(subnet.source +
                                " has no port counters, so the links' errors were not checked");
  }
  if (coverage.examined["ports_with_counters"] == 0) {
    coverage.skipped.push_back(
        {"counters", "no port counters were read, so errors, flaps and congestion would not show"});
  } else if (fabric.earlier.empty()) {
    coverage.skipped.push_back(
        {"counters",
         "the fabric's counters were read once, and one sweep cannot show which counters are rising"});
  }
  if (!exam.baseline)
    coverage.skipped.push_back(
        {"cabling", exam.histories.empty()
                        ? "a missing or moved cable shows only against a --baseline"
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
  for (const model::UnansweredQuery& query : exam.fabric.unanswered) {
    model::SilentNode silent{named_port(exam.fabric, query.port), {}, query.subject, query.reason};
    if (query.subject == model::UnansweredQuery::Subject::neighbour) {
      silent.via = std::exchange(silent.port, {});
      const auto was = exam.baseline ? exam.baseline->matching.was(query.port) : std::nullopt;
      if (exam.baseline && was)
        silent.port = named_port(exam.baseline->fabric, exam.baseline->fabric[*was].peer.value_or(*was));
    }
    exam.coverage.silent.push_back(std::move(silent));
  }
}

/// A cabling plan and a topology.conf know neither GUIDs nor LIDs.
bool is_only_a_plan(const model::Evidence& evidence) {
  if (!evidence.fabric || evidence.baseline || !evidence.meshes.empty() || !evidence.captures.empty() ||
      !evidence.hosts.empty())
    return false;
  const model::Fabric& fabric = *evidence.fabric;
  return !fabric.subnets.front().survey && std::ranges::none_of(fabric.ports(), [&](model::PortRef port) {
    return fabric.nodes[port.node].guid || fabric.lid_of(port);
  });
}

}  // namespace

Symptoms fabric_symptoms(const model::Fabric& fabric, const model::Fabric* baseline, const Context& context) {
  const auto exam = std::make_shared<Examination>(fabric, baseline, context);
  count_examined(*exam);
  note_skipped(*exam);
  note_silent(*exam);
  note_share_of_counters(*exam);
  for (const auto rule : kFabricRules) rule(*exam);
  doubt_unsettled_symptoms(*exam);
  for (Symptom& symptom : exam->symptoms) {
    symptom.origin = symptom.stores.empty() ? model::Origin::fabric : model::Origin::fabric_store;
    // The examination must last until its symptoms have become findings.
    if (symptom.finish)
      symptom.finish = [exam, finish = std::move(symptom.finish)](
                           Symptom& finding, Symptom::Members members) { finish(finding, members); };
  }
  return std::exchange(exam->symptoms, {});
}

Symptoms examine_fabric(const Context& context) {
  const model::Evidence& evidence = context.evidence;
  if (!evidence.fabric) {
    context.coverage.skipped.push_back(
        {"fabric", "only a live or saved fabric shows cables, switches and routes"});
    return {};
  }
  if (is_only_a_plan(evidence))
    context.coverage.doubts.push_back(
        evidence.fabric->subnets.front().source +
        " is only a plan of the cables; give it with mesh results, or with --baseline");
  return fabric_symptoms(*evidence.fabric, evidence.baseline ? &*evidence.baseline : nullptr, context);
}

std::vector<std::string> names_of(const Examination& exam, Symptom::Members members) {
  std::vector<std::string> names;
  for (const Symptom* member : members) {
    if (std::string name = exam.name(member->port); names.empty() || names.back() != name)
      names.push_back(std::move(name));
  }
  return names;
}

}  // namespace fabscope::rules
