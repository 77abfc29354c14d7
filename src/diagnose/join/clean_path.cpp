// A flow in trouble, on a route whose counters saw nothing.
#include "diagnose/bit_errors.h"
#include "diagnose/join/join.h"
#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

using evidence::Counter;

struct Period {
  Time first = Time::max();
  Time last;
};

/// The counters in which a packet that the fabric lost or damaged would show.
std::vector<Counter> loss_counters() {
  std::vector<Counter> counters(kPhysicalErrors.begin(), kPhysicalErrors.end());
  counters.insert(counters.end(), {Counter::link_downs, Counter::rcv_relay_errors, Counter::xmit_discards,
                                   Counter::xmit_constraint_errors, Counter::rcv_constraint_errors,
                                   Counter::congestion_discards});
  return counters;
}

bool rose_during(const evidence::History& history, const evidence::PortId& port, std::string_view counter,
                 const Period& period) {
  const auto counters = history.spells.find(port);
  if (counters == history.spells.end()) return false;
  const auto spells = counters->second.find(counter);
  // A rise shows in the sweep after it, which may be one of several that were merged.
  return spells != counters->second.end() &&
         std::ranges::any_of(spells->second, [&](const evidence::Spell& spell) {
           return spell.last >= period.first && spell.first <= period.last + 10min;
         });
}

/// False also if the evidence does not reach over the period.
bool was_quiet(const evidence::Evidence& evidence, const evidence::Fabric& fabric, evidence::PortRef port,
               const Period& period) {
  static const std::vector<Counter> kCounters = loss_counters();
  const evidence::PortCounters& earlier = fabric.earlier.at(port);
  const evidence::PortCounters& latest = fabric.latest.at(port);
  if (latest.empty() || latest.at < period.last) return false;
  const auto history = std::ranges::find_if(evidence.histories, [&](const evidence::History& each) {
    return each.is_of_fabric && each.first <= period.first && each.last >= period.last;
  });
  return std::ranges::all_of(kCounters, [&](Counter counter) {
    if (latest.is_saturated(counter)) return false;
    if (history != evidence.histories.end())
      return !rose_during(*history, {fabric.nodes[port.node].guid, port.number}, info_of(counter).key,
                          period);
    const bool was_watched = !earlier.empty() && earlier.at <= period.first;
    return was_watched ? rise(earlier, latest, counter) == 0 : latest.get(counter).value_or(0) == 0;
  });
}

}  // namespace

void judge_by_clean_path(evidence::Finding& finding, const std::set<evidence::PortRef>& routes,
                         const evidence::Evidence& evidence) {
  if (!evidence.fabric || finding.kind == evidence::Kind::congestion) return;
  const evidence::Fabric& fabric = *evidence.fabric;
  Period period;
  for (const evidence::Flow* flow : finding.flows)
    period = {std::min(period.first, flow->first_seen), std::max(period.last, flow->last_seen)};
  if (!std::ranges::all_of(routes,
                           [&](evidence::PortRef port) { return was_quiet(evidence, fabric, port, period); }))
    return;

  const std::uint64_t cables = routes.size() / 2;
  finding.evidence.insert(
      finding.evidence.begin() + (finding.evidence.empty() ? 0 : 1),
      {fabric.subnets[fabric[*routes.begin()].subnet].source,
       fmt::format("the {} on the way counted no errors and no discards", counted(cables, "cable")),
       {{"clean_cables", cables}}});
  const std::string hosts = finding.hosts.empty() ? "the hosts" : listed(finding.hosts);
  if (finding.hosts.size() > 1) finding.certainty = evidence::Certainty::one_of;
  finding.summary += fmt::format("; the path is clean, which points at {}{}",
                                 finding.hosts.size() > 1 ? "one of " : "", hosts);
  finding.action = fmt::format(
      "Leave the cables alone. Run 'fabscope check --local' on {}, and read dmesg there for the adapter and "
      "PCIe.",
      hosts);
}

}  // namespace fabscope::diagnose
