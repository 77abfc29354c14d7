#include "report/fabric/physical_json.h"

#include "model/module_keys.h"
#include "report/fabric/fabric_json.h"

namespace fabscope::report {
namespace {

std::optional<double> seconds_if_known(const std::optional<Duration>& time) {
  return time ? std::optional(in_seconds(*time)) : std::nullopt;
}

model::Medium medium_in(const model::Port& port) {
  return port.cable ? port.cable->medium : model::Medium::unknown;
}

void write_monitor(JsonWriter& json, const model::ModuleMonitor& monitor) {
  json.begin_object().member("values", monitor.values);
  for (const auto& [key, limit] : model::kMonitorLimits) json.member(key, monitor.*limit);
  json.end_object();
}

void write_module_readings(JsonWriter& json, const model::ModuleReadings& module) {
  json.begin_object();
  for (const auto& [key, member] : model::kModuleMonitors) {
    json.key(key);
    if ((module.*member).values.empty()) {
      json.null();
    } else {
      write_monitor(json, module.*member);
    }
  }
  json.member("rounded_powers", module.has_rounded_powers);
  json.member("may_show_other_port", module.may_show_other_port).end_object();
}

void write_bit_error_rates(JsonWriter& json, const model::BitErrorRates& rates) {
  json.begin_object().member("raw", rates.raw).member("effective", rates.effective);
  json.member("symbol", rates.symbol).member("effective_errors", rates.effective_errors);
  json.member("symbol_errors", rates.symbol_errors);
  json.member("since_clear_seconds", seconds_if_known(rates.since_clear)).end_object();
}

void write_vendor_code(JsonWriter& json, const model::VendorCode& code) {
  json.begin_object().member("code", code.code).member_or_null("text", code.text).end_object();
}

void write_physical_port(JsonWriter& json, const model::Fabric& fabric, model::PortRef at) {
  static const model::PhysicalLayer kUnread;
  const auto found = fabric.physical.find(at);
  const model::PhysicalLayer& physical = found == fabric.physical.end() ? kUnread : found->second;
  const model::Port& port = fabric[at];
  const bool has_fec = port.fec.code != model::FecMode::Code::unknown;
  write_port(json.begin_object().key("at"), named_port(fabric, at));
  json.member_or_null("seen_at", physical.from.seen_at ? rfc3339(*physical.from.seen_at) : "");
  json.member_or_null("medium", medium_in(port) != model::Medium::unknown, name_of(medium_in(port)));
  json.member_or_null("fec", has_fec, name_of(port.fec.code));
  json.member_or_null("retransmits", has_fec, port.fec.retransmits);
  json.key("module").nullable(physical.module.empty() ? std::nullopt : std::optional(physical.module),
                              write_module_readings);
  json.key("bit_error_rates")
      .nullable(physical.rates.empty() ? std::nullopt : std::optional(physical.rates), write_bit_error_rates);
  json.key("fec_histogram").array(physical.fec_histogram, [](JsonWriter& out, const model::FecBin& bin) {
    out.begin_object().member("min_symbols", bin.min_symbols).member("max_symbols", bin.max_symbols);
    out.member("codewords", bin.codewords).end_object();
  });
  json.key("status").nullable(physical.status, write_vendor_code);
  json.key("last_down_reason").nullable(physical.last_down_reason, write_vendor_code);
  json.end_object();
}

}  // namespace

void write_chip_members(JsonWriter& json, const model::Chip& chip) {
  json.member_or_null("firmware", chip.firmware).member_or_null("board", chip.board);
  json.member("uptime_seconds", seconds_if_known(chip.uptime)).member("celsius", chip.celsius);
}

void write_physical_ports(JsonWriter& json, const model::Fabric& fabric) {
  std::vector<model::PortRef> ports = fabric.ports();
  std::erase_if(ports, [&](model::PortRef port) {
    return fabric[port].fec == model::FecMode{} && medium_in(fabric[port]) == model::Medium::unknown &&
           !fabric.physical.contains(port);
  });
  json.array_of_lines(ports,
                      [&](JsonWriter& out, model::PortRef port) { write_physical_port(out, fabric, port); });
}

}  // namespace fabscope::report
