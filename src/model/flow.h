// What the packets of one flow showed.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "base/address.h"
#include "base/time.h"

namespace fabscope::model {

/// A packet's place in a capture. Frames are numbered from 1.
struct Moment {
  Time time;
  std::uint64_t frame = 0;
};

/// How often something happened, and where it first did.
struct Tally {
  void add(Moment at, std::uint64_t more = 1) {
    if (more == 0) return;
    if (count == 0 || at.frame < first.frame) first = at;
    count += more;
  }
  void add(const Tally& other) { add(other.first, other.count); }
  explicit operator bool() const { return count != 0; }

  std::uint64_t count = 0;
  Moment first;
};

struct Checksums {
  [[nodiscard]] std::uint64_t checked() const { return good + bad.count; }

  std::uint64_t good = 0;
  Tally bad;
};

/// Packets that were lost on the fabric, by where they were last seen on their way.
struct Losses {
  [[nodiscard]] Tally total() const {
    Tally sum = before_tap;
    sum.add(after_tap);
    sum.add(unplaced);
    return sum;
  }

  Tally before_tap;
  Tally after_tap;
  /// Known from a time-out or a NAK alone. After a time-out it may have been the reply that was lost.
  Tally unplaced;
};

/// A sender that was still stuck on one packet when the flow ended.
struct Stall {
  enum class Cause : std::uint8_t {
    unanswered,      ///< the packet passed the tap and nothing acknowledged it
    never_seen,      ///< the packets behind it kept passing the tap, and it never did
    answer_ignored,  ///< its acknowledgement passed the tap, and it was sent again all the same
    not_ready,       ///< the receiver's last word on it was an RNR NAK
  };

  Cause cause = Cause::unanswered;
  std::uint32_t psn = 0;
  std::uint64_t tries = 0;  ///< time-outs, or RNR NAKs
  /// When the sender last had an answer, or began to wait for one.
  Time waiting_since;
  /// When the request passed the tap whose answer is overdue; failing that, the last one before the first
  /// try.
  Time asked;
  Moment since;  ///< the first try
  Time last_try;
  /// Whether anything before it was acknowledged.
  bool worked_before = false;
};

/// What the sequence numbers of a flow showed.
struct SequenceStats {
  std::uint64_t psns = 0;  ///< from the first to the last, whether or not the tap saw them
  std::uint64_t retransmitted = 0;
  Tally timeouts;
  Tally duplicates;
  Tally reordered;          ///< packets that passed the tap after a later one
  Tally reordering_naks;    ///< times that the sender went back although nothing was lost
  Tally duplicate_replies;  ///< read responses
  Tally reordered_replies;
  Losses lost;
  Losses lost_replies;
  Tally missed_by_capture;  ///< packets that were acknowledged and never seen
  Tally unexplained_gaps;   ///< packets that were never seen, and neither acknowledged nor asked for
  /// Of those two, the ones within 64 of a packet that was seen. A long gap says little of the tap elsewhere.
  std::uint64_t scattered_misses = 0;
  /// Packets that the tap first saw in a retransmission, apart from the one that the receiver asked for. They
  /// were lost before the tap, unless it misses packets.
  Tally first_seen_in_retransmission;
  /// NAKs that were made good by a retransmission which the capture lacks.
  std::uint64_t unseen_retransmissions = 0;

  Duration rnr_wait{};        ///< from each RNR NAK to its retransmission
  Duration timeout_wait{};    ///< the wait before each time-out
  Duration retransmitting{};  ///< from a NAK to its retransmission, and spent on sending packets again
  std::optional<Stall> stall;
  /// When the oldest request was sent that asked for an answer and had none by the end, in a flow that had
  /// answers.
  std::optional<Time> unanswered_since;
  /// When an answer last acknowledged something new.
  std::optional<Time> last_answered;
  std::optional<Time> last_request;

  [[nodiscard]] std::uint64_t missed() const { return missed_by_capture.count + unexplained_gaps.count; }
  [[nodiscard]] Duration time_lost() const {
    Duration total = rnr_wait;
    accumulate(total, timeout_wait);
    accumulate(total, retransmitting);
    return total;
  }
};

/// NAK codes that end a connection.
enum class FatalNak : std::uint8_t {
  invalid_request = 1,
  remote_access = 2,
  remote_operation = 3,
  other = 4
};

struct RemoteError {
  /// The memory that the refused request named.
  struct Target {
    bool operator==(const Target&) const = default;

    std::uint64_t address = 0;
    std::uint32_t key = 0;
    std::uint32_t length = 0;
  };

  FatalNak code = FatalNak::other;
  std::uint32_t psn = 0;
  Moment at;
  std::optional<Target> target;
  /// The refused packet was the first of the flow to fill the sender's MTU.
  bool first_full_packet = false;
};

struct Latency {
  std::uint64_t samples = 0;
  Duration min{};
  Duration mean{};
  Duration p50{};
  Duration p99{};
  Duration p999{};
  Duration max{};
};

enum class Transport : std::uint8_t { unknown, rc, uc, ud, xrc };
enum class Protocol : std::uint8_t { unknown, mad, ucx };

/// One end of a UCX connection over UD.
struct UcxEnd {
  std::optional<std::uint32_t> endpoint;
  std::optional<std::string> host;
  std::optional<std::uint32_t> pid;
  /// Another endpoint id than `endpoint`, which it gave in its reply to the peer's connection request.
  std::optional<std::pair<std::uint32_t, Moment>> conflicting_endpoint;
};

/// A request that another tap on the flow's way is likely to single out too: of those seen, the one whose PSN
/// ends in the most zero bits.
struct Landmark {
  std::uint32_t psn = 0;
  Time time;
};

/// A tap that misses this share of packets, or more, shows too few events to count or to place them.
inline constexpr double kMostlyBlind = 0.5;

/// The requests that one queue pair (or UCX endpoint) sends to another, and the replies to them.
struct Flow {
  [[nodiscard]] std::uint64_t packets() const { return request_packets + reply_packets; }
  [[nodiscard]] Duration duration() const { return elapsed(first_seen, last_seen); }
  /// Unknown if the capture holds no ICRC of this flow.
  [[nodiscard]] std::optional<std::uint64_t> bad_icrc() const {
    if (request_icrc.checked() + reply_icrc.checked() == 0) return std::nullopt;
    return request_icrc.bad.count + reply_icrc.bad.count;
  }
  /// In bytes a second; unknown for a flow of one instant.
  [[nodiscard]] std::optional<double> goodput() const {
    if (duration() == Duration()) return std::nullopt;
    return static_cast<double>(goodput_bytes) / in_seconds(duration());
  }
  [[nodiscard]] bool replies_seen() const { return reply_packets > 0 || ack_latency.has_value(); }
  /// Whether the receiver asks for what it misses.
  [[nodiscard]] bool is_reliable() const {
    return transport == Transport::rc || transport == Transport::xrc || protocol == Protocol::ucx;
  }
  [[nodiscard]] bool is_ucx_over_ud() const {
    return transport == Transport::ud && protocol == Protocol::ucx;
  }

  // Counted for every packet, and so kept together.
  Time last_seen;
  std::uint64_t request_packets = 0;
  std::uint64_t reply_packets = 0;
  std::uint64_t payload_bytes = 0;  ///< retransmissions and read responses included
  std::uint64_t goodput_bytes = 0;  ///< each byte once
  std::uint64_t messages = 0;
  Checksums request_icrc;
  Checksums reply_icrc;

  std::string id;
  Address src;
  Address dst;
  std::optional<std::uint32_t> src_qp;
  std::optional<std::uint32_t> dest_qp;
  Transport transport = Transport::unknown;
  Protocol protocol = Protocol::unknown;
  Time first_seen;
  /// Switches pick a packet's path by its port, and its queue by its DSCP. Both are those of the last
  /// request.
  std::optional<std::uint16_t> udp_src_port;
  std::optional<std::uint8_t> dscp;
  std::optional<std::uint16_t> reply_udp_src_port;

  Tally sequence_naks;
  Tally rnr_naks;
  std::array<std::uint64_t, 4> fatal_naks{};  ///< by FatalNak, from invalid_request on
  Duration rnr_timer{};                       ///< what the latest RNR NAK asked for
  std::optional<RemoteError> remote_error;
  Tally ecn_marks;
  Tally cnps;
  /// About how many requests were sent while the receiver, having just sent a CNP, would not send another.
  std::uint64_t requests_between_cnps = 0;
  SequenceStats sequence;
  std::optional<Latency> ack_latency;
  /// The share of packets that the tap misses from `src` to `dst`, in the stretches that it sees at all.
  double tap_miss_share = 0;
  /// The longest that an answer passed the tap before its request, if many did.
  std::optional<Duration> reply_lead;
  std::optional<Landmark> landmark;

  /// The payload of a packet that is not the last of its message, or what the connection manager agreed.
  std::optional<std::uint32_t> mtu;
  /// The same for what the other end sends on this connection.
  std::optional<std::uint32_t> peer_mtu;
  /// The largest payload that was sent, the largest that is known to have arrived, and that of the packet
  /// that the flow stalled on if it was larger than all before it.
  std::uint32_t largest_sent = 0;
  std::uint32_t largest_delivered = 0;
  std::optional<std::uint32_t> stalled_on_size;

  UcxEnd ucx_src;
  UcxEnd ucx_dst;
};

/// "RC", or empty if unknown.
std::string_view name_of(Transport transport);
/// "ucx", or empty if unknown.
std::string_view name_of(Protocol protocol);
std::string_view name_of(FatalNak code);

}  // namespace fabscope::model
