#include "packets/flow/tap_quality.h"

#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/text/units.h"
#include "packets/flow/flow_table.h"

namespace fabscope::packets {
namespace {

using model::Flow;
using model::kMostlyBlind;
using model::SequenceStats;

/// Whether `hits` in `trials` would come about less than once in a hundred times, if each trial hit by
/// `chance` alone. It uses the Chernoff bound on the binomial distribution.
bool is_beyond_chance(std::uint64_t hits, std::uint64_t trials, double chance) {
  constexpr double kSignificance = 0.01;
  const double seen = share(hits, trials);
  if (seen <= chance) return false;
  if (chance == 0) return true;
  double divergence = seen * std::log(seen / chance);
  if (seen < 1) divergence += (1 - seen) * std::log((1 - seen) / (1 - chance));
  return static_cast<double>(trials) * divergence > -std::log(kSignificance);
}

/// Of the reliable flows from one host to another.
struct PathCounts {
  void add(const Flow& flow) {
    const SequenceStats& stats = flow.sequence;
    seen += stats.psns - std::min(stats.psns, stats.missed());
    missed += stats.scattered_misses;
    before_tap += stats.lost.before_tap.count;
    after_tap += stats.lost.after_tap.count;
    losses += stats.lost.total().count;
    reordering_naks += stats.reordering_naks.count;
    late += stats.reordered.count;
    duplicates += stats.duplicates.count;
    retransmitted += stats.retransmitted;
    lacks_replies = lacks_replies || (stats.retransmitted > 0 && !flow.replies_seen());
  }

  std::uint64_t seen = 0;
  std::uint64_t missed = 0;
  std::uint64_t before_tap = 0;
  std::uint64_t after_tap = 0;
  std::uint64_t losses = 0;
  std::uint64_t reordering_naks = 0;
  std::uint64_t late = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t retransmitted = 0;
  bool lacks_replies = false;
  bool is_sampled = false;
};

/// Says on which side of the tap the losses were, as far as the tap can show that.
void place_losses(SequenceStats& stats, const PathCounts& path, double miss_share) {
  model::Losses& lost = stats.lost;
  const std::uint64_t placed = path.before_tap + path.after_tap;
  const bool loses_before = path.missed == 0 || is_beyond_chance(path.before_tap, placed, miss_share);
  // A loss before the tap looks like one after it if the NAK is missed, and the start of the retransmission
  // is too.
  const double start_missed = miss_share + share(path.before_tap, path.seen);
  const bool loses_after =
      is_beyond_chance(path.after_tap, placed, (path.lacks_replies ? 1 : miss_share) * start_missed);

  model::Tally missed = std::exchange(stats.first_seen_in_retransmission, {});
  if (loses_before && miss_share < kMostlyBlind) {
    const auto by_chance =
        static_cast<std::uint64_t>(std::llround(miss_share * static_cast<double>(stats.retransmitted)));
    const std::uint64_t beyond = missed.count - std::min(missed.count, by_chance);
    lost.before_tap.add(missed.first, beyond);
    missed.count -= beyond;
  }
  stats.missed_by_capture.add(missed);

  constexpr double kOften = 0.1;
  if (miss_share >= kMostlyBlind || (miss_share >= kOften && !loses_before && !loses_after)) {
    lost = {.unplaced = lost.total()};
  } else if (loses_before && !loses_after) {
    lost.before_tap.add(std::exchange(lost.after_tap, {}));
  } else if (!loses_before && path.after_tap > 0) {
    lost.after_tap.add(std::exchange(lost.before_tap, {}));
  }
}

/// Takes for retransmissions the late packets and the repeats that a missed NAK or original accounts for.
void recognise_retransmissions(SequenceStats& stats, const PathCounts& path, double miss_share) {
  // Any of the original, the NAK and the start of the retransmission may be what was missed.
  const double chance = 1 - std::pow(1 - miss_share, 3);
  const std::uint64_t episodes = path.losses + path.reordering_naks;
  const std::uint64_t out_of_turn = path.retransmitted + path.late + path.duplicates;
  if (path.missed == 0 || (episodes == 0 && (miss_share < kMostlyBlind || path.duplicates == 0))) return;
  // With no loss to compare with, only a tap that is nearly blind could have made all NAKs look like
  // reordering.
  if (path.losses == 0 && miss_share < kMostlyBlind) return;
  if (is_beyond_chance(path.reordering_naks, episodes, chance)) return;

  stats.lost.unplaced.add(std::exchange(stats.reordering_naks, {}));
  for (auto [tally, on_path] :
       {std::pair{&stats.reordered, path.late}, {&stats.duplicates, path.duplicates}}) {
    if (!*tally || is_beyond_chance(on_path, out_of_turn, chance)) continue;
    if (!stats.lost.total() && episodes == 0) stats.lost.unplaced.add(tally->first);
    stats.retransmitted += std::exchange(*tally, {}).count;
  }
}

/// A switch reports its samples in batches, and several switches may report one flow. So neither their order
/// nor their times mean anything.
void keep_only_naks(Flow& flow) {
  flow.sequence = {.psns = flow.sequence.psns,
                   .lost = {.unplaced = flow.sequence_naks},
                   .missed_by_capture = flow.sequence.missed_by_capture,
                   .unexplained_gaps = flow.sequence.unexplained_gaps,
                   .scattered_misses = flow.sequence.scattered_misses};
  flow.ack_latency.reset();
  flow.reply_lead.reset();
  flow.landmark.reset();
}

}  // namespace

void allow_for_tap(model::Capture& capture) {
  std::unordered_map<HostPair, PathCounts, OwnHash> paths;
  for (const model::Path& path : capture.paths) {
    if (path.sampling_rate == 0) continue;
    paths[{path.src, path.dst}].is_sampled = true;
    paths[{path.dst, path.src}].is_sampled = true;
  }
  for (const Flow& flow : capture.flows) {
    if (flow.sequence.scattered_misses > 0 || flow.sequence.first_seen_in_retransmission)
      paths[{flow.src, flow.dst}];
  }
  if (paths.empty()) return;

  std::vector<std::pair<Flow*, const PathCounts*>> affected;
  for (Flow& flow : capture.flows) {
    const auto path = paths.find({flow.src, flow.dst});
    if (path == paths.end()) continue;
    if (flow.is_reliable()) path->second.add(flow);
    affected.emplace_back(&flow, &path->second);
  }
  for (const auto& [flow, path] : affected) {
    flow->tap_miss_share = share(path->missed, path->missed + path->seen);
    if (path->is_sampled) {
      keep_only_naks(*flow);
    } else if (flow->is_reliable()) {
      place_losses(flow->sequence, *path, flow->tap_miss_share);
      recognise_retransmissions(flow->sequence, *path, flow->tap_miss_share);
    }
  }
}

}  // namespace fabscope::packets
