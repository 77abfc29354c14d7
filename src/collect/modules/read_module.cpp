#include "collect/modules/read_module.h"

#include "collect/modules/module_memory.h"
#include "collect/modules/sfp.h"

namespace fabscope::modules {
namespace {

std::optional<Module> read_sfp(const ReadMemory& read) {
  const std::vector<std::uint8_t> label = read(wire::kCableDeviceAddress, {0, 0, kSfpLabelSize});
  const auto identity = sfp_identity(label);
  if (!identity) return std::nullopt;
  if (!has_sfp_monitors(label)) return Module{*identity};
  return Module{*identity, sfp_readings(read(kSfpMonitorDevice, {0, 0, kSfpMonitorSize}))};
}

}  // namespace

std::optional<Module> read_module(const ReadMemory& read, unsigned link_lanes) {
  const std::vector<std::uint8_t> identifier = read(wire::kCableDeviceAddress, {0, 0, 1});
  if (identifier.size() != 1) return std::nullopt;
  if (identifier.front() == kSfpIdentifier) return read_sfp(read);
  ModuleMemory memory;
  while (const auto range = memory.next(ModuleMemory::Depth::monitors)) {
    const std::vector<std::uint8_t> bytes = read(wire::kCableDeviceAddress, *range);
    if (bytes.size() != range->size) break;
    memory.add(*range, bytes);
  }
  const auto identity = memory.identity();
  if (!identity) return std::nullopt;
  return Module{*identity, memory.readings(link_lanes)};
}

}  // namespace fabscope::modules
