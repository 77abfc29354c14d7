// A port that has a lossless priority, and does not send its RDMA traffic on it.
#include "rules/host/qos.h"

#include <algorithm>

#include "rules/cluster/properties.h"
#include "rules/host/rules.h"

namespace fabscope::rules {
namespace {

bool is_lossless(const model::Qos& qos, unsigned priority) {
  return priority < model::kPriorities && (qos.pfc.value_or(0) >> priority & 1U) != 0;
}

bool goes_by_known_map(const model::Qos& qos) {
  return qos.trust == "dscp" && qos.dscp_priorities.size() == model::kDscpValues;
}

unsigned priority_of_dscp(const model::Qos& qos, unsigned dscp) {
  return static_cast<unsigned>(qos.dscp_priorities.at(dscp) - '0');
}

/// Only a VLAN's frames have a priority in their tag.
bool sends_untagged(const model::HostPort& port) {
  return port.gids && port.has_address() && std::ranges::none_of(*port.gids, [&](const model::GidEntry& gid) {
           return gid.interface != port.interface ||
                  (gid.interface != port.physical_interface && !port.is_bond() && port.master.empty());
         });
}

/// The host has rails of another kind of card, so this one is for storage or the front end.
bool is_beside_rails(const model::Host& host, const model::HostAdapter& adapter) {
  const auto number_like = [&](const model::HostAdapter& one) {
    return static_cast<std::size_t>(
        std::ranges::count_if(host.adapters, [&](const model::HostAdapter& other) {
          return other.is_physical() && other.model == one.model && other.board == one.board;
        }));
  };
  const std::size_t own = number_like(adapter);
  return std::ranges::any_of(host.adapters, [&](const model::HostAdapter& other) {
    return number_like(other) >= std::max(kMinRails, own + 1);
  });
}

struct SentPackets {
  double rdma = 0;
  /// Of all kinds of traffic.
  double lossless = 0;
};

/// Nothing unless the port has carried much RDMA, and counts its packets for each priority.
std::optional<SentPackets> sent_packets_of(const model::HostPort& port) {
  constexpr double kMinPackets = 1e7;
  const auto counter = port.counters.find("port_xmit_packets");
  SentPackets sent{counter == port.counters.end() ? 0 : static_cast<double>(counter->second)};
  double all = 0;
  for (unsigned priority = 0; const std::uint64_t packets : port.qos.sent_packets) {
    all += static_cast<double>(packets);
    sent.lossless += is_lossless(port.qos, priority++) ? static_cast<double>(packets) : 0;
  }
  return sent.rdma < kMinPackets || all < sent.rdma / 2 ? std::nullopt : std::optional(sent);
}

struct LossyTraffic {
  std::string cause;
  std::string action;
  /// Jobs choose their own class, and the counters may be from before a change.
  bool is_by_counters = false;
};

LossyTraffic of_traffic_class(const model::Qos& qos, std::string_view setting, unsigned traffic_class) {
  const unsigned dscp = dscp_of(traffic_class);
  return {fmt::format("{} is {}, which is DSCP {} and maps to priority {}", setting, traffic_class, dscp,
                      priority_of_dscp(qos, dscp)),
          "Make the class, the DSCP map and PFC agree with each other and with the switch. The "
          "class 106, which is DSCP 26, is usual for priority 3."};
}

std::optional<LossyTraffic> lossy_traffic_of(const model::Host& host, const LocalPort& local) {
  const model::Qos& qos = local.port->qos;
  switch (lossless_miss(host, *local.adapter, *local.port)) {
    case LosslessMiss::untagged:
      return LossyTraffic{"it trusts the VLAN tag's priority and has no VLAN, so all goes out on priority 0",
                          "Set the port to trust DSCP, as with 'mlnx_qos --trust dscp', at each boot."};
    case LosslessMiss::forced_class:
      return of_traffic_class(qos, "its forced traffic class", qos.forced_traffic_class.value_or(0));
    case LosslessMiss::no_dscp:
      return LossyTraffic{"its map gives that priority to no DSCP value",
                          "Map the DSCP value of RDMA to that priority. 26 is usual for priority 3."};
    case LosslessMiss::nccl_class:
      return of_traffic_class(qos, "NCCL_IB_TC in /etc/nccl.conf",
                              host.machine.nccl_traffic_class.value_or(0));
    case LosslessMiss::overridden_nccl_class:
    case LosslessMiss::none: break;
  }
  const std::optional<SentPackets> sent = sent_packets_of(*local.port);
  if (!sent || sent->lossless > sent->rdma / 100) return std::nullopt;
  return LossyTraffic{
      fmt::format("it has sent {} RDMA packets, and only {} packets on that priority",
                  with_prefix(sent->rdma), with_prefix(sent->lossless)),
      "Give RDMA a traffic class that maps to the lossless priority: 106, which is DSCP 26, is usual for "
      "priority 3. NCCL_IB_TC and UCX_IB_TRAFFIC_CLASS set it for a job.",
      true};
}

}  // namespace

bool leaves_rdma_to_others(const model::Host& host, const model::HostAdapter& adapter,
                           const model::HostPort& port) {
  const auto has_carried_rdma = [](const model::HostAdapter& other) {
    return std::ranges::any_of(other.ports, &model::HostPort::has_carried_rdma);
  };
  return !port.has_carried_rdma() &&
         (is_beside_rails(host, adapter) || std::ranges::any_of(host.adapters, has_carried_rdma));
}

LosslessMiss lossless_miss(const model::Host& host, const model::HostAdapter& adapter,
                           const model::HostPort& port) {
  const model::Qos& qos = port.qos;
  if (qos.pfc.value_or(0) == 0) return LosslessMiss::none;
  if (qos.trust == "pcp" && !is_lossless(qos, 0) && sends_untagged(port)) return LosslessMiss::untagged;
  if (!goes_by_known_map(qos)) return LosslessMiss::none;
  const auto is_lossy = [&](unsigned dscp) { return !is_lossless(qos, priority_of_dscp(qos, dscp)); };
  if (qos.forced_traffic_class)
    return is_lossy(dscp_of(*qos.forced_traffic_class)) ? LosslessMiss::forced_class : LosslessMiss::none;
  if (const auto& of_nccl = host.machine.nccl_traffic_class;
      of_nccl && is_lossy(dscp_of(*of_nccl)) && !is_beside_rails(host, adapter)) {
    const std::optional<SentPackets> sent = sent_packets_of(port);
    return sent && sent->lossless >= sent->rdma / 2 ? LosslessMiss::overridden_nccl_class
                                                    : LosslessMiss::nccl_class;
  }
  for (unsigned dscp = 0; dscp < model::kDscpValues; ++dscp) {
    if (!is_lossy(dscp)) return LosslessMiss::none;
  }
  return LosslessMiss::no_dscp;
}

model::PriorityMask rdma_priorities(const model::HostPort& port) {
  const model::Qos& qos = port.qos;
  if (qos.trust == "pcp" && sends_untagged(port)) return 1;
  if (qos.forced_traffic_class && goes_by_known_map(qos))
    return 1U << (priority_of_dscp(qos, dscp_of(*qos.forced_traffic_class)) % model::kPriorities);
  return qos.pfc.value_or(0) == 0 ? (1U << model::kPriorities) - 1 : qos.pfc.value_or(0);
}

void find_lossy_traffic(HostExamination& exam) {
  for (const LocalPort& local : exam.ports) {
    const model::HostPort& port = *local.port;
    if (!port.is_active() || !local.is_in_use() || port.qos.pfc.value_or(0) == 0) continue;
    const std::optional<LossyTraffic> lossy = lossy_traffic_of(exam.host, local);
    if (!lossy) continue;
    const std::string lossless = priorities_text(port.qos.pfc.value_or(0));
    const bool is_unused = leaves_rdma_to_others(exam.host, *local.adapter, port);
    Symptom& symptom = exam.add(
        Kind::host_config, Fault::other, is_unused ? Severity::info : Severity::warning, Certainty::likely,
        local, "qos", fmt::format("{} has PFC on for {}, but {}", local.name(), lossless, lossy->cause));
    symptom.action = is_unused ? "Nothing, unless RDMA is to use it." : lossy->action;
    symptom.may_have_ended = lossy->is_by_counters;
    exam.complete_or_keep_last(
        {.topic = "qos",
         .part = local.name(),
         .text = fmt::format("the RDMA traffic of {} {} the lossless {}, {}", local.name(),
                             is_unused ? "would miss" : "misses", lossless,
                             is_unused ? "but there has been none" : "so switches drop it under load")});
  }
}

}  // namespace fabscope::rules
