// A port that has a lossless priority, and does not send its RDMA traffic on it.
#include <algorithm>

#include "rules/cluster/properties.h"
#include "rules/host/rules.h"

namespace fabscope::rules {
namespace {

bool is_lossless(const model::Qos& qos, unsigned priority) {
  return priority < model::kPriorities && (qos.pfc.value_or(0) >> priority & 1U) != 0;
}

unsigned priority_of_dscp(const model::Qos& qos, unsigned dscp) {
  return static_cast<unsigned>(qos.dscp_priorities.at(dscp % model::kDscpValues) - '0');
}

/// Only a VLAN's frames have a priority in their tag.
bool sends_untagged(const model::HostPort& port) {
  return port.gids && port.has_address() && std::ranges::none_of(*port.gids, [&](const model::GidEntry& gid) {
           return gid.interface != port.interface ||
                  (gid.interface != port.physical_interface && !port.is_bond() && port.master.empty());
         });
}

/// Empty if the settings let a job's traffic be lossless.
std::string why_settings_miss(const model::Host& host, const model::HostPort& port) {
  const model::Qos& qos = port.qos;
  if (qos.trust == "pcp" && !is_lossless(qos, 0) && sends_untagged(port))
    return "it trusts the VLAN tag's priority and has no VLAN, so all goes out on priority 0";
  if (qos.trust != "dscp" || qos.dscp_priorities.size() != model::kDscpValues) return {};
  const auto traffic_class =
      qos.forced_traffic_class ? qos.forced_traffic_class : host.machine.nccl_traffic_class;
  if (traffic_class && !is_lossless(qos, priority_of_dscp(qos, *traffic_class / 4)))
    return fmt::format("{} is {}, which is DSCP {} and maps to priority {}",
                       qos.forced_traffic_class ? "its forced traffic class" : "NCCL_IB_TC in /etc/nccl.conf",
                       *traffic_class, *traffic_class / 4, priority_of_dscp(qos, *traffic_class / 4));
  for (unsigned dscp = 0; dscp < model::kDscpValues; ++dscp) {
    if (is_lossless(qos, priority_of_dscp(qos, dscp))) return {};
  }
  return "its map gives that priority to no DSCP value";
}

/// Empty unless it has carried much RDMA, and next to none of it on a lossless priority.
std::string why_traffic_misses(const model::HostPort& port) {
  constexpr double kMinPackets = 1e7;
  const auto counter = port.counters.find("port_xmit_packets");
  const double rdma = counter == port.counters.end() ? 0 : static_cast<double>(counter->second);
  double all = 0;
  double lossless = 0;
  for (unsigned priority = 0; const std::uint64_t packets : port.qos.sent_packets) {
    all += static_cast<double>(packets);
    lossless += is_lossless(port.qos, priority++) ? static_cast<double>(packets) : 0;
  }
  if (rdma < kMinPackets || all < rdma / 2 || lossless > rdma / 100) return {};
  return fmt::format("it has sent {} RDMA packets, and only {} packets on that priority", with_prefix(rdma),
                     with_prefix(lossless));
}

}  // namespace

void find_lossy_traffic(HostExamination& exam) {
  for (const LocalPort& local : exam.ports) {
    const model::HostPort& port = *local.port;
    if (!port.is_active() || !local.is_in_use() || port.qos.pfc.value_or(0) == 0) continue;
    const std::string of_settings = why_settings_miss(exam.host, port);
    const std::string why = of_settings.empty() ? why_traffic_misses(port) : of_settings;
    if (why.empty()) continue;
    const std::string lossless = priorities_text(port.qos.pfc.value_or(0));
    Symptom& symptom =
        exam.add(Kind::host_config, Fault::other, Severity::warning, Certainty::likely, local, "qos",
                 fmt::format("{} has PFC on for {}, but {}", local.name(), lossless, why));
    symptom.action =
        "Set the port to trust DSCP, and give RDMA a traffic class that maps to the lossless priority: 106, "
        "which is "
        "DSCP 26, is usual for priority 3. NCCL_IB_TC and UCX_IB_TRAFFIC_CLASS set it for a job.";
    // Jobs choose their own class, and the counters may be from before a change.
    symptom.may_have_ended = of_settings.empty();
    exam.complete_or_keep_last(
        {.topic = "qos",
         .part = local.name(),
         .text = fmt::format("the RDMA traffic of {} misses the lossless {}, so switches drop it under load",
                             local.name(), lossless)});
  }
}

}  // namespace fabscope::rules
