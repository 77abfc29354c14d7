// Bandwidth below the floor that a mesh was given. No comparison is made, so all hosts can miss it alike.
#pragma once

#include <functional>

#include "model/finding.h"
#include "rules/mesh/rails.h"
#include "rules/symptom.h"

namespace fabscope::rules {

/// The best result of one probe from one rank to another, so that a retest alone clears a pair that only
/// shared its path.
struct FloorTest {
  [[nodiscard]] bool is_missed() const { return bytes_per_second < least_bytes_per_second; }

  const Visit* visit = nullptr;
  const Sample* sample = nullptr;
  double bytes_per_second = 0;
  double least_bytes_per_second = 0;
  bool was_retested = false;
};

struct FloorTests {
  std::vector<FloorTest> judged;
  /// Results whose floor is a share of a line rate that is not known.
  std::uint64_t unjudged = 0;
};

FloorTests floor_tests(const Survey& survey);

/// `is_explained` is true of the visits that another warning already accounts for.
Symptoms below_floor(const Survey& survey, const Rails& rails,
                     const std::function<bool(const Visit&)>& is_explained, model::Coverage& coverage);

}  // namespace fabscope::rules
