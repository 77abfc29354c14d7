// The results of one probe of a mesh, graded as the verdict judged them.
#pragma once

#include "rules/mesh/survey.h"

namespace fabscope::page {

/// A cell of a heat map shows the last of these that it has.
enum class Grade : std::uint8_t { not_compared, usual, slow, slower, slowest, lossy, failed };

/// The shares of the usual speed below which a slow result is slower, and slowest.
inline constexpr std::array kSlowerShares{0.5, 0.25};

struct GradedResult {
  const rules::Sample* sample = nullptr;
  Grade grade = Grade::usual;
  /// Its speed as a share of the usual.
  double merit = 1;
};

/// Worst first, as far as they are worse than usual. A pair that was tested again alone has the speed of that
/// test.
std::vector<GradedResult> grade_probe(const rules::Survey& survey, const model::MeshProbe& probe);

}  // namespace fabscope::page
