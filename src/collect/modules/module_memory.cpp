#include "collect/modules/module_memory.h"

#include <bit>

#include "collect/modules/cable_medium.h"
#include "collect/modules/monitor_values.h"
#include "wire/smp.h"

namespace fabscope::modules {
namespace {

using model::kDbmOfNoLight;

const wire::MonitorMap& monitor_map_of(const wire::CableLabel& label) {
  return label.is_cmis ? wire::kCmisMonitors : wire::kSff8636Monitors;
}

}  // namespace

std::optional<wire::MemoryRange> ModuleMemory::next(Depth depth) const {
  if (label_bytes_.size() < wire::kCableLabelSize)
    return wire::MemoryRange{0, static_cast<std::uint8_t>(wire::kCablePageAddress + label_bytes_.size()),
                             wire::kCableBytesInSmp};
  if (!label_ || depth == Depth::label || medium_of(label_->technology) == model::Medium::passive_copper)
    return std::nullopt;
  const wire::MonitorMap& map = monitor_map_of(*label_);
  if (parts_.size() == map.ranges.size() || has_status(map.not_ready) || ignores_pages_) return std::nullopt;
  const wire::MemoryRange range = map.ranges[parts_.size()];
  return range.page != 0 && has_status(map.flat_memory) ? std::nullopt : std::optional(range);
}

void ModuleMemory::add(wire::MemoryRange range, Bytes bytes) {
  bytes = bytes.first(range.size);
  if (label_bytes_.size() < wire::kCableLabelSize) {
    label_bytes_.insert(label_bytes_.end(), bytes.begin(), bytes.end());
    label_ = wire::read_cable_page(label_bytes_);
  } else if (range.address == wire::kCablePageAddress &&
             std::ranges::equal(bytes, Bytes(label_bytes_).first(range.size))) {
    ignores_pages_ = true;
  } else {
    parts_.emplace_back(range, std::vector(bytes.begin(), bytes.end()));
  }
}

std::optional<model::CableIdentity> ModuleMemory::identity() const {
  if (!label_) return std::nullopt;
  return model::CableIdentity{label_->vendor, label_->part_number, label_->serial_number,
                              label_->length_meters, medium_of(label_->technology)};
}

Bytes ModuleMemory::at(wire::MemoryRange range) const {
  for (const auto& [read, bytes] : parts_) {
    if (read.page == range.page && read.address <= range.address &&
        range.address + range.size <= read.address + read.size)
      return Bytes(bytes).subspan(std::size_t{range.address} - read.address, range.size);
  }
  return {};
}

bool ModuleMemory::has_status(std::uint8_t bit) const {
  const Bytes status = at(wire::kModuleStatus);
  return !status.empty() && (status.front() & bit) != 0;
}

model::ModuleMonitor ModuleMemory::monitor(const wire::MonitorPlace& place, double (*convert)(unsigned),
                                           double factor) const {
  return monitor_of(at(place.values), at(place.limits), convert, factor);
}

/// CMIS has room for eight lanes, however many the module has.
void ModuleMemory::keep_measured_lanes(model::ModuleReadings& readings) const {
  const std::array monitors{&readings.bias_milliamps, &readings.tx_dbm, &readings.rx_dbm};
  const auto is_absent = [&](std::size_t lane) {
    return readings.bias_milliamps.values[lane] == 0 && readings.tx_dbm.values[lane] == kDbmOfNoLight &&
           readings.rx_dbm.values[lane] == kDbmOfNoLight;
  };
  std::size_t lanes = readings.rx_dbm.values.size();
  while (lanes > 1 && is_absent(lanes - 1)) --lanes;
  lanes = lanes == 0 ? 0 : std::bit_ceil(lanes);
  const Bytes measured = at(wire::kCmisLaneMonitors);
  for (std::size_t bit = 0; bit < monitors.size(); ++bit)
    monitors.at(bit)->values.resize(!measured.empty() && (measured.front() >> bit & 1) != 0 ? lanes : 0);
}

model::ModuleReadings ModuleMemory::readings(unsigned link_lanes) const {
  // A module with more serves two ports, unless the link is wider.
  constexpr unsigned kLanesOfPort = 4;
  if (!label_) return {};
  const wire::MonitorMap& map = monitor_map_of(*label_);
  const Bytes measured = at(wire::kCmisLaneMonitors);
  const unsigned doublings = measured.empty() ? 0 : measured.front() >> 3U & 3U;
  model::ModuleReadings readings{monitor(map.temperature, celsius_of), monitor(map.voltage, volts_of),
                                 monitor(map.bias, milliamps_of, 1U << doublings),
                                 monitor(map.rx_power, dbm_of), monitor(map.tx_power, dbm_of)};
  if (label_->is_cmis) keep_measured_lanes(readings);
  readings.may_show_other_port = readings.rx_dbm.values.size() > std::max(link_lanes, kLanesOfPort);
  return readings;
}

}  // namespace fabscope::modules
