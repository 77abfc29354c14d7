#include "model/counters/catalogue.h"

#include <algorithm>
#include <cctype>
#include <deque>
#include <unordered_map>
#include <vector>

namespace fabscope::model {
namespace {

constexpr auto kRows = [] {
  using enum Role;
  return std::to_array<CounterInfo>({
      // InfiniBand's and Omni-Path's ports. These come first, in the order in which a sweep reads them.
      {.key = "symbol_error",
       .role = physical_errors,
       .node_metric = "symbol_error",
       .title = "SymbolErrorCounter",
       .bits = 16,
       .reset_bit = 1U << 0},
      {.key = "link_error_recovery",
       .role = link_recoveries,
       .node_metric = "link_error_recovery",
       .title = "LinkErrorRecoveryCounter",
       .bits = 8,
       .reset_bit = 1U << 1,
       .is_mended_on_omni_path = true},
      {.key = "link_downed",
       .role = link_downs,
       .node_metric = "link_downed",
       .title = "LinkDownedCounter",
       .bits = 8,
       .reset_bit = 1U << 2},
      {.key = "port_rcv_errors",
       .role = physical_errors,
       .node_metric = "port_errors_received",
       .title = "PortRcvErrors",
       .fabric_metric = "receive_errors",
       .bits = 16,
       .reset_bit = 1U << 3},
      {.key = "port_rcv_remote_physical_errors",
       .role = upstream_errors,
       .node_metric = "port_receive_remote_physical_errors",
       .title = "PortRcvRemotePhysicalErrors",
       .fabric_metric = "receive_remote_physical_errors",
       .bits = 16,
       .reset_bit = 1U << 4},
      {.key = "port_rcv_switch_relay_errors",
       .role = no_route_drops,
       .node_metric = "port_receive_switch_relay_errors",
       .title = "PortRcvSwitchRelayErrors",
       .fabric_metric = "receive_switch_relay_errors",
       .bits = 16,
       .reset_bit = 1U << 5},
      {.key = "port_xmit_discards",
       .role = discards,
       .node_metric = "port_discards_transmitted",
       .title = "PortXmitDiscards",
       .fabric_metric = "transmit_discards",
       .bits = 16,
       .reset_bit = 1U << 6},
      {.key = "port_xmit_constraint_errors",
       .role = partition_drops,
       .node_metric = "port_constraint_errors_transmitted",
       .title = "PortXmitConstraintErrors",
       .fabric_metric = "transmit_constraint_errors",
       .bits = 8,
       .reset_bit = 1U << 7},
      {.key = "port_rcv_constraint_errors",
       .role = partition_drops,
       .node_metric = "port_constraint_errors_received",
       .title = "PortRcvConstraintErrors",
       .fabric_metric = "receive_constraint_errors",
       .bits = 8,
       .reset_bit = 1U << 8},
      {.key = "local_link_integrity_errors",
       .role = physical_errors,
       .node_metric = "local_link_integrity_errors",
       .title = "LocalLinkIntegrityErrors",
       .bits = 4,
       .reset_bit = 1U << 9,
       .is_mended_on_omni_path = true},
      {.key = "excessive_buffer_overrun_errors",
       .role = physical_errors,
       .node_metric = "excessive_buffer_overrun_errors",
       .title = "ExcessiveBufferOverrunErrors",
       .bits = 4,
       .reset_bit = 1U << 10},
      {.key = "VL15_dropped",
       .role = management_drops,
       .node_metric = "vl15_dropped",
       .title = "VL15Dropped",
       .bits = 16,
       .reset_bit = 1U << 11},
      {.key = "port_xmit_wait",
       .role = wait_ticks,
       .node_metric = "port_transmit_wait",
       .title = "PortXmitWait",
       .fabric_metric = "transmit_wait",
       .bits = 32,
       .reset_bit = 1U << 16,
       .unit = Unit::ticks},
      {.key = "port_xmit_bytes",
       .role = sent_data,
       .title = "PortXmitData",
       .fabric_metric = "transmit_data_bytes",
       .bits = 32,
       .reset_bit = 1U << 12,
       .unit = Unit::bytes},
      {.key = "port_rcv_bytes",
       .role = received_data,
       .title = "PortRcvData",
       .fabric_metric = "receive_data_bytes",
       .bits = 32,
       .reset_bit = 1U << 13,
       .unit = Unit::bytes},
      {.key = "port_xmit_packets",
       .role = rdma_packets,
       .node_metric = "port_packets_transmitted",
       .title = "PortXmitPkts",
       .fabric_metric = "transmit_packets",
       .bits = 32,
       .reset_bit = 1U << 14},
      {.key = "port_rcv_packets",
       .role = rdma_packets,
       .node_metric = "port_packets_received",
       .title = "PortRcvPkts",
       .fabric_metric = "receive_packets",
       .bits = 32,
       .reset_bit = 1U << 15},
      {.key = "fec_corrected_blocks", .role = corrected_errors, .title = "FECCorrectableBlocks", .bits = 32},
      {.key = "fec_uncorrectable_blocks",
       .role = uncorrectable_blocks,
       .title = "FECUncorrectableBlocks",
       .bits = 32},
      // Omni-Path alone
      {.key = "uncorrectable_errors", .role = physical_errors, .title = "UncorrectableErrors", .bits = 8},
      {.key = "fm_config_errors", .role = physical_errors, .title = "FMConfigErrors"},
      {.key = "congestion_discards", .role = congestion_discards, .title = "CongDiscards"},
      {.key = "port_xmit_time_congested", .role = none, .title = "XmitTimeCong"},
      {.key = "port_mark_fecn", .role = ecn_marks, .title = "MarkFECN"},
      {.key = "port_rcv_fecn", .role = ecn_marks, .title = "RcvFECN"},
      {.key = "port_rcv_becn", .role = cnps, .title = "RcvBECN"},
      {.key = "port_xmit_wasted_bandwidth", .role = none, .title = "XmitWastedBW"},
      {.key = "port_xmit_wait_data", .role = none, .title = "XmitWaitData"},
      {.key = "port_rcv_bubble", .role = none, .title = "RcvBubble"},
      // The same ports in sysfs
      {.key = "port_xmit_data",
       .role = sent_data,
       .node_metric = "port_data_transmitted_bytes",
       .bits = 32,
       .reset_bit = 1U << 12,
       .unit = Unit::words},
      {.key = "port_rcv_data",
       .role = received_data,
       .node_metric = "port_data_received_bytes",
       .bits = 32,
       .reset_bit = 1U << 13,
       .unit = Unit::words},
      {"port_rcv_discards", discards, "port_discards_received"},
      {"unicast_rcv_packets", none, "unicast_packets_received"},
      {"unicast_xmit_packets", none, "unicast_packets_transmitted"},
      {"multicast_rcv_packets", none, "multicast_packets_received"},
      {"multicast_xmit_packets", none, "multicast_packets_transmitted"},
      // Any network interface
      {"carrier_down_count", carrier_losses},
      {"rx_crc_errors", physical_errors},
      {"rx_packets", received_frames},
      // mlx5's hw_counters
      {"packet_seq_err", retransmissions, "packet_sequence_errors"},
      {"out_of_sequence", retransmissions, "out_of_sequence_packets_received"},
      {"implied_nak_seq_err", retransmissions, "implied_nak_seq_errors"},
      {"roce_adp_retrans", retransmissions, "roce_adp_retransmits"},
      {"roce_adp_retrans_to", none, "roce_adp_retransmits_timeout"},
      {"duplicate_request", duplicate_requests, "duplicate_requests_packets"},
      {"local_ack_timeout_err", timeouts, "local_ack_timeout_errors"},
      {"req_transport_retries_exceeded", retries_exceeded},
      {"req_cqe_error", failed_requests, "req_cqes_errors"},
      {"req_cqe_flush_error", flushed_requests, "req_cqes_flush_errors"},
      {"req_remote_access_errors", remote_errors, "req_remote_access_errors"},
      {"req_remote_invalid_request", remote_errors, "req_remote_invalid_request_errors"},
      {"rx_icrc_encapsulated", bad_checksums, "rx_icrc_encapsulated_errors"},
      {"out_of_buffer", no_receive_buffer, "out_of_buffer_drops"},
      {"rp_cnp_handled", cnps, "rp_cnp_packets_handled"},
      {"np_ecn_marked_roce_packets", ecn_marks, "np_ecn_marked_roce_packets_received"},
      // Those of them that no rule reads
      {"np_cnp_sent", none, "np_cnp_packets_sent"},
      {"resp_cqe_error", none, "resp_cqes_errors"},
      {"resp_cqe_flush_error", none, "resp_cqes_flush_errors"},
      {"resp_local_length_error", none, "resp_local_length_errors"},
      {"resp_remote_access_errors", none, "resp_remote_access_errors"},
      {"rnr_nak_retry_err", none, "rnr_nak_retry_packets_received"},
      {"roce_slow_restart", none, "roce_slow_restart_used"},
      {"roce_slow_restart_cnps", none, "roce_slow_restart_cnps"},
      {"roce_slow_restart_trans", none, "roce_slow_restart"},
      {"rp_cnp_ignored", none, "rp_cnp_ignored_packets_received"},
      {"rx_atomic_requests", none, "rx_atomic_requests"},
      {"rx_dct_connect", none, "rx_dct_connect_requests"},
      {"rx_read_requests", none, "rx_read_requests"},
      {"rx_write_requests", none, "rx_write_requests"},
      // mlx5's ethtool -S
      {"rx_packets_phy", received_frames},
      {"link_down_events_phy", link_downs},
      {"rx_crc_errors_phy", physical_errors},
      {"rx_symbol_err_phy", physical_errors},
      {"rx_pcs_symbol_err_phy", physical_errors},
      {"rx_corrected_bits_phy", corrected_errors},
      {"rx_discards_phy", adapter_discards},
      {"rx_prio#_discards", adapter_discards},
      {"rx_prio#_buf_discard", adapter_discards},
      {"rx_prio#_cong_discard", adapter_discards},
      {"rx_prio#_marked", ecn_marks},
      {.key = "rx_prio#_pause_duration", .role = paused_time, .unit = Unit::microseconds},
      {.key = "tx_prio#_pause_duration", .role = pausing_time, .unit = Unit::microseconds},
      {.key = "rx_global_pause_duration", .role = paused_time, .unit = Unit::microseconds},
      {.key = "tx_global_pause_duration", .role = pausing_time, .unit = Unit::microseconds},
      {"rx_prio#_pause", pause_frames},
      {"tx_prio#_pause", pause_frames},
      {"rx_global_pause", pause_frames},
      {"tx_global_pause", pause_frames},
      {"rx_pause_ctrl_phy", pause_frames},
      {"tx_pause_ctrl_phy", pause_frames},
      {"tx_pause_storm_warning_events", pause_storm_warnings},
      {"tx_pause_storm_error_events", pause_storm_errors},
      // mlx4
      {"rq_num_oos", retransmissions},
      {"sq_num_oos", retransmissions},
      {"sq_num_to", timeouts},
      {"sq_num_tree", retries_exceeded},
      {.key = "rx_pause_duration", .role = paused_time, .unit = Unit::microseconds},
      {.key = "tx_pause_duration", .role = pausing_time, .unit = Unit::microseconds},
      {"rx_pause", pause_frames},
      {"tx_pause", pause_frames},
      {"rx_pause_prio_#", pause_frames},
      {"tx_pause_prio_#", pause_frames},
      // bnxt_re and bnxt_en; EFA has the first two as well
      {"tx_pkts", rdma_packets},
      {"rx_pkts", rdma_packets},
      {"seq_err_naks_rcvd", retransmissions},
      {"oos_drop_count", retransmissions},
      {"to_retransmits", timeouts},
      {"max_retry_exceeded", retries_exceeded},
      {"remote_access_err", remote_errors},
      {"remote_invalid_req_err", remote_errors},
      {"rx_out_of_buffer", no_receive_buffer},
      {"rx_roce_discards", adapter_discards},
      {"rx_cnp_pkts", cnps},
      {"rx_ecn_marked_pkts", ecn_marks},
      {"rx_total_frames", received_frames},
      {"link_down_events", link_downs},
      {"rx_fcs_err_frames", physical_errors},
      {"rx_pcs_symbol_err", physical_errors},
      {"rx_fec_uncorrectable_blocks", uncorrectable_blocks},
      {"rx_fec_corrected_blocks", corrected_errors},
      {"rx_corrected_bits", corrected_errors},
      {"rx_align_err_frames", physical_errors},
      {"rx_discard_packets_cos#", adapter_discards},
      {.key = "pfc_pri#_rx_duration_us", .role = paused_time, .unit = Unit::microseconds},
      {.key = "pfc_pri#_tx_duration_us", .role = pausing_time, .unit = Unit::microseconds},
      {"rx_pause_frames", pause_frames},
      {"tx_pause_frames", pause_frames},
      {"rx_pfc_frames", pause_frames},
      {"tx_pfc_frames", pause_frames},
      // i40e
      {"port.rx_crc_errors", physical_errors},
      {"port.illegal_bytes", physical_errors},
      {"port.link_xoff_rx", pause_frames},
      {"port.link_xoff_tx", pause_frames},
      {"port.rx_priority_#_xoff_rx", pause_frames},
      {"port.tx_priority_#_xoff_tx", pause_frames},
      // ice
      {"rx_crc_errors.nic", physical_errors},
      {"illegal_bytes.nic", physical_errors},
      {"link_xoff_rx.nic", pause_frames},
      {"link_xoff_tx.nic", pause_frames},
      {"rx_priority_#_xoff.nic", pause_frames},
      {"tx_priority_#_xoff.nic", pause_frames},
      // irdma
      {"ip4InPkts", rdma_packets},
      {"ip6InPkts", rdma_packets},
      {"ip4OutPkts", rdma_packets},
      {"ip6OutPkts", rdma_packets},
      {"RxUDP", rdma_packets},
      {"TxUDP", rdma_packets},
      {"ip4InDiscards", adapter_discards},
      {"ip6InDiscards", adapter_discards},
      {"tcpRetransSegs", routine_retransmissions},
      {"cnpHandled", cnps},
      {"RxECNMrkd", ecn_marks},
      // EFA
      {"retrans_pkts", routine_retransmissions},
      {"rx_drops", routine_retransmissions},
      {"retrans_timeout_events", path_events},
      {"unresponsive_remote_events", path_events},
      {"impaired_remote_conn_events", path_events},
      // hfi1
      {"RcSeqNak", retransmissions},
      {"SeqNak", retransmissions},
      {"RcTimeOut", timeouts},
      // rxe
      {"sent_pkts", rdma_packets},
      {"rcvd_pkts", rdma_packets},
      {"rcvd_seq_err", retransmissions},
      {"out_of_seq_request", retransmissions},
      {"completer_retry_err", retransmissions},
      {"retry_exceeded_err", retries_exceeded},
      {"send_rnr_err", no_receive_buffer},
  });
}();

constexpr std::string_view kMemberSeparator = "__";

struct Catalogue {
  Catalogue() {
    constexpr unsigned kPriorities = 8;
    for (const CounterInfo& row : kRows) {
      const std::size_t mark = row.key.find('#');
      if (mark == std::string_view::npos) add(row);
      for (unsigned priority = 0; mark != std::string_view::npos && priority < kPriorities; ++priority) {
        CounterInfo info = row;
        info.key = keys.emplace_back(row.key).replace(mark, 1, std::to_string(priority));
        info.priority = priority;
        add(info);
      }
    }
  }

  void add(CounterInfo info) {
    info.counter = static_cast<Counter>(counters.size());
    by_key.emplace(info.key, counters.size());
    // A store writes a dot as an underscore.
    if (info.key.find('.') != std::string_view::npos) {
      std::ranges::replace(keys.emplace_back(info.key), '.', '_');
      by_key.emplace(keys.back(), counters.size());
    }
    counters.push_back(info);
  }

  std::vector<CounterInfo> counters;
  /// Those that have a priority in them, and other spellings.
  std::deque<std::string> keys;
  std::unordered_map<std::string_view, std::size_t> by_key;
};

const Catalogue& catalogue() {
  static const Catalogue kCatalogue;
  return kCatalogue;
}

}  // namespace

std::span<const CounterInfo> all_counters() { return catalogue().counters; }

const CounterInfo* find_counter(std::string_view name) {
  const auto found = catalogue().by_key.find(without_member(name));
  return found == catalogue().by_key.end() ? nullptr : &catalogue().counters[found->second];
}

Role role_of(std::string_view name) {
  const CounterInfo* info = find_counter(name);
  return info == nullptr ? Role::none : info->role;
}

Role role_of(const CounterInfo& info, LinkLayer link_layer) {
  return info.is_mended_on_omni_path && link_layer == LinkLayer::omni_path ? Role::corrected_errors
                                                                           : info.role;
}

std::uint64_t scale_of(const CounterInfo& info, LinkLayer link_layer) {
  return info.unit == Unit::words ? data_word_bytes(link_layer) : 1;
}

bool is_at_maximum(const CounterInfo& info, std::uint64_t total, LinkLayer link_layer) {
  // Omni-Path's counters are all 64 bits wide, and the hardware counts data in words.
  return link_layer != LinkLayer::omni_path && info.bits < 64 &&
         total / (info.unit == Unit::bytes ? data_word_bytes(link_layer) : 1) ==
             UINT64_MAX >> (64 - info.bits);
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
