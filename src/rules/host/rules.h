// The rules about one machine's adapters, one topic a file.
#pragma once

#include "rules/cluster/norm.h"
#include "rules/context.h"
#include "rules/wording.h"

namespace fabscope::rules {

/// One port, with its adapter. For the rules about cables, it may stand for one member of a bond.
struct LocalPort {
  /// "mlx5_0:1"
  [[nodiscard]] std::string name() const { return DeviceChoice{adapter->name, port->number}.text(); }
  /// That, or "eth1 of the bond mlx5_bond_0:1".
  [[nodiscard]] std::string link_name() const;
  /// The members of a bond, and then the port as a whole.
  [[nodiscard]] std::vector<LocalPort> links() const;
  /// Whether the counter is this member's, or for a whole port, no member's.
  [[nodiscard]] bool owns(std::string_view counter) const;
  /// Another port of the same model of card and link layer, and so able to do the same.
  [[nodiscard]] bool is_like(const LocalPort& other) const;
  /// That, and in the same place on its card. Sites often give a card's second port other duties, or none.
  [[nodiscard]] bool is_peer_of(const LocalPort& other) const;
  /// The halves of a Socket Direct card are two adapters, in two slots, on one cable.
  [[nodiscard]] bool is_other_half_of(const LocalPort& other) const;
  /// Which of its card's PCI functions it is on.
  [[nodiscard]] std::uint64_t function() const;
  /// By its own traffic, address or past.
  [[nodiscard]] bool is_in_use() const;

  const model::HostAdapter* adapter = nullptr;
  const model::HostPort* port = nullptr;
  const model::PortMemory* earlier = nullptr;  ///< null without a state file or a store
  /// The rate of the group of `--expect` that it meets, or ought to.
  std::optional<std::uint64_t> expected_bits_per_second;
  const model::BondMember* member = nullptr;
  /// The same port on similar hosts. Null if there are none, or they lack it.
  const Position* position = nullptr;
};

struct HostExamination {
  /// `subject` goes into the id, and `text` is the first evidence.
  Symptom& add(Kind kind, Fault fault, Severity severity, Certainty certainty, const std::string& subject,
               std::string text, model::Values values = {});
  /// As `add`, with the port as the culprit. `topic` tells findings of one kind apart.
  Symptom& add(Kind kind, Fault fault, Severity severity, Certainty certainty, const LocalPort& port,
               std::string_view topic, std::string text, const model::Values& values = {});
  /// The ports of one `topic` that nothing else explains become one finding, whose summary `word` gives.
  using ListWording = std::string (*)(const std::vector<std::string>& ports, Severity worst);
  Symptom& add_to_list(Kind kind, Fault fault, Severity severity, Certainty certainty, const LocalPort& port,
                       const std::string& topic, std::string text, ListWording word);
  /// What the symptoms of the host, or of one port, have in common. The id lacks the kind.
  [[nodiscard]] Symptom blank_for(const std::string& subject) const;
  [[nodiscard]] Symptom blank_for(const LocalPort& port) const;
  [[nodiscard]] model::Observation blank_observation(const LocalPort& port) const;
  /// Words the symptom that was added last. If an earlier one has its id, that one gains its evidence
  /// instead.
  void complete_or_keep_last(model::Trait trait);
  // These say once what holds of many hosts.
  void skip(const std::string& check, const std::string& reason) const;
  void doubt(const std::string& reason) const;
  /// The port has what its baseline has, or most of three or more similar hosts. It then need not be like the
  /// host's other ports.
  [[nodiscard]] bool is_usual(const LocalPort& local, Property property) const;
  [[nodiscard]] bool has_fewer_ports_than_usual() const {
    return norm != nullptr && ports.size() < norm->positions.size();
  }
  /// The ports that were in use and are not there now.
  [[nodiscard]] std::vector<const model::PortMemory*> vanished_ports() const;
  /// Those of `ports` that are up.
  [[nodiscard]] std::vector<const LocalPort*> active_peers_of(const LocalPort& port) const;
  /// The host has all that `--expect` states without this port, which therefore need not be like the rails.
  [[nodiscard]] bool is_further(const LocalPort& port) const {
    return meets_expectation && !port.expected_bits_per_second;
  }

  const model::Host& host;
  const Context& context;
  /// What was not checked, each with the hosts that this holds of. A doubt has no check.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>>& skipped;
  const model::Policy& policy = context.policy;
  model::Coverage& coverage = context.coverage;
  /// Null unless the host comes from a store.
  const model::History* history = nullptr;
  /// Null unless there are similar hosts, or a baseline.
  const Norm* norm = nullptr;
  /// Of the physical adapters.
  std::vector<LocalPort> ports;
  std::vector<LocalPort> virtual_ports;
  /// `--expect` was given, and the host has all that it states.
  bool meets_expectation = false;
  Symptoms symptoms;
};

/// Fewer identical Ethernet ports than this are for management and storage, where half are often left spare.
inline constexpr std::size_t kMinRails = 3;

/// "400 Gb/s"
std::string gigabits(std::uint64_t bits_per_second);

/// False for iWARP, which keeps no such table, and for a port whose interface another namespace has.
bool shows_its_gids(const model::HostPort& port);

void match_expected_ports(HostExamination& exam);
void find_unusable_adapters(HostExamination& exam);
void find_down_ports(HostExamination& exam);
void find_slow_ports(HostExamination& exam);
void find_narrow_buses(HostExamination& exam);
void find_roce_faults(HostExamination& exam);
void find_lossy_traffic(HostExamination& exam);
void find_gpu_faults(HostExamination& exam);
void find_memory_limit(HostExamination& exam);
void find_host_physical_faults(HostExamination& exam);
void find_bad_host_links(HostExamination& exam);
void find_transport_faults(HostExamination& exam);
void find_stuck_counters(HostExamination& exam);
void judge_host_totals(HostExamination& exam);

inline constexpr std::array kHostRules{match_expected_ports, find_unusable_adapters,   find_down_ports,
                                       find_slow_ports,      find_narrow_buses,        find_roce_faults,
                                       find_lossy_traffic,   find_gpu_faults,          find_memory_limit,
                                       find_bad_host_links,  find_transport_faults,    find_stuck_counters,
                                       judge_host_totals,    find_host_physical_faults};

/// Runs them all on each of the evidence's hosts, and compares the hosts.
Symptoms examine_hosts(const Context& context);
/// Runs them on other hosts, each by itself.
Symptoms host_symptoms(std::span<const model::Host> hosts, const Context& context);

}  // namespace fabscope::rules
