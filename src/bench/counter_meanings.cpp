#include "bench/counter_meanings.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "base/text/text.h"

namespace fabscope::bench {
namespace {

struct CounterMeaning {
  /// Part of the name from the start of a word, in lower case. Drivers differ in the rest.
  std::string_view part;
  std::string_view meaning;
};

constexpr std::string_view kHealthy;
constexpr std::string_view kResent = "packets were lost or reordered on the way, and sent again";
constexpr std::string_view kRepeated = "requests came twice: an answer was lost or late";
constexpr std::string_view kUnanswered = "the peer did not answer in time";
constexpr std::string_view kNoReceive = "a receiver had no buffer ready";
constexpr std::string_view kMarked = "a switch marked congestion, and the sender was told to slow down";
constexpr std::string_view kPaused = "the link was paused by flow control";
constexpr std::string_view kDamaged = "packets were damaged: check the cable and its transceivers";
constexpr std::string_view kFlapped = "the link went down or retrained";
constexpr std::string_view kDropped = "the port dropped packets";
constexpr std::string_view kRejected = "a request was rejected as invalid";

/// The first that matches.
constexpr auto kMeanings = std::to_array<CounterMeaning>({
    // Bits that FEC put right cost nothing.
    {"corrected", kHealthy},
    // Closing a queue pair flushes the receives that were waiting.
    {"flush", kHealthy},
    // The adapter starts slowly after a pause, and makes up its own congestion notices to do so.
    {"slow_restart", kHealthy},
    // bnxt_re: how full the doorbell queue is.
    {"db_fifo", kHealthy},

    {"rnr", kNoReceive},
    {"out_of_buffer", kNoReceive},
    {"seq", kResent},
    {"oos", kResent},
    {"out_of_order", kResent},
    {"timeout", kUnanswered},
    {"to_retrans", kUnanswered},
    {"rto", kUnanswered},
    {"retrans", kResent},
    {"dup_req", kRepeated},
    {"duplicate", kRepeated},
    {"retry", kUnanswered},
    {"retries", kUnanswered},
    {"missing_resp", kUnanswered},
    {"unresponsive", kUnanswered},
    {"impaired", "the adapter slowed down for a peer whose connection is impaired"},
    {"cnp", kMarked},
    {"ecn", kMarked},
    {"pause", kPaused},
    {"xoff", kPaused},
    {"pfc", kPaused},
    {"xmit_wait", "the port waited for credit: the receiver or the path is slower than the sender"},
    {"link_down", kFlapped},
    {"link_error", kFlapped},
    {"carrier", kFlapped},
    {"symbol", kDamaged},
    {"crc", kDamaged},
    {"icrc", kDamaged},
    {"fcs", kDamaged},
    {"uncorrect", kDamaged},
    {"integrity", kDamaged},
    {"physical_errors", kDamaged},
    {"csum", kDamaged},
    {"truncated", kDamaged},
    {"port_rcv_errors", kDamaged},
    {"constraint", "the port refused packets for their partition key"},
    {"discard", kDropped},
    {"drop", kDropped},
    {"overrun", kDropped},
    {"fifo", kDropped},
    {"noroutes", kDropped},
    {"invalid", kRejected},
    {"no_perm", kRejected},
    {"res_exceed", kRejected},
    {"length_mismatch", kRejected},
    {"irrq_oflow", kRejected},
    {"unsup_opcode", kRejected},
    {"unaligned_atomic", kRejected},
    {"rcvbuferrors", "the receiving socket was full: the sender outran the receiving processor"},
    {"sndbuferrors", "the sending host's queue was full"},
    {"noports", "datagrams came for a port that was closed"},
    {"reasmfails", "fragments were lost, and with each its whole datagram"},
    {"fragoks", "datagrams are larger than the MTU, and were cut into fragments"},
    {"err", "the port counted errors"},
});

/// Drivers write "rx_crc_errors", "tcpInProtoErrors" and "CRC errors".
bool starts_a_word(std::string_view name, std::size_t at) {
  const auto letter = [&](std::size_t index) { return static_cast<unsigned char>(name[index]); };
  return at == 0 || std::isalpha(letter(at - 1)) == 0 || std::isupper(letter(at)) != 0;
}

}  // namespace

std::string_view meaning_of_counter(std::string_view name) {
  std::string lower = lower_case(name);
  std::ranges::replace(lower, ' ', '_');
  for (const auto& [part, meaning] : kMeanings) {
    for (std::size_t at = 0; (at = lower.find(part, at)) != std::string::npos; ++at) {
      if (starts_a_word(name, at)) return meaning;
    }
  }
  return kHealthy;
}

}  // namespace fabscope::bench
