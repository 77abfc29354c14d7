// How the machine is set up around its adapters.
#include <algorithm>

#include "diagnose/host/rules.h"

namespace fabscope::diagnose {
namespace {

using evidence::Certainty;
using evidence::Finding;
using evidence::Kind;
using evidence::Severity;

/// The largest RDMA MTU that fits an interface's, with the 88 bytes that the kernel allows for headers.
unsigned rdma_mtu(unsigned interface_mtu) {
  constexpr unsigned kHeaders = 88;
  return std::bit_floor(std::min(interface_mtu - std::min(interface_mtu, kHeaders), 4096U));
}

void check_gids(HostExamination& exam, const LocalPort& local) {
  const auto& gids = local.port->gids;
  // iWARP adapters keep no such table.
  if (!gids || (!gids->empty() && std::ranges::all_of(*gids, &std::string::empty, &evidence::GidEntry::type)))
    return;
  const auto is_routable = [](const evidence::GidEntry& gid) {
    return !gid.address.text().starts_with("fe80:");
  };
  if (std::ranges::any_of(*gids, is_routable)) return;
  Finding& finding =
      exam.add(Kind::host_config, Severity::warning, Certainty::likely, local, "gid",
               fmt::format("{} has {}", local.name(), gids->empty() ? "no GID" : "only link-local GIDs"));
  finding.summary = fmt::format(
      "{} has no IP address, so RoCE cannot reach it across a router or through rdma_cm", local.name());
  finding.action = fmt::format(
      "Give {} an address.", local.port->interface.empty() ? "its network interface" : local.port->interface);
}

void check_mtu(HostExamination& exam, const LocalPort& local) {
  constexpr unsigned kLeastUseful = 1024;
  if (!local.port->interface_mtu) return;
  const unsigned interface_mtu = *local.port->interface_mtu;
  unsigned due = kLeastUseful;
  for (const LocalPort& other : exam.ports) {
    if (other.port->is_active() && other.is_like(local))
      due = std::max(due, rdma_mtu(other.port->interface_mtu.value_or(0)));
  }
  if (rdma_mtu(interface_mtu) >= due) return;
  Finding& finding = exam.add(
      Kind::host_config, Severity::warning, Certainty::likely, local, "mtu",
      fmt::format("{} has an MTU of {}", local.port->interface, interface_mtu),
      {{"mtu_bytes", std::uint64_t{rdma_mtu(interface_mtu)}}, {"expected_mtu_bytes", std::uint64_t{due}}});
  finding.summary =
      fmt::format("{} has an RDMA MTU of {}, where {} {}", local.name(), rdma_mtu(interface_mtu),
                  due > kLeastUseful ? "its like have" : "plain Ethernet gives", due);
  finding.action = fmt::format(
      "Raise the MTU of {} to match its peers' and the switch's. Two ends that differ look like a hang.",
      local.port->interface);
}

}  // namespace

void find_narrow_buses(HostExamination& exam) {
  for (const LocalPort& local : exam.ports) {
    const evidence::PcieLink pcie = local.adapter->pcie.value_or(evidence::PcieLink{});
    if (local.port != local.adapter->ports.data() ||
        (pcie.lanes >= pcie.most_lanes && pcie.gigatransfers >= pcie.most_gigatransfers))
      continue;
    std::uint64_t needed = 0;
    for (const evidence::HostPort& port : local.adapter->ports) {
      if (port.is_active()) needed = std::max(needed, port.bits_per_second.value_or(0));
    }
    const double coding = pcie.gigatransfers < 8 ? 0.8 : 128.0 / 130;
    const double carried = pcie.lanes * pcie.gigatransfers * coding * 1e9;
    const bool limits = pcie.gigatransfers > 0 && carried < static_cast<double>(needed);
    Finding& finding = exam.add(
        Kind::host_config, limits ? Severity::warning : Severity::info, Certainty::confirmed, local, "pcie",
        fmt::format("the link is x{} at {:g} GT/s; the card can do x{} at {:g} GT/s", pcie.lanes,
                    pcie.gigatransfers, pcie.most_lanes, pcie.most_gigatransfers),
        {{"pcie_lanes", std::uint64_t{pcie.lanes}},
         {"pcie_bits_per_second", carried},
         {"bits_per_second", needed}});
    finding.summary =
        limits ? fmt::format("The PCIe link of {} carries {:.0f} Gb/s, less than its port's {:g}",
                             local.adapter->name, carried / 1e9, static_cast<double>(needed) / 1e9)
               : fmt::format("The PCIe link of {} is below the card's best, and still enough for its port",
                             local.adapter->name);
    finding.action = limits ? "Reseat the card, or move it to a slot of its full width and generation; check "
                              "the BIOS's link settings."
                            : "Nothing.";
  }
}

void find_roce_faults(HostExamination& exam) {
  for (const LocalPort& local : exam.ports) {
    if (local.port->link_layer != evidence::LinkLayer::ethernet || !local.port->is_active()) continue;
    check_gids(exam, local);
    check_mtu(exam, local);
  }
}

void find_memory_limit(HostExamination& exam) {
  constexpr std::uint64_t kLeastUseful = 1ULL << 30;
  const auto& memory = exam.host.locked_memory;
  if (!memory || exam.ports.empty()) return;
  const std::uint64_t limit = memory->limit_bytes.value_or(kLeastUseful);
  if (limit >= kLeastUseful) return;
  Finding& finding = exam.add(
      Kind::host_config, memory->binds ? Severity::warning : Severity::info, Certainty::confirmed,
      "locked-memory", fmt::format("ulimit -l is {}", limit / 1024), {{"locked_memory_limit_bytes", limit}});
  finding.summary =
      fmt::format("Only {} of memory can be locked, too little to register a job's buffers{}",
                  readable_bytes(static_cast<double>(limit)),
                  memory->binds ? "" : "; root is exempt, and users who inherit the limit are not");
  finding.action =
      "Set memlock to unlimited in /etc/security/limits.conf, and LimitMEMLOCK=infinity in the unit that "
      "starts jobs.";
}

}  // namespace fabscope::diagnose
