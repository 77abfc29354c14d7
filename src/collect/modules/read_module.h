// Reads a module of any kind, for a caller that can wait for each part of its memory.
#pragma once

#include <functional>

#include "model/physical_layer.h"
#include "wire/module_monitors.h"

namespace fabscope::modules {

struct Module {
  model::CableIdentity identity;
  model::ModuleReadings readings;
};

/// Gives that range of the device with that I2C address. Any other number of bytes is a failure.
using ReadMemory = std::function<std::vector<std::uint8_t>(std::uint8_t device, wire::MemoryRange range)>;

/// It stops at the first failure, with what it has. `link_lanes` is zero if the port has no link.
std::optional<Module> read_module(const ReadMemory& read, unsigned link_lanes);

}  // namespace fabscope::modules
