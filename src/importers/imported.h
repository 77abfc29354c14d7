// What the paths of one command hold.
#pragma once

#include "importers/host/report.h"
#include "importers/host_history.h"
#include "importers/ibdiagnet/runs.h"
#include "importers/importer.h"
#include "importers/nccl_tests/missing_runs.h"
#include "importers/store.h"
#include "model/evidence.h"
#include "topology/contents.h"

namespace fabscope::importers {

struct Imported {
  /// A file of `Kind::plan` that the user did not name. `use_found_plans` decides on it.
  struct FoundPlan {
    std::string name;
    const Importer* importer = nullptr;
    Addition add;
  };

  /// What needs no joining, and the problems of all.
  model::Evidence evidence;
  /// For `topology::join`.
  topology::Contents fabric;
  std::vector<FoundPlan> found_plans;
  /// Until all are read, and can be sorted into runs.
  std::vector<IbdiagnetFile> ibdiagnet_files;
  /// The first node name map that the user named as a path.
  std::optional<std::string> named_name_map;
  /// Not read yet, since each command asks something else of them.
  std::vector<input::DeferredFile> captures;
  Stores stores;
  /// Of all logs so far, which become one mesh at the end.
  std::vector<model::CollectiveRun> collective_runs;
  std::vector<model::MissingRun> missing_runs;
  std::vector<nccl::PossibleLog> possible_logs;
  /// What the tools of hosts printed, until it is put together as `evidence.hosts`.
  std::vector<host_tools::Report> host_reports;
  /// Likewise, since several may be of one host.
  std::vector<CollectedHost> host_snapshots;

  /// The names of the files in directories and archives that are of no known format.
  std::vector<std::string> unknown_files;
  /// The files on this machine that gave any of it, which no output may replace.
  std::vector<std::string> paths;
};

}  // namespace fabscope::importers
