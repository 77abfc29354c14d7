// Private temporary files, in $TMPDIR or else in /var/tmp, which unlike /tmp is never in memory.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>

#include "input/stream.h"

namespace fabscope::input {

/// Gives a stream from its start.
using OpenStream = std::function<Result<Stream>()>;

/// One file with no name for all the copies of a run, so that they take one descriptor, and are gone however
/// the process ends. Several threads may add to it at once.
class Spool : public std::enable_shared_from_this<Spool> {
 public:
  /// Copies the rest of `stream`. The copy can be read any number of times, and ends as `stream` did.
  Result<OpenStream> add(Stream& stream);

 private:
  struct Contents;
  class Copy;

  std::once_flag is_made_;
  Result<Descriptor> file_;
  std::atomic<std::uint64_t> size_ = 0;
};

/// For a library that opens files by name. It is removed with all that it holds.
class TemporaryFolder {
 public:
  static Result<std::unique_ptr<TemporaryFolder>> make();

  explicit TemporaryFolder(std::string path) : path_(std::move(path)) {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  /// Writes all of `stream` to a new file, and gives its path. `name` must be ours, and never an archive's.
  [[nodiscard]] Result<std::string> add(std::string_view name, Stream stream) const;

 private:
  std::string path_;
};

}  // namespace fabscope::input
