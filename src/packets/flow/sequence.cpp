#include "packets/flow/sequence.h"

#include <utility>

namespace fabscope::packets {

using model::Moment;
using Cause = RetransmitEpisode::Cause;
using Loss = RetransmitEpisode::Loss;

bool Sequence::on_surprise(const Request& request) {
  if (!started_) {
    started_ = true;
    first_ = first_seen_ = acknowledged_ = next_ = cursor_ = request.at;
  }
  was_omitted_ = omitted_.fill(request.at, request.span);
  // A sender with selective repeat retransmits one packet and goes on where it was.
  constexpr Position kLongestLostTail = 2;
  const bool is_selective =
      recovery_ == Recovery::go_back && request.at >= next_ && next_ - cursor_ > kLongestLostTail;
  if (const Position end = std::min(request.at, next_);
      cursor_ < end && cursor_ < recovering_until_ && !is_selective) {
    omitted_.fill(cursor_, end - cursor_);
    omitted_.open(cursor_, end, request.when);
  }
  if (request.at >= next_) {
    end_run();
    gaps_.open(next_, request.at, request.when);
    advance(request);
    return true;
  }
  reach_back_to(request.at, request.when);
  const bool unseen = gaps_.fill(request.at, request.span);
  on_old(request, unseen);
  // A read whose first response was stamped before it.
  if (unseen && request.at + request.span > next_) extend_to(request.at + request.span);
  return unseen;
}

/// The capture began after `at` was first sent, or `at` was overtaken by the first packet.
void Sequence::reach_back_to(Position at, Moment when) {
  if (at >= first_) return;
  gaps_.open(at, first_, when);
  if (acknowledged_ == first_) acknowledged_ = at;
  first_ = at;
}

Position Sequence::due() const {
  const RetransmitEpisode* latest = episodes_.latest();
  return latest != nullptr && !latest->retransmitted && !latest->acknowledged ? std::min(latest->at, cursor_)
                                                                              : cursor_;
}

void Sequence::correct_answers(std::optional<Position> next) {
  answered_ = next.has_value();
  acknowledged_ = std::clamp(next.value_or(first_), first_, next_);
  timer_.cancel();
}

void Sequence::skip_to(Position next, Moment when) {
  gaps_.open(next_, next, when);
  extend_to(next);
}

void Sequence::on_old(const Request& request, bool unseen) {
  if (recovery_ == Recovery::none) {
    (unseen ? stats_.reordered : stats_.duplicates).add(request.when);
    return;
  }
  RetransmitEpisode* episode = episodes_.find(request.at, request.span);
  if (episode != nullptr && !episode->retransmitted) {
    on_asked_for(request, *episode, unseen);
  } else if (is_timeout(request, unseen, episode)) {
    on_timeout(request, unseen);
    count_retransmission(request, unseen, episodes_.latest());
  } else if (!unseen && request.at == last_ && request.at >= disordered_until_) {
    stats_.duplicates.add(request.when);
  } else if (request.at < recovering_until_ && (answered_ || (request.at > last_ && !in_run_))) {
    // One NAK draws one retransmission, so the copy before this one was the original.
    if (episode != nullptr && episode->retransmission_unproven) note_disorder(episode->at);
    on_recovering(request, unseen);
  } else {
    on_unexplained(request, unseen);
  }
}

void Sequence::on_asked_for(const Request& request, RetransmitEpisode& episode, bool unseen) {
  const Time now = request.when.time;
  episode.retransmitted = now;
  episode.retransmission_unproven = unseen;
  const Duration wait = std::min(elapsed(episode.opened.time, now), idle(now));
  if (episode.cause == Cause::not_ready) {
    accumulate(stats_.rnr_wait, elapsed(episode.opened.time, now));
  } else if (wait >= kLongestDelay) {
    // The sender missed the NAK, or acts only when its timer fires.
    stats_.timeouts.add(request.when);
    count_retry(episode.at, request.when, false);
    accumulate(stats_.timeout_wait, wait);
  } else {
    accumulate(stats_.retransmitting, wait);
  }
  begin_recovery();
  count_retransmission(request, unseen, &episode);
}

bool Sequence::is_timeout(const Request& request, bool unseen, const RetransmitEpisode* episode) const {
  const Time now = request.when.time;
  // After a long silence it is a retry wherever it seems to start, since the tap may miss its first packets.
  if (recovery_ == Recovery::go_back && request.at >= acknowledged_ && request.at != cursor_ &&
      idle(now) >= kLongestDelay)
    return true;
  if (request.at > last_ || (unseen && request.at > acknowledged_)) return false;
  // Where packets may merely be late, a short pause proves nothing.
  const bool may_be_late =
      unseen || disordered_until_ != kNowhere || (episode != nullptr && episode->retransmission_unproven);
  if (idle(now) >= (may_be_late ? kLongestDelay : shortest_timeout())) return true;
  // A sender that keeps sending is never idle, but its timer runs on the oldest packet.
  return request.at == acknowledged_ && request.at != last_ && elapsed(waiting_since_, now) >= kLongestDelay;
}

void Sequence::on_timeout(const Request& request, bool unseen) {
  const Time now = request.when.time;
  const bool stuck_on_gap = answered_ && acknowledged_ < request.at && gaps_.contains(acknowledged_);
  const Position at = stuck_on_gap ? acknowledged_ : request.at;
  stats_.timeouts.add(request.when);
  accumulate(stats_.timeout_wait, idle(now));
  count_retry(at, request.when, false);
  begin_recovery();

  if (RetransmitEpisode* earlier = episodes_.find(at);
      earlier != nullptr && earlier->cause != Cause::not_ready) {
    earlier->retransmission_unproven = false;
    return;
  }
  Loss loss = answered_ && at < acknowledged_ ? Loss::reply_after_tap : Loss::unplaced;
  if (stuck_on_gap || (unseen && at > acknowledged_)) loss = Loss::before_tap;
  open({at, at <= forgiven_through_ ? Cause::echo : Cause::timeout, loss, request.when, now});
}

void Sequence::on_recovering(const Request& request, bool unseen) {
  RetransmitEpisode* latest = episodes_.latest();
  if (request.at <= last_) {
    const bool still_owed = latest != nullptr && !latest->retransmitted && latest->at < request.at;
    if (still_owed && !latest->acknowledged) {
      // The sender has gone back, and the first packet of its retransmission did not reach the tap.
      latest->retransmitted = request.when.time;
    } else if (unseen) {
      // A retransmission runs forward.
      stats_.reordered.add(request.when);
      note_late(request.at);
      follow(request);
      return;
    }
    // The receiver had a packet that it asked for before the sender went back for it.
    for (const RetransmitEpisode& episode : episodes_) {
      if (episode.cause == Cause::nak && episode.acknowledged && !episode.retransmitted &&
          episode.at < request.at) {
        note_disorder(episode.at);
      }
    }
    begin_recovery();
  }
  accumulate(stats_.retransmitting, std::min(idle(request.when.time), kLongestDelay));
  count_retransmission(request, unseen, latest);
}

void Sequence::count_retransmission(const Request& request, bool unseen, RetransmitEpisode* episode) {
  ++stats_.retransmitted;
  follow(request);
  if (episode == nullptr) return;
  if (unseen) ++episode->gaps_filled;
  const bool needless = episode->cause == Cause::nak && episode->acknowledged && episode->at == request.at;
  if (needless || (unseen && episode->reordered)) note_disorder(request.at);
}

void Sequence::on_unexplained(const Request& request, bool unseen) {
  // The receiver had it in time, so only the capture is out of order.
  if (unseen && answered_ && request.at < acknowledged_) return;

  if (!in_run_ || request.at < run_.end) {
    end_run();
    run_ = {request.at,
            request.at,
            request.when,
            0,
            0,
            unseen,
            was_omitted_ || gaps_.contains(request.at - 1),
            request.at >= acknowledged_};
  }
  in_run_ = true;
  run_.end = request.at + request.span;
  ++(unseen ? run_.late : run_.repeats);
  last_ = request.at;
  last_time_ = request.when.time;

  // A long enough run is a sender going back after a NAK that the tap did not see. Where the tap
  // does see replies, that takes more proof.
  const bool after_gap = run_.began_late && run_.repeats > 0;
  const bool goes_back = answered_ ? run_.began_unacknowledged && (after_gap || run_.repeats >= 4)
                                   : after_gap || run_.repeats >= 2;
  if (!goes_back) return;
  const Run run = std::exchange(run_, {});
  begin_recovery();
  cursor_ = run.end;
  open_retransmission(run);
}

void Sequence::open_retransmission(const Run& run) {
  stats_.retransmitted += run.late + run.repeats;
  open({.at = run.start,
        .loss = run.began_late || run.began_omitted ? Loss::before_tap : Loss::after_tap,
        .opened = run.began,
        .retransmitted = run.began.time,
        .retransmission_unproven = run.began_late,
        .gaps_filled = run.late});
}

void Sequence::end_run() {
  constexpr std::size_t kMaxRepeats = 64;
  in_run_ = false;
  const Run run = std::exchange(run_, {});
  if (run.repeats == 0 || run.late > 0 || !run.began_unacknowledged) return close_run(run);
  repeats_.push_back(run);
  if (repeats_.size() <= kMaxRepeats) return;
  close_run(repeats_.front());
  repeats_.erase(repeats_.begin());
}

void Sequence::close_run(const Run& run) {
  stats_.duplicates.add(run.began, run.repeats);
  stats_.reordered.add(run.began, run.late);
  if (run.late > 0) note_late(run.start);
}

/// A packet has passed the tap after a later one.
void Sequence::note_late(Position at) {
  judge_tolerance();
  if (tolerates_disorder_) return;
  if (unchallenged_until_ == kNowhere && at >= recovering_until_) unchallenged_until_ = next_;
  note_disorder(at);
}

/// A receiver that has once taken late packets without a NAK does not mind them (or only the capture
/// reorders), so disorder explains none of its NAKs.
void Sequence::judge_tolerance() {
  if (unchallenged_until_ == kNowhere || acknowledged_ < unchallenged_until_) return;
  tolerates_disorder_ = true;
  unchallenged_until_ = disordered_until_ = kNowhere;
}

/// Once packets are known to overtake each other, that is the simplest account of every episode
/// among those that were then on their way.
void Sequence::note_disorder(Position from) {
  disordered_until_ = next_;
  for (RetransmitEpisode& episode : episodes_) {
    if (episode.at >= from || !episode.acknowledged) episode.reordered = true;
  }
}

void Sequence::begin_recovery() {
  end_run();
  recovering_until_ = next_;
  waiting_since_ = last_time_;
  timer_.cancel();
}

RetransmitEpisode& Sequence::open(RetransmitEpisode episode) {
  // Reordering comes in bursts, and the proof of it does not come with every packet.
  constexpr Position kSpell = 64;
  episode.reordered = episode.at - kSpell < disordered_until_;
  unchallenged_until_ = kNowhere;
  episode.acknowledged = episode.at < acknowledged_;
  // The sender goes back to well before the flow's first packet here, so the capture began in its midst,
  // unless that is where connections start.
  if (first_seen_ - episode.at > 1 && episode.at != 0) {
    episode.sent_before_capture = static_cast<std::uint32_t>(first_seen_ - episode.at);
    if (episode.loss == Loss::before_tap) episode.loss = Loss::unplaced;
  }
  return episodes_.open(episode, stats_);
}

bool Sequence::continues_retries(Position at, bool not_ready) const {
  if (retries_.count == 0) return false;
  if (at == retries_.at && not_ready == retries_.not_ready) return true;
  // The tap may have missed the start of this retry or of the earlier ones, if nothing shows progress.
  return recovery_ == Recovery::go_back && !not_ready && !retries_.not_ready && at < retries_.sent &&
         acknowledged_ <= retries_.acknowledged && (answered_ || !moved_on_ || at < retries_.at);
}

void Sequence::count_retry(Position at, Moment when, bool not_ready) {
  if (!continues_retries(at, not_ready)) {
    retries_ = {.at = at,
                .acknowledged = acknowledged_,
                .sent = next_,
                .waiting_since = waiting_since_,
                .asked = timer_.waiting_since().value_or(last_time_),
                .since = when,
                .not_ready = not_ready};
  }
  retries_.doubtful = at > retries_.at ? retries_.doubtful + 1 : 0;
  retries_.at = std::min(retries_.at, at);
  ++retries_.count;
  retries_.latest = when.time;
  moved_on_ = false;
}

void Sequence::note_recovery(Position next, Time now) {
  for (RetransmitEpisode& episode : episodes_) {
    if (episode.acknowledged || episode.at >= next) continue;
    // Too soon to answer the retransmission, so the original had arrived after all.
    const bool too_soon = episode.retransmitted && !answers_come_early() &&
                          elapsed(*episode.retransmitted, now) < timer_.quickest() / 2;
    if (too_soon && episode.cause == Cause::nak && episode.loss == Loss::after_tap) note_disorder(episode.at);
    episode.acknowledged = true;
  }
}

void Sequence::on_repeated_ack(Position next) {
  const RetransmitEpisode* episode = episodes_.latest();
  // After a real loss the receiver has thrown away all that is retransmitted, and gets nothing twice.
  if (episode != nullptr && episode->cause == Cause::nak && episode->retransmitted && episode->at < next &&
      next <= recovering_until_ && retries_.at != episode->at && !stats_.duplicates && repeats_.empty()) {
    note_disorder(episode->at);
  }
}

void Sequence::on_nak(Position at, Moment when) {
  const bool was_in_run = in_run_;
  end_run();
  if (const auto run = std::ranges::find(repeats_, at, &Run::start); run != repeats_.end()) {
    if (was_in_run && run + 1 == repeats_.end()) {
      begin_recovery();
      cursor_ = run->end;
    }
    open_retransmission(*run);
    repeats_.erase(run);
  }
  reach_back_to(at, when);
  on_ack(at, when);
  judge_tolerance();
  // Said twice, or said after an RNR NAK by a receiver that then saw the rest of the message.
  if (episodes_.find(at) != nullptr || at < acknowledged_) return;
  if (at == next_) skip_to(at + 1, when);

  const bool omitted = omitted_.contains(at);
  const bool still_to_come = at >= cursor_ && at < recovering_until_;
  const bool echo = still_to_come || (omitted && recovery_ == Recovery::piecemeal);
  recovering_until_ = next_;
  timer_.cancel();
  open({at, echo ? Cause::echo : Cause::nak,
        omitted || gaps_.contains(at) ? Loss::before_tap : Loss::after_tap, when});
}

void Sequence::on_not_ready(Position at, Moment when) {
  end_run();
  reach_back_to(at, when);
  on_ack(at, when);
  if (at < acknowledged_) return;
  if (at == next_) skip_to(at + 1, when);
  const RetransmitEpisode* earlier = episodes_.find(at);
  if (earlier != nullptr && earlier->cause == Cause::not_ready && !earlier->retransmitted) return;

  recovering_until_ = next_;
  timer_.cancel();
  count_retry(at, when, true);
  open({at, Cause::not_ready, Loss::unplaced, when});
}

void Sequence::on_reply_lost(Position at, ReplyAtTap reply, Moment when) {
  const bool part_of_retransmission = at < recovering_until_ && at >= cursor_;
  if (RetransmitEpisode* earlier = episodes_.find(at); earlier != nullptr) {
    // A time-out is `on_request`'s to count.
    if (idle(when.time) < kLongestDelay && at != last_) earlier->retransmitted.reset();
  } else if (!part_of_retransmission) {
    RetransmitEpisode& episode = open(
        {at, Cause::nak, reply == ReplyAtTap::never ? Loss::reply_before_tap : Loss::reply_after_tap, when});
    episode.acknowledged = false;
    episode.reordered = reply == ReplyAtTap::late;
  }
}

std::optional<Position> Sequence::stalled_on() const {
  constexpr std::uint64_t kNearlyAllRetries = 6;
  if (retries_.count == 0) return std::nullopt;
  const bool unacknowledged = answered_ && retries_.at >= acknowledged_;
  if (retries_.not_ready) return unacknowledged ? std::optional(retries_.at) : std::nullopt;
  // Without an acknowledgement to go by, the last try may have worked, so it takes one more.
  const bool is_stuck = retries_.count - retries_.doubtful >= 3 || retries_.count >= kNearlyAllRetries;
  const bool stalled = unacknowledged ? retries_.count >= 2 : is_stuck && !moved_on_;
  return stalled ? std::optional(retries_.at) : std::nullopt;
}

void Sequence::finish(model::Flow& flow) {
  end_run();
  for (const Run& run : std::exchange(repeats_, {})) close_run(run);
  if (const auto at = stalled_on()) {
    using Why = model::Stall::Cause;
    Why why = answered_ && *at < acknowledged_ ? Why::answer_ignored : Why::unanswered;
    if (gaps_.contains(*at)) why = Why::never_seen;
    if (retries_.not_ready) why = Why::not_ready;
    stats_.stall = {.cause = why,
                    .tries = retries_.count,
                    .waiting_since = retries_.waiting_since,
                    .asked = retries_.asked,
                    .since = retries_.since,
                    .last_try = retries_.latest,
                    .worked_before = *at > first_};
    // The stall is the finding; its packets are not also counted as lost.
    for (RetransmitEpisode& episode : episodes_) {
      if (episode.at == *at || (episode.at > *at && episode.cause == Cause::timeout))
        episode.cause = Cause::echo;
    }
    gaps_.fill(*at, next_ - *at);
  }
  episodes_.close_all(stats_);

  const Position known_to_have_arrived = answered_ ? acknowledged_ : first_;
  (answered_ ? stats_.missed_by_capture : stats_.unexplained_gaps)
      .add(gaps_.missing_below(known_to_have_arrived));
  if (recovering_until_ <= known_to_have_arrived || !answered_) {
    stats_.unexplained_gaps.add(gaps_.missing_from(known_to_have_arrived));
  }
  stats_.psns = static_cast<std::uint64_t>(next_ - first_);
  stats_.scattered_misses = gaps_.scattered();
  if (answered_ && acknowledged_ > first_) stats_.last_answered = last_answered_;
  if (started_) stats_.last_request = last_time_;
  if (answered_ && !stats_.stall) stats_.unanswered_since = timer_.waiting_since();
  flow.sequence = stats_;
  flow.ack_latency = timer_.summary();
}

}  // namespace fabscope::packets
