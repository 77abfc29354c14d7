#include "store/format/database.h"

#include <sqlite3.h>

#include <utility>

namespace fabscope::store {
namespace {

constexpr int kBusyMilliseconds = 5000;

std::string explanation(sqlite3* handle, int code) {
  const int system_code = sqlite3_system_errno(handle);
  switch (code) {
    case SQLITE_FULL: return "the disk is full";
    case SQLITE_NOTADB: return "is not a fabscope store";
    case SQLITE_CORRUPT: return "is damaged";
    case SQLITE_BUSY: return "another program has kept it locked for 5 s";
    case SQLITE_READONLY: return "cannot be written, nor the -wal and -shm files beside it made";
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
      if (system_code != 0) return std::generic_category().message(system_code);
      [[fallthrough]];
    default: return sqlite3_errmsg(handle);
  }
}

}  // namespace

Database::Query::~Query() {
  if (statement_ == nullptr) return;
  sqlite3_reset(statement_);
  sqlite3_clear_bindings(statement_);
}

bool Database::Query::next() {
  if (statement_ == nullptr || database_.failure_ != 0) return false;
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) database_.note(code);
  return code == SQLITE_ROW;
}

std::int64_t Database::Query::number(int column) const { return sqlite3_column_int64(statement_, column); }

bool Database::Query::is_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

Bytes Database::Query::blob(int column) const {
  const auto* bytes = static_cast<const std::uint8_t*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Query::bind_number(std::int64_t value) {
  if (statement_ != nullptr) database_.note(sqlite3_bind_int64(statement_, ++bound_, value));
}

void Database::Query::bind(const std::string& value) {
  if (statement_ == nullptr) return;
  database_.note(
      sqlite3_bind_text64(statement_, ++bound_, value.data(), value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Database::Query::bind(Bytes value) {
  if (statement_ == nullptr) return;
  database_.note(sqlite3_bind_blob64(statement_, ++bound_, value.data(), value.size(), SQLITE_TRANSIENT));
}

void Database::Closer::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }

void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Result<Database> Database::open(const std::string& uri, Access access) {
  // Counting its memory takes a lock at each allocation, for which stores that are read in parallel would
  // wait.
  [[maybe_unused]] static const int kConfigured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int mode = access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* handle = nullptr;
  const int code =
      sqlite3_open_v2(uri.c_str(), &handle, mode | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  Database database;
  database.handle_.reset(handle);
  if (code != SQLITE_OK) return fail(Error{explanation(handle, code)});
  sqlite3_busy_timeout(handle, kBusyMilliseconds);
  // A store may come from anyone, and must not bring code of its own.
  for (const int feature :
       {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_TRUSTED_SCHEMA})
    sqlite3_db_config(handle, feature, 0, nullptr);
  return database;
}

sqlite3_stmt* Database::prepared(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
  sqlite3_stmt* statement = nullptr;
  note(sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr));
  if (statement != nullptr) statements_[std::string(sql)].reset(statement);
  return statement;
}

void Database::note(int code) {
  if (code == SQLITE_OK || failure_ != 0) return;
  failure_ = code;
  failure_text_ = explanation(handle_.get(), code);
}

void Database::run_script(const char* sql) {
  if (failure_ == 0) note(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr));
}

Result<> Database::transact(const std::function<void()>& work) {
  run("BEGIN IMMEDIATE");
  if (failure_ == 0) work();
  run("COMMIT");
  if (sqlite3_get_autocommit(handle_.get()) == 0)
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  has_met_damage_ = has_met_damage_ || failure_ == SQLITE_CORRUPT;
  return status();
}

Result<> Database::status() {
  if (std::exchange(failure_, 0) == 0) return {};
  return fail(Error{failure_text_});
}

bool Database::forgive_damage() {
  if (failure_ != SQLITE_CORRUPT) return false;
  failure_ = 0;
  return true;
}

void Database::abandon_log() {
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

void Database::keep_log_files() {
  int keep = 1;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
}

}  // namespace fabscope::store
