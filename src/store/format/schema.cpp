#include "store/format/schema.h"

#include "store/format/facts.h"

namespace fabscope::store {
namespace {

/// "FBSC"
constexpr std::int64_t kApplicationId = 0x46425343;

/// A new store begins as version 1 and is migrated, so new and old stores cannot come to differ.
constexpr const char* kVersion1 = R"(
CREATE TABLE facts(name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE counters(id INTEGER PRIMARY KEY, name TEXT NOT NULL, is_error INTEGER NOT NULL);
CREATE TABLE ports(id INTEGER PRIMARY KEY, guid INTEGER NOT NULL, number INTEGER NOT NULL, device TEXT NOT NULL,
  is_switch INTEGER NOT NULL, name TEXT NOT NULL, description TEXT NOT NULL, host TEXT, label TEXT NOT NULL,
  lid INTEGER NOT NULL, peer INTEGER, bits_per_second INTEGER);
CREATE TABLE sweeps(id INTEGER PRIMARY KEY, time INTEGER NOT NULL, span INTEGER NOT NULL, clock INTEGER NOT NULL,
  ports INTEGER NOT NULL, is_merged INTEGER NOT NULL);
CREATE TABLE scenes(sweep INTEGER PRIMARY KEY, text BLOB NOT NULL);
CREATE TABLE events(sweep INTEGER NOT NULL, time INTEGER NOT NULL, kind TEXT NOT NULL, guid INTEGER,
  number INTEGER, device TEXT, peer_guid INTEGER, peer_number INTEGER, text TEXT NOT NULL);
CREATE INDEX events_by_sweep ON events(sweep);
CREATE TABLE recent(id INTEGER PRIMARY KEY, has_errors INTEGER NOT NULL, heads BLOB NOT NULL, data BLOB);
CREATE TABLE sealed(id INTEGER PRIMARY KEY, has_errors INTEGER NOT NULL, heads BLOB NOT NULL, data BLOB);
CREATE TABLE merged(id INTEGER PRIMARY KEY, has_errors INTEGER NOT NULL, heads BLOB NOT NULL, data BLOB);
CREATE INDEX recent_errors ON recent(id) WHERE has_errors;
CREATE INDEX sealed_errors ON sealed(id) WHERE has_errors;
CREATE INDEX merged_errors ON merged(id) WHERE has_errors;
)";

// In both of these scripts {0} is the id of the one host that version 1 could hold: 1, or 0 for a fabric.

/// No block and no fabric's snapshot is copied, so it is quick and needs little room, whatever the size.
constexpr std::string_view kToVersion2 = R"(
ALTER TABLE ports ADD host_id INTEGER NOT NULL DEFAULT {0};
UPDATE ports SET device = name WHERE guid = 0 AND device = '';
ALTER TABLE events ADD host_id INTEGER NOT NULL DEFAULT {0};
ALTER TABLE events ADD port_name TEXT;
ALTER TABLE events ADD peer_device TEXT;
ALTER TABLE events ADD peer_port_name TEXT;
CREATE TABLE hosts(id INTEGER PRIMARY KEY, name TEXT, folder TEXT NOT NULL, guids TEXT NOT NULL);
INSERT INTO hosts SELECT 1, (SELECT host FROM ports ORDER BY id DESC LIMIT 1), '', '' WHERE {0};
CREATE TABLE host_states(host_id INTEGER NOT NULL, sweep INTEGER NOT NULL, state INTEGER NOT NULL,
  PRIMARY KEY(host_id, sweep));
INSERT INTO host_states SELECT 1, 0, 0 WHERE {0};
CREATE TABLE host_snapshots(host_id INTEGER NOT NULL, sweep INTEGER NOT NULL, text BLOB NOT NULL,
  PRIMARY KEY(host_id, sweep));
INSERT INTO host_snapshots SELECT 1, sweep, text FROM scenes WHERE {0};
DELETE FROM scenes WHERE {0};
ALTER TABLE scenes RENAME TO fabric_snapshots;
PRAGMA user_version = 2;
)";

/// A temporary view lives in the connection's memory, and hides the store's own table of that name.
constexpr std::string_view kViewsOfVersion1 = R"(
CREATE TEMP VIEW ports AS SELECT id, guid, number, iif(guid = 0 AND device = '', name, device) AS device,
  is_switch, name, description, host, label, lid, peer, bits_per_second, {0} AS host_id FROM main.ports;
CREATE TEMP VIEW events AS SELECT rowid AS rowid, *, {0} AS host_id, NULL AS port_name, NULL AS peer_device,
  NULL AS peer_port_name FROM main.events;
CREATE TEMP VIEW hosts(id, name, folder, guids) AS
  SELECT 1, (SELECT host FROM main.ports ORDER BY id DESC LIMIT 1), '', '' WHERE {0};
CREATE TEMP VIEW host_states(host_id, sweep, state) AS SELECT 1, 0, 0 WHERE {0};
CREATE TEMP VIEW host_snapshots(host_id, sweep, text) AS SELECT 1, sweep, text FROM main.scenes WHERE {0};
CREATE TEMP VIEW fabric_snapshots AS SELECT sweep, text FROM main.scenes WHERE NOT {0};
)";

void run_on_version_1(Database& database, std::string_view script) {
  const int host = text_fact(database, "kind") == "host" ? 1 : 0;
  database.run_script(fmt::format(fmt::runtime(script), host).c_str());
}

}  // namespace

Result<std::int64_t> read_format_version(Database& database) {
  const auto application = database.number("PRAGMA application_id");
  const auto version = database.number("PRAGMA user_version").value_or(0);
  const auto tables = database.number("SELECT count(*) FROM sqlite_schema");
  if (const Result<> read = database.status(); !read) return fail(read.error());
  if (application == 0 && tables == 0) return 0;
  if (application != kApplicationId) return fail("is an SQLite database, but not a fabscope store");
  if (version < 1) return fail("is damaged: no store has the version {}", version);
  if (version > kFormatVersion)
    return fail("is a version {} store, from a newer fabscope; this one reads up to version {}", version,
                kFormatVersion);
  // A virtual table or a computed column would run what the file says, for as long as it likes.
  const auto foreign = database.number(
      "SELECT count(*) FROM sqlite_schema AS s WHERE type = 'table' AND "
      "CASE WHEN rootpage = 0 THEN 1 ELSE (SELECT sum(hidden) FROM pragma_table_xinfo(s.name)) END");
  if (const Result<> read = database.status(); !read) return fail(read.error());
  if (foreign != 0) return fail("has tables that fabscope did not make");
  return version;
}

Result<> upgrade_format(Database& database, std::int64_t version) {
  if (version == kFormatVersion) return {};
  if (version == 0) database.run_script("PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL");
  const Result<> done = database.transact([&] {
    if (version == 0) {
      database.run_script(kVersion1);
      database.run_script(fmt::format("PRAGMA application_id = {}", kApplicationId).c_str());
    }
    run_on_version_1(database, kToVersion2);
  });
  if (done || version == 0) return done;
  return fail("could not be migrated from version {} to {}, and is unchanged: {}", version, kFormatVersion,
              done.error().message);
}

Result<> view_as_current_format(Database& database, std::int64_t version) {
  if (version == 1) run_on_version_1(database, kViewsOfVersion1);
  return database.status();
}

}  // namespace fabscope::store
