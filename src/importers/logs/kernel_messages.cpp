// The kernel's log, and the network daemons' lines in syslog.
#include <array>

#include "importers/logs/messages.h"

namespace fabscope::importers::logs {

std::span<const Message> kernel_messages() {
  using enum model::Sign;
  using enum Message::Trait;
  // clang-format off
  static constexpr auto kMessages = std::to_array<Message>({
      {boot, R"(Linux version \d+\.\d+\S*)", "", kIsCommon},

      {shutdown, R"(System is (?:powering down|rebooting|halting))", "", kIsCommon},
      {shutdown, R"({pci}: Shutdown was called)"},
      {address, R"([Hh]ostname (?:set )?to <{host}>)", "", kIsCommon},

      // mlx5, mlx4 and others.
      {driver_start, R"(mlx\d_core {pci}: firmware version: .*)"},
      {carrier_lost, R"(mlx\d_core {pci}:? {device}: Link down)"},
      {carrier_gained, R"(mlx\d_core {pci}:? {device}: Link up)"},
      {carrier_lost, R"((?:{pci} )?{device}: Port: \d+ Link DOWN)"},
      {carrier_gained, R"((?:{pci} )?{device}: Port: \d+ Link ACTIVE)"},
      {carrier_lost, R"(mlx\d_en: {device}: Link Down)"},
      {carrier_gained, R"(mlx\d_en: {device}: Link Up)"},
      {carrier_lost, R"((?:bnxt_en|ice) {pci} {device}: NIC Link is Down)", "", 0, 1},
      {carrier_gained, R"((?:bnxt_en|ice) {pci} {device}: NIC Link is [Uu]p,? (?:\d{6} Mbps|\d{3} Gbps))"},
      {carrier_lost, R"(infiniband {device}: set down)"},
      {carrier_gained, R"(infiniband {device}: set active)"},
      {module_error, R"({pci}: .*Port module event\[error\]: module \d+, Cable error, (?P<detail>.*))"},
      {overheating, R"({pci}: .*High temperature.*)"},
      {adapter_failed, R"({pci}: .*device's health compromised.*)", "stopped answering its driver"},
      {adapter_failed, R"(mlx\d_core {pci}: .*Fatal error \d+ detected)", "had a fatal error"},
      {adapter_failed, R"({pci}: .*timeout\. Will cause a leak of a command resource)", "stopped answering its driver"},
      {adapter_failed, R"({pci}: .*health recovery flow aborted.*)", "left the PCIe bus"},
      {adapter_failed, R"(mlx\d_core {pci}: .*Internal error detected.*)", "had a fatal error"},
      {adapter_failed, R"(mlx\d_core:? (?:probe of )?{pci}:? .*failed with error -\d+)", "could not be started"},
      {adapter_failed, R"({pci}: .*PCI slot is unavailable)", "left the PCIe bus"},
      {adapter_recovered, R"(mlx\d_core {pci}: device was reset successfully)"},
      {adapter_recovered, R"({pci}: .*health recovery succeeded)"},
      {adapter_remark, R"({pci}: .*Detected insufficient power on the PCIe slot.*)", "says that its slot gives too little power"},
      {registration_failed, R"({pci}: .*CREATE_MKEY\(.* failed, status limits exceeded.*)", "has no room to register more memory"},
      {send_stall, R"(mlx\d_core {pci} {device}: TX timeout detected)"},

      // hfi1 and IPoIB.
      {carrier_gained, R"(hfi\d {pci}: {device}: .*logical state changed to PORT_ACTIVE.*)"},
      {carrier_lost, R"(hfi\d {pci}: {device}: .*logical state changed to PORT_DOWN.*)"},
      {send_stall, R"({device}: transmit timeout: latency \d+ msecs)"},
      {carrier_lost, R"(\b(?P<device>(?:ib|opa)[\w.]*): [Ll]ost carrier)"},
      {carrier_gained, R"(\b(?P<device>(?:ib|opa)[\w.]*): Gained carrier)"},

      // PCIe.
      {bus_remark, R"({pci}: [\d.]+ Gb/s available PCIe bandwidth, limited by .*)", "has a PCIe link below its best"},
      {bus_remark, R"({pci}: (?:AER: )?PCIe Bus Error: severity=Correct.*)", "has corrected errors on its PCIe link"},
      {gpu_fault, R"((?:nvidia|amdgpu) {pci}: (?:AER: )?PCIe Bus Error: severity=Uncorrect\w+ \(Fatal\).*)"},
      {bus_error, R"(DPC: containment event, status:\w+, ERR_\w+ received from {pci})", "was cut off the PCIe bus after an error"},
      {bus_error, R"({pci}: DPC: containment event.*)", "was cut off the PCIe bus after an error"},
      {bus_error, R"({pci}: (?:AER: )?PCIe Bus Error: severity=Uncorrect\w+ \(Fatal\).*)", "had a fatal error on its PCIe link"},
      {iommu_fault, R"(DMAR: ?\[DMA .*\] Request device \[(?P<pci>[[:xdigit:]:.x]+)\].*)"},
      {iommu_fault, R"({pci}: AMD-Vi: Event logged \[IO_PAGE_FAULT.*)"},

      // Lustre.
      {storage_timeout, R"(Timed out tx for {peer}@o\dib.*)"},
      {storage_timeout, R"(Timed out RDMA with {peer}@o\dib.*)"},

      // Not the network.
      {xid, R"(NVRM: Xid \((?:PCI:)?{pci}[^\)]*\): {code},.*)"},
      {gpu_fault, R"(NVRM: GPU (?:at )?{pci}:? (?:GPU )?has fallen off the bus)"},
      {gpu_fault, R"(NVRM: fallen off the bus and is not responding)"},
      {gpu_fault, R"(SXid \(PCI:{pci}\): \d+, Fatal.*)"},
      {gpu_fault, R"(detected NVSwitch fatal error.*)"},
      {gpu_fault, R"(amdgpu {pci}: (?:amdgpu: )?GPU reset begin.*)"},
      {host_memory, R"([Oo]ut of memory: Kill(?:ed)? process {pid}.*)"},
      {crash, R"(\S+\[{pid}\]: segfault at .*)", "crashed with a segmentation fault"},
      {node_failure, R"(Uncorrected hardware memory error.*)"},
      {node_failure, R"(Kernel panic - not syncing.*)"},
      {adapter_remark, R"(nvidia-peermem .*ERROR detected invalid context.*)", "has errors in nvidia-peermem, the driver for GPUDirect RDMA"},
  });
  // clang-format on
  return kMessages;
}

}  // namespace fabscope::importers::logs
