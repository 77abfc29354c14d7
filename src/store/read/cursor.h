// Walks forward through the sweeps of one group of ports.
#pragma once

#include "store/format/block_tiers.h"

namespace fabscope::store {

class Cursor {
 public:
  /// Only the ports whose bits are in `ports` are decoded. The arguments must outlive it.
  Cursor(Database& database, Group group, std::size_t columns, Damage& damage,
         std::uint64_t ports = UINT64_MAX)
      : database_(&database),
        damage_(&damage),
        group_(group),
        columns_(columns),
        ports_(ports),
        cells_(kGroupPorts * columns) {}

  /// `sweep` is later than the last. The cells of a damaged block are empty.
  void move_to(const SweepEntry& sweep);

  [[nodiscard]] std::span<const Cell> cells() const { return cells_; }
  [[nodiscard]] std::span<const Cell> port(Slot slot) const {
    return cells().subspan((slot % kGroupPorts) * columns_, columns_);
  }

 private:
  void open(const SweepEntry& sweep, BlockTier tier, SweepId last);
  void replay_recent(const SweepEntry& sweep);
  Result<std::optional<Block>> fetch(BlockTier tier, SweepId last);
  void lose(const SweepEntry& sweep, const std::string& why);

  Database* database_;
  Damage* damage_;
  Group group_;
  std::size_t columns_;
  std::uint64_t ports_;
  std::vector<Cell> cells_;

  /// The run of sweeps that is being read, known by its last. With no `block_` it is of recent ones, or lost.
  SweepId last_ = -1;
  BlockTier tier_ = BlockTier::recent;
  std::optional<Block> block_;
  /// The entry of `block_`, or the recent sweep, that comes next.
  SweepId next_ = 0;
  /// `cells_` is what the next recent block continues from.
  bool is_whole_ = false;
};

}  // namespace fabscope::store
