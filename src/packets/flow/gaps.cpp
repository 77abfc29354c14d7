#include "packets/flow/gaps.h"

#include <algorithm>

namespace fabscope::packets {

std::size_t Gaps::first_ending_after(Position at) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(gaps_, at, {}, &Gap::to) - gaps_.begin());
}

void Gaps::insert(std::size_t index, const Gap& gap) {
  gaps_.insert(gaps_.begin() + static_cast<std::ptrdiff_t>(index), gap);
  if (gaps_.size() <= kMaxOpen) return;
  given_up_.add(gaps_.front().opened, static_cast<std::uint64_t>(gaps_.front().to - gaps_.front().from));
  given_up_scattered_ += gaps_.front().scattered();
  given_up_until_ = std::max(given_up_until_, gaps_.front().to);
  gaps_.erase(gaps_.begin());
}

void Gaps::open(Position from, Position to, model::Moment when) {
  if (from < to) insert(first_ending_after(from), {from, to, when});
}

bool Gaps::contains(Position at) const {
  const std::size_t index = first_ending_after(at);
  return index < gaps_.size() && gaps_[index].from <= at;
}

bool Gaps::fill(Position at, Position span) {
  const bool was_missing = contains(at);
  // A packet from that far back is more likely one that was missing than a repeat.
  if (!was_missing && at < given_up_until_ && given_up_.count > 0) {
    given_up_scattered_ = std::min(given_up_scattered_, --given_up_.count);
    return true;
  }
  const Position end = at + span;
  for (std::size_t index = first_ending_after(at); index < gaps_.size() && gaps_[index].from < end;) {
    Gap& gap = gaps_[index];
    if (gap.to > end) {
      const Gap before{gap.from, at, gap.opened};
      gap.from = end;
      if (before.from < before.to) insert(index, before);
      break;
    }
    if (gap.from < at) {
      gap.to = at;
      ++index;
    } else {
      gaps_.erase(gaps_.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }
  return was_missing;
}

model::Tally Gaps::missing_below(Position limit) const {
  model::Tally missing = given_up_;
  for (const Gap& gap : gaps_) {
    if (gap.from < limit)
      missing.add(gap.opened, static_cast<std::uint64_t>(std::min(gap.to, limit) - gap.from));
  }
  return missing;
}

model::Tally Gaps::missing_from(Position limit) const {
  model::Tally missing;
  for (const Gap& gap : gaps_) {
    if (gap.to > limit)
      missing.add(gap.opened, static_cast<std::uint64_t>(gap.to - std::max(gap.from, limit)));
  }
  return missing;
}

std::uint64_t Gaps::scattered() const {
  std::uint64_t count = given_up_scattered_;
  for (const Gap& gap : gaps_) count += gap.scattered();
  return count;
}

}  // namespace fabscope::packets
