// The rules about a fabric, one topic a file.
#pragma once

#include "rules/fabric/examination.h"

namespace fabscope::rules {

void find_duplicate_ids(Examination& exam);
void find_quarantined_nodes(Examination& exam);
void find_weak_links(Examination& exam);
void find_physical_faults(Examination& exam);
void find_high_scores(Examination& exam);
void add_link_history(Examination& exam);
void find_absent_nodes(Examination& exam);
void find_changed_cables(Examination& exam);
void find_missing_rails(Examination& exam);
void find_silent_neighbours(Examination& exam);
void find_restarts(Examination& exam);
void find_bad_links(Examination& exam);
void judge_lifetime_totals(Examination& exam);
void find_degraded_links(Examination& exam);
void find_manager_faults(Examination& exam);
void find_broken_routes(Examination& exam);
void find_credit_loops(Examination& exam);
void find_route_imbalance(Examination& exam);
void find_congestion(Examination& exam);
void find_silent_nodes(Examination& exam);
void find_saturated_counters(Examination& exam);
void find_dropped_packets(Examination& exam);
void note_undated_totals(Examination& exam);
void find_hot_chips(Examination& exam);
void note_changed_devices(Examination& exam);
void report_tool_remarks(Examination& exam);

/// After the rules.
void doubt_unsettled_symptoms(Examination& exam);

inline constexpr std::array kFabricRules{
    find_duplicate_ids,     find_quarantined_nodes, find_absent_nodes,       find_changed_cables,
    find_silent_neighbours, find_missing_rails,     find_restarts,           find_bad_links,
    find_weak_links,        find_degraded_links,    find_manager_faults,     find_broken_routes,
    find_credit_loops,      find_route_imbalance,   find_congestion,         find_high_scores,
    add_link_history,       find_silent_nodes,      find_saturated_counters, find_dropped_packets,
    judge_lifetime_totals,  find_hot_chips,         note_changed_devices,    report_tool_remarks,
    note_undated_totals,    find_physical_faults,
};

/// Runs them all on the evidence's fabric.
Symptoms examine_fabric(const Context& context);
/// The same on another one. `baseline` may be null.
Symptoms fabric_symptoms(const model::Fabric& fabric, const model::Fabric* baseline, const Context& context);

/// The names of the ports that the members of a group are about.
std::vector<std::string> names_of(const Examination& exam, Symptom::Members members);

/// A further sentence for the action of a finding about the cable in `port`, with a blank before it, or
/// nothing.
std::string advice_until_repair(const Examination& exam, PortRef port);

/// Whether the node at its far end is not in the fabric, being quarantined or having another's GUID.
inline bool has_stranger(const model::Fabric& fabric, PortRef port) {
  return std::ranges::count(fabric.quarantined, port, &model::Quarantine::behind) > 0 ||
         std::ranges::count(fabric.duplicate_guids, port, &model::DuplicateGuid::seen_from) > 0;
}

/// Whether `port` has a link, and yet nothing is known of its far end.
inline bool leads_to_silence(const model::Fabric& fabric, PortRef port) {
  return fabric.has(port) && fabric[port].has_link() && !fabric[port].peer;
}

}  // namespace fabscope::rules
