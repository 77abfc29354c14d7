// All that a run has gathered.
#pragma once

#include "model/capture.h"
#include "model/fabric.h"
#include "model/history.h"
#include "model/host.h"
#include "model/mesh.h"

namespace fabscope::model {

/// For each address, its host's name and then any aliases.
using HostNames = std::map<Address, std::vector<std::string>>;

struct Evidence {
  /// Gives its index, which the host or the subnets that the store recorded then keep as their `history`.
  std::size_t add_history(History history, std::vector<Event> its_events) {
    history.events = std::move(its_events);
    histories.push_back(std::move(history));
    return histories.size() - 1;
  }

  std::vector<Capture> captures;
  std::vector<Problem> problems;
  std::optional<Fabric> fabric;
  /// How the fabric was, or was meant to be.
  std::optional<Fabric> baseline;
  std::vector<Host> hosts;
  std::vector<History> histories;
  std::vector<Mesh> meshes;
  /// As the user gave them.
  HostNames host_names;
  /// The hosts of the job that is asked about. Empty if the question is about everything.
  std::vector<std::string> job;
};

}  // namespace fabscope::model
