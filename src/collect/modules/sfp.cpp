#include "collect/modules/sfp.h"

#include <numeric>

#include "base/text/text.h"
#include "collect/modules/monitor_values.h"

namespace fabscope::modules {

std::optional<model::CableIdentity> sfp_identity(Bytes label) {
  constexpr std::size_t kConnector = 2;
  constexpr std::size_t kCableTechnology = 8;
  constexpr std::size_t kCableMeters = 18;
  constexpr std::size_t kWavelength = 60;
  constexpr unsigned kPassiveCable = 0x04;
  constexpr unsigned kActiveCable = 0x08;
  constexpr unsigned kCopperPigtail = 0x21;
  constexpr unsigned kRj45 = 0x22;
  const auto adds_up = [&](std::ptrdiff_t first, std::ptrdiff_t checksum) {
    return std::accumulate(label.begin() + first, label.begin() + checksum, 0U) % 256 ==
           label.begin()[checksum];
  };
  if (label.size() < kSfpLabelSize || label[0] != kSfpIdentifier || !adds_up(0, 63) || !adds_up(64, 95))
    return std::nullopt;

  const auto text_at = [&](std::size_t address) {
    return std::string(trimmed(padded_text(label.subspan(address, 16))));
  };
  model::CableIdentity cable{.vendor = text_at(20), .part_number = text_at(40), .serial_number = text_at(68)};
  const unsigned technology = label[kCableTechnology] & (kPassiveCable | kActiveCable);
  if (technology != 0 && label[kCableMeters] != 0) cable.length_meters = label[kCableMeters];
  // An active optical cable sets the same bit as one of copper.
  if (technology == kPassiveCable) {
    cable.medium = model::Medium::passive_copper;
  } else if (technology == kActiveCable && label[kConnector] == kCopperPigtail) {
    cable.medium = model::Medium::active_copper;
  } else if (technology == 0 && label[kConnector] != kRj45 &&
             load<std::uint16_t>(&label[kWavelength], std::endian::big) != 0) {
    cable.medium = model::Medium::optical;
  }
  return cable;
}

bool has_sfp_monitors(Bytes label) {
  constexpr std::size_t kMonitoringType = 92;
  constexpr unsigned kImplemented = 0x40;
  constexpr unsigned kCalibrated = 0x20;
  constexpr unsigned kNeedsAddressChange = 0x04;
  return label.size() >= kSfpLabelSize &&
         (label[kMonitoringType] & (kImplemented | kCalibrated | kNeedsAddressChange)) ==
             (kImplemented | kCalibrated);
}

model::ModuleReadings sfp_readings(Bytes monitors) {
  constexpr std::size_t kValues = 96;
  constexpr std::size_t kStatus = 110;
  constexpr unsigned kNotReady = 0x01;
  constexpr unsigned kTxFault = 0x04;
  if (monitors.size() < kSfpMonitorSize || (monitors[kStatus] & kNotReady) != 0) return {};
  // The limits are in the same order as the values.
  const auto monitor = [&](std::size_t index, double (*convert)(unsigned)) {
    return monitor_of(monitors.subspan(kValues + (2 * index), 2), monitors.subspan(8 * index, 8), convert);
  };
  return {.celsius = monitor(0, celsius_of),
          .volts = monitor(1, volts_of),
          .bias_milliamps = monitor(2, milliamps_of),
          .rx_dbm = monitor(4, dbm_of),
          .tx_dbm = monitor(3, dbm_of),
          .tx_fault_lanes = (monitors[kStatus] & kTxFault) != 0 ? 1U : 0U};
}

}  // namespace fabscope::modules
