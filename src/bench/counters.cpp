#include "bench/counters.h"

#include <fstream>
#include <iterator>
#include <sstream>

#include "base/text.h"
#include "host/ethtool.h"
#include "host/sysfs.h"

namespace fabscope::bench {
namespace {

struct CounterMeaning {
  /// Part of the name, in lower case. Drivers differ in the rest.
  std::string_view part;
  std::string_view meaning;
};

constexpr std::string_view kResent = "packets were lost or reordered on the way, and sent again";
constexpr std::string_view kUnanswered = "the peer did not answer in time";
constexpr std::string_view kNoReceive = "a receiver had no buffer ready";
constexpr std::string_view kMarked = "a switch marked congestion, and the sender was told to slow down";
constexpr std::string_view kPaused = "the link was paused by flow control";
constexpr std::string_view kDamaged = "packets were damaged: check the cable and its transceivers";
constexpr std::string_view kFlapped = "the link went down or retrained";
constexpr std::string_view kDropped = "the port dropped packets";

/// The first that matches.
constexpr std::array<CounterMeaning, 36> kMeanings{{
    {"rnr", kNoReceive},
    {"out_of_buffer", kNoReceive},
    {"seq", kResent},
    {"retrans", kResent},
    {"implied_nak", kResent},
    {"duplicate", "requests came twice: an answer was lost or late"},
    {"timeout", kUnanswered},
    {"retry", kUnanswered},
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
    {"fcs", kDamaged},
    {"uncorrect", kDamaged},
    {"integrity", kDamaged},
    {"physical_errors", kDamaged},
    {"csum", kDamaged},
    {"port_rcv_errors", kDamaged},
    {"constraint", "the port refused packets for their partition key"},
    {"discard", kDropped},
    {"drop", kDropped},
    {"overrun", kDropped},
    {"fifo", kDropped},
    {"rcvbuferrors", "the receiving socket was full: the sender outran the receiving processor"},
    {"sndbuferrors", "the sending host's queue was full"},
    {"noports", "datagrams came for a port that was closed"},
    {"reasmfails", "fragments were lost, and with each its whole datagram"},
    {"fragoks", "datagrams are larger than the MTU, and were cut into fragments"},
    {"err", "the port counted errors"},
}};

std::string meaning_of(const std::string& name) {
  const std::string lower = lower_case(name);
  // Bits that FEC put right cost nothing.
  if (lower.find("corrected") != std::string::npos && lower.find("uncorrect") == std::string::npos) return "";
  for (const CounterMeaning& entry : kMeanings) {
    if (lower.find(entry.part) != std::string::npos) return std::string(entry.meaning);
  }
  return "";
}

std::vector<std::string> words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

evidence::NamedCounters device_counters(const std::string& interface) {
  constexpr std::array kColumns{"rx_bytes",  "rx_packets", "rx_errors", "rx_dropped", "rx_fifo",
                                "",          "",           "",          "tx_bytes",   "tx_packets",
                                "tx_errors", "tx_dropped", "tx_fifo",   "",           "tx_carrier"};
  evidence::NamedCounters counters = host::link_statistics(interface);
  std::ifstream file("/proc/net/dev");
  for (std::string name; std::getline(file >> std::ws, name);) {
    if (!name.starts_with(interface + ':')) continue;
    std::istringstream row(name.substr(interface.size() + 1));
    for (const std::string column : kColumns) row >> counters[column];
  }
  counters.erase("");
  return counters;
}

/// IPv4's file has a row of names above each row of numbers; the others have a name and a number a line.
evidence::NamedCounters protocol_counters(Transport transport) {
  evidence::NamedCounters all;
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
  std::erase_if(all, [&](const auto& entry) { return std::ranges::count(wanted, entry.first) == 0; });
  return all;
}

}  // namespace

CounterSample sample_counters(const evidence::TestEnd& end, Transport transport) {
  if (end.port) return {{end.port->name(), host::read_port_counters(end.port->device, end.port->number)}};
  return {{end.interface, device_counters(end.interface)}, {"kernel", protocol_counters(transport)}};
}

std::vector<evidence::CounterChange> changes_between(const CounterSample& before,
                                                     const CounterSample& after) {
  std::vector<evidence::CounterChange> changes;
  for (const auto& [source, counters] : before) {
    const evidence::NamedCounters& later = after.at(source);
    for (const auto& [name, start] : counters) {
      if (const auto end = later.find(name); end != later.end() && end->second > start)
        changes.push_back({source, name, end->second - start, meaning_of(name)});
    }
  }
  std::ranges::stable_partition(changes, [](const auto& change) { return !change.meaning.empty(); });
  return changes;
}

}  // namespace fabscope::bench
