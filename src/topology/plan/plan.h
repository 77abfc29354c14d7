// A cabling plan, which names nodes and ports as people do.
#pragma once

#include <functional>
#include <span>

#include "base/result.h"
#include "model/fabric.h"
#include "model/problem.h"

namespace fabscope::topology {

enum class DeviceRole : std::uint8_t { unknown, host, switch_device };

struct PlannedEnd {
  std::string node;  ///< a switch, a host, a description or a GUID
  std::string port;  ///< "7", "Port 7", "18/1", "mlx5_0", "mlx5_0:2" or "Blade 16_Port 2/20"
  DeviceRole column = DeviceRole::unknown;  ///< what the heading calls the nodes of its column
  DeviceRole stated = DeviceRole::unknown;  ///< what its row says that it is
};

struct PlannedCable {
  std::string source;
  std::uint64_t line = 0;
  std::array<PlannedEnd, 2> ends;
  model::LinkRate rate;
};

/// The plan as a baseline for `fabric`. A node that `fabric` has gets its GUID; any other has only its name.
model::Fabric baseline_from(const std::vector<PlannedCable>& plan, const model::Fabric& fabric,
                            std::vector<model::Problem>& problems);

/// The plan, which must not be empty, as the only topology. `known_hosts` are those of the other evidence.
model::Fabric topology_from(const std::vector<PlannedCable>& plan, std::span<const std::string> known_hosts,
                            std::vector<model::Problem>& problems);

/// The cables of a fabric, spelled so that `baseline_from` finds the same ports and a spreadsheet changes
/// nothing. A switch's link to its own aggregation node is no cable. Every end states its role if
/// `topology_from` would otherwise mistake one, and else none does.
std::vector<PlannedCable> plan_of(const model::Fabric& fabric);

/// Gives the node of `port` ports up to that one, and counts them in `all_ports`. Fails past a limit.
Result<> add_ports_up_to(model::Fabric& fabric, model::PortRef port, std::size_t& all_ports);

/// Gives each row to `add`. One that it refuses is a problem, and does not stop the rest.
void add_rows(const std::vector<PlannedCable>& plan, const std::function<Result<>(const PlannedCable&)>& add,
              std::vector<model::Problem>& problems);

}  // namespace fabscope::topology
