// One direction of an RC, UC or XRC connection.
#pragma once

#include "base/prefetch.h"
#include "packets/flow/ledger.h"
#include "packets/flow/sequence.h"

namespace fabscope::packets {

/// What a flow needs of a request packet, which unlike the packet can be kept.
struct ConnectedRequest {
  ConnectedRequest(const Packet& packet, bool is_damaged)
      : when(moment_of(packet)),
        opcode(packet.opcode),
        psn(packet.psn),
        payload(packet.payload_length),
        src_port(packet.src_port),
        icrc(packet.icrc),
        ack_requested(packet.ack_requested),
        marked(packet.congestion_marked),
        damaged(is_damaged) {
    if (const auto reth = reth_of(packet))
      target = {reth->get<"va">(), reth->get<"r_key">(), reth->get<"dmalen">()};
    if (const auto atomic = atomic_eth_of(packet)) target = {atomic->get<"va">(), atomic->get<"r_key">(), 8};
  }

  evidence::Moment when;
  const wire::Opcode* opcode;
  Psn psn;
  std::uint32_t payload;
  std::uint16_t src_port;
  Checksum icrc;
  bool ack_requested;
  bool marked;
  bool damaged;
  std::optional<evidence::RemoteError::Target> target;
};

class alignas(kCacheLine) ConnectedFlow {
 public:
  /// Whether a request belongs to this flow, or to a later user of the same queue pair.
  enum class Belonging : std::uint8_t { same, new_connection, first_reply_will_tell };

  /// How well a reply's PSN answers this flow.
  enum class Fit : std::uint8_t { none, near, ahead, sent, outstanding };

  explicit ConnectedFlow(evidence::Flow flow);

  [[nodiscard]] Belonging belonging(const ConnectedRequest& request) const {
    if (request.psn == Psn(sequence_.next()) || !sequence_.started() || request.damaged) [[likely]] {
      return Belonging::same;
    }
    return belonging_out_of_turn(request);
  }
  /// Settles `first_reply_will_tell`.
  [[nodiscard]] bool answers_new_connection(const Packet& reply) const;

  [[nodiscard]] Fit fit(Psn psn) const {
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
  void on_reply(const Packet& packet, bool damaged);
  /// Takes over the replies that came before anyone knew whom they answered.
  void absorb(const ConnectedFlow& replies);

  /// The responses so far may have been another flow's, so seeing them again proves nothing.
  void doubt_responses() { asked_again_until_ = std::max(asked_again_until_, next_response_); }

  [[nodiscard]] bool has_only_cnps() const { return flow_.cnps.count == flow_.reply_packets; }
  /// Whether the PSN lies beyond all that is sure to have been sent, though a read may reach it.
  [[nodiscard]] bool is_beyond(Psn psn) const { return psn.near(sequence_.next()) >= sequence_.next(); }
  [[nodiscard]] bool ends_with(Psn psn) const { return psn == Psn(sequence_.next() - 1); }
  [[nodiscard]] Psn last_reply() const { return last_reply_; }
  [[nodiscard]] std::uint16_t src_port() const { return src_port_; }
  evidence::Flow& record() { return flow_; }

  evidence::Flow finish();

 private:
  /// More packets than a capture is likely to miss in a row, and few enough that a fresh, random
  /// PSN seldom falls within them.
  static constexpr Position kLongestJump = 1 << 16;
  static constexpr Position kNowhere = INT64_MIN;
  static constexpr std::size_t kRecordOffset =
      (sizeof(Sequence) + (2 * kCacheLine) - 1) / kCacheLine * kCacheLine;

  [[nodiscard]] Belonging belonging_out_of_turn(const ConnectedRequest& request) const;
  Position read_span(const ConnectedRequest& request, Position at);
  void note_size(std::uint32_t size, Position at);
  void learn_response_size(std::optional<std::uint32_t> mtu);
  void on_read_response(const Packet& packet, Position at);
  void on_refusal(wire::Syndrome syndrome, const Packet& packet, bool fits);
  /// The last read may reach further than its length alone could show.
  void reach(Position at) {
    if (at > sequence_.next() && at <= may_reach_) sequence_.extend_to(at);
  }

  Position may_reach_ = kNowhere;
  Position last_message_ = kNowhere;
  std::optional<evidence::RemoteError::Target> last_target_;
  std::uint32_t largest_sent_ = 0;
  std::uint32_t last_msn_ = 0;
  Psn last_reply_;
  std::uint16_t src_port_ = 0;
  bool only_reads_ = true;
  bool has_mtu_ = false;
  alignas(kCacheLine) Sequence sequence_;
  alignas(kCacheLine) evidence::Flow flow_;

  Position largest_sent_at_ = kNowhere;
  std::uint32_t largest_before_ = 0;
  Position first_full_packet_ = kNowhere;
  Position last_read_ = kNowhere;
  std::uint32_t last_read_length_ = 0;
  Position next_response_ = kNowhere;
  bool inside_response_ = false;
  Gaps response_gaps_;
  std::uint64_t responses_made_up_ = 0;
  Position asked_again_until_ = kNowhere;
  Position responses_late_until_ = kNowhere;
  evidence::Tally late_responses_;
  evidence::Tally repeated_responses_;
  std::optional<Psn> last_refused_;
  evidence::Tally naks_without_requests_;
};

}  // namespace fabscope::packets
