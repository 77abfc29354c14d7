#include "importers/host/overlay.h"

namespace fabscope::importers::host_tools {
namespace {

template <typename Value>
void take_if_known(Value& known, const Value& seen) {
  if (seen != Value{}) known = seen;
}

void overlay_state(model::HostPort& known, const model::HostPort& seen, Scope scope) {
  if (seen.state.empty()) return;
  // mlxlink calls a link active whether or not a subnet manager has set it up.
  const bool is_only_physical =
      scope == Scope::detail && seen.is_active() &&
      (known.physical_state == "LinkUp" || known.state == "INIT" || known.state == "ARMED");
  if (!is_only_physical && known.state != seen.state) {
    if (!known.state.empty()) known.physical.reset();
    known.state = seen.state;
    known.physical_state.clear();
  }
  take_if_known(known.physical_state, seen.physical_state);
  known.link_layer = known.link_layer == model::LinkLayer::omni_path ? known.link_layer : seen.link_layer;
  if (!seen.bits_per_second) return;
  // ibstat gives a rate without its lanes.
  if (seen.bits_per_second != known.bits_per_second || seen.rate.lanes != 0) known.rate = seen.rate;
  known.bits_per_second = seen.bits_per_second;
}

void overlay_physical_layer(model::HostPort& known, model::HostPort& seen) {
  if (known.cable && seen.cable && known.cable->serial_number != seen.cable->serial_number)
    known.physical.reset();
  if (seen.cable) known.cable = std::move(seen.cable);
  take_if_known(known.fec, seen.fec);
  if (!seen.physical) return;
  if (known.physical) seen.physical->fill_from(*known.physical);
  known.physical = std::move(seen.physical);
}

}  // namespace

void overlay(model::HostAdapter& known, const model::HostAdapter& seen, Scope scope) {
  take_if_known(known.name, seen.name);
  take_if_known(known.description, seen.description);
  // lspci has another name for the model than the RDMA device has.
  if (scope == Scope::devices || known.model.empty()) take_if_known(known.model, seen.model);
  take_if_known(known.board, seen.board);
  take_if_known(known.driver, seen.driver);
  take_if_known(known.firmware, seen.firmware);
  take_if_known(known.guid, seen.guid);
  take_if_known(known.system_guid, seen.system_guid);
  take_if_known(known.pci_address, seen.pci_address);
  take_if_known(known.pci_id, seen.pci_id);
  take_if_known(known.role, seen.role);
  take_if_known(known.is_virtual, seen.is_virtual);
  take_if_known(known.failure, seen.failure);
  if (!seen.pcie) return;
  known.pcie = seen.pcie;
  if (!seen.bridges.empty()) known.bridges = seen.bridges;
}

void overlay(model::HostPort& known, model::HostPort seen, Scope scope) {
  overlay_state(known, seen, scope);
  overlay_physical_layer(known, seen);
  take_if_known(known.lid, seen.lid);
  take_if_known(known.manager_lid, seen.manager_lid);
  take_if_known(known.interface, seen.interface);
  take_if_known(known.interface_mtu, seen.interface_mtu);
  take_if_known(known.physical_interface, seen.physical_interface);
  take_if_known(known.is_enabled, seen.is_enabled);
  take_if_known(known.master, seen.master);
  take_if_known(known.rdma_mtu, seen.rdma_mtu);
  take_if_known(known.was_singled_out, seen.was_singled_out);
  take_if_known(known.best_rate, seen.best_rate);
  if (seen.gids) known.gids = std::move(seen.gids);
  if (!seen.members.empty()) known.members = std::move(seen.members);
  for (const auto& [name, count] : seen.counters) known.counters[name] = count;
}

}  // namespace fabscope::importers::host_tools
