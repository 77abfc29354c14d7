#include "importers/ibdiagnet/cable_fields.h"

#include <charconv>
#include <cmath>

#include "base/text/text.h"

namespace fabscope::importers {
namespace {

using model::ModuleMonitor;
using model::ModuleReadings;

/// The -5 of "-5C".
std::optional<double> leading_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

/// From "3303400uV".
std::optional<double> volts_in(std::string_view value) {
  const auto microvolts = value.ends_with("uV") ? leading_number(value) : std::nullopt;
  return microvolts ? std::optional(*microvolts / 1e6) : std::nullopt;
}

model::Medium medium_in(std::string_view description) {
  const std::string type = lower_case(description);
  const auto has = [&](std::string_view word) { return type.find(word) != std::string::npos; };
  if (has("copper"))
    return has("active") || has("limiting") ? model::Medium::active_copper : model::Medium::passive_copper;
  return has(" nm") || has("optical") ? model::Medium::optical : model::Medium::unknown;
}

void add_reading(ModuleMonitor& monitor, std::optional<double> value) {
  constexpr std::size_t kMaxLanes = 16;
  if (value && monitor.values.size() < kMaxLanes) monitor.values.push_back(*value);
}

}  // namespace

void CableFields::take(std::string_view name, std::string_view value) {
  if (value == "N/A" || value == "NA") return;
  if (name == "vendor") identity_.vendor = value;
  if (name == "pn") identity_.part_number = value;
  if (name == "sn") identity_.serial_number = value;
  if ((name == "length" || name == "lengthdesc") && value.ends_with(" m") && leading_number(value) > 0)
    identity_.length_meters = leading_number(value);
  if ((name == "type" || name == "typedesc") && identity_.medium == model::Medium::unknown)
    identity_.medium = medium_in(value);
  // What comes from NVIDIA's own registers, and not from the cable's memory, is in whole dBm.
  if (name == "source") module_.has_rounded_powers = value.starts_with("PHY");
  if (name == "temperature") add_reading(module_.celsius, leading_number(value));
  if (name == "supplyvoltagereporting") add_reading(module_.volts, volts_in(value));
  if (name.size() > 2 && name[1] == 'x' && name[2] >= '1' && name[2] <= '9') take_lane(name, value);
  if (name.find("high") != name.npos || name.find("low") != name.npos) take_limit(name, value);
}

/// "rx1power", "tx1power" or "tx1bias"
void CableFields::take_lane(std::string_view name, std::string_view value) {
  const std::string_view what = name.substr(3);
  if (what == "power") add_reading(name[0] == 'r' ? module_.rx_dbm : module_.tx_dbm, dbm_in(value));
  if (what == "bias" && value.ends_with("mA")) add_reading(module_.bias_milliamps, leading_number(value));
}

/// "alarmtemperaturehighthresh", "hightemperaturealarm" or "rxpowerlowthresh". Those of the bias have no
/// known unit.
void CableFields::take_limit(std::string_view name, std::string_view value) {
  const auto has = [&](std::string_view word) { return name.find(word) != name.npos; };
  const auto set = [&](ModuleMonitor& monitor, std::optional<double> limit) {
    if (has("high")) (has("warn") ? monitor.high_warning : monitor.high_alarm) = limit;
    if (has("low")) (has("warn") ? monitor.low_warning : monitor.low_alarm) = limit;
  };
  // The table has flags under much the same names, and those have no unit.
  if (has("temperature") && value.ends_with('C')) set(module_.celsius, leading_number(value));
  if (has("voltage") && volts_in(value)) set(module_.volts, volts_in(value));
  if (has("power") && has("thresh")) set(has("rx") ? module_.rx_dbm : module_.tx_dbm, dbm_in(value));
}

/// "1.585 mW, 2.000 dBm", or a bare number.
std::optional<double> CableFields::dbm_in(std::string_view value) const {
  constexpr double kNoLight = -40;
  const bool has_unit = value.ends_with("dBm");
  if (!has_unit && !module_.has_rounded_powers) return std::nullopt;
  const std::string_view number = trimmed(value.substr(value.find(',') + 1));
  if (number.starts_with("-inf")) return kNoLight;
  const std::optional<double> dbm = leading_number(number);
  // A negative power is printed as 16 bits without a sign.
  return dbm ? std::optional(std::max(*dbm >= 0x8000 ? *dbm - 0x10000 : *dbm, kNoLight)) : std::nullopt;
}

void CableFields::give_to(model::Fabric& fabric, model::PortRef port) {
  if (!identity_.vendor.empty() || !identity_.part_number.empty() ||
      identity_.medium != model::Medium::unknown)
    fabric[port].cable = std::make_shared<model::CableIdentity>(identity_);
  if (module_.empty() || identity_.medium == model::Medium::passive_copper) return;
  module_.may_show_other_port = module_.has_rounded_powers;
  model::PhysicalLayer& physical = fabric.physical.try_emplace(fabric.physical.end(), port)->second;
  physical.from.source = fabric.subnets.front().source;
  physical.module = std::move(module_);
}

}  // namespace fabscope::importers
