// The two sides of a job: rank 0 gives the orders, and the others follow them.
#pragma once

#include "mesh/job/member.h"
#include "mesh/job/team.h"

namespace fabscope::mesh {

/// For every rank but 0, until the mesh is over.
Result<> follow(Team& team, const Settings& settings);

/// Rank 0, which also takes its part in the tests.
class Leader {
 public:
  /// Borrows both.
  Leader(Team& team, const Settings& settings);

  /// Has every rank open its port and give up root. Gives a mesh with its ranks and probes.
  Result<model::Mesh> open_ports();

  /// Adds the results to the mesh, and their descriptions in the same order if the settings ask for them. If
  /// ranks have stopped, it adds those and the results of the others, and fails.
  Result<> run(const Step& step, model::Mesh& mesh, std::vector<std::string>& descriptions);

  /// Lets the others end, unless the job is lost and must be aborted.
  Result<> dismiss();

 private:
  Result<Team::Answers> command(const std::string& order);
  /// The same, for an order that is of no use without every answer.
  Result<std::string> command_all(const std::string& order);

  Team& team_;
  const Settings& settings_;
  Member member_;
  bool is_lost_ = false;
};

}  // namespace fabscope::mesh
