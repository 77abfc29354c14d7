// The two sides of a job: rank 0 gives the orders, and the others follow them.
#pragma once

#include "mesh/job/member.h"
#include "mesh/job/team.h"

namespace fabscope::mesh {

/// For every rank but 0, until the mesh is over.
Result<> follow(Team& team, const Settings& settings);

/// Rank 0, which also takes its part in the tests. Its end dismisses the others.
class Leader {
 public:
  /// Borrows both.
  Leader(Team& team, const Settings& settings);
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;
  ~Leader();

  /// Has every rank open its port. Gives a mesh with its ranks and probes.
  Result<evidence::Mesh> muster();

  /// Adds the results to the mesh. Gives their descriptions in the same order, if the settings ask for them.
  Result<std::vector<std::string>> run(const Step& step, evidence::Mesh& mesh);

 private:
  Result<std::string> command(const std::string& order);

  Team& team_;
  const Settings& settings_;
  Member member_;
  bool is_lost_ = false;
};

}  // namespace fabscope::mesh
