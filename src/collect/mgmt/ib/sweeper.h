// Reads the counters of every port, with as few queries as each node's capabilities allow.
#pragma once

#include <map>

#include "collect/mgmt/engine.h"
#include "collect/mgmt/ib/dual_counter.h"
#include "model/fabric.h"

namespace fabscope::mgmt {

class Sweeper {
 public:
  /// By node GUID and port, and then by `Counter`. It outlives the sweeper, so that a new discovery moves no
  /// total.
  using ErrorTotals = std::map<std::pair<Guid, unsigned>, std::vector<DualCounter>>;

  /// The topology is complete, and stays as it is. A LID without a service level is asked on 0.
  Sweeper(Engine& engine, model::Fabric& fabric, const std::map<Lid, std::uint8_t>& service_levels,
          std::uint16_t pkey_index, ErrorTotals& error_totals);

  /// As `Probe::sweep`. The unanswered counter queries are then those of this sweep and the one before.
  Result<> sweep();

 private:
  struct Capabilities {
    bool wait = false;
    bool wide_traffic = false;
    bool wide_errors = false;
    bool fec = false;
  };

  struct CounterQuery {
    unsigned port = 0;
    std::uint16_t attribute = 0;
  };

  /// Whatever answers at one LID: a switch, or one port of an adapter.
  struct Agent {
    model::PortRef at;
    Destination address;
    std::optional<Capabilities> capabilities;
    std::vector<CounterQuery> queries;
    std::vector<CounterQuery> failed;
    std::string failure;
    unsigned failures_in_a_row = 0;
    /// In this sweep. One wait for a slow reply is enough, and its other queries get the shortest time-out.
    bool has_timed_out = false;
    bool had_unanswered = false;

    [[nodiscard]] bool has_unanswered() const { return !failed.empty() || !queries.empty(); }
  };

  /// Of a port that has both, until both have answered.
  struct CounterForms {
    model::PortCounters narrow;
    model::PortCounters wide;
    bool has_wide = false;
  };

  Result<> ask_all(std::span<Agent> agents);
  void plan(Agent& agent) const;
  void start(Agent& agent);
  void ask_next(Agent& agent);
  void take(Agent& agent, CounterQuery query, const Answer& answer);
  /// False if `data` is too short, or about another port.
  bool record(Agent& agent, CounterQuery query, Bytes data);
  void merge_forms(model::PortRef port, const CounterForms& forms);
  void note_unanswered();

  Engine& engine_;
  model::Fabric& fabric_;
  ErrorTotals& error_totals_;
  std::vector<Agent> agents_;
  std::map<model::PortRef, CounterForms> half_read_;
  /// Readings are stamped from a clock that cannot step.
  Time started_ = std::chrono::system_clock::now();
  Duration uptime_at_start_;
};

}  // namespace fabscope::mgmt
