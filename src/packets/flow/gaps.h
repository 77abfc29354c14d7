// The positions of a sequence that have been skipped and not seen since.
#pragma once

#include <vector>

#include "base/serial.h"
#include "evidence/flow.h"

namespace fabscope::packets {

class Gaps {
 public:
  /// Beyond this many the oldest is given up for good, which keeps memory in step with flows.
  static constexpr std::size_t kMostOpen = 256;

  /// [from, to) must not overlap a gap that is open.
  void open(Position from, Position to, evidence::Moment when);

  /// Removes [at, at + span). True if `at` was in a gap.
  bool fill(Position at, Position span);

  [[nodiscard]] bool contains(Position at) const;

  /// The positions still missing below `limit`, and those given up.
  [[nodiscard]] evidence::Tally missing_below(Position limit) const;
  [[nodiscard]] evidence::Tally missing_from(Position limit) const;

 private:
  struct Gap {
    Position from = 0;
    Position to = 0;
    evidence::Moment opened;
  };

  [[nodiscard]] std::size_t first_ending_after(Position at) const;
  void insert(std::size_t index, const Gap& gap);

  std::vector<Gap> gaps_;  ///< in order
  evidence::Tally given_up_;
};

}  // namespace fabscope::packets
