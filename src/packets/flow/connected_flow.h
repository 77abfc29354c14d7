// One direction of an RC, UC or XRC connection.
#pragma once

#include "base/prefetch.h"
#include "packets/flow/cnp_pacing.h"
#include "packets/flow/connected_packets.h"
#include "packets/flow/continuity.h"
#include "packets/flow/sequence.h"

namespace fabscope::packets {

class alignas(kCacheLine) ConnectedFlow {
 public:
  /// Whether a request belongs to this flow, or to a later user of the same queue pair.
  enum class ConnectionMatch : std::uint8_t { same, new_connection, first_reply_will_tell };

  /// How well a reply's PSN answers this flow.
  enum class Fit : std::uint8_t { none, near, ahead, sent, outstanding };

  explicit ConnectedFlow(model::Flow flow);

  [[nodiscard]] bool is_in_turn(const ConnectedRequest& request) const {
    return request.psn == Psn(sequence_.next());
  }
  [[nodiscard]] bool is_in_turn(const ConnectedReply& reply) const {
    return fit(reply.psn) == Fit::outstanding && !reply.is_refusal() && !sequence_.answers_come_early();
  }

  [[nodiscard]] ConnectionMatch connection_match(const ConnectedRequest& request) const;
  /// Settles `first_reply_will_tell`.
  [[nodiscard]] bool answers_new_connection(const ConnectedReply& reply) const;
  /// For the PSN of a request in another file.
  [[nodiscard]] Continuity continuity_of(Psn psn, Time now) const;

  [[nodiscard, gnu::always_inline]] Fit fit(Psn psn) const {
    const Position at = psn.near(sequence_.next());
    const Position end = std::max(sequence_.next(), may_reach_);
    if (at >= sequence_.acknowledged() && at < end && sequence_.started()) [[likely]] {
      return Fit::outstanding;
    }
    if (!sequence_.started() || std::abs(at - end) > kLongestJump) return Fit::none;
    if (at >= end) return Fit::ahead;
    return at >= sequence_.first() ? Fit::sent : Fit::near;
  }

  /// Fetches what a packet in its turn touches: our first members, and those of the sequence and the record.
  static void prefetch_at(const void* flow) {
    prefetch<4>(flow);
    prefetch<2>(static_cast<const char*>(flow) + kRecordOffset);
  }

  void on_request(const ConnectedRequest& request);
  void on_reply(const ConnectedReply& reply);
  /// Takes over the replies that came before anyone knew whom they answered.
  void absorb(const ConnectedFlow& replies);

  // For a tap that shows replies before their requests.

  /// Whether the request that a reply answers is still to pass the tap.
  [[nodiscard]] bool is_early(Psn psn, bool is_refusal) const;
  /// The last request was answered this long before it passed the tap.
  void note_early_reply(Duration lead);

  // For correcting a pairing.

  /// The responses so far may have been another flow's, so seeing them again proves nothing.
  void doubt_responses() { asked_again_until_ = std::max(asked_again_until_, next_response_); }
  /// Each has had the other's replies.
  void swap_answers(ConnectedFlow& other);
  /// Its replies were not its own. `orphans` has no requests.
  void give_replies_to(ConnectedFlow& orphans);
  void set_first_unanswered(Psn psn) { sequence_.correct_answers(position_of(psn)); }

  // For finding the flow that a reply answers.

  [[nodiscard]] bool has_only_cnps() const { return flow_.cnps.count == flow_.reply_packets; }
  [[nodiscard]] bool is_answered() const { return sequence_.answered(); }
  /// Whether the PSN lies beyond all that is sure to have been sent, though a read may reach it.
  [[nodiscard]] bool is_beyond(Psn psn) const { return position_of(psn) >= sequence_.next(); }
  [[nodiscard]] bool next_answer_is(Psn psn) const { return sequence_.next_answer_is(position_of(psn)); }
  [[nodiscard]] bool is_stuck_at(Psn psn, Time now) const {
    return sequence_.is_stuck_at(position_of(psn), now);
  }
  /// Whether it has had all its answers, and sent nothing for a while.
  [[nodiscard]] bool is_over(Time now) const {
    return is_settled() && idle(now) >= Sequence::kShortestTimeout;
  }
  [[nodiscard]] bool has_seen(Psn psn) const { return sequence_.has_seen(position_of(psn)); }
  [[nodiscard]] bool goes_back(Psn request) const { return position_of(request) < sequence_.cursor(); }
  /// Whether a request is the first that the tap sees of the retransmission that a NAK asked for.
  [[nodiscard]] bool acts_on_nak(Psn request, Psn nak) const;
  /// Whether a request that goes back comes after a silence, and to somewhere that the answers do not stop.
  [[nodiscard]] bool times_out_despite_answer(const ConnectedRequest& request) const {
    return is_answered() && request.psn != first_unanswered() &&
           idle(request.when.time) >= Sequence::kShortestTimeout;
  }
  [[nodiscard]] Duration idle(Time now) const { return sequence_.idle(now); }
  [[nodiscard]] Psn first_psn() const { return Psn(sequence_.first()); }
  [[nodiscard]] Psn first_unanswered() const { return Psn(sequence_.acknowledged()); }
  [[nodiscard]] Psn last_reply() const { return last_reply_; }
  model::Flow& record() { return flow_; }

  model::Flow finish();

 private:
  /// More packets than a capture is likely to miss in a row, and few enough that a fresh, random
  /// PSN seldom falls within them.
  static constexpr Position kLongestJump = 1 << 16;
  static constexpr Duration kQuickestJobStart = 250ms;
  static constexpr Position kNowhere = INT64_MIN;
  static constexpr std::size_t kRecordOffset =
      (sizeof(Sequence) + (2 * kCacheLine) - 1) / kCacheLine * kCacheLine;

  [[nodiscard]] Position position_of(Psn psn) const { return psn.near(sequence_.next()); }
  [[nodiscard]] bool is_settled() const {
    return sequence_.answered() && sequence_.acknowledged() >= sequence_.next();
  }
  [[nodiscard]] bool starts_over(const ConnectedRequest& request) const;
  [[nodiscard]] bool is_another_job(const ConnectedRequest& request) const;
  void note_landmark(const ConnectedRequest& request);
  Position read_span(const ConnectedRequest& request, Position at);
  void note_size(std::uint32_t size, Position at);
  void learn_response_size(std::optional<std::uint32_t> mtu);
  void on_read_response(const ConnectedReply& reply, Position at);
  void on_refusal(const ConnectedReply& reply, bool fits);
  /// The last read may reach further than its length alone could show.
  void reach(Position at) {
    if (at > sequence_.next() && at <= may_reach_) sequence_.extend_to(at);
  }

  Position may_reach_ = kNowhere;
  Position last_message_ = kNowhere;
  std::optional<model::RemoteError::Target> last_target_;
  std::uint32_t largest_sent_ = 0;
  std::uint32_t last_msn_ = 0;
  Psn last_reply_;
  std::uint32_t landmark_bits_ = 0;  ///< a PSN with all these clear is a better landmark
  std::uint16_t src_port_ = 0;
  std::uint16_t reply_port_ = 0;
  std::uint8_t dscp_ = kNoDscp;
  bool only_reads_ = true;
  bool has_mtu_ = false;
  alignas(kCacheLine) Sequence sequence_;
  alignas(kCacheLine) model::Flow flow_;

  std::optional<model::RemoteError::Target> first_target_;
  Duration longest_lead_{};
  std::uint64_t early_replies_ = 0;
  Position largest_sent_at_ = kNowhere;
  std::uint32_t largest_before_ = 0;
  Position first_full_packet_ = kNowhere;
  Position last_read_ = kNowhere;
  std::uint32_t last_read_length_ = 0;
  Position next_response_ = kNowhere;
  bool inside_response_ = false;
  bool peer_started_over_ = false;  ///< after a silence, an answer has counted messages from the start again
  Gaps response_gaps_;
  std::uint64_t responses_made_up_ = 0;
  Position asked_again_until_ = kNowhere;
  Position responses_late_until_ = kNowhere;
  model::Tally late_responses_;
  model::Tally repeated_responses_;
  std::optional<Psn> last_refused_;
  model::Tally naks_without_requests_;
  CnpPacing cnp_pacing_;
};

}  // namespace fabscope::packets
