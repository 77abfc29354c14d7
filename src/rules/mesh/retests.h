// The pairs that would tell most if they were tested next.
#pragma once

#include "rules/mesh/localise.h"

namespace fabscope::rules {

struct Separation {
  model::RankPair pair;
  /// Which of the two places its path crosses.
  const Place* crossed = nullptr;
};

/// Up to `most` pairs whose paths cross one of two links and not the other. `rival` is one of the culprit's.
std::vector<Separation> separations(const Survey& survey, const Culprit& culprit, const Place& rival,
                                    std::size_t most);

/// For a mesh that is running, most urgent first: pairs that tell a culprit from its rivals, that try it
/// alone, and that went badly for no known reason. Empty once there is no more to learn.
std::vector<model::RankPair> pairs_to_retest(const model::Mesh& mesh, const model::Fabric* fabric,
                                             const model::Thresholds& thresholds);

}  // namespace fabscope::rules
