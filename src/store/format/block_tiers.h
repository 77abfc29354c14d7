// Which block holds which sweep of which group of ports. It follows from the numbers alone.
#pragma once

#include "store/format/block.h"
#include "store/format/port_table.h"

namespace fabscope::store {

/// Sweeps are numbered from 0, with no gaps.
using SweepId = std::int64_t;
using Group = std::uint32_t;

inline constexpr SweepId kSealedSweeps = 128;
/// So many sweeps become one, which keeps the number of the last.
inline constexpr SweepId kMergedSweeps = 32;
/// So many sweeps become one merged block.
inline constexpr SweepId kStretch = 1024;
inline constexpr SweepId kMaxSweeps = SweepId{1} << 46;

struct SweepEntry {
  SweepId id = 0;
  Time time;
  /// Since the sweep before, by a clock that never steps. Zero if unknown.
  Duration span{};
  /// The sum of all spans so far.
  Duration clock{};
  /// Slots in use.
  Slot ports = 0;
  bool is_merged = false;
  /// Not stored. In the sweeps as one host saw them, the part of `span` in which only others were read.
  Duration absence{};
};

constexpr std::int64_t sweeps_in(const SweepEntry& sweep) { return sweep.is_merged ? kMergedSweeps : 1; }

/// Those from `first` to `last`, oldest first.
std::vector<SweepEntry> read_sweeps(Database& database, SweepId first, SweepId last);
void write_sweep(Database& database, const SweepEntry& sweep);

constexpr Group groups_for(std::size_t ports) {
  return static_cast<Group>((ports + kGroupPorts - 1) / kGroupPorts);
}

constexpr Group group_of(std::size_t slot) { return static_cast<Group>(slot / kGroupPorts); }

/// The last sweep of the sealed block that `sweep` will be in. Groups take turns, so that each sweep seals as
/// many; neighbours go together, since their rows share pages.
constexpr SweepId sealed_with(Group group, SweepId sweep) {
  const SweepId phase = (group / 4) % kSealedSweeps;
  return ((sweep + phase) | (kSealedSweeps - 1)) - phase;
}

constexpr SweepId first_sealed_with(Group group, SweepId sweep) {
  return std::max<SweepId>(sealed_with(group, sweep) - kSealedSweeps + 1, 0);
}

/// A recent block has one sweep, and continues from the one before unless it stands alone.
enum class BlockTier : std::uint8_t { recent, sealed, merged };

inline constexpr std::array kBlockTiers{BlockTier::merged, BlockTier::sealed, BlockTier::recent};

std::string_view table_of(BlockTier tier);

/// A block is filed under its last sweep.
constexpr std::int64_t block_id(SweepId last, Group group) { return (last << 16) | group; }

constexpr Group group_of_block(std::int64_t id) { return static_cast<Group>(id & 0xffff); }

/// Sweeps that could not be read.
struct Damage {
  void note(const SweepEntry& sweep, std::string why);
  /// Nothing if there was none.
  [[nodiscard]] std::optional<std::string> text() const;

  std::uint64_t blocks = 0;
  Time first;
  std::string reason;
};

/// Nothing if there is no such block. Without its data, only the tracks' sums can be used.
Result<std::optional<Block>> read_block(Database& database, BlockTier tier, std::int64_t id,
                                        bool with_data = true);

/// The arguments are as for `pack`.
void write_block(Database& database, BlockTier tier, std::int64_t id, std::span<const Cell> cells,
                 std::span<const Column> columns, std::span<const Cell> before = {});

}  // namespace fabscope::store
