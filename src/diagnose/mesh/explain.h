// The fewest causes that explain which trials went badly.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace fabscope::diagnose {

struct Suspect {
  /// The bad trials that it had a part in, as numbers below the count of all bad trials.
  std::vector<std::uint32_t> bad;
  std::uint32_t good = 0;
  /// How much likelier, as a logarithm, it must make the results before it is blamed.
  double cost = 0;
  /// If it is at fault, it spoils at least this share of its trials.
  double least_chance = 0;
};

struct Suspicion {
  std::uint32_t suspect = 0;
  /// Suspects that would do nearly as well in its place, best first.
  std::vector<std::uint32_t> rivals;
};

/// Each cause spoils each of its trials with a chance of its own, so partial loss and a bad cable in a group
/// are the same case. Good trials enter only as counts: the work grows with the bad ones.
std::vector<Suspicion> explain(std::span<const Suspect> suspects, std::uint32_t bad_trials,
                               std::uint32_t good_trials);

}  // namespace fabscope::diagnose
