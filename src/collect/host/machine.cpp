#include "collect/host/machine.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "base/text_file.h"

namespace fabscope::host {
namespace {

constexpr std::size_t kSmallFile = 1 << 16;

/// "cpu:type:x86,ven0000fam0006mod008F:feature:,0000,0001,..."
void read_processor(const SysfsFiles& files, const std::string& sys, model::Machine& machine) {
  constexpr std::string_view kStart = "cpu:type:";
  constexpr std::string_view kHypervisorFlag = ",009F";
  const std::string alias = files.read_part(below(sys, "devices/system/cpu/modalias"), 0, kSmallFile);
  if (!alias.starts_with(kStart)) return;
  machine.architecture =
      alias.substr(kStart.size(), alias.find_first_of(",:", kStart.size()) - kStart.size());
  if (machine.architecture == "x86") machine.is_virtual = contains(alias, kHypervisorFlag);
}

/// Only x86 has a flag for it, and a saved tree may lack that.
bool is_named_as_guest(const SysfsFiles& files, const std::string& sys, const std::string& product) {
  const std::string names = product + ' ' + files.attribute(below(sys, "class/dmi/id/sys_vendor"));
  constexpr std::array<std::string_view, 8> kHypervisors{
      "QEMU",      "KVM",      "Virtual Machine",       "VMware",
      "OpenStack", "HVM domU", "Google Compute Engine", "Amazon EC2"};
  return !contains(product, ".metal") &&
         std::ranges::any_of(kHypervisors, [&](std::string_view name) { return contains(names, name); });
}

void read_gpu_driver(const SysfsFiles& files, const std::string& sys, model::Machine& machine) {
  const std::string modules = below(sys, "module");
  if (!files.is_folder(below(modules, "nvidia"))) {
    machine.gpu_driver = files.attribute(below(modules, "amdgpu/version"));
    return;
  }
  machine.gpu_driver = files.attribute(below(modules, "nvidia/version"));
  if (files.is_listed(below(modules, "nvidia/taint")))
    machine.is_gpu_driver_open = !contains(files.attribute(below(modules, "nvidia/taint")), "P");
  machine.has_peer_memory = files.is_folder(below(modules, "nvidia_peermem")) ||
                            files.is_folder(below(modules, "nv_peer_mem")) ||
                            !files.names_in(below(sys, "kernel/mm/memory_peers")).empty();
}

/// NCCL takes the first setting of a name. Nothing else of the file is kept.
std::optional<unsigned> nccl_traffic_class(const std::string& settings) {
  constexpr std::string_view kName = "NCCL_IB_TC=";
  Lines lines(settings);
  while (const auto line = lines.next()) {
    if (!line->starts_with(kName)) continue;
    const auto value = parse_count(trimmed(line->substr(kName.size())), 0, UINT8_MAX);
    return value ? std::optional(static_cast<unsigned>(*value)) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

model::Machine read_machine(const SysfsFiles& files, const std::string& sys) {
  model::Machine machine{.product = files.attribute(below(sys, "class/dmi/id/product_name"))};
  read_processor(files, sys, machine);
  if (!machine.is_virtual && is_named_as_guest(files, sys, machine.product)) machine.is_virtual = true;
  read_gpu_driver(files, sys, machine);
  const std::string nodes = below(sys, "devices/system/node");
  for (const std::string& name : files.names_in(nodes)) {
    if (name.starts_with("node"))
      machine.numa_nodes.push_back(files.attribute(below(nodes, name + "/cpulist")));
  }
  if (!files.real_path(sys).ends_with("/sys")) return machine;
  const std::string root = below(sys, "..");
  machine.kernel = files.attribute(below(root, "proc/sys/kernel/osrelease"));
  if (const std::string driver = files.attribute(below(root, "proc/driver/nvidia/version")); !driver.empty())
    machine.is_gpu_driver_open = contains(driver, "Open Kernel Module");
  machine.nccl_traffic_class =
      nccl_traffic_class(files.read_part(below(root, "etc/nccl.conf"), 0, kSmallFile));
  return machine;
}

model::ClockReading read_clock() {
  timespec uptime{};
  std::ignore = ::clock_gettime(CLOCK_BOOTTIME, &uptime);  // It fails only for a clock that does not exist.
  const Time at = std::chrono::system_clock::now();
  return {at, std::max(at - std::chrono::seconds(uptime.tv_sec) - Duration(uptime.tv_nsec), Time()),
          mounted_files().attribute("/proc/sys/kernel/random/boot_id")};
}

}  // namespace fabscope::host
