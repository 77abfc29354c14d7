// A cabling plan, which names nodes and ports as people do.
#pragma once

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

}  // namespace fabscope::topology
