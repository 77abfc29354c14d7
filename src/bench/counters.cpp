#include "bench/counters.h"

#include <fstream>
#include <iterator>
#include <sstream>

#include "collect/host/ethtool.h"
#include "collect/host/sysfs.h"
#include "model/counters/catalogue.h"

namespace fabscope::bench {
namespace {

std::vector<std::string> words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

model::NamedCounters device_counters(const std::string& interface) {
  constexpr std::array kColumns{"rx_bytes",  "rx_packets", "rx_errors", "rx_dropped", "rx_fifo",
                                "",          "",           "",          "tx_bytes",   "tx_packets",
                                "tx_errors", "tx_dropped", "tx_fifo",   "",           "tx_carrier"};
  model::NamedCounters counters = host::link_statistics(interface);
  std::ifstream file("/proc/net/dev");
  for (std::string name; std::getline(file >> std::ws, name);) {
    if (!name.starts_with(interface + ':')) continue;
    std::istringstream row(name.substr(interface.size() + 1));
    for (const std::string column : kColumns) row >> counters[column];
  }
  counters.erase_if([](const auto& counter) { return counter.first.text().empty(); });
  return counters;
}

/// IPv4's file has a row of names above each row of numbers; the others have a name and a number a line.
model::NamedCounters protocol_counters(Transport transport) {
  model::NamedCounters all;
  std::ifstream table("/proc/net/snmp");
  for (std::string names, numbers; std::getline(table, names) && std::getline(table, numbers);) {
    const std::vector<std::string> columns = words_of(names);
    std::istringstream row(numbers.substr(numbers.find(':') + 1));
    for (std::size_t column = 1; column < columns.size(); ++column)
      row >> all[names.substr(0, names.find(':')) + columns[column]];
  }
  for (const char* path : {"/proc/net/snmp6", "/proc/net/sctp/snmp"}) {
    std::ifstream list(path);
    for (std::string name; list >> name;) list >> all[name];
  }

  std::vector<std::string_view> wanted{"TcpRetransSegs", "TcpInCsumErrors"};
  if (transport == Transport::sctp)
    wanted = {"SctpT3Retransmits", "SctpFastRetransmits", "SctpInPktDiscards"};
  if (transport == Transport::udp) {
    wanted = {"UdpRcvbufErrors", "Udp6RcvbufErrors", "UdpSndbufErrors", "Udp6SndbufErrors",
              "UdpInCsumErrors", "Udp6InCsumErrors", "UdpNoPorts",      "Udp6NoPorts",
              "IpReasmFails",    "Ip6ReasmFails",    "IpFragOKs",       "Ip6FragOKs"};
  }
  all.erase_if([&](const auto& entry) { return std::ranges::count(wanted, entry.first) == 0; });
  return all;
}

/// mlx5 counts each flushed request among the completions with errors too.
void excuse_flushes(std::vector<model::CounterChange>& changes) {
  constexpr std::string_view kEnding = "cqe_error";
  for (model::CounterChange& errors : changes) {
    if (!errors.name.ends_with(kEnding)) continue;
    const std::string name = errors.name.substr(0, errors.name.size() - kEnding.size()) + "cqe_flush_error";
    const auto flushes = std::ranges::find(changes, name, &model::CounterChange::name);
    if (flushes != changes.end() && flushes->change >= errors.change) errors.meaning.clear();
  }
}

}  // namespace

CounterSample sample_counters(const model::TestEnd& end, Transport transport) {
  if (end.port) return {{end.port->name(), host::read_port_counters(end.port->device, end.port->number)}};
  return {{end.interface, device_counters(end.interface)}, {"kernel", protocol_counters(transport)}};
}

std::vector<model::CounterChange> changes_between(const CounterSample& before, const CounterSample& after) {
  std::vector<model::CounterChange> changes;
  for (const auto& [source, counters] : before) {
    const model::NamedCounters& later = after.at(source);
    for (const auto& [name, start] : counters) {
      if (const auto end = later.find(name); end != later.end() && end->second > start)
        changes.push_back(
            {source, name, end->second - start, std::string(explanation_of(model::likely_role_of(name)))});
    }
  }
  excuse_flushes(changes);
  std::ranges::stable_partition(changes, [](const auto& change) { return !change.meaning.empty(); });
  return changes;
}

}  // namespace fabscope::bench
