// All that a run has gathered.
#pragma once

#include "model/capture.h"
#include "model/events.h"
#include "model/fabric.h"
#include "model/history.h"
#include "model/host.h"
#include "model/inventory.h"
#include "model/log.h"
#include "model/mesh.h"
#include "model/scheduled_job.h"

namespace fabscope::model {

/// For each address, its host's name and then any aliases.
using HostNames = std::map<Address, std::vector<std::string>>;

struct Evidence {
  /// Gives its index, which the host or the subnets that the store recorded then keep as their `history`.
  std::size_t add_history(History history, std::vector<Event> its_events);
  /// With the events that it tells of.
  void set_fabric(std::optional<Fabric> seen);
  /// A host whose adapters have factory descriptions takes the name that another source has for one of them.
  void name_hosts();

  std::vector<Capture> captures;
  std::vector<Problem> problems;
  std::optional<Fabric> fabric;
  /// How the fabric was, or was meant to be.
  std::optional<Fabric> baseline;
  std::vector<Host> hosts;
  /// Good hosts, as others like them are meant to be.
  std::vector<Host> baseline_hosts;
  std::vector<History> histories;
  std::vector<Mesh> meshes;
  std::vector<Log> logs;
  /// The time that the user, or else a job, asks about. What logs say of other times is left out.
  TimeRange asked;
  EventTable events;
  /// As the user gave them.
  HostNames host_names;
  /// The hosts of the job that is asked about. Empty if the question is about everything.
  std::vector<std::string> job;
  /// What the scheduler says of that job, if it was asked.
  std::optional<ScheduledJob> scheduled_job;
};

NamedPort named_port(const Host& host, const HostAdapter& adapter, unsigned port);
NamedPort named_port(const MeshRank& rank);

/// Asks each part of the evidence what it knows of hosts, devices, ports and addresses.
Inventory inventory_of(const Evidence& evidence);

}  // namespace fabscope::model
