// The fewest causes that explain which trials went badly.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace fabscope::rules {

struct Suspect {
  /// The bad trials that it had a part in, as numbers below the count of all bad trials.
  std::vector<std::uint32_t> bad;
  std::uint32_t good = 0;
  /// How much likelier, as a logarithm, it must make the results before it is blamed.
  double cost = 0;
  /// If it is at fault, at least this share of its trials fail.
  double least_chance = 0;
};

struct Suspicion {
  std::uint32_t suspect = 0;
  /// Suspects that would do nearly as well in its place, best first.
  std::vector<std::uint32_t> rivals;
};

/// Each cause has its own probability of making a trial fail, which covers both partial loss and one bad
/// cable in a group. Good trials enter only as counts: the work grows with the bad ones.
std::vector<Suspicion> explain(std::span<const Suspect> suspects, std::uint32_t bad_trials,
                               std::uint32_t good_trials);

}  // namespace fabscope::rules
