// The rules about one machine's adapters, one topic a file.
#pragma once

#include <deque>

#include "diagnose/past/past.h"
#include "diagnose/wording.h"
#include "evidence/finding.h"

namespace fabscope::diagnose {

/// One port, with its adapter.
struct LocalPort {
  /// "mlx5_0:1"
  [[nodiscard]] std::string name() const { return DeviceChoice{adapter->name, port->number}.text(); }
  /// The same card and link layer, and so meant to do the same.
  [[nodiscard]] bool is_like(const LocalPort& other) const {
    const bool is_known = !adapter->model.empty() || !adapter->board.empty();
    return is_known && port != other.port && adapter->model == other.adapter->model &&
           adapter->board == other.adapter->board && port->link_layer == other.port->link_layer;
  }

  const evidence::HostAdapter* adapter;
  const evidence::HostPort* port;
  const evidence::HostSample::Port* earlier;  ///< null if the last run did not see it
};

struct HostExamination {
  /// `subject` goes into the id, and `text` is the first evidence.
  evidence::Finding& add(evidence::Kind kind, evidence::Severity severity, evidence::Certainty certainty,
                         const std::string& subject, std::string text, evidence::Values values = {});
  /// As `add`, with the port as the culprit. `topic` tells findings of one kind apart.
  evidence::Finding& add(evidence::Kind kind, evidence::Severity severity, evidence::Certainty certainty,
                         const LocalPort& port, std::string_view topic, std::string text,
                         evidence::Values values = {});

  const evidence::Host& host;
  const evidence::Thresholds& thresholds;
  evidence::Coverage& coverage;
  const Past& past;
  std::vector<LocalPort> ports;
  std::deque<evidence::Finding> findings;
};

void find_down_ports(HostExamination& exam);
void find_slow_ports(HostExamination& exam);
void find_narrow_buses(HostExamination& exam);
void find_roce_faults(HostExamination& exam);
void find_memory_limit(HostExamination& exam);
void find_rising_counters(HostExamination& exam);
void find_worst_stretches(HostExamination& exam);
void find_stuck_counters(HostExamination& exam);

inline constexpr std::array kHostRules{find_down_ports,      find_slow_ports,    find_narrow_buses,
                                       find_roce_faults,     find_memory_limit,  find_rising_counters,
                                       find_worst_stretches, find_stuck_counters};

/// Runs them all, and adds what was and was not examined to `coverage`.
std::vector<evidence::Finding> host_findings(const evidence::Host& host, const evidence::Policy& policy,
                                             evidence::Coverage& coverage, const Past& past);

}  // namespace fabscope::diagnose
