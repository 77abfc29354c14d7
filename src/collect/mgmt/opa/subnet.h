// An Omni-Path subnet as its administrator describes it. The switches themselves are never asked.
#pragma once

#include "collect/mgmt/sa/administrator.h"
#include "model/fabric.h"

namespace fabscope::mgmt {

/// Each call adds to the one subnet of `fabric`. Both must outlive it.
class OmniPathSubnet {
 public:
  OmniPathSubnet(const Administrator& sa, model::Fabric& fabric) : sa_(sa), fabric_(fabric) {}

  /// Nodes, cables, managers and quarantined nodes. `own_lid` is zero out of band.
  Result<> discover(Lid own_lid);
  /// Again, after `discover`.
  Result<> read_managers();
  Result<> read_routes(std::optional<Lid> only);
  Result<> identify_cables(const std::vector<model::PortRef>& ports);

 private:
  /// Nothing if the fabric changed between two tables.
  [[nodiscard]] std::optional<model::PortRef> port_at(std::uint32_t lid, unsigned number) const;
  /// Passes on each record of a type. A table that is empty is no error.
  template <const wire::Layout& Record>
  Result<> each(const wire::Request& request, const std::function<void(wire::View<Record>)>& take) const;

  Result<> read_nodes();
  Result<> read_ports();
  Result<> read_links();
  Result<> read_quarantine();

  Administrator sa_;
  model::Fabric& fabric_;
  std::unordered_map<std::uint32_t, model::PortRef> by_lid_;
};

}  // namespace fabscope::mgmt
