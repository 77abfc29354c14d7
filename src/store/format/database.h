// An SQLite connection that remembers its first error, so that a run of statements is checked once.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/result.h"
#include "base/time.h"

struct sqlite3;
struct sqlite3_stmt;

namespace fabscope::store {

class Database {
 public:
  /// Only one query of each text may be alive at a time. Its blobs last until the next row.
  class Query {
   public:
    Query(const Query&) = delete;
    Query& operator=(const Query&) = delete;
    ~Query();

    /// False at the end, and after any error.
    bool next();
    [[nodiscard]] std::int64_t number(int column) const;
    [[nodiscard]] bool is_null(int column) const;
    [[nodiscard]] Bytes blob(int column) const;
    [[nodiscard]] std::string text(int column) const { return std::string(as_text(blob(column))); }

   private:
    friend class Database;

    template <typename... Values>
    Query(Database& database, std::string_view sql, const Values&... values)
        : database_(database), statement_(database.prepared(sql)) {
      (bind(values), ...);
    }

    template <std::integral Number>
    void bind(Number value) {
      bind_number(static_cast<std::int64_t>(value));
    }
    template <typename Value>
    void bind(const std::optional<Value>& value) {
      if (value) return bind(*value);
      ++bound_;
    }
    void bind(Duration value) { bind_number(value.count()); }
    void bind(Time value) { bind(value.time_since_epoch()); }
    void bind(const std::string& value);
    void bind(Bytes value);
    void bind_number(std::int64_t value);

    Database& database_;
    sqlite3_stmt* statement_;
    int bound_ = 0;
  };

  enum class Access : std::uint8_t { read, write };

  /// `uri` begins "file:".
  static Result<Database> open(const std::string& uri, Access access);

  template <typename... Values>
  Query query(std::string_view sql, const Values&... values) {
    return {*this, sql, values...};
  }
  template <typename... Values>
  void run(std::string_view sql, const Values&... values) {
    Query rows = query(sql, values...);
    while (rows.next()) {
    }
  }
  /// The first value of the first row, unless that is null.
  template <typename... Values>
  std::optional<std::int64_t> number(std::string_view sql, const Values&... values) {
    Query rows = query(sql, values...);
    return rows.next() && !rows.is_null(0) ? std::optional(rows.number(0)) : std::nullopt;
  }
  /// Several statements, with no values.
  void run_script(const char* sql);

  /// All that `work` writes is on the disk, or none of it.
  Result<> transact(const std::function<void()>& work);
  /// The first error since the last call.
  Result<> status();
  [[nodiscard]] bool has_failed() const { return failure_ != 0; }
  /// Forgets the error if it was a damaged page, which concerns one row and not the rest.
  bool forgive_damage();
  /// Whether a transaction has ever failed on a damaged page.
  [[nodiscard]] bool has_met_damage() const { return has_met_damage_; }
  /// Leaves the write-ahead log's files in place when the connection closes.
  void keep_log_files();
  /// Closing the connection will write nothing, and delete nothing.
  void abandon_log();

 private:
  struct Closer {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(std::string_view sql);
  void note(int code);

  std::unique_ptr<sqlite3, Closer> handle_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Closer>, std::less<>> statements_;
  int failure_ = 0;
  std::string failure_text_;
  bool has_met_damage_ = false;
};

}  // namespace fabscope::store
