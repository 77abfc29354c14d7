// The ports of hosts, as node_exporter names them.
#include "model/counters/catalogue.h"
#include "report/recording/exposition.h"
#include "report/recording/metrics.h"

namespace fabscope::report {
namespace {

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

void append_readable(TextBuffer& out, std::span<const model::Host> hosts,
                     std::span<const std::string> unreadable) {
  Family readable(out, "fabscope_host_readable",
                  "Whether the last sweep could read the host in that folder.");
  for (const model::Host& host : hosts) readable.add(labels({{"sysfs", host.source}}), std::uint64_t{1});
  for (const std::string& folder : unreadable) readable.add(labels({{"sysfs", folder}}), std::uint64_t{0});
}

/// Gives their ports, each with its labels.
LocalPorts append_adapters(TextBuffer& out, std::span<const model::Host> hosts, bool has_host_label) {
  LocalPorts ports;
  Family info(out, "node_infiniband_info", "The adapter's model.");
  for (const model::Host& host : hosts) {
    const std::string of_host =
        has_host_label ? labels({{"host", host.name.value_or(host.source)}}) + ',' : "";
    for (const model::HostAdapter& adapter : host.adapters) {
      if (adapter.lacks_driver()) continue;
      info.add(
          of_host +
              labels({{"device", adapter.name}, {"board_id", adapter.board}, {"hca_type", adapter.model}}),
          std::uint64_t{1});
      for (const model::HostPort& port : adapter.ports)
        ports.emplace_back(
            &port, of_host + labels({{"device", adapter.name}, {"port", std::to_string(port.number)}}));
    }
  }
  return ports;
}

}  // namespace

void append_metrics(TextBuffer& out, std::span<const model::Host> hosts,
                    std::span<const std::string> unreadable) {
  const bool are_several = hosts.size() + unreadable.size() > 1;
  if (are_several) append_readable(out, hosts, unreadable);
  const LocalPorts ports = append_adapters(out, hosts, are_several);
  append_states(out, ports, "node_infiniband_state_id", &model::HostPort::state,
                {"DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER"});
  append_states(out, ports, "node_infiniband_physical_state_id", &model::HostPort::physical_state,
                {"Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp", "LinkErrorRecovery",
                 "Phy Test"});
  Family rate(out, "node_infiniband_rate_bytes_per_second", "The nominal rate of the port's link.");
  for (const auto& [port, text] : ports) {
    if (const auto bits = port->bits_per_second) rate.add(text, *bits / 8);
  }
  for (const model::CounterInfo& counter : model::all_counters()) {
    if (counter.node_metric.empty()) continue;
    Family family(out, fmt::format("node_infiniband_{}_total", counter.node_metric),
                  fmt::format("The port's {}.", counter.key));
    for (const auto& [port, text] : ports) {
      if (const auto found = port->counters.find(counter.key); found != port->counters.end())
        family.add(text, found->second * scale_of(counter, port->link_layer));
    }
  }
  Family others(out, "fabscope_port_driver_total", "A driver's counter that node_exporter has no name for.");
  for (const auto& [port, text] : ports) {
    for (const auto& [name, total] : port->counters) {
      const model::CounterInfo* known = model::find_counter(name);
      if (known == nullptr || known->key != name || known->node_metric.empty())
        others.add(text + ',' + labels({{"counter", name}}), total);
    }
  }
}

}  // namespace fabscope::report
