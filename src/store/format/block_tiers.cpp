#include "store/format/block_tiers.h"

#include "base/text/units.h"

namespace fabscope::store {
namespace {

/// Of a block in which every cell has a mark.
constexpr std::size_t kMaxHeadBytes = kGroupPorts * kMaxColumns * kMaxEntries * 13;

/// What a foreign file holds must not overflow a sum or a difference.
Duration bounded_duration(std::int64_t nanoseconds) {
  return Duration(
      std::clamp<std::int64_t>(nanoseconds, 0, time_from(UINT32_MAX, 0).time_since_epoch().count()));
}

}  // namespace

std::vector<SweepEntry> read_sweeps(Database& database, SweepId first, SweepId last) {
  std::vector<SweepEntry> sweeps;
  Database::Query rows = database.query(
      "SELECT id, time, span, clock, ports, is_merged FROM sweeps WHERE id BETWEEN ? AND ? ORDER BY id",
      std::max<SweepId>(first, 0), std::min(last, kMaxSweeps));
  while (rows.next() && (sweeps.empty() ? rows.number(0) >= 0 : rows.number(0) > sweeps.back().id) &&
         rows.number(0) <= kMaxSweeps) {
    sweeps.push_back({rows.number(0), Time(bounded_duration(rows.number(1))),
                      bounded_duration(rows.number(2)), bounded_duration(rows.number(3)),
                      static_cast<Slot>(rows.number(4)), rows.number(5) != 0});
  }
  return sweeps;
}

void write_sweep(Database& database, const SweepEntry& sweep) {
  database.run("INSERT INTO sweeps VALUES (?, ?, ?, ?, ?, ?)", sweep.id, sweep.time, sweep.span, sweep.clock,
               sweep.ports, sweep.is_merged);
}

std::string_view table_of(BlockTier tier) {
  constexpr std::array<std::string_view, 3> kNames{"recent", "sealed", "merged"};
  return kNames.at(static_cast<std::size_t>(tier));
}

void Damage::note(const SweepEntry& sweep, std::string why) {
  if (blocks++ > 0 && sweep.time >= first) return;
  first = sweep.time;
  reason = std::move(why);
}

std::optional<std::string> Damage::text() const {
  if (blocks == 0) return std::nullopt;
  return fmt::format("{} damaged, the first at {} ({}); up to {} ports have a gap there",
                     blocks == 1 ? "1 block is" : counted(blocks, "block") + " are", readable(first), reason,
                     blocks * kGroupPorts);
}

Result<std::optional<Block>> read_block(Database& database, BlockTier tier, std::int64_t id, bool with_data) {
  Database::Query row = database.query(
      fmt::format("SELECT heads{} FROM {} WHERE id = ?", with_data ? ", data" : "", table_of(tier)), id);
  if (!row.next()) {
    if (database.forgive_damage()) return fail("a page is unreadable");
    return std::nullopt;
  }
  const Result<Blob> heads = decompressed(row.blob(0), kMaxHeadBytes);
  Result<Block> block = heads ? Block::unpack(*heads) : fail(heads.error());
  if (!block) return fail(block.error());
  if (with_data && block->data_size() > 0) {
    Result<Blob> data = decompressed(row.blob(1), block->data_size(), Block::kDataPadding);
    const Result<> attached = data ? block->attach(std::move(*data)) : fail(data.error());
    if (!attached) return fail(attached.error());
  }
  return std::move(*block);
}

void write_block(Database& database, BlockTier tier, std::int64_t id, std::span<const Cell> cells,
                 std::span<const Column> columns, std::span<const Cell> before) {
  std::uint64_t errors = 0;
  for (std::size_t port = 0; port < cells.size(); port += columns.size()) {
    for (std::size_t column = 0; column < columns.size(); ++column)
      errors |= columns[column].is_error ? cells[port + column].delta : 0;
  }
  const PackedBlock block = pack(cells, columns.size(), before);
  const Blob heads = compressed(block.heads, tier == BlockTier::recent ? Effort::least : Effort::usual);
  const Blob data = block.data.empty() ? Blob() : compressed(block.data, Effort::least);
  database.run(fmt::format("INSERT OR REPLACE INTO {} VALUES (?, ?, ?, ?)", table_of(tier)), id, errors != 0,
               Bytes(heads), Bytes(data));
}

}  // namespace fabscope::store
