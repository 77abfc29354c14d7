// Files that the user names: what each holds, and its text through any compression.
#pragma once

#include "base/text_file.h"
#include "importers/fabric/formats.h"
#include "topology/load.h"

namespace fabscope::cli {

enum class FileKind : std::uint8_t {
  store,
  mesh_results,
  text,
  /// On a pipe or compressed, where SQLite cannot read it. `read_fabric_file` says so.
  streamed_store,
  /// A capture, if it is anything that we read. Also what cannot be opened, whose reader will say why.
  other,
};

/// By its content, which stays there for the reader even if it is a pipe.
FileKind kind_of_file(const std::string& path);

/// Through gzip and zstd. An error leaves naming the file to the caller.
Result<Lines> open_text(const std::string& path);

/// Text that describes a fabric, or a store, of which the last sweep counts.
void read_fabric_file(const std::string& path, topology::Contents& contents,
                      std::vector<model::Problem>& problems);

/// For `--node-name-map`, which takes nothing else. A bad line is a problem, and a file with no entry an
/// error.
Result<> read_name_map_files(const std::vector<std::string>& paths, topology::Contents& contents,
                             std::vector<model::Problem>& problems);

}  // namespace fabscope::cli
