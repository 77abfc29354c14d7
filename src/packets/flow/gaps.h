// The positions of a sequence that have been skipped and not seen since.
#pragma once

#include <algorithm>
#include <vector>

#include "base/serial.h"
#include "model/flow.h"

namespace fabscope::packets {

class Gaps {
 public:
  /// Beyond this many the place of the oldest is forgotten, which keeps memory in step with flows.
  static constexpr std::size_t kMaxOpen = 256;

  /// [from, to) must not overlap a gap that is open.
  void open(Position from, Position to, model::Moment when);

  /// Removes [at, at + span). True if `at` was in a gap, or lies among those that were given up.
  bool fill(Position at, Position span);

  [[nodiscard]] bool empty() const { return gaps_.empty(); }
  [[nodiscard]] bool contains(Position at) const;

  /// The positions still missing below `limit`, and those given up.
  [[nodiscard]] model::Tally missing_below(Position limit) const;
  [[nodiscard]] model::Tally missing_from(Position limit) const;
  /// Of all that are missing, those that follow closely on one that was seen.
  [[nodiscard]] std::uint64_t scattered() const;

 private:
  struct Gap {
    [[nodiscard]] std::uint64_t scattered() const {
      constexpr Position kClose = 64;
      return static_cast<std::uint64_t>(std::min(to - from, kClose));
    }

    Position from = 0;
    Position to = 0;
    model::Moment opened;
  };

  [[nodiscard]] std::size_t first_ending_after(Position at) const;
  void insert(std::size_t index, const Gap& gap);

  std::vector<Gap> gaps_;  ///< in order
  model::Tally given_up_;
  std::uint64_t given_up_scattered_ = 0;
  Position given_up_until_ = INT64_MIN;
};

}  // namespace fabscope::packets
