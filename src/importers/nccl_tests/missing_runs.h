// Runs that left nothing of nccl-tests' own, as when one of their hosts is dead.
#pragma once

#include <span>

#include "model/mesh.h"

namespace fabscope::importers::nccl {

/// A file of no known format, which is a log only if its name is like those of the logs.
struct PossibleLog {
  model::MissingRun run;
  bool is_named = false;
};

/// `start` is the beginning of the file.
PossibleLog read_possible_log(const std::string& name, bool is_named, std::string_view start);

/// Adds the files that are named like the mesh's logs to its missing runs, and takes them out of
/// `unknown_files`. Gives each missing run the hosts in its file's name.
void add_missing_runs(model::Mesh& mesh, std::span<const PossibleLog> possible,
                      std::vector<std::string>& unknown_files);

}  // namespace fabscope::importers::nccl
