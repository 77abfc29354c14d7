#include "packets/flow/setbacks.h"

#include <algorithm>

namespace fabscope::packets {
namespace {

evidence::Tally& tally_for(Setback::Loss loss, evidence::SequenceStats& stats) {
  switch (loss) {
    case Setback::Loss::before_tap: return stats.lost.before_tap;
    case Setback::Loss::after_tap: return stats.lost.after_tap;
    case Setback::Loss::reply_before_tap: return stats.lost_replies.before_tap;
    case Setback::Loss::reply_after_tap: return stats.lost_replies.after_tap;
    case Setback::Loss::unplaced: break;
  }
  return stats.lost.unplaced;
}

void close(const Setback& setback, evidence::SequenceStats& stats) {
  const bool is_own_event = setback.cause == Setback::Cause::nak || setback.cause == Setback::Cause::timeout;
  if (setback.reordered) {
    if (setback.cause == Setback::Cause::nak) stats.reordering_naks.add(setback.opened);
    // What filled the gaps was the originals, arriving late.
    stats.retransmitted -= setback.gaps_filled;
    stats.reordered.add(setback.opened, setback.gaps_filled);
    return;
  }
  if (!is_own_event) return;
  if (setback.cause == Setback::Cause::nak && setback.acknowledged && !setback.resent) ++stats.unseen_resends;
  tally_for(setback.loss, stats).add(setback.opened);
  const std::uint32_t accounted_for =
      std::max(setback.sent_before_capture, setback.loss == Setback::Loss::before_tap ? 1U : 0U);
  stats.first_seen_in_resend.add(setback.opened,
                                 setback.gaps_filled - std::min(setback.gaps_filled, accounted_for));
}

}  // namespace

Setback& Setbacks::open(const Setback& setback, evidence::SequenceStats& stats) {
  if (open_.size() == kMostOpen) {
    close(open_.front(), stats);
    open_.erase(open_.begin());
  }
  return open_.emplace_back(setback);
}

Setback* Setbacks::find(Position at, Position span) {
  const auto found = std::find_if(open_.rbegin(), open_.rend(), [&](const Setback& setback) {
    return setback.at >= at && setback.at < at + span;
  });
  return found == open_.rend() ? nullptr : &*found;
}

void Setbacks::close_all(evidence::SequenceStats& stats) {
  for (const Setback& setback : open_) close(setback, stats);
  open_.clear();
}

}  // namespace fabscope::packets
