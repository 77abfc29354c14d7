// The names are those of the kernel's drivers, up to Linux 6.18.
#include "bench/counters.h"

#include <gmock/gmock.h>

#include <sstream>

#include "model/counters/catalogue.h"

namespace fabscope::bench {
namespace {

std::string_view meaning_of_counter(std::string_view name) {
  return explanation_of(model::likely_role_of(name));
}

std::vector<std::string> counter_names(const std::string& text) {
  std::vector<std::string> names;
  std::istringstream stream(text);
  for (std::string name; std::getline(stream >> std::ws, name, ',');) names.push_back(name);
  return names;
}

TEST(CounterMeanings, SoundTrafficMeansNothing) {
  for (const std::string& name : counter_names(
           // Every InfiniBand port, and Soft-RoCE.
           "port_xmit_data, port_rcv_packets, unicast_xmit_packets, multicast_rcv_packets, sent_pkts, "
           "rcvd_pkts,"
           "ack_deferred, rdma_sends, rdma_recvs,"
           // mlx5
           "rx_write_requests, rx_read_requests, rx_atomic_requests, rx_dct_connect, resp_cqe_flush_error,"
           "req_cqe_flush_error, roce_slow_restart, roce_slow_restart_cnps, roce_slow_restart_trans,"
           "rx_corrected_bits_phy,"
           // bnxt_re
           "active_qps, active_mrs, watermark_ud_qps, resize_cq_cnt, rx_pkts, tx_bytes, tx_atomic_req, "
           "tx_read_resp,"
           "rx_send_req, rx_roce_only_pkts, rx_roce_good_bytes, pacing_reschedule, pacing_complete, "
           "pacing_alerts,"
           "db_fifo_register, rx_fec_corrected_blocks,"
           // irdma
           "ip4InOctets, ip6OutPkts, ip4InReasmRqd, ip6OutSegRqd, ip4InMcastPkts, tcpInSegs, OutSegs, "
           "iwInRdmaReads,"
           "OutRdmaWrites, iwRdmaBnd, RdmaInv, RxUDP, TxUDP, Rx atomics, ord limit count,"
           // EFA
           "submitted_cmds, completed_cmds, keep_alive_rcvd, rdma_write_bytes, rdma_write_recv_bytes"))
    EXPECT_EQ(meaning_of_counter(name), "") << name;
}

TEST(CounterMeanings, EachFaultHasItsOwn) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"sent again",
       "out_of_seq_request, rcvd_seq_err, out_of_sequence, packet_seq_err, implied_nak_seq_err, "
       "roce_adp_retrans,"
       "seq_err_naks_rcvd, oos_drop_count, tcpRetransSegs, Nak Sequence Error, Rcvd Out of order packets,"
       "completer_retry_err, rx_drops, retrans_pkts, TcpRetransSegs, SctpT3Retransmits"},
      {"did not answer",
       "retry_exceeded_err, local_ack_timeout_err, req_transport_retries_exceeded,"
       "to_retransmits, max_retry_exceeded, missing_resp, RTO, retrans_timeout_events, "
       "unresponsive_remote_events"},
      {"came twice", "duplicate_request, dup_req"},
      {"no buffer",
       "rcvd_rnr_err, retry_rnr_exceeded_err, rnr_nak_retry_err, req_rnr_retries_exceeded, out_of_buffer,"
       "rnr_naks_rcvd, RNR sent"},
      {"congestion", "np_cnp_sent, np_ecn_marked_roce_packets, rx_cnp_pkts, cnpHandled, RxECNMrkd"},
      {"damaged",
       "symbol_error, port_rcv_errors, rx_icrc_encapsulated, CRC errors, ip4InTruncatedPkts, UdpInCsumErrors,"
       "rx_fec_uncorrectable_blocks"},
      {"dropped", "port_xmit_discards, rx_roce_discards, ip6InDiscards, ip4OutNoRoutes, rx_fifo"},
      {"rejected",
       "req_remote_invalid_request, req_remote_access_errors, res_exceed_max, res_exceeds_wqe, "
       "res_length_mismatch, "
       "res_rx_invalid_rkey,"
       "res_tx_no_perm, res_irrq_oflow, res_unsup_opcode, res_unaligned_atomic"},
      {"an earlier cable", "port_rcv_remote_physical_errors"},
      {"went down", "link_downed, link_error_recovery"},
      {"impaired", "impaired_remote_conn_events"},
      {"socket was full", "UdpRcvbufErrors, Udp6RcvbufErrors"},
      {"errors",
       "send_err, resp_local_length_error, req_cqe_error, recoverable_errors,"
       "unrecoverable_err, res_rx_pci_err, rxVlanErrors, InProtoErrors, rdma_write_wr_err, reg_mr_err"}};
  for (const auto& [words, names] : faults) {
    for (const std::string& name : counter_names(names))
      EXPECT_THAT(std::string(meaning_of_counter(name)), testing::HasSubstr(words)) << name;
  }
}

TEST(CounterMeanings, CompletionErrorsCountOnlyBeyondTheFlushes) {
  const auto meaning = [](std::uint64_t errors) {
    const auto changes = changes_between({{"p", {{"resp_cqe_error", 0}, {"resp_cqe_flush_error", 0}}}},
                                         {{"p", {{"resp_cqe_error", errors}, {"resp_cqe_flush_error", 8}}}});
    return changes.front().meaning;
  };
  EXPECT_EQ(meaning(8), "");
  EXPECT_EQ(meaning(9), "the port counted errors");
}

}  // namespace
}  // namespace fabscope::bench
