#include "packets/flow/connected_flow.h"

#include <utility>

namespace fabscope::packets {
namespace {

using wire::Operation;

/// The MTU that a packet shows by not being the last of its message.
std::optional<std::uint32_t> mtu_shown(const wire::Opcode& opcode, std::uint32_t payload) {
  const bool valid =
      std::has_single_bit(payload) && payload >= wire::kSmallestMtu && payload <= wire::kLargestMtu;
  return valid && !opcode.ends_message() ? std::optional(payload) : std::nullopt;
}

Position packets_for(std::uint32_t bytes, std::uint32_t mtu) {
  return std::max<Position>(1, (Position{bytes} + mtu - 1) / mtu);
}

}  // namespace

ConnectedFlow::ConnectedFlow(evidence::Flow flow)
    : sequence_(flow.transport == evidence::Transport::uc ? Sequence::Recovery::none
                                                          : Sequence::Recovery::go_back),
      flow_(std::move(flow)) {}

ConnectedFlow::Belonging ConnectedFlow::belonging_out_of_turn(const ConnectedRequest& request) const {
  // Without acknowledgements there is no telling how much was outstanding.
  constexpr Position kLargestWindow = 1 << 20;
  const Position next = sequence_.next();
  const Position at = request.psn.near(next);
  const Position oldest =
      sequence_.answered() ? sequence_.acknowledged() : std::max(sequence_.first(), next - kLargestWindow);
  if (at < oldest - kLongestJump) return Belonging::new_connection;

  const Duration idle = sequence_.idle(request.when.time);
  if (!request.opcode->starts_message() || idle < Sequence::kShortestTimeout) return Belonging::same;
  if (at > std::max(next, may_reach_) + kLongestJump) return Belonging::new_connection;

  // NCCL and UCX start every connection at 0, which looks just like a resend after a lost ACK.
  const bool starts_over = at < next && (at <= sequence_.first() || request.psn == Psn(0));
  if (!starts_over) return Belonging::same;
  // Another peer gives another port, and no sender's timer runs as long as this.
  constexpr Duration kLongestTimeout = 20s;
  const bool settled = sequence_.answered() && sequence_.acknowledged() >= next;
  if (settled && request.src_port != src_port_) return Belonging::new_connection;
  if (idle >= kLongestTimeout && (settled || sequence_.stalled_on())) return Belonging::new_connection;
  if (flow_.transport == evidence::Transport::uc || flow_.remote_error)
    return idle < Sequence::kLongestDelay ? Belonging::same : Belonging::new_connection;

  return sequence_.answered() && sequence_.acknowledged() > at ? Belonging::first_reply_will_tell
                                                               : Belonging::same;
}

/// A responder that gets an old packet again answers with its latest PSN and message number.
bool ConnectedFlow::answers_new_connection(const Packet& reply) const {
  const auto aeth = aeth_of(reply);
  return aeth && Psn(aeth->get<"msn">()).near(last_msn_) < last_msn_;
}

void ConnectedFlow::on_request(const ConnectedRequest& request) {
  ++flow_.request_packets;
  flow_.payload_bytes += request.payload;
  flow_.last_seen = request.when.time;
  count(flow_.request_icrc, request.icrc, request.when);
  if (request.marked) flow_.ecn_marks.add(request.when);

  const Position at = request.psn.near(sequence_.next());
  if (request.damaged && !sequence_.expects(at)) [[unlikely]] {
    return;
  }
  const wire::Opcode& opcode = *request.opcode;
  src_port_ = request.src_port;
  reach(at);

  Position span = 1;
  if (opcode.operation == Operation::read) [[unlikely]] {
    span = read_span(request, at);
  } else {
    only_reads_ = false;
    if (request.payload > largest_sent_) note_size(request.payload, at);
  }
  if (!has_mtu_ && mtu_shown(opcode, request.payload)) [[unlikely]] {
    has_mtu_ = true;
    flow_.mtu = request.payload;
    first_full_packet_ = at;
  }

  const bool wants_ack = request.ack_requested || opcode.operation >= Operation::read;
  if (!sequence_.on_request({at, span, request.when, wants_ack})) return;
  flow_.goodput_bytes += request.payload;
  if (opcode.ends_message()) ++flow_.messages;
  if (opcode.starts_message()) {
    last_message_ = at;
    last_target_ = request.target;
  }
}

void ConnectedFlow::note_size(std::uint32_t size, Position at) {
  largest_before_ = std::exchange(largest_sent_, size);
  largest_sent_at_ = at;
}

/// A read takes one PSN for each response. Until a response has shown the MTU, its span is known
/// only to lie between two bounds.
Position ConnectedFlow::read_span(const ConnectedRequest& request, Position at) {
  const bool repeated = sequence_.has_seen(at);
  if (repeated) asked_again_until_ = sequence_.next();
  if (repeated && sequence_.answered() && at < sequence_.acknowledged()) {
    using Sighting = Sequence::Sighting;
    Sighting sighting =
        at < next_response_ && !response_gaps_.contains(at) ? Sighting::in_turn : Sighting::never;
    if (sighting == Sighting::in_turn && at < responses_late_until_) sighting = Sighting::late;
    sequence_.on_reply_lost(at, sighting, request.when);
  }
  if (!request.target) {
    may_reach_ = std::max(may_reach_, at + kLongestJump);
    return 1;
  }
  const std::uint32_t length = request.target->length;
  const std::optional<std::uint32_t> mtu = flow_.peer_mtu ? flow_.peer_mtu : flow_.mtu;
  if (const std::uint32_t size = std::min(length, mtu.value_or(wire::kLargestMtu)); size > largest_sent_)
    note_size(size, at);

  const Position span = packets_for(length, mtu.value_or(wire::kLargestMtu));
  if (!repeated && at > last_read_) {
    last_read_ = at;
    last_read_length_ = length;
    may_reach_ = at + packets_for(length, mtu.value_or(wire::kSmallestMtu));
  }
  return span;
}

void ConnectedFlow::on_reply(const Packet& packet, bool damaged) {
  const evidence::Moment when = moment_of(packet);
  ++flow_.reply_packets;
  flow_.last_seen = packet.time;
  count(flow_.reply_icrc, packet.icrc, when);
  if (packet.opcode->operation == Operation::cnp) [[unlikely]] {
    flow_.cnps.add(when);
    return;
  }
  if (packet.congestion_marked) flow_.ecn_marks.add(when);
  if (packet.congestion_echo) flow_.cnps.add(when);

  const Fit how_well = fit(packet.psn);
  const bool fits = damaged ? how_well >= Fit::outstanding : how_well != Fit::none;
  const Position at = packet.psn.near(sequence_.next());
  const auto aeth = aeth_of(packet);
  last_reply_ = packet.psn;
  if (!sequence_.started()) src_port_ = packet.src_port;
  if (aeth) {
    const wire::Syndrome syndrome{aeth->get<"syndrome">()};
    if (syndrome.answer() != wire::Answer::ack) [[unlikely]] {
      if (!damaged) on_refusal(syndrome, packet, fits);
      return;
    }
    if (how_well >= Fit::outstanding) last_msn_ = aeth->get<"msn">();
  } else if (!packet.has_extensions() && packet.opcode->operation == Operation::ack) {
    return;  // it may have been a NAK
  }

  if (packet.opcode->operation == Operation::read_response) {
    flow_.payload_bytes += packet.payload_length;
    if (fits || (!sequence_.started() && !damaged))
      on_read_response(packet,
                       sequence_.started() ? at : packet.psn.near(std::max<Position>(next_response_, 0)));
  } else if (fits && at < sequence_.acknowledged()) {
    sequence_.on_repeated_ack(at + 1);
  }
  if (!fits) return;
  reach(at + 1);
  sequence_.on_ack(at + 1, when);
}

void ConnectedFlow::learn_response_size(std::optional<std::uint32_t> mtu) {
  if (!mtu || flow_.peer_mtu) return;
  flow_.peer_mtu = mtu;
  if (last_read_ != kNowhere) may_reach_ = last_read_ + packets_for(last_read_length_, *mtu);
}

void ConnectedFlow::on_read_response(const Packet& packet, Position at) {
  learn_response_size(mtu_shown(*packet.opcode, packet.payload_length));
  if (at < next_response_) {
    const bool unseen = response_gaps_.fill(at, 1);
    if (unseen) flow_.goodput_bytes += packet.payload_length;
    if (at < asked_again_until_ || !sequence_.started()) {
      responses_made_up_ += unseen ? 1 : 0;
    } else if (unseen) {
      late_responses_.add(moment_of(packet));
      responses_late_until_ = next_response_;
    } else if (at + 1 == next_response_) {
      repeated_responses_.add(moment_of(packet));
    }
    return;
  }
  flow_.goodput_bytes += packet.payload_length;
  // The PSNs between two responses may have been writes and sends, which have none.
  if (sequence_.started()) {
    const Position expected = next_response_ == kNowhere ? sequence_.first() : next_response_;
    if (inside_response_ || only_reads_) {
      response_gaps_.open(expected, at, moment_of(packet));
    } else if (!packet.opcode->starts_message()) {
      response_gaps_.open(std::max(expected, at - 1), at, moment_of(packet));
    }
  }
  next_response_ = at + 1;
  inside_response_ = !packet.opcode->ends_message();
}

void ConnectedFlow::on_refusal(wire::Syndrome syndrome, const Packet& packet, bool fits) {
  const evidence::Moment when = moment_of(packet);
  const Position at = packet.psn.near(sequence_.next());
  const bool repeated = std::exchange(last_refused_, packet.psn) == packet.psn;
  if (fits) reach(at);

  if (syndrome.answer() == wire::Answer::rnr_nak) {
    flow_.rnr_naks.add(when);
    flow_.rnr_timer = wire::rnr_wait(syndrome.detail());
    if (fits) sequence_.on_not_ready(at, when);
  } else if (syndrome.answer() == wire::Answer::nak && syndrome.detail() == wire::kNakSequenceError) {
    flow_.sequence_naks.add(when);
    if (fits) sequence_.on_nak(at, when);
    if (!fits && !repeated) naks_without_requests_.add(when);
  } else if (syndrome.answer() == wire::Answer::nak) {
    const auto code = std::min(static_cast<evidence::FatalNak>(syndrome.detail()), evidence::FatalNak::other);
    ++flow_.fatal_naks.at(static_cast<std::size_t>(code) - 1);
    if (fits) sequence_.on_ack(at, when);
    if (flow_.remote_error) return;
    const bool in_last_message = fits && at >= last_message_;
    flow_.remote_error = {code, packet.psn.value(), when, in_last_message ? last_target_ : std::nullopt,
                          fits && at == first_full_packet_};
  }
}

void ConnectedFlow::absorb(const ConnectedFlow& replies) {
  const evidence::Flow& other = replies.flow_;
  if (!replies.has_only_cnps()) sequence_.forget_timing();
  flow_.first_seen = std::min(flow_.first_seen, other.first_seen);
  flow_.last_seen = std::max(flow_.last_seen, other.last_seen);
  flow_.reply_packets += other.reply_packets;
  flow_.payload_bytes += other.payload_bytes;
  flow_.goodput_bytes += other.goodput_bytes;
  flow_.reply_icrc.good += other.reply_icrc.good;
  flow_.reply_icrc.bad.add(other.reply_icrc.bad);
  flow_.sequence_naks.add(other.sequence_naks);
  flow_.rnr_naks.add(other.rnr_naks);
  flow_.rnr_timer = std::max(flow_.rnr_timer, other.rnr_timer);
  flow_.ecn_marks.add(other.ecn_marks);
  flow_.cnps.add(other.cnps);
  for (std::size_t code = 0; code < other.fatal_naks.size(); ++code)
    flow_.fatal_naks.at(code) += other.fatal_naks.at(code);
  if (!flow_.remote_error) flow_.remote_error = other.remote_error;
  learn_response_size(other.peer_mtu);
  naks_without_requests_.add(replies.naks_without_requests_);
}

evidence::Flow ConnectedFlow::finish() {
  const std::optional<Position> stalled_on = sequence_.stalled_on();
  sequence_.finish(flow_);
  evidence::SequenceStats& stats = flow_.sequence;
  stats.duplicate_replies = repeated_responses_;
  stats.reordered_replies = late_responses_;
  // The requests alone may have shown the same losses.
  if (!stats.lost.total() && !stats.reordering_naks) stats.lost.unplaced = naks_without_requests_;
  // One repeated request fetches every response that was lost after it too.
  if (evidence::Tally& lost = stats.lost_replies.before_tap)
    lost.count = std::max(lost.count, responses_made_up_);
  if (!stalled_on) stats.missed_by_capture.add(response_gaps_.missing_below(next_response_));

  const bool largest_arrived =
      stalled_on ? largest_sent_at_ < *stalled_on : largest_sent_at_ < sequence_.acknowledged();
  flow_.largest_delivered = largest_arrived ? largest_sent_ : largest_before_;
  if (stalled_on && stats.stall) {
    stats.stall->psn = Psn(*stalled_on).value();
    if (largest_sent_at_ == *stalled_on) flow_.stalled_on_size = largest_sent_;
  }
  return std::move(flow_);
}

}  // namespace fabscope::packets
