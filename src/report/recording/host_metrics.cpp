// This machine's ports, as node_exporter names them.
#include "report/recording/exposition.h"
#include "report/recording/metrics.h"

namespace fabscope::report {
namespace {

/// By the file in sysfs.
constexpr auto kNodeExporterNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"excessive_buffer_overrun_errors", "excessive_buffer_overrun_errors"},
    {"link_downed", "link_downed"},
    {"link_error_recovery", "link_error_recovery"},
    {"local_link_integrity_errors", "local_link_integrity_errors"},
    {"multicast_rcv_packets", "multicast_packets_received"},
    {"multicast_xmit_packets", "multicast_packets_transmitted"},
    {"port_rcv_constraint_errors", "port_constraint_errors_received"},
    {"port_xmit_constraint_errors", "port_constraint_errors_transmitted"},
    {"port_rcv_data", "port_data_received_bytes"},
    {"port_xmit_data", "port_data_transmitted_bytes"},
    {"port_rcv_discards", "port_discards_received"},
    {"port_xmit_discards", "port_discards_transmitted"},
    {"port_rcv_errors", "port_errors_received"},
    {"port_rcv_packets", "port_packets_received"},
    {"port_xmit_packets", "port_packets_transmitted"},
    {"port_xmit_wait", "port_transmit_wait"},
    {"unicast_rcv_packets", "unicast_packets_received"},
    {"unicast_xmit_packets", "unicast_packets_transmitted"},
    {"port_rcv_remote_physical_errors", "port_receive_remote_physical_errors"},
    {"port_rcv_switch_relay_errors", "port_receive_switch_relay_errors"},
    {"symbol_error", "symbol_error"},
    {"VL15_dropped", "vl15_dropped"},
    {"duplicate_request", "duplicate_requests_packets"},
    {"implied_nak_seq_err", "implied_nak_seq_errors"},
    {"local_ack_timeout_err", "local_ack_timeout_errors"},
    {"np_cnp_sent", "np_cnp_packets_sent"},
    {"np_ecn_marked_roce_packets", "np_ecn_marked_roce_packets_received"},
    {"out_of_buffer", "out_of_buffer_drops"},
    {"out_of_sequence", "out_of_sequence_packets_received"},
    {"packet_seq_err", "packet_sequence_errors"},
    {"req_cqe_error", "req_cqes_errors"},
    {"req_cqe_flush_error", "req_cqes_flush_errors"},
    {"req_remote_access_errors", "req_remote_access_errors"},
    {"req_remote_invalid_request", "req_remote_invalid_request_errors"},
    {"resp_cqe_error", "resp_cqes_errors"},
    {"resp_cqe_flush_error", "resp_cqes_flush_errors"},
    {"resp_local_length_error", "resp_local_length_errors"},
    {"resp_remote_access_errors", "resp_remote_access_errors"},
    {"rnr_nak_retry_err", "rnr_nak_retry_packets_received"},
    {"roce_adp_retrans", "roce_adp_retransmits"},
    {"roce_adp_retrans_to", "roce_adp_retransmits_timeout"},
    {"roce_slow_restart", "roce_slow_restart_used"},
    {"roce_slow_restart_cnps", "roce_slow_restart_cnps"},
    {"roce_slow_restart_trans", "roce_slow_restart"},
    {"rp_cnp_handled", "rp_cnp_packets_handled"},
    {"rp_cnp_ignored", "rp_cnp_ignored_packets_received"},
    {"rx_atomic_requests", "rx_atomic_requests"},
    {"rx_dct_connect", "rx_dct_connect_requests"},
    {"rx_read_requests", "rx_read_requests"},
    {"rx_write_requests", "rx_write_requests"},
    {"rx_icrc_encapsulated", "rx_icrc_encapsulated_errors"},
});

using LocalPorts = std::vector<std::pair<const model::HostPort*, std::string>>;

/// The kernel's number for a state is its place among `names`, from 1.
void append_states(TextBuffer& out, const LocalPorts& ports, const char* metric,
                   std::string model::HostPort::* state, std::initializer_list<std::string_view> names) {
  Family family(out, metric, "The kernel's number for the port's state.");
  for (const auto& [port, text] : ports) {
    const auto* found = std::ranges::find(names, port->*state);
    if (found != names.end()) family.add(text, static_cast<std::uint64_t>(found - names.begin()) + 1);
  }
}

}  // namespace

void append_metrics(TextBuffer& out, const model::Host& host) {
  LocalPorts ports;
  Family info(out, "node_infiniband_info", "The adapter's model.");
  for (const model::HostAdapter& adapter : host.adapters) {
    if (adapter.lacks_driver()) continue;
    info.add(labels({{"device", adapter.name}, {"board_id", adapter.board}, {"hca_type", adapter.model}}),
             std::uint64_t{1});
    for (const model::HostPort& port : adapter.ports)
      ports.emplace_back(&port, labels({{"device", adapter.name}, {"port", std::to_string(port.number)}}));
  }
  append_states(out, ports, "node_infiniband_state_id", &model::HostPort::state,
                {"DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER"});
  append_states(out, ports, "node_infiniband_physical_state_id", &model::HostPort::physical_state,
                {"Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp", "LinkErrorRecovery",
                 "Phy Test"});
  Family rate(out, "node_infiniband_rate_bytes_per_second", "The nominal rate of the port's link.");
  for (const auto& [port, text] : ports) {
    if (const auto bits = port->bits_per_second) rate.add(text, *bits / 8);
  }
  for (const auto& [file, name] : kNodeExporterNames) {
    Family family(out, fmt::format("node_infiniband_{}_total", name), fmt::format("The port's {}.", file));
    for (const auto& [port, text] : ports) {
      if (const auto found = port->counters.find(file); found != port->counters.end())
        family.add(text, found->second * (file.ends_with("_data") ? data_word_bytes(port->link_layer) : 1));
    }
  }
  Family others(out, "fabscope_port_driver_total", "A driver's counter that node_exporter has no name for.");
  for (const auto& [port, text] : ports) {
    for (const auto& [name, total] : port->counters) {
      if (std::ranges::count(kNodeExporterNames, name,
                             &std::pair<std::string_view, std::string_view>::first) == 0)
        others.add(text + ',' + labels({{"counter", name}}), total);
    }
  }
}

}  // namespace fabscope::report
