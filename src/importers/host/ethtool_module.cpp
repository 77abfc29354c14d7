// ethtool -m: what an SFP, QSFP or CMIS module says of itself, and what it measures.
#include <algorithm>
#include <bit>
#include "base/text/text.h"
#include "importers/host/tool.h"

namespace fabscope::importers::host_tools {
namespace {

using model::kDbmOfNoLight;
using model::Medium;
using model::ModuleMonitor;
using model::ModuleReadings;

bool starts_ethtool_module(std::string_view line) {
  topology::Scanner scanner(line);
  return line.starts_with("Identifier") && scanner.take("Identifier") && scanner.take(":") &&
         scanner.take("0x") && scanner.hex() && scanner.take("(");
}

struct MonitorName {
  std::string_view start;
  ModuleMonitor ModuleReadings::* monitor;
};

/// A reading and its limits go by different names, and the names differ between the kinds of module.
constexpr auto kMonitorNames = std::to_array<MonitorName>({
    {"Module temperature", &ModuleReadings::celsius},
    {"Module voltage", &ModuleReadings::volts},
    {"Laser bias current", &ModuleReadings::bias_milliamps},
    {"Laser tx bias current", &ModuleReadings::bias_milliamps},
    {"Laser output power", &ModuleReadings::tx_dbm},
    {"Transmit avg optical power", &ModuleReadings::tx_dbm},
    {"Receiver signal average optical power", &ModuleReadings::rx_dbm},
    {"Receiver signal OMA", &ModuleReadings::rx_dbm},
    {"Rcvr signal avg optical power", &ModuleReadings::rx_dbm},
    {"Laser rx power", &ModuleReadings::rx_dbm},
});

/// Of "0.5155 mW / -2.88 dBm" the dBm, and of anything else the first number.
std::optional<double> reading_in(std::string_view value, bool is_power) {
  if (!is_power) return contains(value, " ") ? leading_real(value) : std::nullopt;
  const std::string_view decibels = value.substr(value.find('/') + 1);
  if (!decibels.ends_with("dBm")) return std::nullopt;
  return contains(decibels, "-inf") ? kDbmOfNoLight : leading_real(decibels);
}

void read_monitor(Record& record, const Line& line, ModuleReadings& module) {
  constexpr std::size_t kMaxLanes = 32;
  const std::string_view key = line.key();
  const auto* name =
      std::ranges::find_if(kMonitorNames, [&](const MonitorName& one) { return key.starts_with(one.start); });
  if (name == kMonitorNames.end()) return;
  const std::string_view rest = trimmed(key.substr(name->start.size()));
  const bool is_reading = rest.empty() || rest.starts_with('(');
  // The rest are flags, which follow from the readings or are left over from an earlier state.
  if (!is_reading && !rest.ends_with("threshold")) return;
  ModuleMonitor& monitor = module.*name->monitor;
  const auto value = reading_in(line.value(), &monitor == &module.rx_dbm || &monitor == &module.tx_dbm);
  if (!value) return record.reject(line, "a number and its unit");
  if (is_reading && monitor.values.size() < kMaxLanes) monitor.values.push_back(*value);
  if (rest.starts_with("high alarm")) monitor.high_alarm = value;
  if (rest.starts_with("low alarm")) monitor.low_alarm = value;
  if (rest.starts_with("high warning")) monitor.high_warning = value;
  if (rest.starts_with("low warning")) monitor.low_warning = value;
}

Medium medium_of_module(const Record& record) {
  const std::string technology = lower_case(record.value_of("Transmitter technology"));
  if (contains(technology, "copper"))
    return contains(technology, "active") ? Medium::active_copper : Medium::passive_copper;
  if (record.find("Passive Cu cmplnce.") != nullptr) return Medium::passive_copper;
  // An active optical cable of the SFP kind calls itself this too.
  if (record.find("Active Cu cmplnce.") != nullptr) return Medium::unknown;
  return leading_real(record.value_of("Laser wavelength")) > 0 || contains(technology, " nm")
             ? Medium::optical
             : Medium::unknown;
}

model::CableIdentity identity_of_module(const Record& record) {
  model::CableIdentity cable{std::string(record.value_of("Vendor name")),
                             std::string(record.value_of("Vendor PN")),
                             std::string(record.value_of("Vendor SN"))};
  cable.medium = medium_of_module(record);
  // The lengths of a module that takes a fibre are how far it could reach.
  if (cable.medium == Medium::optical && !contains(record.value_of("Connector"), "No separable"))
    return cable;
  for (const char* key : {"Length (Copper)", "Length (Copper or Active cable)", "Cable assembly length"}) {
    if (const auto meters = leading_real(record.value_of(key));
        meters > 0 && !contains(record.value_of(key), "km"))
      cable.length_meters = meters;
  }
  return cable;
}

/// ethtool prints eight lanes of a CMIS module, and those that it does not have as dead in every way.
void drop_absent_lanes(ModuleReadings& module) {
  std::vector<double>& bias = module.bias_milliamps.values;
  std::vector<double>& sent = module.tx_dbm.values;
  std::vector<double>& received = module.rx_dbm.values;
  if (bias.size() < 8 || sent.size() != bias.size() || received.size() != bias.size()) return;
  std::size_t lanes = bias.size();
  while (lanes > 0 && bias[lanes - 1] == 0 && sent[lanes - 1] <= kDbmOfNoLight &&
         received[lanes - 1] <= kDbmOfNoLight)
    --lanes;
  if (!std::has_single_bit(lanes)) return;
  for (std::vector<double>* values : {&bias, &sent, &received}) values->resize(lanes);
}

void read_ethtool_module(Record& record) {
  model::HostPort port{.link_layer = model::LinkLayer::ethernet, .cable = identity_of_module(record)};
  ModuleReadings& module = port.physical.emplace().module;
  for (const Line& line : record.lines) read_monitor(record, line, module);
  drop_absent_lanes(module);
  if (record.find("Vendor SN") == nullptr) {
    record.note_cut("'Vendor SN'");
  } else if (record.value_of("Optical diagnostics support") == "Yes" && module.volts.values.empty()) {
    record.note_cut("the module's readings");
  } else if (record.value_of("Alarm/warning flags implemented") == "Yes" && !module.rx_dbm.low_warning) {
    record.note_cut("the module's limits");
  }
  record.add_for_target().adapter.ports.push_back(std::move(port));
}

}  // namespace

const Tool kEthtoolModule{"ethtool -m", Scope::detail, starts_ethtool_module, read_ethtool_module};

}  // namespace fabscope::importers::host_tools
