// Follows one sender's sequence numbers and the receiver's answers, as one tap saw them, and works
// out why each packet that came out of turn did. docs/findings.md gives the reasoning.
#pragma once

#include "packets/flow/ack_timer.h"
#include "packets/flow/gaps.h"
#include "packets/flow/retransmit_episodes.h"

namespace fabscope::packets {

class Sequence {
 public:
  /// What a sender does about a missing packet.
  enum class Recovery : std::uint8_t {
    none,       ///< UC
    go_back,    ///< RC: everything from the missing packet on
    piecemeal,  ///< UCX: the same, a few at a time and with omissions, which the receiver asks for again
  };

  /// No sender's timer is shorter, not even an adaptive one.
  static constexpr Duration kShortestTimeout = 500us;
  /// Longer than any packet stays in a fabric, or than a sender takes to act on a NAK.
  static constexpr Duration kLongestDelay = 30ms;

  struct Request {
    Position at = 0;
    Position span = 1;  ///< a read takes one position for each response
    model::Moment when;
    bool wants_ack = false;
  };

  explicit Sequence(Recovery recovery) : recovery_(recovery) {}

  [[nodiscard]] bool started() const { return started_; }
  [[nodiscard]] bool answered() const { return answered_; }
  [[nodiscard]] Position first() const { return first_; }
  /// One past the highest position that was sent.
  [[nodiscard]] Position next() const { return next_; }
  /// Everything before this has arrived.
  [[nodiscard]] Position acknowledged() const { return acknowledged_; }
  /// Whether a request here would surprise nobody.
  [[nodiscard]] bool expects(Position at) const { return at == cursor_ || at == next_; }
  [[nodiscard]] bool has_seen(Position at) const {
    return started_ && at >= first_ && at < next_ && !gaps_.contains(at);
  }
  [[nodiscard]] Duration idle(Time now) const { return elapsed(last_time_, now); }
  /// What follows the last packet: less than `next` while the sender retransmits.
  [[nodiscard]] Position cursor() const { return cursor_; }
  /// The same, or the position that a NAK has asked for if the sender is yet to go back to it.
  [[nodiscard]] Position due() const;
  [[nodiscard]] bool has_gaps() const { return !gaps_.empty(); }
  [[nodiscard]] bool has_timed_out() const { return stats_.timeouts.count > 0; }
  /// Whether the sender's latest tries have all gone back to here or further.
  [[nodiscard]] bool is_retrying(Position at) const {
    return retries_.count > 0 && at >= retries_.at && !moved_on_;
  }
  /// Whether this is the oldest request that has asked for an answer and had none.
  [[nodiscard]] bool next_answer_is(Position at) const { return timer_.waits_first_for(at); }
  /// Whether the answers stop here, and the sender has let that pass for as long as a time-out.
  [[nodiscard]] bool is_stuck_at(Position at, Time now) const {
    return at == acknowledged_ && at < next_ && retries_.at != at &&
           elapsed(waiting_since_, now) >= kShortestTimeout;
  }
  /// Whether the tap has of late shown answers before their requests.
  [[nodiscard]] bool answers_come_early() const { return early_answers_left_ > 0; }

  /// True if this is the first that the tap has seen of the position.
  bool on_request(const Request& request) {
    if (request.at != next_ || cursor_ != next_ || !started_ || in_run_) [[unlikely]] {
      return on_surprise(request);
    }
    advance(request);
    return true;
  }

  // The rest need a request to have come first.

  /// Everything before `next` has arrived.
  void on_ack(Position next, model::Moment when) {
    answered_ = true;
    if (next <= acknowledged_) return;
    if (next > next_) [[unlikely]] {
      skip_to(next, when);
    }
    if (acknowledged_ < recovering_until_) [[unlikely]] {
      note_recovery(next, when.time);
    }
    acknowledged_ = next;
    waiting_since_ = last_answered_ = when.time;
    if (early_answers_left_ > 0) [[unlikely]] {
      --early_answers_left_;
    }
    timer_.stop(next, when.time);
  }

  /// The answer to the last request passed the tap before it. For a while, the order and the timing of
  /// answers then prove nothing.
  void note_early_answer() {
    early_answers_left_ = UINT8_MAX;
    timer_.cancel();
  }
  /// The answers so far were another flow's. Its own have acknowledged all before `next`, if there were any.
  void correct_answers(std::optional<Position> next);

  /// An RC responder acknowledges what it has already acknowledged only if it got a packet twice.
  void on_repeated_ack(Position next);
  void on_nak(Position at, model::Moment when);
  void on_not_ready(Position at, model::Moment when);
  /// How a reply passed the tap.
  enum class ReplyAtTap : std::uint8_t { never, in_turn, late };
  /// The requester is about to ask again for data from `at` on. Call it before `on_request`.
  void on_reply_lost(Position at, ReplyAtTap reply, model::Moment when);

  /// Answers may have come that were not passed on, so those awaited would be timed wrongly.
  void forget_timing() { timer_.cancel(); }
  /// The last request turns out to reach as far as `next`.
  void extend_to(Position next) { next_ = cursor_ = next; }
  /// Time-outs up to here are the peer starting late, and not loss.
  void forgive_through(Position at) { forgiven_through_ = at; }

  /// The position that `finish` will report a stall on.
  [[nodiscard]] std::optional<Position> stalled_on() const;

  /// Fills in `sequence` and `ack_latency`. A stall's PSN is left for the caller, who knows its width.
  void finish(model::Flow& flow);

 private:
  static constexpr Position kNowhere = INT64_MIN;

  /// Old positions arriving in increasing order, for no reason that the tap has shown.
  struct Run {
    Position start = kNowhere;
    Position end = kNowhere;
    model::Moment began;
    std::uint32_t late = 0;
    std::uint32_t repeats = 0;
    bool began_late = false;
    bool began_omitted = false;  ///< an earlier retransmission left out its start, or it may lack its own
    bool began_unacknowledged = false;
  };

  /// Time-outs, or RNR NAKs, in a row on one position.
  struct Retries {
    Position at = kNowhere;
    std::uint64_t count = 0;
    /// The latest of them that the tap first saw beyond `at`. It missed their start, or the sender got
    /// further.
    std::uint64_t doubtful = 0;
    Position acknowledged = kNowhere;  ///< at the first
    Position sent = kNowhere;          ///< likewise
    Time waiting_since;
    Time asked;
    model::Moment since;
    Time latest;
    bool not_ready = false;
  };

  void advance(const Request& request) {
    if (acknowledged_ >= next_) waiting_since_ = request.when.time;
    next_ = request.at + request.span;
    moved_on_ = true;
    follow(request);
    if (request.wants_ack) timer_.start(request.at, request.when.time);
  }

  void follow(const Request& request) {
    cursor_ = request.at + request.span;
    last_ = request.at;
    last_time_ = request.when.time;
  }

  bool on_surprise(const Request& request);
  void on_old(const Request& request, bool unseen);
  void on_asked_for(const Request& request, RetransmitEpisode& episode, bool unseen);
  [[nodiscard]] bool is_timeout(const Request& request, bool unseen, const RetransmitEpisode* episode) const;
  void on_timeout(const Request& request, bool unseen);
  void on_recovering(const Request& request, bool unseen);
  void on_unexplained(const Request& request, bool unseen);
  void count_retransmission(const Request& request, bool unseen, RetransmitEpisode* episode);
  [[nodiscard]] bool continues_retries(Position at, bool not_ready) const;
  void count_retry(Position at, model::Moment when, bool not_ready);
  void end_run();
  void open_retransmission(const Run& run);
  void close_run(const Run& run);
  void note_late(Position at);
  void judge_tolerance();
  void note_disorder(Position from);
  void note_recovery(Position next, Time now);
  void skip_to(Position next, model::Moment when);
  void reach_back_to(Position at, model::Moment when);
  void begin_recovery();
  RetransmitEpisode& open(RetransmitEpisode episode);
  [[nodiscard]] Duration shortest_timeout() const { return std::max(kShortestTimeout, 2 * timer_.usual()); }

  // Touched for every packet, and so kept together.
  Position next_ = 0;
  Position cursor_ = 0;
  Position last_ = 0;
  Position acknowledged_ = 0;
  Position recovering_until_ = kNowhere;  ///< the sender has reason to send what lies before this again
  Time last_time_;
  Time waiting_since_;  ///< when the sender's timer last started
  Time last_answered_;
  std::uint8_t early_answers_left_ = 0;
  bool started_ = false;
  bool answered_ = false;
  bool moved_on_ = false;  ///< it has sent something new since its last retry
  bool in_run_ = false;
  Recovery recovery_;
  AckTimer timer_;

  Run run_;

  Position first_ = 0;
  Position first_seen_ = 0;                 ///< the position of the first request to pass the tap
  Position disordered_until_ = kNowhere;    ///< packets before this were on their way while others came late
  Position unchallenged_until_ = kNowhere;  ///< the end of a disorder that has drawn no NAK so far
  bool tolerates_disorder_ = false;
  Position forgiven_through_ = kNowhere;
  Gaps omitted_;              ///< what the latest retransmissions left out
  bool was_omitted_ = false;  ///< the request in hand was among those
  /// The latest runs that held repeats, oldest first. A mirror that delays replies shows their NAK later.
  std::vector<Run> repeats_;
  Retries retries_;
  Gaps gaps_;
  RetransmitEpisodes episodes_;
  model::SequenceStats stats_;
};

}  // namespace fabscope::packets
