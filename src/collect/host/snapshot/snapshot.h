// A host's snapshot as lines of JSON. Each line is short and says whose it is, since srun cuts a line of more
// than 1,024 bytes into parts, and every launcher mixes the lines of its hosts.
#pragma once

#include <functional>
#include <memory>

#include "base/result.h"
#include "model/host_snapshot.h"

namespace fabscope::host {

inline constexpr unsigned kSnapshotVersion = 1;

/// Each with its line end.
std::vector<std::string> snapshot_lines(const model::HostSnapshot& snapshot);

/// Whether the line holds one of a snapshot's, or the start of one, after any prefix.
bool is_snapshot_line(std::string_view line);

/// Puts the snapshots of one file together again, whatever the order of their lines.
class SnapshotReader {
 public:
  /// A snapshot that cannot be used.
  struct Loss {
    /// Empty if it has none.
    std::string host;
    std::uint64_t line = 0;
    std::string why;
  };

  /// `take` gets each snapshot as soon as it is whole.
  explicit SnapshotReader(std::function<void(model::HostSnapshot)> take);
  SnapshotReader(const SnapshotReader&) = delete;
  SnapshotReader& operator=(const SnapshotReader&) = delete;
  ~SnapshotReader();

  /// Fails if the line is too damaged to say whose it is.
  Result<> add(std::string_view line, std::uint64_t number);
  /// After the last line. In the order of their lines.
  std::vector<Loss> losses();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fabscope::host
