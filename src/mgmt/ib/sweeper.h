// Reads the counters of every port, with as few queries as each node's abilities allow.
#pragma once

#include <map>

#include "evidence/fabric.h"
#include "mgmt/engine.h"

namespace fabscope::mgmt {

class Sweeper {
 public:
  /// The topology is complete, and stays as it is. A LID without a service level is asked on 0.
  Sweeper(Engine& engine, evidence::Fabric& fabric, const std::map<Lid, std::uint8_t>& service_levels);

  /// As `Probe::sweep`. The silences of counters are then those of this sweep and the one before.
  Result<> sweep();

 private:
  struct Abilities {
    bool wait = false;
    bool wide_traffic = false;
    bool wide_errors = false;
    bool fec = false;
  };

  struct Errand {
    unsigned port = 0;
    std::uint16_t attribute = 0;
  };

  /// Whatever answers at one LID: a switch, or one port of an adapter.
  struct Agent {
    evidence::PortRef at;
    Destination address;
    std::optional<Abilities> abilities;
    std::vector<Errand> errands;
    std::vector<Errand> failed;
    std::string failure;
    unsigned failures_in_a_row = 0;
    bool silent_before = false;
  };

  void plan(Agent& agent) const;
  void start(Agent& agent);
  void ask_next(Agent& agent);
  void take(Agent& agent, Errand errand, const Answer& answer);
  /// False if `data` is too short, or about another port.
  bool record(Agent& agent, Errand errand, Bytes data);
  void note_silences();

  Engine& engine_;
  evidence::Fabric& fabric_;
  std::vector<Agent> agents_;
  /// Readings are stamped from a clock that cannot step.
  Time started_ = std::chrono::system_clock::now();
  Duration uptime_at_start_;
};

}  // namespace fabscope::mgmt
