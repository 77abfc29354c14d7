#include "packets/flow/retransmit_episodes.h"

#include <algorithm>

namespace fabscope::packets {
namespace {

model::Tally& tally_for(RetransmitEpisode::Loss loss, model::SequenceStats& stats) {
  switch (loss) {
    case RetransmitEpisode::Loss::before_tap: return stats.lost.before_tap;
    case RetransmitEpisode::Loss::after_tap: return stats.lost.after_tap;
    case RetransmitEpisode::Loss::reply_before_tap: return stats.lost_replies.before_tap;
    case RetransmitEpisode::Loss::reply_after_tap: return stats.lost_replies.after_tap;
    case RetransmitEpisode::Loss::unplaced: break;
  }
  return stats.lost.unplaced;
}

void close(const RetransmitEpisode& episode, model::SequenceStats& stats) {
  const bool is_own_event =
      episode.cause == RetransmitEpisode::Cause::nak || episode.cause == RetransmitEpisode::Cause::timeout;
  if (episode.reordered) {
    if (episode.cause == RetransmitEpisode::Cause::nak) stats.reordering_naks.add(episode.opened);
    // What filled the gaps was the originals, arriving late.
    stats.retransmitted -= episode.gaps_filled;
    stats.reordered.add(episode.opened, episode.gaps_filled);
    return;
  }
  if (!is_own_event) return;
  if (episode.cause == RetransmitEpisode::Cause::nak && episode.acknowledged && !episode.retransmitted)
    ++stats.unseen_retransmissions;
  tally_for(episode.loss, stats).add(episode.opened);
  const std::uint32_t accounted_for =
      std::max(episode.sent_before_capture, episode.loss == RetransmitEpisode::Loss::before_tap ? 1U : 0U);
  stats.first_seen_in_retransmission.add(episode.opened,
                                         episode.gaps_filled - std::min(episode.gaps_filled, accounted_for));
}

}  // namespace

RetransmitEpisode& RetransmitEpisodes::open(const RetransmitEpisode& episode, model::SequenceStats& stats) {
  if (open_.size() == kMaxOpen) {
    close(open_.front(), stats);
    open_.erase(open_.begin());
  }
  return open_.emplace_back(episode);
}

RetransmitEpisode* RetransmitEpisodes::find(Position at, Position span) {
  const auto found = std::find_if(open_.rbegin(), open_.rend(), [&](const RetransmitEpisode& episode) {
    return episode.at >= at && episode.at < at + span;
  });
  return found == open_.rend() ? nullptr : &*found;
}

void RetransmitEpisodes::close_all(model::SequenceStats& stats) {
  for (const RetransmitEpisode& episode : open_) close(episode, stats);
  open_.clear();
}

}  // namespace fabscope::packets
