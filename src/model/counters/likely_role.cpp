// The role of a counter that the catalogue lacks, by the words in its name.
#include <algorithm>
#include <cctype>

#include "base/text/text.h"
#include "model/counters/catalogue.h"

namespace fabscope::model {
namespace {

/// Parts of names, each from the start of a word and in lower case. The first that matches counts.
constexpr auto kRolesByWord = [] {
  using enum Role;
  return std::to_array<std::pair<std::string_view, Role>>({
      {"corrected", corrected_errors},
      {"flush", flushed_requests},
      {"cqe", failed_requests},
      // The adapter starts slowly after a pause, and makes up its own congestion notices to do so.
      {"slow_restart", none},
      // bnxt_re: how full the doorbell queue is.
      {"db_fifo", none},
      {"deferred", none},
      {"rnr", no_receive_buffer},
      {"out_of_buffer", no_receive_buffer},
      {"seq", retransmissions},
      {"oos", retransmissions},
      {"out_of_order", retransmissions},
      {"timeout", timeouts},
      {"rto", timeouts},
      {"retrans", retransmissions},
      {"dup_req", duplicate_requests},
      {"duplicate", duplicate_requests},
      {"retry", timeouts},
      {"retries", timeouts},
      {"missing_resp", timeouts},
      {"cnp", cnps},
      {"ecn", ecn_marks},
      {"pause_duration", paused_time},
      {"pause", pause_frames},
      {"xoff", pause_frames},
      {"pfc", pause_frames},
      {"link_down", link_downs},
      {"carrier", carrier_losses},
      {"symbol", physical_errors},
      {"crc", physical_errors},
      {"fcs", physical_errors},
      {"integrity", physical_errors},
      {"uncorrect", uncorrectable_blocks},
      {"fec", corrected_errors},
      {"icrc", bad_checksums},
      {"csum", bad_checksums},
      {"truncated", bad_checksums},
      {"constraint", partition_drops},
      {"discard", discards},
      {"drop", discards},
      {"overrun", discards},
      {"fifo", discards},
      {"noroutes", no_route_drops},
      {"invalid", remote_errors},
      {"no_perm", remote_errors},
      {"res_exceed", remote_errors},
      {"length_mismatch", remote_errors},
      {"irrq_oflow", remote_errors},
      {"unsup_opcode", remote_errors},
      {"unaligned_atomic", remote_errors},
      {"rcvbuferrors", socket_overflows},
      {"sndbuferrors", send_queue_overflows},
      {"noports", closed_ports},
      {"reasmfails", lost_fragments},
      {"fragoks", fragmented_datagrams},
      {"err", other_errors},
  });
}();

/// Drivers write "rx_crc_errors", "tcpInProtoErrors" and "CRC errors".
bool starts_a_word(std::string_view name, std::size_t at) {
  const auto letter = [&](std::size_t index) { return static_cast<unsigned char>(name[index]); };
  return at == 0 || std::isalpha(letter(at - 1)) == 0 || std::isupper(letter(at)) != 0;
}

}  // namespace

Role likely_role_of(std::string_view name) {
  if (const Role known = role_of(name); known != Role::none) return known;
  name = without_member(name);
  std::string lower = lower_case(name);
  std::ranges::replace(lower, ' ', '_');
  for (const auto& [part, role] : kRolesByWord) {
    for (std::size_t at = 0; (at = lower.find(part, at)) != std::string::npos; ++at) {
      if (starts_a_word(name, at)) return role;
    }
  }
  return Role::none;
}

}  // namespace fabscope::model
