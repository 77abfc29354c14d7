#include "store/read/reader.h"

#include "base/text/units.h"

namespace fabscope::store {
namespace {

/// The last sweep of each block of that tier that would hold some of `sweeps`.
std::vector<SweepId> blocks_holding(BlockTier tier, Group group, std::span<const SweepEntry> sweeps) {
  std::vector<SweepId> ends;
  for (const SweepEntry& sweep : sweeps) {
    SweepId last = sweep.id;
    if (tier == BlockTier::sealed) last = sealed_with(group, sweep.id);
    if (tier == BlockTier::merged) last = sweep.id | (kStretch - 1);
    if (sweep.is_merged == (tier == BlockTier::merged) && (ends.empty() || ends.back() < last))
      ends.push_back(last);
  }
  return ends;
}

/// False if the store has no such block.
bool copy_block(Database& database, BlockTier tier, SweepId last, Group group) {
  return database
      .number(
          fmt::format("INSERT INTO temp.{0} SELECT id, heads, data FROM main.{0} WHERE id = ? RETURNING id",
                      table_of(tier)),
          block_id(last, group))
      .has_value();
}

/// All that a `Cursor` may ask for.
void copy_blocks(Database& database, Group group, std::span<const SweepEntry> sweeps) {
  for (const SweepId last : blocks_holding(BlockTier::merged, group, sweeps))
    copy_block(database, BlockTier::merged, last, group);
  for (const SweepId last : blocks_holding(BlockTier::sealed, group, sweeps)) {
    if (copy_block(database, BlockTier::sealed, last, group)) continue;
    // The newest sweeps are not sealed yet, nor are those that a recorder was killed before sealing.
    for (SweepId sweep = first_sealed_with(group, last); sweep <= std::min(last, sweeps.back().id); ++sweep)
      copy_block(database, BlockTier::recent, sweep, group);
  }
}

}  // namespace

std::uint64_t Slice::sum(const Block::Track& track) const {
  if (sweeps.size() == block.entries()) return track.sum;
  std::uint64_t total = 0;
  for (std::size_t entry = 0; entry < sweeps.size(); ++entry)
    total += block.delta(track, first_entry + entry);
  return total;
}

Result<Reader> Reader::open(const Location& place) {
  Result<Database> opened = open_to_read(place);
  if (!opened) return fail(opened.error());
  Reader reader;
  reader.database = std::move(*opened);
  reader.columns = read_columns(reader.database);
  reader.hosts = read_hosts(reader.database);
  if (const Result<> read = reader.database.status(); !read) return fail(read.error());
  return reader;
}

std::vector<PortEntry> Reader::ports() {
  std::vector<PortEntry> all = read_ports(database);
  for (PortEntry& entry : all) add_host_name(entry);
  return all;
}

std::optional<PortEntry> Reader::port(Slot slot) {
  std::optional<PortEntry> entry = read_port(database, slot);
  if (entry) add_host_name(*entry);
  return entry;
}

void Reader::add_host_name(PortEntry& entry) const {
  if (const auto host = hosts.find(entry.host_id); has_several_hosts() && host != hosts.end())
    entry.name.insert(0, host->second.text() + ' ');
}

std::optional<SweepEntry> Reader::newest_between(Time earliest, Time latest, SweepId up_to) {
  const auto id =
      database.number("SELECT id FROM sweeps WHERE id <= ? AND time BETWEEN ? AND ? ORDER BY id DESC LIMIT 1",
                      up_to, earliest, latest);
  const std::vector<SweepEntry> found = read_sweeps(database, id.value_or(0), id.value_or(-1));
  return found.empty() ? std::nullopt : std::optional(found.front());
}

/// Going back from the newest settles what a time means after the clock was set back. Sweeps from a clock
/// that was far behind come before every time, and must not hide those that are nearer to it.
SweepId Reader::last_of(Time until) {
  constexpr Duration kNear = 1h;
  auto last = newest_between(Time::min(), until, kMaxSweeps);
  if (last && until != Time::max() && until - last->time > kNear) {
    const Time nearest(
        Duration(database.number("SELECT max(time) FROM sweeps WHERE time <= ?", until).value_or(0)));
    last = newest_between(nearest, until, kMaxSweeps);
  }
  return last ? last->id : -1;
}

SweepId Reader::with_sweep_across(Time until, SweepId last, SweepAcrossEnd across) {
  if (across == SweepAcrossEnd::left_out) return last;
  const SweepId id =
      database.number("SELECT id FROM sweeps WHERE id > ? ORDER BY id LIMIT 1", last).value_or(-1);
  const std::vector<SweepEntry> both = read_sweeps(database, last, id);
  if (both.empty()) return last;
  const SweepEntry& next = both.back();
  const bool follows_one = both.size() > 1;
  const Time start = std::max(next.time - next.span, follows_one ? both.front().time : Time());
  if (next.time <= until || start >= until) return last;
  if (next.is_merged) return next.id;
  // A job that ended as the recorder stopped has no part in what was counted until it came back.
  const Duration turn = follows_one ? std::min<Duration>(both.front().span, 24h) : Duration::zero();
  const bool only_touches_gap = until - start <= (2 * turn) + 2s && next.span > (3 * turn) + 2s;
  return across == SweepAcrossEnd::taken && !only_touches_gap ? next.id : last;
}

/// A sweep from before `since` begins the range, unless the clock leapt forward just after it and there are
/// earlier sweeps in the range: then its time was wrong.
SweepId Reader::first_of(Time since, Time until, SweepId last) {
  constexpr int kMaxWrongClocks = 100;
  constexpr Duration kMinLeap = 1min;
  SweepId first = 0;
  for (int turn = 0; turn < kMaxWrongClocks; ++turn) {
    const auto before = newest_between(Time::min(), since - 1ns, last);
    if (!before) return 0;
    first = before->id + 1;
    const std::vector<SweepEntry> next = read_sweeps(database, first, first + kMergedSweeps);
    if (!next.empty() && next.front().time - before->time < next.front().span + kMinLeap) break;
    const auto earlier = newest_between(since, until, before->id);
    if (!earlier) break;
    last = earlier->id;
  }
  return first;
}

Result<std::vector<SweepEntry>> Reader::sweeps(const Range& range, SweepAcrossEnd across) {
  const Time until = range.until.value_or(Time::max());
  const SweepId last_within = last_of(until);
  SweepId first = range.since ? first_of(*range.since, until, last_within) : 0;
  const SweepId last = range.until ? with_sweep_across(until, last_within, across) : last_within;
  if (range.last) {
    const auto nth = database.number("SELECT id FROM sweeps WHERE id <= ? ORDER BY id DESC LIMIT 1 OFFSET ?",
                                     last, *range.last - 1);
    first = std::max(first, nth.value_or(0));
  }
  std::vector<SweepEntry> found = read_sweeps(database, first, last);
  if (const Result<> read = database.status(); !read) return fail(read.error());
  // All of a merged sweep that ends just as the range begins lies before it.
  if (found.size() > 1 && found.front().is_merged && found.front().time == range.since)
    found.erase(found.begin());
  if (!found.empty()) return found;
  const std::vector<SweepEntry> all = read_sweeps(database, 0, kMaxSweeps);
  if (all.empty()) return fail("holds no sweeps yet");
  return fail("has no sweep in that time; it runs from {} to {}", readable(all.front().time),
              readable(all.back().time));
}

void Reader::scan(std::span<const SweepEntry> sweeps, Need need,
                  const std::function<void(const Slice&)>& take, const std::vector<Group>* groups) {
  const bool only_errors = need >= Need::sums_of_errors;
  const auto merged =
      static_cast<std::size_t>(std::ranges::partition_point(sweeps, &SweepEntry::is_merged) - sweeps.begin());
  for (const BlockTier tier : kBlockTiers) {
    const std::span<const SweepEntry> held =
        tier == BlockTier::merged ? sweeps.first(merged) : sweeps.subspan(merged);
    if (held.empty()) continue;
    for (const std::int64_t id :
         groups == nullptr ? blocks_of(tier, held, only_errors) : blocks_of(tier, held, only_errors, *groups))
      scan_block(tier, id, held, need, take);
  }
}

std::vector<std::int64_t> Reader::blocks_of(BlockTier tier, std::span<const SweepEntry> sweeps,
                                            bool only_errors) {
  constexpr std::array<SweepId, 3> kReach{1, kSealedSweeps, kStretch};
  Database::Query rows = database.query(
      fmt::format(
          fmt::runtime(
              only_errors ? "SELECT id FROM {0} INDEXED BY {0}_errors WHERE has_errors AND id >= ? AND id < ?"
                          : "SELECT id FROM {0} WHERE id >= ? AND id < ?"),
          table_of(tier)),
      block_id(sweeps.front().id, 0),
      block_id(sweeps.back().id + kReach.at(static_cast<std::size_t>(tier)), 0));
  std::vector<std::int64_t> ids;
  while (rows.next()) ids.push_back(rows.number(0));
  if (database.forgive_damage()) damage.note(sweeps.front(), "a page is unreadable");
  return ids;
}

/// For a few groups of many, it looks up each block that they can have, so that the others cost nothing.
std::vector<std::int64_t> Reader::blocks_of(BlockTier tier, std::span<const SweepEntry> sweeps,
                                            bool only_errors, const std::vector<Group>& groups) {
  std::vector<std::int64_t> ids;
  if (2 * groups.size() >= groups_for(sweeps.back().ports)) {
    ids = blocks_of(tier, sweeps, only_errors);
    std::erase_if(ids,
                  [&](std::int64_t id) { return !std::ranges::binary_search(groups, group_of_block(id)); });
    return ids;
  }
  const SweepId oldest =
      database.number(fmt::format("SELECT min(id) FROM {}", table_of(tier))).value_or(0) >> 16;
  const std::string lookup = fmt::format(
      fmt::runtime(only_errors ? "SELECT id FROM {0} INDEXED BY {0}_errors WHERE has_errors AND id = ?"
                               : "SELECT id FROM {0} WHERE id = ?"),
      table_of(tier));
  for (const Group group : groups) {
    for (const SweepId last : blocks_holding(tier, group, sweeps)) {
      if (last >= oldest && database.number(lookup, block_id(last, group)))
        ids.push_back(block_id(last, group));
    }
  }
  if (database.forgive_damage()) damage.note(sweeps.front(), "a page is unreadable");
  return ids;
}

void Reader::scan_block(BlockTier tier, std::int64_t id, std::span<const SweepEntry> sweeps, Need need,
                        const std::function<void(const Slice&)>& take) {
  const SweepId last = id >> 16;
  const Group group = group_of_block(id);
  if (last < 0 || last > kMaxSweeps) return;
  const SweepId step = tier == BlockTier::merged ? kMergedSweeps : 1;
  SweepId first = tier == BlockTier::sealed ? first_sealed_with(group, last) : last;
  if (tier == BlockTier::merged) first = last - kStretch + kMergedSweeps;
  const std::span<const SweepEntry> held(std::ranges::lower_bound(sweeps, first, {}, &SweepEntry::id),
                                         std::ranges::upper_bound(sweeps, last, {}, &SweepEntry::id));
  if (held.empty()) return;
  const auto entries = static_cast<std::size_t>(((last - first) / step) + 1);
  const auto first_entry = static_cast<std::size_t>((held.front().id - first) / step);
  const Result<std::optional<Block>> found = read_block(
      database, tier, id, need == Need::deltas || need == Need::deltas_of_errors || held.size() != entries);
  if (!found) return damage.note(held.front(), found.error().message);
  const std::optional<Block>& block = *found;
  if (!block || block->entries() != entries || first_entry + held.size() > entries ||
      block->columns() > columns.size())
    return damage.note(held.front(), "it does not fit its place");
  take({group, *block, first_entry, held});
}

void Reader::release() { database.run("COMMIT"); }

void Reader::detach(std::span<const SweepEntry> sweeps, std::span<const Group> groups) {
  if (sweeps.empty() || database.has_failed()) return;
  database.run("SAVEPOINT copy");
  for (const BlockTier tier : kBlockTiers) {
    // A temporary table hides the store's own of that name.
    database.run(
        fmt::format("CREATE TEMP TABLE {}(id INTEGER PRIMARY KEY, heads BLOB, data BLOB)", table_of(tier)));
  }
  for (const Group group : groups) copy_blocks(database, group, sweeps);
  if (database.status()) return release();
  // After some errors SQLite has already rolled back.
  database.run("ROLLBACK TO copy");
  if (!database.status()) database.run("BEGIN");
}

std::vector<std::string> Reader::problems() {
  std::vector<std::string> texts;
  if (const Result<> read = database.status(); !read) texts.push_back(read.error().message);
  if (const auto text = damage.text()) texts.push_back(*text);
  if (damaged_module_readings > 0)
    texts.push_back(
        fmt::format("is damaged in the readings of {}", counted(damaged_module_readings, "module")));
  texts.insert(texts.end(), missing_hosts.begin(), missing_hosts.end());
  return texts;
}

Duration length_of(std::span<const SweepEntry> sweeps) {
  Duration length{};
  for (const SweepEntry& sweep : sweeps) accumulate(length, sweep.span);
  return length;
}

std::span<const SweepEntry> newest_within(std::span<const SweepEntry> sweeps, Duration length) {
  std::size_t count = 0;
  for (Duration covered{}; count < sweeps.size() && (count == 0 || covered < length);)
    accumulate(covered, sweeps[sweeps.size() - ++count].span);
  return sweeps.last(count);
}

}  // namespace fabscope::store
