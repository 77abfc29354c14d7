// An InfiniBand subnet behind a Transport, for what the simulator lacks: late and repeated replies, M_Keys,
// FEC and 64-bit error counters, cable memory, service levels, and speeds past HDR. It writes bytes at the
// specification's offsets, and not through our tables.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "collect/mgmt/transport.h"

namespace fabscope::test {

using Octets = std::vector<std::uint8_t>;

/// Big-endian.
void poke(MutableBytes bytes, std::size_t offset, std::size_t size, std::uint64_t value);

/// The memory of an optical module that is well: 50 C, 3.3 V, and on each lane 7 mA and 1 mW both ways. Its
/// alarms are at -5 and 75 C, and at 0.1 mW received, 0.2 mW sent and 3 mW.
struct FakeModule {
  static FakeModule sff8636();
  static FakeModule cmis(unsigned lanes);

  /// Sets two bytes. Addresses under 128 are in the lower page.
  FakeModule& set(unsigned page, std::size_t address, unsigned word);

  Octets lower = Octets(128);
  std::map<unsigned, Octets> upper;
};

class FakeSubnet final : public mgmt::Transport {
 public:
  enum Type : std::uint8_t { adapter = 1, switch_node = 2, router = 3 };

  struct Port {
    int peer = -1;
    unsigned peer_port = 0;
    /// Bytes of PortInfo that differ from those of an active 4xHDR port, by offset.
    std::map<std::size_t, std::uint8_t> info;
    /// Other replies, by attribute. Those of the performance class have 0x1000 added.
    std::map<unsigned, Octets> attributes;
    /// It has none while page 0 is missing.
    FakeModule module;
  };

  struct Node {
    Type type = adapter;
    std::uint64_t guid = 0;
    std::string description;
    std::vector<Port> ports;
    std::uint32_t capabilities = 0x4000;
    std::uint16_t counter_capabilities = 0x1200;
    std::uint32_t second_counter_capabilities = 0;
    unsigned manager_state = 0;
    bool hung = false;
    /// It gives page 0 of a module, whichever is asked for.
    bool ignores_page_number = false;
    /// What the SA gives for the path to its ports, which ignore queries for counters on any other.
    std::uint8_t service_level = 0;
    /// As the agent in Linux's mlx5 driver does.
    bool leaves_port_select_at_zero = false;
  };

  /// The first node is ours, and sends from its port 1. Port p of node n has LID 4n + p + 1.
  int add(Type type, std::string description, unsigned ports);
  void link(int one, unsigned one_port, int other, unsigned other_port);
  Node& operator[](int node) { return nodes_.at(static_cast<std::size_t>(node)); }

  Result<> send(const mgmt::Destination& to, Bytes mad, Duration timeout) override;
  Result<mgmt::Arrival> receive(Duration wait) override;
  Duration uptime() override { return now_; }

  std::uint64_t m_key = 0;
  /// Sees each reply, and gives what arrives in its place and how late.
  std::function<std::multimap<Duration, Octets>(Octets reply)> network;
  std::vector<Octets> requests;
  /// Queries for counters with another P_Key index are dropped.
  std::uint16_t pkey_index = 0;
  std::size_t most_smps_in_flight = 0;
  std::size_t most_others_in_flight = 0;
  std::size_t most_to_one_lid = 0;

 private:
  struct Reply {
    Octets mad;
    Lid from;
  };

  bool answer_smp(Octets& mad);
  bool answer_counters(const mgmt::Destination& to, Octets& mad);
  void answer_paths(Octets& mad);
  static bool cable_info(const Node& node, const Port& port, MutableBytes data);
  void port_info(int node, unsigned number, MutableBytes data);

  std::deque<Node> nodes_;
  std::multimap<Duration, Reply> pending_;
  Reply delivered_;
  Duration now_{};
};

}  // namespace fabscope::test
