// One run of ibdiagnet writes many files, and leaves those of earlier runs that it has no use for.
#pragma once

#include "importers/fabric/formats.h"

namespace fabscope::importers {

/// What was read from one of them.
struct IbdiagnetFile {
  input::Origin origin;
  /// Null for a report that adds nothing to the database.
  ReadFabricText format = nullptr;
  std::optional<Time> run_at;
  Contents contents;
  std::vector<model::Problem> problems;
};

/// What the comments at the top of such a file say.
struct IbdiagnetHeader {
  std::optional<Time> run_at;
  /// A whole file then ends with a comment too.
  bool has_creation_time = false;
};

/// Nothing if `start` is of another program's file.
std::optional<IbdiagnetHeader> written_by_ibdiagnet(std::string_view start);

/// "2025-03-31 23:43:18 UTC +0000"
std::optional<Time> time_of_run(std::string_view text);

void read_ibdiagnet_database(Reading& reading, Contents& contents);

/// Dates its contents, and keeps them for `add_ibdiagnet_runs`.
void add_ibdiagnet_file(IbdiagnetFile file, Sink& sink);

/// Makes one view of the fabric from the files of each run, and leaves out those that are stale.
void add_ibdiagnet_runs(Imported& imported);

}  // namespace fabscope::importers
