// A go-back-N sender and its receiver with a tap between them, for faults whose truth is known.
#pragma once

#include "support/recording.h"

namespace fabscope::test {

struct RcModel {
  /// The chance, for each packet, of each mishap on one side of the tap.
  struct Stretch {
    double loss = 0;
    double delay = 0;  ///< long enough to be overtaken
    double duplication = 0;
  };

  struct Truth {
    std::uint64_t lost = 0;
    std::uint64_t delayed = 0;
    std::uint64_t duplicated = 0;
    std::uint64_t missed_by_tap = 0;
    std::uint64_t retransmissions_at_tap = 0;
    std::uint64_t retransmissions_that_lead = 0;  ///< of those, the ones beyond all that the tap had seen
    std::uint64_t naks = 0;
  };

  /// The first and last windows are spared, since no tap can tell what went missing at the very ends.
  Truth run(Recording& recording) const;

  std::uint32_t seed = 0;
  std::uint32_t first_psn = 0;
  std::uint32_t packets = 600;
  std::uint32_t window = 16;
  Stretch before_tap;
  Stretch after_tap;
  double tap_misses = 0;
  bool tap_sees_replies = true;
};

}  // namespace fabscope::test
