#include "packets/flow/connected_flow.h"

#include <bit>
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

/// A sender's timer runs for 4.096 us times a power of two, and fires a little late.
bool is_timer_period(Duration wait) {
  const auto units = static_cast<std::uint64_t>((wait + (wait / 50)) / 4096ns);
  return units - std::bit_floor(units) <= std::bit_floor(units) / 7;
}

/// What a flow counts of its replies.
void add_reply_counts(model::Flow& flow, const model::Flow& other) {
  flow.last_seen = std::max(flow.last_seen, other.last_seen);
  flow.reply_packets += other.reply_packets;
  flow.reply_icrc.good += other.reply_icrc.good;
  flow.reply_icrc.bad.add(other.reply_icrc.bad);
  flow.sequence_naks.add(other.sequence_naks);
  flow.rnr_naks.add(other.rnr_naks);
  flow.rnr_timer = std::max(flow.rnr_timer, other.rnr_timer);
  flow.cnps.add(other.cnps);
  for (std::size_t code = 0; code < other.fatal_naks.size(); ++code)
    flow.fatal_naks.at(code) += other.fatal_naks.at(code);
  if (!flow.remote_error) flow.remote_error = other.remote_error;
}

}  // namespace

ConnectedFlow::ConnectedFlow(model::Flow flow)
    : sequence_(flow.transport == model::Transport::uc ? Sequence::Recovery::none
                                                       : Sequence::Recovery::go_back),
      flow_(std::move(flow)) {}

ConnectedFlow::ConnectionMatch ConnectedFlow::connection_match(const ConnectedRequest& request) const {
  if (is_in_turn(request) || request.damaged) return ConnectionMatch::same;
  // Without acknowledgements there is no telling how much was outstanding.
  constexpr Position kLargestWindow = 1 << 20;
  const Position next = sequence_.next();
  const Position at = request.psn.near(next);
  const Position oldest =
      sequence_.answered() ? sequence_.acknowledged() : std::max(sequence_.first(), next - kLargestWindow);
  if (at < oldest - kLongestJump) return ConnectionMatch::new_connection;

  const Duration idle = sequence_.idle(request.when.time);
  if (idle < Sequence::kShortestTimeout) return ConnectionMatch::same;
  const bool starts_message = request.opcode->starts_message();
  if (starts_message && at > std::max(next, may_reach_) + kLongestJump)
    return ConnectionMatch::new_connection;
  if (!starts_over(request)) return ConnectionMatch::same;
  if (is_another_job(request)) return ConnectionMatch::new_connection;
  if (flow_.transport == model::Transport::uc || flow_.remote_error)
    return idle < Sequence::kLongestDelay ? ConnectionMatch::same : ConnectionMatch::new_connection;

  return sequence_.answered() && sequence_.acknowledged() > at ? ConnectionMatch::first_reply_will_tell
                                                               : ConnectionMatch::same;
}

/// NCCL and UCX start every connection at 0, which looks just like a retransmission after a lost ACK.
bool ConnectedFlow::starts_over(const ConnectedRequest& request) const {
  const Position at = position_of(request.psn);
  if (at >= sequence_.next()) return false;
  if (request.opcode->starts_message() && (at <= sequence_.first() || request.psn == Psn(0))) return true;
  // The tap may have missed the first few, or many if another port gives the new peer away.
  constexpr Position kFew = 16;
  return (at < sequence_.first() + kFew || request.psn.value() < kFew || request.src_port != src_port_) &&
         idle(request.when.time) >= kQuickestJobStart &&
         at + kFew < (sequence_.answered() ? sequence_.acknowledged() : sequence_.next());
}

/// For a request that starts over, after a silence.
bool ConnectedFlow::is_another_job(const ConnectedRequest& request) const {
  constexpr Duration kLongestTimeout = 20s;
  // NCCL waits for an answer long before it has sent so many.
  constexpr std::uint64_t kManyMessages = 16;
  if (peer_started_over_) return true;
  const Duration wait = idle(request.when.time);
  // A retransmission is for the same memory.
  if (request.psn == first_psn() && request.target && first_target_ && request.target != first_target_)
    return true;
  // The timer started with the first packet or the last.
  const bool is_no_timeout = wait >= kQuickestJobStart && !sequence_.has_timed_out() &&
                             !is_timer_period(wait) &&
                             !is_timer_period(elapsed(flow_.first_seen, request.when.time));
  if (!sequence_.answered() || sequence_.acknowledged() <= position_of(request.psn)) {
    return wait >= kLongestTimeout ? is_no_timeout || sequence_.stalled_on()
                                   : is_no_timeout && !sequence_.answered() && flow_.messages > kManyMessages;
  }
  // Another peer gives another port.
  return request.src_port != src_port_ || wait >= kLongestTimeout || is_no_timeout;
}

/// A responder that gets an old packet again answers with its latest PSN and message number.
bool ConnectedFlow::answers_new_connection(const ConnectedReply& reply) const {
  return reply.has_aeth && Psn(reply.msn).near(last_msn_) < last_msn_;
}

Continuity ConnectedFlow::continuity_of(Psn psn, Time now) const {
  constexpr Position kWindow = 1024;
  constexpr Duration kLongestRetry = 5min;
  const Position at = position_of(psn);
  const Position ahead = at - sequence_.next();
  if (ahead == 0) return Continuity::next;
  if (ahead > kLongestJump) return Continuity::unrelated;
  if (ahead > 0)
    return at <= std::max(may_reach_, sequence_.next() + kWindow) ? Continuity::follows : Continuity::skips;
  if (idle(now) > kLongestRetry) return Continuity::repeats;
  const bool may_be_retransmission = sequence_.answered()
                                         ? at >= sequence_.acknowledged()
                                         : -ahead <= kWindow && -ahead <= at - sequence_.first();
  return may_be_retransmission || sequence_.is_retrying(at) ? Continuity::follows : Continuity::repeats;
}

bool ConnectedFlow::is_early(Psn psn, bool is_refusal) const {
  const Position at = position_of(psn);
  if (sequence_.answers_come_early() && sequence_.due() < sequence_.next()) return at >= sequence_.due();
  // Where the tap misses packets, the one that a NAK names may never come but as the retransmission.
  if (is_refusal && sequence_.has_gaps() && !sequence_.answers_come_early()) return false;
  return at >= std::max(sequence_.next(), may_reach_);
}

void ConnectedFlow::note_early_reply(Duration lead) {
  ++early_replies_;
  longest_lead_ = std::max(longest_lead_, lead);
  sequence_.note_early_answer();
}

bool ConnectedFlow::acts_on_nak(Psn request, Psn nak) const {
  if (position_of(request) < position_of(nak)) return false;
  return goes_back(request) || (!goes_back(nak) && !is_early(nak, true));
}

void ConnectedFlow::swap_answers(ConnectedFlow& other) {
  const auto answers_for = [](const ConnectedFlow& flow, const ConnectedFlow& from) {
    return from.is_answered() ? std::optional(flow.position_of(from.first_unanswered())) : std::nullopt;
  };
  const std::optional<Position> ours = answers_for(*this, other);
  other.sequence_.correct_answers(answers_for(other, *this));
  sequence_.correct_answers(ours);
  std::swap(last_msn_, other.last_msn_);
}

void ConnectedFlow::give_replies_to(ConnectedFlow& orphans) {
  add_reply_counts(orphans.flow_, flow_);
  orphans.flow_.transport = flow_.transport;
  orphans.last_reply_ = last_reply_;
  flow_.reply_packets = 0;
  flow_.reply_icrc = {};
  flow_.sequence_naks = flow_.rnr_naks = flow_.cnps = {};
  flow_.fatal_naks = {};
  flow_.remote_error.reset();
  reply_port_ = 0;
  sequence_.correct_answers(std::nullopt);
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
  dscp_ = request.dscp;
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
  if (at + span != sequence_.next() && request.payload == largest_sent_) [[unlikely]] {
    largest_sent_at_ = std::min(largest_sent_at_, at);
  }
  flow_.goodput_bytes += request.payload;
  if ((request.psn.value() & landmark_bits_) == 0) [[unlikely]] {
    note_landmark(request);
  }
  if (opcode.ends_message()) ++flow_.messages;
  if (opcode.starts_message()) {
    last_message_ = at;
    last_target_ = request.target;
  }
}

void ConnectedFlow::note_landmark(const ConnectedRequest& request) {
  if (!flow_.landmark) first_target_ = request.target;
  const std::uint32_t psn = request.psn.value();
  flow_.landmark = {psn, request.when.time};
  landmark_bits_ = psn ^ (psn - 1);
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
    using ReplyAtTap = Sequence::ReplyAtTap;
    ReplyAtTap at_tap =
        at < next_response_ && !response_gaps_.contains(at) ? ReplyAtTap::in_turn : ReplyAtTap::never;
    if (at_tap == ReplyAtTap::in_turn && at < responses_late_until_) at_tap = ReplyAtTap::late;
    sequence_.on_reply_lost(at, at_tap, request.when);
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

void ConnectedFlow::on_reply(const ConnectedReply& reply) {
  ++flow_.reply_packets;
  flow_.last_seen = std::max(flow_.last_seen, reply.when.time);
  count(flow_.reply_icrc, reply.icrc, reply.when);
  if (reply.is_cnp()) [[unlikely]] {
    flow_.cnps.add(reply.when);
    cnp_pacing_.add(reply.when.time, flow_.request_packets);
    return;
  }
  if (reply.marked) flow_.ecn_marks.add(reply.when);
  if (reply.congestion_echo) flow_.cnps.add(reply.when);

  const Fit how_well = fit(reply.psn);
  const bool fits = reply.damaged ? how_well >= Fit::outstanding : how_well != Fit::none;
  const Position at = position_of(reply.psn);
  last_reply_ = reply.psn;
  reply_port_ = reply.src_port;
  if (reply.is_refusal()) [[unlikely]] {
    if (!reply.damaged) on_refusal(reply, fits);
    return;
  }
  if (reply.has_aeth) {
    if (how_well >= Fit::outstanding) last_msn_ = reply.msn;
  } else if (reply.opcode->operation == Operation::ack) {
    return;  // it was cut, and may have been a NAK
  }

  if (reply.opcode->operation == Operation::read_response) {
    flow_.payload_bytes += reply.payload;
    if (fits || (!sequence_.started() && !reply.damaged))
      on_read_response(reply,
                       sequence_.started() ? at : reply.psn.near(std::max<Position>(next_response_, 0)));
  } else if (fits && at < sequence_.acknowledged()) {
    sequence_.on_repeated_ack(at + 1);
    // A mirror that delays requests shows the answers of the next job first.
    if (answers_new_connection(reply) && idle(reply.when.time) >= kQuickestJobStart)
      peer_started_over_ = true;
  }
  if (!fits) return;
  reach(at + 1);
  sequence_.on_ack(at + 1, reply.when);
}

void ConnectedFlow::learn_response_size(std::optional<std::uint32_t> mtu) {
  if (!mtu || flow_.peer_mtu) return;
  flow_.peer_mtu = mtu;
  if (last_read_ != kNowhere) may_reach_ = last_read_ + packets_for(last_read_length_, *mtu);
}

void ConnectedFlow::on_read_response(const ConnectedReply& reply, Position at) {
  learn_response_size(mtu_shown(*reply.opcode, reply.payload));
  if (at < next_response_) {
    const bool unseen = response_gaps_.fill(at, 1);
    if (unseen) flow_.goodput_bytes += reply.payload;
    if (at < asked_again_until_ || !sequence_.started()) {
      responses_made_up_ += unseen ? 1 : 0;
    } else if (unseen) {
      late_responses_.add(reply.when);
      responses_late_until_ = next_response_;
    } else if (at + 1 == next_response_) {
      repeated_responses_.add(reply.when);
    }
    return;
  }
  flow_.goodput_bytes += reply.payload;
  // The PSNs between two responses may have been writes and sends, which have none.
  if (sequence_.started()) {
    const Position expected = next_response_ == kNowhere ? sequence_.first() : next_response_;
    if (inside_response_ || only_reads_) {
      response_gaps_.open(expected, at, reply.when);
    } else if (!reply.opcode->starts_message()) {
      response_gaps_.open(std::max(expected, at - 1), at, reply.when);
    }
  }
  next_response_ = at + 1;
  inside_response_ = !reply.opcode->ends_message();
}

void ConnectedFlow::on_refusal(const ConnectedReply& reply, bool fits) {
  const model::Moment when = reply.when;
  const Position at = position_of(reply.psn);
  const bool repeated = std::exchange(last_refused_, reply.psn) == reply.psn;
  if (fits) reach(at);

  if (reply.is_rnr_nak()) {
    flow_.rnr_naks.add(when);
    flow_.rnr_timer = wire::rnr_wait(reply.syndrome.detail());
    if (fits) sequence_.on_not_ready(at, when);
  } else if (reply.is_sequence_nak()) {
    flow_.sequence_naks.add(when);
    if (fits) sequence_.on_nak(at, when);
    if (!fits && !repeated) naks_without_requests_.add(when);
  } else if (reply.syndrome.answer() == wire::Answer::nak) {
    const auto code = std::min(static_cast<model::FatalNak>(reply.syndrome.detail()), model::FatalNak::other);
    ++flow_.fatal_naks.at(static_cast<std::size_t>(code) - 1);
    if (fits) sequence_.on_ack(at, when);
    if (flow_.remote_error) return;
    const bool in_last_message = fits && at >= last_message_;
    flow_.remote_error = {code, reply.psn.value(), when, in_last_message ? last_target_ : std::nullopt,
                          fits && at == first_full_packet_};
  }
}

void ConnectedFlow::absorb(const ConnectedFlow& replies) {
  const model::Flow& other = replies.flow_;
  if (!replies.has_only_cnps()) sequence_.forget_timing();
  flow_.first_seen = std::min(flow_.first_seen, other.first_seen);
  add_reply_counts(flow_, other);
  flow_.payload_bytes += other.payload_bytes;
  flow_.goodput_bytes += other.goodput_bytes;
  flow_.ecn_marks.add(other.ecn_marks);
  learn_response_size(other.peer_mtu);
  naks_without_requests_.add(replies.naks_without_requests_);
}

model::Flow ConnectedFlow::finish() {
  const std::optional<Position> stalled_on = sequence_.stalled_on();
  sequence_.finish(flow_);
  model::SequenceStats& stats = flow_.sequence;
  stats.duplicate_replies = repeated_responses_;
  stats.reordered_replies = late_responses_;
  // The requests alone may have shown the same losses.
  if (!stats.lost.total() && !stats.reordering_naks) stats.lost.unplaced = naks_without_requests_;
  // One repeated request fetches every response that was lost after it too.
  if (model::Tally& lost = stats.lost_replies.before_tap)
    lost.count = std::max(lost.count, responses_made_up_);
  if (!stalled_on) {
    stats.missed_by_capture.add(response_gaps_.missing_below(next_response_));
    stats.scattered_misses += response_gaps_.scattered();
  }
  flow_.requests_between_cnps = cnp_pacing_.requests_passed_over();
  note_route(flow_, src_port_, dscp_);
  if (reply_port_ != 0) flow_.reply_udp_src_port = reply_port_;
  // Time stamps from several processors put the odd answer first too.
  constexpr std::uint64_t kAnswersPerOddOne = 8;
  const std::uint64_t timed = flow_.ack_latency ? flow_.ack_latency->samples : 0;
  if (early_replies_ > 1 && early_replies_ * kAnswersPerOddOne > timed) {
    flow_.reply_lead = longest_lead_;
    flow_.ack_latency.reset();
    // Only the order of replies shows reordering after the tap.
    if (!stats.reordered) stats.lost.after_tap.add(std::exchange(stats.reordering_naks, {}));
  }

  const bool largest_arrived =
      stalled_on ? largest_sent_at_ < *stalled_on : largest_sent_at_ < sequence_.acknowledged();
  flow_.largest_sent = largest_sent_;
  flow_.largest_delivered = largest_arrived ? largest_sent_ : largest_before_;
  if (stalled_on && stats.stall) {
    stats.stall->psn = Psn(*stalled_on).value();
    if (largest_sent_at_ == *stalled_on) flow_.stalled_on_size = largest_sent_;
  }
  return std::move(flow_);
}

}  // namespace fabscope::packets
