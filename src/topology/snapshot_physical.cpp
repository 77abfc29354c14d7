#include "topology/snapshot_physical.h"

#include <cmath>

#include "model/module_keys.h"
#include "topology/snapshot_values.h"

namespace fabscope::topology {
namespace {

using model::kModuleMonitors;
using model::kMonitorLimits;
using model::ModuleMonitor;
using model::ModuleReadings;

template <typename Value>
void write_known(JsonWriter& json, std::string_view key, const std::optional<Value>& value) {
  if (value) json.member(key, *value);
}

void write_known(JsonWriter& json, std::string_view key, const std::optional<Duration>& time) {
  if (time) json.member(key, in_seconds(*time));
}

void write_known(JsonWriter& json, std::string_view key, const std::optional<model::VendorCode>& code) {
  if (!code) return;
  write_known(json.key(key).begin_object(), "code", code->code);
  json.member("text", code->text).end_object();
}

void write_module(JsonWriter& json, const ModuleReadings& module) {
  for (const auto& [key, member] : kModuleMonitors) {
    const ModuleMonitor& monitor = module.*member;
    if (monitor.values.empty()) continue;
    json.key(key).begin_object();
    for (const auto& [name, limit] : kMonitorLimits) write_known(json, name, monitor.*limit);
    json.member("values", monitor.values).end_object();
  }
}

void write_rates(JsonWriter& json, const model::BitErrorRates& rates) {
  write_known(json, "effective", rates.effective);
  write_known(json, "effective_errors", rates.effective_errors);
  write_known(json, "raw", rates.raw);
  write_known(json, "since_clear_seconds", rates.since_clear);
  write_known(json, "symbol", rates.symbol);
  write_known(json, "symbol_errors", rates.symbol_errors);
}

/// Null stands for a value that was not finite.
std::optional<double> real_at(const Json& json, const char* key) {
  return json.contains(key) && !json[key].is_null() ? std::optional(json[key].get<double>()) : std::nullopt;
}

template <typename Number>
std::optional<Number> count_at(const Json& json, const char* key) {
  return json.contains(key) ? std::optional(number_at<Number>(json, key)) : std::nullopt;
}

std::optional<Duration> seconds_at(const Json& json, const char* key) {
  const std::optional<double> seconds = real_at(json, key);
  if (!seconds) return std::nullopt;
  if (*seconds < 0 || *seconds > UINT32_MAX) throw Malformed("a time is out of range");
  return std::chrono::round<Duration>(std::chrono::duration<double>(*seconds));
}

const Json& object_at(const Json& json, const char* key) {
  static const Json kEmpty = Json::object();
  if (!json.contains(key)) return kEmpty;
  if (!json[key].is_object()) throw Malformed(fmt::format("'{}' is not an object", key));
  return json[key];
}

/// Of a module's lanes, or of a histogram's bins.
const Json& short_list_at(const Json& json, const char* key) {
  constexpr std::size_t kMaxElements = 256;
  static const Json kEmpty = Json::array();
  if (!json.contains(key)) return kEmpty;
  if (!json[key].is_array() || json[key].size() > kMaxElements)
    throw Malformed(fmt::format("'{}' is not a list of at most {}", key, kMaxElements));
  return json[key];
}

std::optional<model::VendorCode> code_at(const Json& json, const char* key) {
  if (!json.contains(key)) return std::nullopt;
  const Json& code = object_at(json, key);
  return model::VendorCode{count_at<unsigned>(code, "code"), text_at(code, "text")};
}

ModuleReadings loaded_module(const Json& physical) {
  ModuleReadings module{.has_rounded_powers = physical.value("rounded_powers", false),
                        .may_show_other_port = physical.value("may_show_other_port", false)};
  for (const auto& [key, member] : kModuleMonitors) {
    const Json& json = object_at(physical, key);
    ModuleMonitor& monitor = module.*member;
    for (const auto& [name, limit] : kMonitorLimits) monitor.*limit = real_at(json, name);
    for (const Json& value : short_list_at(json, "values"))
      monitor.values.push_back(value.is_null() ? std::nan("") : value.get<double>());
  }
  return module;
}

model::PhysicalLayer loaded_physical(const Json& json) {
  const Json& rates = object_at(json, "bit_error_rates");
  model::PhysicalLayer physical{
      .from = {text_at(json, "source")},
      .module = loaded_module(object_at(json, "module")),
      .rates = {real_at(rates, "raw"), real_at(rates, "effective"), real_at(rates, "symbol"),
                count_at<std::uint64_t>(rates, "effective_errors"),
                count_at<std::uint64_t>(rates, "symbol_errors"), seconds_at(rates, "since_clear_seconds")},
      .status = code_at(json, "status"),
      .last_down_reason = code_at(json, "last_down_reason")};
  if (json.contains("seen_at")) physical.from.seen_at = time_at(json, "seen_at");
  for (const Json& bin : short_list_at(json, "fec_histogram"))
    physical.fec_histogram.push_back({number_in<unsigned>(bin.at(0)), number_in<unsigned>(bin.at(1)),
                                      number_in<std::uint64_t>(bin.at(2))});
  return physical;
}

std::shared_ptr<const model::CableIdentity> loaded_cable(const Json& json) {
  return std::make_shared<model::CableIdentity>(model::CableIdentity{
      text_at(json, "vendor"), text_at(json, "part_number"), text_at(json, "serial_number"),
      real_at(json, "length_meters"), named_at(json, "medium", model::Medium::optical)});
}

}  // namespace

void write_cable_member(JsonWriter& json, const model::Port& port) {
  if (!port.cable) return;
  const model::CableIdentity& cable = *port.cable;
  write_known(json.key("cable").begin_object(), "length_meters", cable.length_meters);
  if (cable.medium != model::Medium::unknown) json.member("medium", name_of(cable.medium));
  json.member("part_number", cable.part_number).member("serial_number", cable.serial_number);
  json.member("vendor", cable.vendor).end_object();
}

void write_fec_member(JsonWriter& json, const model::Port& port) {
  if (port.fec == model::FecMode{}) return;
  json.key("fec").begin_object().member("code", name_of(port.fec.code));
  json.member("retransmits", port.fec.retransmits).end_object();
}

void write_physical_member(JsonWriter& json, const model::Fabric& fabric, model::PortRef port) {
  const auto found = fabric.physical.find(port);
  if (found == fabric.physical.end()) return;
  const model::PhysicalLayer& physical = found->second;
  write_rates(json.key("physical").begin_object().key("bit_error_rates").begin_object(), physical.rates);
  json.end_object();
  if (!physical.fec_histogram.empty())
    json.key("fec_histogram").array(physical.fec_histogram, [](JsonWriter& out, const model::FecBin& bin) {
      out.begin_array().value(bin.min_symbols).value(bin.max_symbols).value(bin.codewords).end_array();
    });
  write_known(json, "last_down_reason", physical.last_down_reason);
  write_module(json.key("module").begin_object(), physical.module);
  if (physical.module.may_show_other_port) json.member("may_show_other_port", true);
  if (physical.module.has_rounded_powers) json.member("rounded_powers", true);
  json.end_object();
  if (const auto& seen_at = physical.from.seen_at) json.member("seen_at", rfc3339(*seen_at));
  json.member("source", physical.from.source);
  write_known(json, "status", physical.status);
  json.end_object();
}

void write_chip_member(JsonWriter& json, const model::Chip& chip) {
  if (chip.firmware.empty() && chip.board.empty() && !chip.uptime && !chip.celsius && chip.nanometers == 0)
    return;
  json.key("chip").begin_object().member("board", chip.board);
  write_known(json, "celsius", chip.celsius);
  json.member("firmware", chip.firmware);
  if (chip.nanometers != 0) json.member("nanometers", chip.nanometers);
  write_known(json, "uptime_seconds", chip.uptime);
  json.end_object();
}

void load_physical_members(const Json& json, model::Fabric& fabric, model::PortRef port) {
  const auto cable = json.contains("cable") ? loaded_cable(json["cable"]) : nullptr;
  const Json& mode = object_at(json, "fec");
  const model::FecMode fec{named_at(mode, "code", model::FecMode::Code::low_latency),
                           mode.value("retransmits", false)};
  if (json.contains("physical"))
    fabric.physical.insert_or_assign(port, loaded_physical(object_at(json, "physical")));
  fabric[port].cable = cable;
  fabric[port].fec = fec;
}

model::Chip loaded_chip(const Json& json) {
  return {text_at(json, "firmware"), text_at(json, "board"), seconds_at(json, "uptime_seconds"),
          real_at(json, "celsius"), number_at<unsigned>(json, "nanometers")};
}

std::string physical_text(const model::Fabric& fabric, model::PortRef port) {
  JsonWriter json;
  write_cable_member(json.begin_object(), fabric[port]);
  write_fec_member(json, fabric[port]);
  write_physical_member(json, fabric, port);
  return json.end_object().text();
}

Result<> load_physical_text(std::string_view text, model::Fabric& fabric, model::PortRef port) {
  try {
    load_physical_members(Json::parse(text), fabric, port);
    return {};
  } catch (const Json::exception& error) {
    return fail("{:.160}", error.what());
  } catch (const Malformed& error) {
    return fail("{:.160}", error.what());
  }
}

}  // namespace fabscope::topology
