// The packets that a symptom is about, and the ports that they cross.
#pragma once

#include "verdict/places.h"
#include "verdict/symptoms.h"

namespace fabscope::verdict {

/// Packets that a symptom is about. Where it has no flow, its addresses stand in.
struct Traffic {
  Address src, dst;
  Period period;
  const model::Flow* flow = nullptr;
  /// The directions in which the fault may lie, whose routes may differ.
  bool goes_there = true, comes_back = true;
};

std::vector<Traffic> traffic_of(const Symptom& symptom);

/// What packets from one address to another cross.
struct TrafficPath {
  /// Where an address is attached.
  struct End {
    model::Inventory::Owner owner;
    /// In the fabric. If the address's own port is not there, it may be on any of its host's.
    std::vector<model::PortRef> ports;
    /// Those, and the address's own.
    Places places;
  };

  End from, to;
  std::set<model::PortRef> ports;
  Places places;
  /// They must cross all of it, and take no other way.
  bool is_exact = false;
};

/// Works out each path once.
class TrafficPaths {
 public:
  explicit TrafficPaths(const Context& context) : context_(context) {}

  /// `was_rerouted`: the forwarding tables are from a later time than the packets.
  const TrafficPath& between(Address src, Address dst, bool was_rerouted);
  [[nodiscard]] TrafficPath::End end_at(Address address) const;
  /// At the host's adapter of that name, or at all of them if the fabric shows none such.
  [[nodiscard]] TrafficPath::End end_on(model::HostIndex host, std::string_view adapter) const;
  [[nodiscard]] TrafficPath across(TrafficPath::End from, TrafficPath::End to, bool was_rerouted) const;

 private:
  /// Only if it has a cable in the fabric.
  void add_port(TrafficPath::End& end, model::PortIndex port) const;
  /// `adapter` is empty for all.
  void add_ports(TrafficPath::End& end, model::HostIndex host, std::string_view adapter) const;

  const Context& context_;
  std::map<std::tuple<Address, Address, bool>, TrafficPath> paths_;
};

}  // namespace fabscope::verdict
