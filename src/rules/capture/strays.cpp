// The odd lost, late or doubled packet, which every busy fabric has.
#include <map>
#include <set>
#include <tuple>

#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

/// A flow's cost is set against at least this long, so that a short capture does not make much of
/// microseconds.
constexpr Duration kShortestFlow = 100ms;
constexpr Duration kNeverCheap = 1s;

bool may_be_stray(const PacketSymptom& symptom) {
  return symptom.severity == Severity::warning && symptom.cause.empty() &&
         (symptom.kind == Kind::packet_loss || symptom.kind == Kind::reordering ||
          symptom.kind == Kind::duplication);
}

bool is_cheap(const PacketSymptom& symptom, const Thresholds& thresholds) {
  const Flow* flow = symptom.flow;
  // Without retransmissions, what goes missing is lost to the application. Without requests, the cost is
  // unknown.
  if (flow == nullptr || flow->request_packets == 0 || !flow->is_reliable() ||
      flow->tap_miss_share >= model::kMostlyBlind || flow->sequence.stall)
    return false;
  const Duration lost = flow->sequence.time_lost();
  return lost < kNeverCheap &&
         share(nanoseconds(lost), nanoseconds(std::max(flow->duration(), kShortestFlow))) <
             thresholds.time_lost_share;
}

/// Packets that go missing in a row, and draw one NAK, are one event.
std::uint64_t episodes_of(const PacketSymptom& symptom) {
  const Flow& flow = *symptom.flow;
  const std::uint64_t episodes = flow.sequence_naks.count + flow.sequence.timeouts.count;
  const bool all_were_seen = symptom.kind == Kind::packet_loss && episodes > 0 && flow.tap_miss_share == 0 &&
                             !flow.sequence.lost_replies.total();
  return all_were_seen ? std::min(symptom.events.count, episodes) : symptom.events.count;
}

using Ends = std::pair<Address, Address>;
/// Maps a sender and a receiver to what they are counted under.
using Pooling = Ends (*)(Address, Address);

Ends by_pair(Address from, Address to) { return std::minmax(from, to); }

/// Takes out the symptoms whose pool has more events of their kind than is usual for its packets.
void keep_rare(std::vector<PacketSymptom*>& symptoms, Pooling pool, const Thresholds& thresholds) {
  std::map<std::tuple<const Capture*, Kind, Ends>, std::uint64_t> events;
  std::map<const Capture*, std::map<Ends, std::uint64_t>> packets;
  for (const PacketSymptom* symptom : symptoms) {
    if (!symptom->supporting)
      events[{symptom->capture, symptom->kind, pool(symptom->from, symptom->to)}] += episodes_of(*symptom);
    const auto [sent, is_new] = packets.try_emplace(symptom->capture);
    if (!is_new) continue;
    for (const model::Path& path : symptom->capture->paths)
      sent->second[pool(path.src, path.dst)] += path.packets;
  }
  std::erase_if(symptoms, [&](const PacketSymptom* symptom) {
    const Ends ends = pool(symptom->from, symptom->to);
    const std::uint64_t count = events[{symptom->capture, symptom->kind, ends}];
    return static_cast<double>(count) >= thresholds.stray_losses &&
           share(count, packets[symptom->capture][ends]) >= thresholds.loss_share;
  });
}

}  // namespace

void demote_strays(PacketSymptoms& symptoms, const Thresholds& thresholds) {
  std::vector<PacketSymptom*> strays;
  for (PacketSymptom& symptom : symptoms) {
    if (may_be_stray(symptom) && is_cheap(symptom, thresholds)) strays.push_back(&symptom);
  }
  // One each from many peers, or between many pairs, adds up.
  keep_rare(strays, by_pair, thresholds);
  keep_rare(strays, [](Address /*from*/, Address to) { return Ends(to, to); }, thresholds);
  keep_rare(strays, [](Address /*from*/, Address /*to*/) { return Ends(); }, thresholds);

  // What hurts one flow between two hosts is no stray in their other flows, nor at another tap.
  const std::set<const PacketSymptom*> harmless(strays.begin(), strays.end());
  std::set<std::pair<Kind, Ends>> hurt;
  for (const PacketSymptom& symptom : symptoms) {
    if (symptom.severity != Severity::info && !harmless.contains(&symptom))
      hurt.emplace(symptom.kind, by_pair(symptom.from, symptom.to));
  }
  for (PacketSymptom* symptom : strays) {
    if (hurt.contains({symptom->kind, by_pair(symptom->from, symptom->to)})) continue;
    symptom->severity = Severity::info;
    symptom->cause = kStrayCause;
  }
}

}  // namespace fabscope::rules
