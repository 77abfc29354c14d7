// Takes a mesh through its rounds and its retests. It sends nothing itself, so a model can stand in for the
// job.
#pragma once

#include <functional>

#include "base/result.h"
#include "mesh/schedule.h"

namespace fabscope::mesh {

/// One probe, on pairs that all start together.
struct Step {
  std::uint32_t round = 0;
  std::uint32_t probe = 0;
  model::PairResult::TestConcurrency concurrency = model::PairResult::TestConcurrency::others;
  Round pairs;
};

struct MeshPlan {
  /// "pairs", "ring", "incast", "rails" or "cover"
  std::string pattern = "pairs";
  std::uint32_t senders = 8;  ///< of an incast
  std::uint32_t max_retest_rounds = 24;
};

struct Progress {
  std::uint32_t rounds = 0, planned_rounds = 0, retest_rounds = 0;
  std::uint64_t results = 0, failures = 0;
};

struct MeshCallbacks {
  /// Adds the step's results to the mesh. An error ends the mesh.
  std::function<Result<>(const Step&)> run;
  /// Most urgent first.
  std::function<std::vector<model::RankPair>()> suspects;
  std::function<void(const Progress&)> after_round;
};

/// For the ranks that have no fault. Fails if there are not two, or if the results would be too many.
Result<Schedule> plan_rounds(const model::Mesh& mesh, const topology::Paths& paths,
                             const MeshPlan& mesh_plan);

Result<> conduct(const model::Mesh& mesh, const topology::Paths& paths, const MeshPlan& mesh_plan,
                 const Schedule& schedule, const MeshCallbacks& callbacks);

}  // namespace fabscope::mesh
