// Reads cables' labels, their modules' monitors, and links' FEC modes, by standard attributes alone.
#pragma once

#include <map>

#include "collect/mgmt/ib/smp_client.h"
#include "collect/mgmt/module_budget.h"

namespace fabscope::mgmt {

/// From one end of each cable, unless it is known already.
Result<> read_cable_identities(SmpClient& client, model::Fabric& fabric,
                               const std::vector<model::PortRef>& ports);

/// Works through a subnet's ports over many calls, between which the subnet may be discovered again.
class ModuleRota {
 public:
  /// Those whose links count errors or are narrow come first, then those that have waited longest.
  Result<> read(const Engine& engine, SmpClient& client, model::Fabric& fabric, const ModuleBudget& budget);

 private:
  class Round;

  struct Visit {
    Duration at{};
    bool had_link = false;
    std::uint64_t link_downs = 0;
  };

  [[nodiscard]] std::vector<model::PortRef> ports_due(const SmpClient& client, const model::Fabric& fabric,
                                                      Duration now, const ModuleBudget& budget) const;
  [[nodiscard]] bool may_have_cable_info(const SmpClient& client, const model::Fabric& fabric,
                                         model::NodeIndex node) const;

  std::map<std::pair<Guid, unsigned>, Visit> visits_;
  /// What came of trying the nodes that do not claim to have CableInfo.
  std::map<Guid, bool> gives_cable_info_;
};

}  // namespace fabscope::mgmt
