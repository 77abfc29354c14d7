#include "rules/cluster/qos_differences.h"

#include "rules/host/qos.h"

namespace fabscope::rules {
namespace {

bool is_qos_of_port(Property property) { return property >= Property::trust && property <= Property::ecn; }

bool have_one_dscp(std::optional<unsigned> one, std::optional<unsigned> other) {
  return one && other && dscp_of(*one) == dscp_of(*other);
}

}  // namespace

bool is_part_of_lossy_setup(Property property, const Compared& of) {
  if (is_qos_of_port(property)) {
    const LosslessMiss miss = lossless_miss(*of.host, *of.adapter, *of.port);
    return miss != LosslessMiss::none && miss != LosslessMiss::overridden_nccl_class;
  }
  if (property != Property::nccl_traffic_class) return false;
  for (const model::HostAdapter& adapter : of.host->adapters) {
    for (const model::HostPort& port : adapter.ports) {
      const LosslessMiss miss =
          port.is_active() ? lossless_miss(*of.host, adapter, port) : LosslessMiss::none;
      if (miss == LosslessMiss::nccl_class || miss == LosslessMiss::overridden_nccl_class) return true;
    }
  }
  return false;
}

bool is_beside_rdma(Property property, const Compared& own, const Compared& usual) {
  if (property == Property::nccl_traffic_class)
    return have_one_dscp(own.host->machine.nccl_traffic_class, usual.host->machine.nccl_traffic_class);
  if (!is_qos_of_port(property)) return false;
  if (leaves_rdma_to_others(*own.host, *own.adapter, *own.port) &&
      leaves_rdma_to_others(*usual.host, *usual.adapter, *usual.port))
    return true;
  const model::Qos& one = own.port->qos;
  const model::Qos& other = usual.port->qos;
  const auto agree = [&](std::optional<model::PriorityMask> model::Qos::* mask) {
    const model::PriorityMask differing = (one.*mask).value_or(0) ^ (other.*mask).value_or(0);
    return (differing & (rdma_priorities(*own.port) | rdma_priorities(*usual.port))) == 0;
  };
  switch (property) {
    case Property::pfc: return agree(&model::Qos::pfc);
    case Property::ecn: return agree(&model::Qos::ecn_reaction) && agree(&model::Qos::ecn_notification);
    case Property::traffic_class: return have_one_dscp(one.forced_traffic_class, other.forced_traffic_class);
    case Property::cm_traffic_class:
      return one.forced_traffic_class || have_one_dscp(one.cm_traffic_class, other.cm_traffic_class);
    case Property::dscp_map: {
      if (one.trust == "pcp") return true;
      if (!one.forced_traffic_class) return false;
      const unsigned dscp = dscp_of(*one.forced_traffic_class);
      return one.dscp_priorities.at(dscp) == other.dscp_priorities.at(dscp);
    }
    default: return false;
  }
}

}  // namespace fabscope::rules
