// Opening a store: its tables, its version, and who else has it.
#pragma once

#include "history/database.h"

namespace fabscope::history {

inline constexpr std::int64_t kFormatVersion = 1;

/// Where a store is.
struct Place {
  /// One that lasts as long as its writer, and that readers in this process can open.
  static Place in_memory() { return {"memory", true}; }

  std::string path;
  bool is_in_memory = false;
};

/// `start` is the first bytes of a file.
bool starts_as_store(std::string_view start);

/// The errors of these leave naming the file to the caller.
Result<Database> open_to_read(const Place& place);

/// The one connection that may write to a store.
class WritableStore {
 public:
  /// Makes the store if the file is missing or empty. Any other file is left as it is.
  static Result<std::unique_ptr<WritableStore>> open(const Place& place);

  WritableStore() = default;
  WritableStore(const WritableStore&) = delete;
  WritableStore& operator=(const WritableStore&) = delete;
  ~WritableStore();

  Database& database() { return database_; }
  /// Leaves one file, which can be read from anywhere. False if a reader is at work, and the log has to stay.
  bool stop_logging();

 private:
  /// It is closed last: closing any descriptor of the file would release SQLite's own locks.
  int lock_ = -1;
  Database database_;
  bool is_logging_ = false;
};

}  // namespace fabscope::history
