// A cabling plan, which names nodes and ports as people do.
#pragma once

#include <functional>

#include "base/result.h"
#include "evidence/fabric.h"
#include "evidence/problem.h"

namespace fabscope::topology {

struct PlannedEnd {
  std::string node;  ///< a switch, a host, a description or a GUID
  std::string port;  ///< "7", "Port 7", "18/1", "mlx5_0", "mlx5_0:2" or "Blade 16_Port 2/20"
};

struct PlannedCable {
  std::string source;
  std::uint64_t line = 0;
  std::array<PlannedEnd, 2> ends;
  evidence::LinkRate rate;
};

/// The plan as a baseline for `fabric`. A node that `fabric` has gets its GUID; any other has only its name.
evidence::Fabric baseline_from(const std::vector<PlannedCable>& plan, const evidence::Fabric& fabric,
                               std::vector<evidence::Problem>& problems);

/// The plan, which must not be empty, as the only topology. Switches are told from hosts by their names and
/// their ports.
evidence::Fabric topology_from(const std::vector<PlannedCable>& plan,
                               std::vector<evidence::Problem>& problems);

/// Gives each row to `add`. One that it refuses is a problem, and does not stop the rest.
void add_rows(const std::vector<PlannedCable>& plan, const std::function<Result<>(const PlannedCable&)>& add,
              std::vector<evidence::Problem>& problems);

}  // namespace fabscope::topology
