// The parts of a module's memory that have been read, and what they say.
#pragma once

#include "base/bytes.h"
#include "model/physical_layer.h"
#include "wire/cable.h"
#include "wire/module_monitors.h"

namespace fabscope::modules {

class ModuleMemory {
 public:
  enum class Depth : std::uint8_t { label, monitors };

  /// What to read next. Nothing once there is no more to learn.
  [[nodiscard]] std::optional<wire::MemoryRange> next(Depth depth) const;
  /// `bytes` begin with those of `range`, which is what `next` gave.
  void add(wire::MemoryRange range, Bytes bytes);

  /// Nothing unless its checksums hold.
  [[nodiscard]] std::optional<model::CableIdentity> identity() const;
  /// `link_lanes` is zero if the port has no link.
  [[nodiscard]] model::ModuleReadings readings(unsigned link_lanes) const;

 private:
  /// Empty unless all of it has been read.
  [[nodiscard]] Bytes at(wire::MemoryRange range) const;
  [[nodiscard]] bool has_status(std::uint8_t bit) const;
  [[nodiscard]] model::ModuleMonitor monitor(const wire::MonitorPlace& place, double (*convert)(unsigned),
                                             double factor = 1) const;
  void keep_measured_lanes(model::ModuleReadings& readings) const;

  std::vector<std::uint8_t> label_bytes_;
  std::optional<wire::CableLabel> label_;
  std::vector<std::pair<wire::MemoryRange, std::vector<std::uint8_t>>> parts_;
  /// The port gave page 0 when it was asked for another.
  bool ignores_pages_ = false;
};

}  // namespace fabscope::modules
