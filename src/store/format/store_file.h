// Opening a store: its file, and who else has it.
#pragma once

#include <array>

#include "base/os/descriptor.h"
#include "store/format/database.h"

namespace fabscope::store {

/// Where a store is.
struct Location {
  /// One that lasts as long as its writer, and that readers in this process can open.
  static Location in_memory() { return {"memory", true}; }

  std::string path;
  bool is_in_memory = false;
};

/// `start` is the first bytes of a file.
bool starts_as_store(std::string_view start);

/// Within a read transaction, and with the tables of the current format, whichever the file has. The errors
/// of these leave naming the file to the caller.
Result<Database> open_to_read(const Location& place);

/// Whether a recorder has the store at that path open.
bool is_being_recorded(const std::string& path);

/// What has become of a store's file since it was opened.
enum class Fate : std::uint8_t {
  in_place,
  /// Its -wal or -shm file is gone.
  log_removed,
  /// It has another name, and its own is free.
  renamed,
  /// Or emptied.
  deleted,
  /// Its name leads to other contents.
  replaced,
};

/// The one connection that may write to a store.
class WritableStore {
 public:
  /// Makes the store if the file is missing or empty, and migrates one of an older format. Any other file is
  /// left as it is, as is a store of another `kind`, and no other user's link is followed.
  static Result<std::unique_ptr<WritableStore>> open(const Location& place, const std::string& kind);

  WritableStore() = default;
  WritableStore(const WritableStore&) = delete;
  WritableStore& operator=(const WritableStore&) = delete;
  ~WritableStore();

  Database& database() { return database_; }
  [[nodiscard]] bool was_migrated() const { return was_migrated_; }
  /// Has the log emptied sooner than usual, if it would otherwise outgrow a store of that size.
  void limit_log(std::uint64_t store_bytes);
  /// Leaves one file, which can be read from anywhere. False if a reader is at work, and the log has to stay.
  bool stop_logging();
  /// Unless it is still in place, this saves what can be saved, and nothing more may be written.
  Fate check_place();

 private:
  [[nodiscard]] bool holds_live_store() const;
  /// The inode numbers of the -wal and -shm files; zero for one that is missing.
  [[nodiscard]] std::array<ino_t, 2> log_files() const;

  /// With its links resolved.
  std::string path_;
  std::array<ino_t, 2> log_files_{};
  /// It is closed last: closing any descriptor of the file would release SQLite's own locks.
  Descriptor lock_;
  Database database_;
  bool is_logging_ = false;
  bool was_migrated_ = false;
};

}  // namespace fabscope::store
