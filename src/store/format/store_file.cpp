#include "store/format/store_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "base/os/output_path.h"
#include "store/format/facts.h"
#include "store/format/schema.h"

namespace fabscope::store {
namespace {

namespace fs = std::filesystem;

constexpr std::array kLogSuffixes{"-wal", "-shm"};

std::string uri_of(const Location& place) {
  if (place.is_in_memory) return "file:/fabscope?vfs=memdb";
  std::string uri = place.path.starts_with('/') ? "file://" : "file:./";
  for (const char letter : place.path) {
    const bool is_special = letter == '%' || letter == '?' || letter == '#';
    uri += is_special ? fmt::format("%{:02x}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return uri;
}

bool file_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

/// SQLite keeps its -wal and -journal files beside what a link leads to.
std::string file_beside(const std::string& path, const char* suffix) {
  std::error_code missing;
  return fs::weakly_canonical(path, missing).string() + suffix;
}

/// A journal that ends with this names another file, which SQLite deletes once it has rolled back. Ours never
/// do, and a store may come from anyone.
Result<> check_journal(const std::string& path) {
  constexpr std::string_view kNamesAFile = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";
  const std::string journal = file_beside(path, "-journal");
  if (!file_exists(journal)) return {};
  std::string end(kNamesAFile.size(), 0);
  std::error_code gone;
  const fs::file_status status = fs::status(journal, gone);
  if (fs::is_regular_file(status))
    std::ifstream(journal).seekg(-std::ssize(end), std::ios::end).read(end.data(), std::ssize(end));
  if (end != kNamesAFile && !fs::is_other(status)) return {};
  return fail("{} was not written by fabscope; move it away", journal);
}

/// Empty for a local disk. A write-ahead log needs memory that all who use the file share.
std::string_view network_file_system(const std::string& path) {
  constexpr auto kKinds = std::to_array<std::pair<std::uint32_t, std::string_view>>({{0x6969, "NFS"},
                                                                                     {0xff534d42, "SMB"},
                                                                                     {0xfe534d42, "SMB"},
                                                                                     {0x0bd00bd0, "Lustre"},
                                                                                     {0x47504653, "GPFS"},
                                                                                     {0x19830326, "BeeGFS"},
                                                                                     {0x00c36400, "CephFS"}});
  const std::string existing = file_exists(path) ? path : (fs::path(path).parent_path() / ".").string();
  struct statfs system{};
  if (::statfs(existing.c_str(), &system) != 0) return {};
  const auto* kind = std::ranges::find(kKinds, static_cast<std::uint32_t>(system.f_type),
                                       &std::pair<std::uint32_t, std::string_view>::first);
  return kind == kKinds.end() ? "" : kind->second;
}

std::string first_bytes(const Descriptor& file) {
  constexpr std::size_t kHeaderBytes = 100;
  std::string bytes(kHeaderBytes, 0);
  bytes.resize(
      static_cast<std::size_t>(std::max<ssize_t>(::pread(file.get(), bytes.data(), bytes.size(), 0), 0)));
  return bytes;
}

Result<Descriptor> lock_for_writing(const OutputPath& place) {
  if (place.status && !S_ISREG(place.status->st_mode)) return fail("is not a regular file");
  if (const std::string_view kind = network_file_system(place.folder_path + place.name); !kind.empty())
    return fail(
        "is on {}, where SQLite cannot share its write-ahead log with readers; record to a local disk", kind);
  Descriptor file(::openat(place.folder.get(), place.name.c_str(),
                           O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW, 0644));
  if (!file) return fail(Error{errno_text()});
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) return fail("another 'fabscope record' is writing to it");
  // SQLite would take a file of one byte for an empty one.
  if (const std::string start = first_bytes(file); !start.empty() && !starts_as_store(start))
    return fail("is not a fabscope store, so it was left alone");
  return file;
}

/// All zero if there is no such file.
struct stat status_of(const std::string& path) {
  struct stat status{};
  std::ignore = ::lstat(path.c_str(), &status);
  return status;
}

struct stat status_of(const Descriptor& file) {
  struct stat status{};
  std::ignore = ::fstat(file.get(), &status);
  return status;
}

bool is_same_file(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

}  // namespace

bool starts_as_store(std::string_view start) { return start.starts_with("SQLite format 3"); }

bool is_being_recorded(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

Result<Database> open_to_read(const Location& place) {
  const bool is_file = !place.is_in_memory;
  std::error_code error;
  if (is_file && !fs::is_regular_file(place.path, error))
    return fail(Error{error ? error.message() : "is not a regular file, as a store must be"});
  if (const std::string_view kind = is_file ? network_file_system(place.path) : "";
      !kind.empty() && file_exists(file_beside(place.path, "-wal")))
    return fail("is on {} and is being recorded to; read it on the machine that records it", kind);
  // Only a connection that may write can finish what a recorder was killed in as it started or stopped.
  const bool needs_repair = is_file && file_exists(file_beside(place.path, "-journal"));
  if (const Result<> safe = needs_repair ? check_journal(place.path) : Result<>(); !safe)
    return fail(safe.error());
  Result<Database> database =
      Database::open(uri_of(place), needs_repair ? Database::Access::write : Database::Access::read);
  if (!database) return database;
  // The version is read within the transaction, since a recorder may migrate the store at any moment.
  database->run("BEGIN");
  const Result<std::int64_t> version = read_format_version(*database);
  if (version == 0) return fail("holds no sweeps yet");
  const Result<> ready = version ? view_as_current_format(*database, *version) : fail(version.error());
  if (!ready) return fail(ready.error());
  return database;
}

Result<std::unique_ptr<WritableStore>> WritableStore::open(const Location& place, const std::string& kind) {
  auto store = std::make_unique<WritableStore>();
  if (!place.is_in_memory) {
    const Result<OutputPath> resolved = OutputPath::resolve(place.path);
    if (!resolved) return fail(resolved.error());
    store->path_ = resolved->folder_path + resolved->name;
    if (const Result<> safe = check_journal(store->path_); !safe) return fail(safe.error());
    Result<Descriptor> lock = lock_for_writing(*resolved);
    if (!lock) return fail(lock.error());
    store->lock_ = std::move(*lock);
  }
  Result<Database> opened =
      Database::open(uri_of({store->path_, place.is_in_memory}), Database::Access::write);
  // SQLite opens the file by its name, which someone may have turned into a link meanwhile.
  if (!place.is_in_memory && !is_same_file(status_of(store->path_), status_of(store->lock_)))
    return fail("was replaced while it was being opened");
  const Result<std::int64_t> version = opened ? read_format_version(*opened) : fail(opened.error());
  if (!version) return fail(version.error());
  Database& database = store->database_ = std::move(*opened);
  // A store that is refused must not be migrated.
  if (const std::string held = *version > 0 ? text_fact(database, "kind") : ""; !held.empty() && held != kind)
    return fail("holds the history of a {}, not of a {}", held, kind);
  if (const Result<> upgraded = upgrade_format(database, *version); !upgraded) return fail(upgraded.error());
  store->was_migrated_ = *version > 0 && *version < kFormatVersion;
  // Debian's SQLite would write zeroes over every page that is freed.
  database.run_script("PRAGMA secure_delete = OFF; PRAGMA cache_size = -16384");
  if (!place.is_in_memory)
    database.run_script(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864");
  // The log's files are made by the first read.
  database.number("PRAGMA user_version");
  store->log_files_ = store->log_files();
  if (const Result<> ready = database.status(); !ready) return fail(ready.error());
  store->is_logging_ = !place.is_in_memory;
  return store;
}

void WritableStore::limit_log(std::uint64_t store_bytes) {
  constexpr std::uint64_t kPageBytes = 8192;
  constexpr std::uint64_t kUsualPages = 1000;
  const std::uint64_t pages = std::clamp<std::uint64_t>(store_bytes / kPageBytes, 1, kUsualPages);
  database_.run_script(fmt::format("PRAGMA wal_autocheckpoint = {}", pages).c_str());
}

bool WritableStore::stop_logging() {
  if (!std::exchange(is_logging_, false)) return true;
  database_.run_script("PRAGMA busy_timeout = 200; PRAGMA journal_mode = DELETE");
  if (database_.status()) return true;
  // A user who may not write to the folder can read a logged store only while the log's files are there.
  database_.keep_log_files();
  return false;
}

WritableStore::~WritableStore() { stop_logging(); }

std::array<ino_t, 2> WritableStore::log_files() const {
  return {status_of(path_ + kLogSuffixes[0]).st_ino, status_of(path_ + kLogSuffixes[1]).st_ino};
}

/// A store at rest, which is what someone would copy over this one, is not in WAL mode.
bool WritableStore::holds_live_store() const {
  constexpr std::size_t kWriteVersion = 18;
  constexpr char kWriteAheadLog = 2;
  const std::string start = first_bytes(lock_);
  return starts_as_store(start) && start.size() > kWriteVersion && start[kWriteVersion] == kWriteAheadLog;
}

Fate WritableStore::check_place() {
  if (!is_logging_) return Fate::in_place;
  const struct stat ours = status_of(lock_);
  const struct stat named = status_of(path_);
  const bool is_intact = holds_live_store();
  const bool is_in_place = is_intact && is_same_file(ours, named);
  if (is_in_place && log_files() == log_files_) return Fate::in_place;

  // The log is found by the store's name, so it must be left neither behind nor for another file to take up.
  is_logging_ = false;
  const bool survives = is_intact && ours.st_nlink > 0;
  const bool is_saved = survives && database_.number("PRAGMA wal_checkpoint(TRUNCATE)") == 0;
  std::ignore = database_.status();
  if (is_in_place && !is_saved) return Fate::log_removed;
  database_.abandon_log();
  // A reader can keep the log from being emptied, and then it must follow the file.
  std::error_code error;
  const std::string new_name = fs::read_symlink(fmt::format("/proc/self/fd/{}", lock_.get()), error);
  const std::array<ino_t, 2> now = log_files();
  for (std::size_t index = 0; index < kLogSuffixes.size(); ++index) {
    const char* suffix = kLogSuffixes.at(index);
    if (now.at(index) != log_files_.at(index)) continue;
    if (survives && !is_saved) {
      fs::rename(path_ + suffix, new_name + suffix, error);
    } else {
      fs::remove(path_ + suffix, error);
    }
  }
  if (is_in_place) return Fate::log_removed;
  if (named.st_size > 0) return Fate::replaced;
  return survives ? Fate::renamed : Fate::deleted;
}

}  // namespace fabscope::store
