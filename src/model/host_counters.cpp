#include "model/host_counters.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace fabscope::model {
namespace {

constexpr std::string_view kMemberSeparator = "__";

/// A name may have one `*`, for a priority.
constexpr auto kMeanings = std::to_array<std::pair<std::string_view, Meaning>>({
    // InfiniBand's and Omni-Path's port counters
    {"port_xmit_packets", Meaning::rdma_packets},
    {"port_rcv_packets", Meaning::rdma_packets},
    {"port_xmit_data", Meaning::sent_words},
    {"port_xmit_wait", Meaning::wait_ticks},
    {"port_xmit_discards", Meaning::retransmissions},
    {"link_downed", Meaning::link_downs},
    {"symbol_error", Meaning::physical_errors},
    {"port_rcv_errors", Meaning::physical_errors},
    {"link_error_recovery", Meaning::physical_errors},
    {"local_link_integrity_errors", Meaning::physical_errors},
    {"excessive_buffer_overrun_errors", Meaning::physical_errors},
    {"fec_uncorrectable_blocks", Meaning::physical_errors},
    {"fec_corrected_blocks", Meaning::corrected_errors},
    // Any network interface
    {"carrier_down_count", Meaning::carrier_losses},
    {"rx_crc_errors", Meaning::physical_errors},
    {"rx_packets", Meaning::received_frames},
    // mlx5
    {"packet_seq_err", Meaning::retransmissions},
    {"out_of_sequence", Meaning::retransmissions},
    {"implied_nak_seq_err", Meaning::retransmissions},
    {"roce_adp_retrans", Meaning::retransmissions},
    {"local_ack_timeout_err", Meaning::timeouts},
    {"req_transport_retries_exceeded", Meaning::retries_exceeded},
    {"req_cqe_error", Meaning::failed_requests},
    {"req_cqe_flush_error", Meaning::flushed_requests},
    {"req_remote_access_errors", Meaning::remote_errors},
    {"req_remote_invalid_request", Meaning::remote_errors},
    {"rx_icrc_encapsulated", Meaning::bad_icrcs},
    {"out_of_buffer", Meaning::no_receive_buffer},
    {"rp_cnp_handled", Meaning::cnps},
    {"np_ecn_marked_roce_packets", Meaning::ecn_marks},
    {"rx_packets_phy", Meaning::received_frames},
    {"link_down_events_phy", Meaning::link_downs},
    {"rx_crc_errors_phy", Meaning::physical_errors},
    {"rx_symbol_err_phy", Meaning::physical_errors},
    {"rx_pcs_symbol_err_phy", Meaning::physical_errors},
    {"rx_corrected_bits_phy", Meaning::corrected_errors},
    {"rx_discards_phy", Meaning::adapter_discards},
    {"rx_*pause_duration", Meaning::paused_microseconds},
    {"tx_*pause_duration", Meaning::pausing_microseconds},
    {"*_pause_ctrl_phy", Meaning::pause_frames},
    {"*_pause", Meaning::pause_frames},
    {"tx_pause_storm_warning_events", Meaning::pause_storm_warnings},
    {"tx_pause_storm_error_events", Meaning::pause_storm_errors},
    // mlx4
    {"rq_num_oos", Meaning::retransmissions},
    {"sq_num_oos", Meaning::retransmissions},
    {"sq_num_to", Meaning::timeouts},
    {"sq_num_tree", Meaning::retries_exceeded},
    // bnxt_re and bnxt_en; EFA has the first two as well
    {"tx_pkts", Meaning::rdma_packets},
    {"rx_pkts", Meaning::rdma_packets},
    {"seq_err_naks_rcvd", Meaning::retransmissions},
    {"oos_drop_count", Meaning::retransmissions},
    {"to_retransmits", Meaning::timeouts},
    {"max_retry_exceeded", Meaning::retries_exceeded},
    {"remote_access_err", Meaning::remote_errors},
    {"remote_invalid_req_err", Meaning::remote_errors},
    {"rx_out_of_buffer", Meaning::no_receive_buffer},
    {"rx_roce_discards", Meaning::adapter_discards},
    {"rx_cnp_pkts", Meaning::cnps},
    {"rx_ecn_marked_pkts", Meaning::ecn_marks},
    {"rx_total_frames", Meaning::received_frames},
    {"link_down_events", Meaning::link_downs},
    {"rx_fcs_err_frames", Meaning::physical_errors},
    {"rx_pcs_symbol_err", Meaning::physical_errors},
    {"rx_fec_uncorrectable_blocks", Meaning::physical_errors},
    {"rx_fec_corrected_blocks", Meaning::corrected_errors},
    {"pfc_pri*_rx_duration_us", Meaning::paused_microseconds},
    {"pfc_pri*_tx_duration_us", Meaning::pausing_microseconds},
    {"*_pause_frames", Meaning::pause_frames},
    {"*_pfc_frames", Meaning::pause_frames},
    // irdma
    {"ip*InPkts", Meaning::rdma_packets},
    {"ip*OutPkts", Meaning::rdma_packets},
    {"RxUDP", Meaning::rdma_packets},
    {"TxUDP", Meaning::rdma_packets},
    {"ip*InDiscards", Meaning::adapter_discards},
    {"tcpRetransSegs", Meaning::routine_retransmissions},
    {"cnpHandled", Meaning::cnps},
    {"RxECNMrkd", Meaning::ecn_marks},
    // EFA
    {"retrans_pkts", Meaning::routine_retransmissions},
    {"rx_drops", Meaning::routine_retransmissions},
    {"retrans_timeout_events", Meaning::path_events},
    {"unresponsive_remote_events", Meaning::path_events},
    {"impaired_remote_conn_events", Meaning::path_events},
    // hfi1
    {"RcSeqNak", Meaning::retransmissions},
    {"SeqNak", Meaning::retransmissions},
    {"RcTimeOut", Meaning::timeouts},
    // rxe
    {"sent_pkts", Meaning::rdma_packets},
    {"rcvd_pkts", Meaning::rdma_packets},
    {"rcvd_seq_err", Meaning::retransmissions},
    {"out_of_seq_request", Meaning::retransmissions},
    {"completer_retry_err", Meaning::retransmissions},
    {"retry_exceeded_err", Meaning::retries_exceeded},
    {"send_rnr_err", Meaning::no_receive_buffer},
});

bool fits_counter_pattern(std::string_view pattern, std::string_view name) {
  const std::size_t star = pattern.find('*');
  if (star == pattern.npos) return name == pattern;
  return name.size() + 1 >= pattern.size() && name.starts_with(pattern.substr(0, star)) &&
         name.ends_with(pattern.substr(star + 1));
}

}  // namespace

Meaning meaning_of(std::string_view counter) {
  const std::string_view name = without_member(counter);
  for (const auto& [pattern, meaning] : kMeanings) {
    if (name.ends_with(pattern.back()) && fits_counter_pattern(pattern, name)) return meaning;
  }
  return Meaning::unknown;
}

std::string member_counter(std::string_view interface, std::string_view counter) {
  std::string name(interface);
  std::ranges::replace_if(
      name, [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) == 0; }, '_');
  return name.append(kMemberSeparator).append(counter);
}

std::string_view without_member(std::string_view counter) {
  const std::size_t separator = counter.rfind(kMemberSeparator);
  return separator == counter.npos ? counter : counter.substr(separator + kMemberSeparator.size());
}

}  // namespace fabscope::model
