#include "store/read/cursor.h"

namespace fabscope::store {

void Cursor::move_to(const SweepEntry& sweep) {
  if (group_ >= groups_for(sweep.ports)) return;
  const SweepId last = sweep.is_merged ? sweep.id | (kStretch - 1) : sealed_with(group_, sweep.id);
  if (last != last_ || sweep.is_merged != (tier_ == BlockTier::merged))
    open(sweep, sweep.is_merged ? BlockTier::merged : BlockTier::sealed, last);
  if (tier_ == BlockTier::recent) return replay_recent(sweep);
  if (!block_) return;
  const SweepId from_end = (last - sweep.id) / (sweep.is_merged ? kMergedSweeps : 1);
  for (; next_ + from_end < static_cast<SweepId>(block_->entries()); ++next_)
    block_->apply(static_cast<std::size_t>(next_), cells_, columns_);
}

void Cursor::open(const SweepEntry& sweep, BlockTier tier, SweepId last) {
  std::ranges::fill(cells_, Cell{});
  last_ = last;
  tier_ = tier;
  next_ = 0;
  block_.reset();
  Result<std::optional<Block>> block = fetch(tier, last);
  if (!block) return damage_->note(sweep, block.error().message);
  block_ = std::move(*block);
  if (block_) return;
  if (tier == BlockTier::merged) return damage_->note(sweep, "it is missing");
  tier_ = BlockTier::recent;
  next_ = first_sealed_with(group_, sweep.id);
  is_whole_ = false;
}

void Cursor::replay_recent(const SweepEntry& sweep) {
  for (const SweepId first = first_sealed_with(group_, sweep.id); next_ <= sweep.id; ++next_) {
    Result<std::optional<Block>> found = fetch(BlockTier::recent, next_);
    if (!found) {
      lose(sweep, found.error().message);
    } else if (std::optional<Block>& block = *found; !block) {
      // Before its first block, the group may not have had any ports.
      if (is_whole_ || (next_ == sweep.id && next_ == first)) lose(sweep, "it is missing");
    } else if (block->entries() == 1 && (is_whole_ || block->stands_alone())) {
      block->apply(0, cells_, columns_);
      is_whole_ = true;
    } else if (damage_->blocks == 0) {
      lose(sweep, "the one that it continues is missing");
    }
  }
}

Result<std::optional<Block>> Cursor::fetch(BlockTier tier, SweepId last) {
  Result<std::optional<Block>> found = read_block(*database_, tier, block_id(last, group_));
  if (!found) return found;
  if (std::optional<Block>& block = *found) {
    if (block->columns() > columns_) return fail("it has counters that the store does not list");
    block->keep_only(ports_);
  }
  return found;
}

void Cursor::lose(const SweepEntry& sweep, const std::string& why) {
  std::ranges::fill(cells_, Cell{});
  is_whole_ = false;
  damage_->note(sweep, why);
}

}  // namespace fabscope::store
