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
std::optional<double> volts_in(const ModuleReadings& /*module*/, std::string_view value) {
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

std::optional<double> celsius_in(const ModuleReadings& /*module*/, std::string_view value) {
  return leading_number(value);
}

/// The table has flags under much the same names as the limits, and those have no unit.
std::optional<double> celsius_limit_in(const ModuleReadings& /*module*/, std::string_view value) {
  return value.ends_with('C') ? leading_number(value) : std::nullopt;
}

std::optional<double> milliamps_in(const ModuleReadings& /*module*/, std::string_view value) {
  return value.ends_with("mA") ? leading_number(value) : std::nullopt;
}

/// "1.585 mW, 2.000 dBm", or a bare number if its unit is known.
std::optional<double> dbm_in(const ModuleReadings& module, std::string_view value) {
  if (!value.ends_with("dBm") && !module.has_rounded_powers) return std::nullopt;
  const std::string_view number = trimmed(value.substr(value.find(',') + 1));
  if (number.starts_with("-inf")) return model::kDbmOfNoLight;
  const std::optional<double> dbm = leading_number(number);
  // A negative power is printed as 16 bits without a sign.
  return dbm ? std::optional(std::max(*dbm >= 0x8000 ? *dbm - 0x10000 : *dbm, model::kDbmOfNoLight))
             : std::nullopt;
}

using ParseReading = std::optional<double> (*)(const ModuleReadings& module, std::string_view value);

CableFields::Take reading_taker(ModuleMonitor ModuleReadings::* monitor, ParseReading parse) {
  return [=](CableFields& fields, std::string_view value) {
    constexpr std::size_t kMaxLanes = 16;
    std::vector<double>& values = (fields.module.*monitor).values;
    if (const auto reading = parse(fields.module, value); reading && values.size() < kMaxLanes)
      values.push_back(*reading);
  };
}

/// "alarmtemperaturehighthresh", "hightemperaturealarm" or "rxpowerlowthresh". Those of the bias have no
/// known unit.
CableFields::Take limit_taker(std::string_view name) {
  const auto has = [&](std::string_view word) { return name.find(word) != std::string_view::npos; };
  const auto high = has("warn") ? &ModuleMonitor::high_warning : &ModuleMonitor::high_alarm;
  const auto low = has("warn") ? &ModuleMonitor::low_warning : &ModuleMonitor::low_alarm;
  const auto of = [limit = has("high") ? high : low](ModuleMonitor ModuleReadings::* monitor,
                                                     ParseReading parse) {
    return [=](CableFields& fields, std::string_view value) {
      if (const auto given = parse(fields.module, value)) fields.module.*monitor.*limit = given;
    };
  };
  if (!has("high") && !has("low")) return nullptr;
  if (has("temperature")) return of(&ModuleReadings::celsius, celsius_limit_in);
  if (has("voltage")) return of(&ModuleReadings::volts, volts_in);
  if (has("power") && has("thresh"))
    return of(has("rx") ? &ModuleReadings::rx_dbm : &ModuleReadings::tx_dbm, dbm_in);
  return nullptr;
}

CableFields::Take label_taker(std::string model::CableIdentity::* part) {
  return [=](CableFields& fields, std::string_view value) {
    if (value != "N/A" && value != "NA") fields.identity.*part = value;
  };
}

void take_length(CableFields& fields, std::string_view value) {
  if (value.ends_with(" m") && leading_number(value) > 0)
    fields.identity.length_meters = leading_number(value);
}

void take_type(CableFields& fields, std::string_view value) {
  if (fields.identity.medium == model::Medium::unknown) fields.identity.medium = medium_in(value);
}

/// What comes from NVIDIA's own registers, and not from the cable's memory, is in whole dBm.
void take_source(CableFields& fields, std::string_view value) {
  fields.module.has_rounded_powers = value.starts_with("PHY");
}

}  // namespace

CableFields::Take CableFields::taker_of(std::string_view name) {
  if (name == "vendor") return label_taker(&model::CableIdentity::vendor);
  if (name == "pn") return label_taker(&model::CableIdentity::part_number);
  if (name == "sn") return label_taker(&model::CableIdentity::serial_number);
  if (name == "length" || name == "lengthdesc") return take_length;
  if (name == "type" || name == "typedesc") return take_type;
  if (name == "source") return take_source;
  if (name == "temperature") return reading_taker(&ModuleReadings::celsius, celsius_in);
  if (name == "supplyvoltagereporting") return reading_taker(&ModuleReadings::volts, volts_in);
  // "rx1power", "tx1power" or "tx1bias"
  const bool is_of_lane = name.size() > 3 && name[1] == 'x' && name[2] >= '1' && name[2] <= '9';
  if (is_of_lane && name.substr(3) == "power")
    return reading_taker(name[0] == 'r' ? &ModuleReadings::rx_dbm : &ModuleReadings::tx_dbm, dbm_in);
  if (is_of_lane && name.substr(3) == "bias")
    return reading_taker(&ModuleReadings::bias_milliamps, milliamps_in);
  return limit_taker(name);
}

void CableFields::give_to(model::Fabric& fabric, model::PortRef port) {
  if (!identity.vendor.empty() || !identity.part_number.empty() || identity.medium != model::Medium::unknown)
    fabric[port].cable = std::make_shared<model::CableIdentity>(identity);
  if (module.empty() || identity.medium == model::Medium::passive_copper) return;
  module.may_show_other_port = module.has_rounded_powers;
  model::PhysicalLayer& physical = fabric.physical.try_emplace(fabric.physical.end(), port)->second;
  physical.from.source = fabric.subnets.front().source;
  physical.module = std::move(module);
}

}  // namespace fabscope::importers
