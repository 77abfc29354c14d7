#include "verdict/clean_path.h"

#include "verdict/explanation.h"
#include "verdict/symptoms.h"

namespace fabscope::verdict {
namespace {

/// False also if the evidence does not reach over the period.
bool was_quiet(const Activity& activity, const model::Fabric& fabric, model::PortRef port,
               const Period& period) {
  const model::PortCounters& earlier = fabric.earlier.at(port);
  const model::PortCounters& latest = fabric.latest.at(port);
  const auto counts_losses = [](const auto& entry) {
    return counts_lost_packets(info_of(entry.counter).role);
  };
  if (latest.find(Role::physical_errors) == nullptr || latest.find(Role::discards) == nullptr ||
      latest.at < period.last ||
      std::ranges::any_of(
          latest.entries(), [&](const auto& entry) { return entry.is_saturated && counts_losses(entry); }))
    return false;
  if (const model::History* history = activity.store_covering(period))
    return !counted_harm(*history, id_of(fabric, port), period);
  const bool was_watched = !earlier.empty() && earlier.at <= period.first;
  return std::ranges::none_of(latest.entries(), [&](const auto& entry) {
    return counts_losses(entry) && (was_watched ? delta(earlier, latest, entry.counter) : entry.value) > 0;
  });
}

/// The host that every lost packet was on its way to when the tap saw it.
std::optional<Address> sole_loser(const model::Finding& finding) {
  std::set<Address> losers;
  for (const model::Flow* flow : finding.flows) {
    for (const auto& [losses, receiver] :
         {std::pair(&flow->sequence.lost, flow->dst), {&flow->sequence.lost_replies, flow->src}}) {
      if (losses->before_tap || losses->unplaced) return std::nullopt;
      if (losses->after_tap) losers.insert(receiver);
    }
  }
  return losers.size() == 1 ? std::optional(*losers.begin()) : std::nullopt;
}

void blame_hosts_for_loss(model::Finding& finding) {
  const auto loser = std::ranges::find(finding.addresses, sole_loser(finding).value_or(Address()));
  if (loser != finding.addresses.end()) {
    finding.hosts = {finding.hosts.at(static_cast<std::size_t>(loser - finding.addresses.begin()))};
    finding.addresses = {*loser};
  }
  finding.certainty = std::min(
      finding.certainty, finding.hosts.size() == 1 ? model::Certainty::likely : model::Certainty::one_of);
  finding.action =
      fmt::format("Run 'fabscope check --local' on {}, and read dmesg there for the adapter and PCIe.",
                  finding.hosts.empty() ? "the hosts" : listed(finding.hosts));
}

}  // namespace

void judge_by_clean_path(Symptom& finding, const std::set<model::PortRef>& routes, const Period& period,
                         const Context& context, const Activity& activity) {
  const model::Evidence& evidence = context.evidence;
  if (!evidence.fabric || routes.empty() ||
      (finding.kind != Kind::packet_loss && finding.kind != Kind::peer_silent &&
       finding.kind != Kind::corruption))
    return;
  const model::Fabric& fabric = *evidence.fabric;
  if (!std::ranges::all_of(routes,
                           [&](model::PortRef port) { return was_quiet(activity, fabric, port, period); }))
    return;

  const std::uint64_t cables = routes.size() / 2;
  add_evidence(
      finding,
      {{fabric.subnets[fabric[*routes.begin()].subnet].source_of(model::Subnet::Field::counters).source,
        fmt::format("the {} on the way counted no errors and no discards", counted(cables, "cable")),
        {{"clean_cables", cables}}}});
  finding.summary += "; the path is clean";
  // A switch's memory can damage a packet, and give it a good link checksum afterwards.
  if (finding.kind == Kind::corruption) return;
  if (finding.kind == Kind::packet_loss) blame_hosts_for_loss(finding);
  finding.summary += fmt::format(", which points at {}{}", finding.hosts.size() > 1 ? "one of " : "",
                                 finding.hosts.empty() ? "the hosts" : listed(finding.hosts));
  finding.action.insert(0, "Leave the cables alone. ");
}

}  // namespace fabscope::verdict
