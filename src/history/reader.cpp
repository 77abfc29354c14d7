#include "history/reader.h"

namespace fabscope::history {

std::uint64_t Slice::sum(const Block::Track& track) const {
  if (sweeps.size() == block.entries()) return track.sum;
  std::uint64_t total = 0;
  for (std::size_t entry = 0; entry < sweeps.size(); ++entry) total += block.rise(track, first_entry + entry);
  return total;
}

Result<Reader> Reader::open(const Place& place) {
  Result<Database> opened = open_to_read(place);
  if (!opened) return fail(opened.error());
  Reader reader;
  reader.database = std::move(*opened);
  reader.database.run("BEGIN");
  reader.columns = read_columns(reader.database);
  if (const Result<> read = reader.database.status(); !read) return fail(read.error());
  return reader;
}

Result<std::vector<SweepEntry>> Reader::sweeps(const Range& range) {
  // Going back from the newest, which also settles what a time means after the clock was set back.
  const auto last_until = [&](Time time) {
    return database.number("SELECT id FROM sweeps WHERE time <= ? ORDER BY id DESC LIMIT 1", time)
        .value_or(-1);
  };
  const SweepId last = std::min(last_until(range.until.value_or(Time::max())), kMostSweeps);
  SweepId first = range.since ? std::min(last_until(*range.since - 1ns), kMostSweeps) + 1 : 0;
  if (range.last) {
    const auto nth = database.number("SELECT id FROM sweeps WHERE id <= ? ORDER BY id DESC LIMIT 1 OFFSET ?",
                                     last, *range.last - 1);
    first = std::max(first, nth.value_or(0));
  }
  std::vector<SweepEntry> found = read_sweeps(database, first, last);
  if (const Result<> read = database.status(); !read) return fail(read.error());
  if (!found.empty()) return found;
  const std::vector<SweepEntry> all = read_sweeps(database, 0, kMostSweeps);
  if (all.empty()) return fail("holds no sweeps yet");
  return fail("has no sweep in that time; it runs from {} to {}", readable(all.front().time),
              readable(all.back().time));
}

void Reader::scan(std::span<const SweepEntry> sweeps, Need need,
                  const std::function<void(const Slice&)>& take) {
  const auto merged =
      static_cast<std::size_t>(std::ranges::partition_point(sweeps, &SweepEntry::is_merged) - sweeps.begin());
  for (const Shelf shelf : kShelves) {
    const std::span<const SweepEntry> held =
        shelf == Shelf::merged ? sweeps.first(merged) : sweeps.subspan(merged);
    if (held.empty()) continue;
    for (const std::int64_t id : blocks_of(shelf, held, need != Need::sums))
      scan_block(shelf, id, held, need, take);
  }
}

std::vector<std::int64_t> Reader::blocks_of(Shelf shelf, std::span<const SweepEntry> sweeps,
                                            bool only_errors) {
  constexpr std::array<SweepId, 3> kReach{1, kSealedSweeps, kStretch};
  Database::Query rows = database.query(
      fmt::format(
          fmt::runtime(
              only_errors ? "SELECT id FROM {0} INDEXED BY {0}_errors WHERE has_errors AND id >= ? AND id < ?"
                          : "SELECT id FROM {0} WHERE id >= ? AND id < ?"),
          table_of(shelf)),
      block_id(sweeps.front().id, 0),
      block_id(sweeps.back().id + kReach.at(static_cast<std::size_t>(shelf)), 0));
  std::vector<std::int64_t> ids;
  while (rows.next()) ids.push_back(rows.number(0));
  if (database.forgive_damage()) damage.note(sweeps.front(), "a page is unreadable");
  return ids;
}

void Reader::scan_block(Shelf shelf, std::int64_t id, std::span<const SweepEntry> sweeps, Need need,
                        const std::function<void(const Slice&)>& take) {
  const SweepId last = id >> 16;
  const auto group = static_cast<Group>(id & 0xffff);
  if (last < 0 || last > kMostSweeps) return;
  const SweepId step = shelf == Shelf::merged ? kMergedSweeps : 1;
  SweepId first = shelf == Shelf::sealed ? first_sealed_with(group, last) : last;
  if (shelf == Shelf::merged) first = last - kStretch + kMergedSweeps;
  const std::span<const SweepEntry> held(std::ranges::lower_bound(sweeps, first, {}, &SweepEntry::id),
                                         std::ranges::upper_bound(sweeps, last, {}, &SweepEntry::id));
  if (held.empty()) return;
  const auto entries = static_cast<std::size_t>(((last - first) / step) + 1);
  const auto first_entry = static_cast<std::size_t>((held.front().id - first) / step);
  const Result<std::optional<Block>> found =
      read_block(database, shelf, id, need == Need::rises_of_errors || held.size() != entries);
  if (!found) return damage.note(held.front(), found.error().message);
  const std::optional<Block>& block = *found;
  if (!block || block->entries() != entries || first_entry + held.size() > entries ||
      block->columns() > columns.size())
    return damage.note(held.front(), "it does not fit its place");
  take({group, *block, first_entry, held});
}

std::vector<std::string> Reader::problems() {
  std::vector<std::string> texts;
  if (const Result<> read = database.status(); !read) texts.push_back(read.error().message);
  if (const auto text = damage.text()) texts.push_back(*text);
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

}  // namespace fabscope::history
