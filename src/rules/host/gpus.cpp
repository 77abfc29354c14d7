// What stands between a GPU and its adapter, and so slows or stops GPUDirect RDMA.
#include <algorithm>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "rules/cluster/norm.h"
#include "rules/host/rules.h"

namespace fabscope::rules {
namespace {

using model::PciDistance;
using model::PciFunction;

/// A GPU, with the adapters that NCCL would choose for it.
struct GpuRoute {
  const PciFunction* gpu = nullptr;
  PciDistance distance = PciDistance::other_numa_node;
  /// Those of the nearest that share a switch with it, with the bridges on the way to each.
  std::vector<std::pair<const PciFunction*, model::PciPath>> adapters;
};

/// A card whose port is down has a finding of its own, so it counts too.
std::vector<GpuRoute> routes_of(const model::Host& host) {
  std::vector<const PciFunction*> cards;
  for (const model::HostAdapter& adapter : host.adapters) {
    if (const PciFunction* card = adapter.is_physical() ? host.pci.find(adapter.pci_address) : nullptr)
      cards.push_back(card);
  }
  std::vector<GpuRoute> routes;
  for (const PciFunction* gpu : host.pci.gpus()) {
    if (contains(gpu->driver, "vfio")) continue;
    GpuRoute& route = routes.emplace_back(GpuRoute{gpu});
    std::size_t fewest = SIZE_MAX;
    for (const PciFunction* card : cards) {
      model::PciPath path = host.pci.path(*gpu, *card);
      route.distance = std::min(route.distance, path.distance);
      if (path.distance != PciDistance::same_switch || path.bridges.size() > fewest) continue;
      if (std::exchange(fewest, path.bridges.size()) > fewest) route.adapters.clear();
      route.adapters.emplace_back(card, std::move(path));
    }
  }
  return routes;
}

void find_acs(HostExamination& exam, const std::vector<GpuRoute>& routes) {
  std::set<std::string> bridges;
  std::set<std::string> gpus;
  bool is_unread = false;
  for (const GpuRoute& route : routes) {
    for (const auto& [card, path] : route.adapters) {
      for (const PciFunction* bridge : path.bridges) {
        is_unread = is_unread || !bridge->has_acs_redirect;
        if (bridge->has_acs_redirect != true) continue;
        bridges.insert(bridge->address);
        gpus.insert(route.gpu->address);
      }
    }
  }
  if (is_unread) exam.skip("acs", "only root can read whether ACS is on between the GPUs and their adapters");
  if (bridges.empty()) return;
  Symptom& symptom =
      exam.add(Kind::host_config, Fault::other, Severity::warning, Certainty::likely, "acs",
               fmt::format("ACS redirects at {}, on the way from the GPU at {}",
                           listed({bridges.begin(), bridges.end()}, kMaxObservations),
                           listed({gpus.begin(), gpus.end()}, kMaxObservations)),
               {{"bridges", std::uint64_t{bridges.size()}}, {"gpus", std::uint64_t{gpus.size()}}});
  symptom.summary =
      "PCIe ACS is on between a GPU and its adapter, so GPUDirect's traffic goes round by the CPU";
  symptom.action = fmt::format(
      "Turn ACS off in the BIOS, or at each boot for each of those bridges, as with 'setpci -s {} "
      "ECAP_ACS+0x6.w=0000'. "
      "Leave it on if the host passes its GPUs to guests.",
      *bridges.begin());
}

void find_iommu(HostExamination& exam, const std::vector<GpuRoute>& routes) {
  std::set<std::string> translated;
  for (const GpuRoute& route : routes) {
    for (const auto& [card, path] : route.adapters) {
      if (card->is_translated == true) translated.insert(card->address);
      if (route.gpu->is_translated == true) translated.insert(route.gpu->address);
    }
  }
  if (translated.empty()) return;
  Symptom& symptom = exam.add(Kind::host_config, Fault::other, Severity::warning, Certainty::likely, "iommu",
                              "the IOMMU's domain is of the type DMA, and not identity, for " +
                                  listed({translated.begin(), translated.end()}));
  symptom.summary =
      "The IOMMU translates the addresses of GPUs and their adapters, which slows or hangs GPUDirect";
  symptom.action =
      "Add iommu=pt to the kernel's command line and restart, or turn the IOMMU off in the BIOS.";
}

/// NCCL uses GPUDirect only within a tree of PCIe switches.
void find_lone_gpus(HostExamination& exam, const std::vector<GpuRoute>& routes) {
  std::vector<std::string> lone;
  bool crosses_nodes = false;
  for (const GpuRoute& route : routes) {
    if (route.adapters.empty()) lone.push_back(route.gpu->address);
    crosses_nodes = crosses_nodes || route.distance == PciDistance::other_numa_node;
  }
  const bool has_lost_card = !exam.vanished_ports().empty() || exam.has_fewer_ports_than_usual();
  if (lone.empty() || has_lost_card || !exam.host.chosen.empty() || (routes.size() == 1 && !crosses_nodes))
    return;
  // A server that is built so has few GPUs with an adapter, or none.
  const bool is_odd = 2 * lone.size() < routes.size();
  Symptom& symptom = exam.add(Kind::host_config, Fault::other, is_odd ? Severity::warning : Severity::info,
                              Certainty::likely, "gpu-distance",
                              fmt::format("{} of {} share a PCIe switch with an adapter",
                                          routes.size() - lone.size(), counted(routes.size(), "GPU")));
  symptom.summary =
      fmt::format("No adapter is on the PCIe switch of the {} at {}, so {} traffic goes through {}",
                  lone.size() == 1 ? "GPU" : "GPUs", listed(lone), lone.size() == 1 ? "its" : "their",
                  crosses_nodes ? "both CPUs" : "the CPU");
  symptom.action =
      is_odd ? "Read dmesg and lspci: a card has dropped out, or is in the wrong slot. 'nvidia-smi topo -m' "
               "shows the distances."
             : "Nothing, if the server is built so. Bind each rank to an adapter on its own NUMA node.";
  symptom.may_lie_elsewhere = true;
}

void find_narrow_gpus(HostExamination& exam, const std::vector<GpuRoute>& routes) {
  for (const GpuRoute& route : routes) {
    const PciFunction& gpu = *route.gpu;
    const auto wider = static_cast<std::size_t>(std::ranges::count_if(routes, [&](const GpuRoute& other) {
      return other.gpu->device == gpu.device && other.gpu->lanes > gpu.lanes;
    }));
    if (gpu.lanes == 0 || route.adapters.empty() || 2 * wider <= routes.size()) continue;
    Symptom& symptom =
        exam.add(Kind::host_config, Fault::other, Severity::warning, Certainty::likely, gpu.address + "/pcie",
                 fmt::format("{} have wider links", counted(wider, "identical GPU")),
                 {{"pcie_lanes", std::uint64_t{gpu.lanes}}});
    symptom.summary = fmt::format("The PCIe link of the GPU at {} has {} of its {} lanes", gpu.address,
                                  gpu.lanes, gpu.max_lanes);
    symptom.action = "Power-cycle the host. If it stays, reseat the GPU or its tray.";
  }
}

/// The first two numbers of "5.15.0-91-generic".
std::pair<std::uint64_t, std::uint64_t> version_in(std::string_view text) {
  const auto number = [&](std::size_t from) {
    return whole_number(text.substr(from, text.find_first_not_of("0123456789", from) - from)).value_or(0);
  };
  return {number(0), number(std::min(text.find('.'), text.size() - 1) + 1)};
}

/// Empty if it may work.
std::string why_no_dma_buf(const model::Machine& machine) {
  if (machine.is_gpu_driver_open == false) return "NVIDIA's closed kernel module has no dma-buf";
  // Red Hat's kernels have it under an older number.
  if (!machine.kernel.empty() && version_in(machine.kernel) < std::pair(5UL, 12UL) &&
      !contains(machine.kernel, ".el"))
    return fmt::format("dma-buf needs Linux 5.12, and this is {}", machine.kernel);
  return {};
}

void find_unregistrable_memory(HostExamination& exam, const std::vector<GpuRoute>& routes) {
  const model::Machine& machine = exam.host.machine;
  const std::string why = why_no_dma_buf(machine);
  const bool is_near =
      std::ranges::any_of(routes, [](const GpuRoute& route) { return !route.adapters.empty(); });
  // EFA's driver registers GPU memory by itself.
  if (machine.has_peer_memory != false || why.empty() || (!is_near && routes.size() == 1) ||
      std::ranges::count(exam.host.adapters, "efa", &model::HostAdapter::driver) > 0)
    return;
  Symptom& symptom = exam.add(Kind::host_config, Fault::other, is_near ? Severity::warning : Severity::info,
                              Certainty::likely, "gpu-memory", "nvidia-peermem is not loaded, and " + why);
  symptom.summary =
      "GPU memory cannot be registered for RDMA, so every transfer is copied through the host's memory";
  symptom.action =
      "Run 'modprobe nvidia-peermem', and load it at each boot. Or install NVIDIA's open kernel module.";
}

}  // namespace

void find_gpu_faults(HostExamination& exam) {
  const model::Host& host = exam.host;
  const std::vector<GpuRoute> routes = routes_of(host);
  const bool may_use_rdma = std::ranges::any_of(exam.ports, &LocalPort::is_in_use) ||
                            (host.is_from_tools && !host.adapters.empty());
  if (routes.empty() || !may_use_rdma) return;
  find_unregistrable_memory(exam, routes);
  // A guest's tree is made up, and needs the IOMMU.
  if (host.machine.is_virtual == true)
    return exam.skip("gpu-path", "a guest does not see the real PCIe tree");
  find_acs(exam, routes);
  find_narrow_gpus(exam, routes);
  // NVIDIA's Grace reaches its GPUs by NVLink, and is meant to run with its IOMMU on.
  if (host.machine.architecture == "aarch64") return;
  find_iommu(exam, routes);
  find_lone_gpus(exam, routes);
}

}  // namespace fabscope::rules
