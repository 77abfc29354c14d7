// What the sections of mlxlink, or of mstflint's mstlink, say of a port.
#include "importers/host/mlxlink.h"
#include <algorithm>
#include <cmath>
#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::importers::host_tools {
namespace {

using model::HostPort;

bool is_given(std::string_view value) { return !value.empty() && !value.starts_with("N/A"); }

std::string text_if_given(std::string_view value) { return std::string(is_given(value) ? value : ""); }

model::FecMode fec_mode_in(std::string_view text) {
  using Code = model::FecMode::Code;
  model::FecMode mode{.retransmits = contains(text, "PLR")};
  if (contains(text, "No FEC")) mode.code = Code::none;
  if (contains(text, "Firecode")) mode.code = Code::fire_code;
  if (contains(text, "528")) mode.code = Code::rs_528;
  if (contains(text, "544") || contains(text, "546")) mode.code = Code::rs_544;
  if (contains(text, "271") || contains(text, "272")) mode.code = Code::low_latency;
  return mode;
}

void read_link_state(Record& section, bool lists_infiniband_speeds, HostPort& port) {
  const std::string_view state = section.value_of("State");
  const std::string_view speed = section.value_of("Speed");
  const bool is_infiniband = speed.starts_with("IB-") || section.value_of("Protocol") == "InfiniBand" ||
                             (!is_given(speed) && lists_infiniband_speeds);
  if (!is_infiniband) port.link_layer = model::LinkLayer::ethernet;
  // This is the state of the physical link, so it does not show whether a subnet manager has set the port up.
  const bool is_up = state == "Active" || (is_infiniband && contains(state, "LinkUp"));
  if (is_given(state)) port.state = is_up ? "ACTIVE" : "DOWN";
  port.physical_state = is_up ? "LinkUp" : text_if_given(state);
  if (state.starts_with("Disable") || state == "Close port" ||
      section.value_of("Physical state") == "Disabled")
    port.physical_state = "Disabled";
  port.fec = fec_mode_in(section.value_of("FEC"));
  if (!is_given(speed)) return;
  const unsigned lanes = model::LinkRate::parse(section.value_of("Width")).lanes;
  if (is_infiniband) {
    port.rate = model::LinkRate::parse(speed.substr(speed.find('-') + 1));
  } else if (const double number = leading_real(speed).value_or(0); number > 0) {
    port.rate = model::LinkRate::of_whole_link(contains(speed, "M") ? number / 1000 : number);
  }
  port.rate.lanes = lanes;
  port.bits_per_second = port.rate.bits_per_second();
}

/// Of "0x000000e0 (NDR,HDR,EDR)" or "400G_4X,200G_2X", after a key that newer versions end in "(Ext.)".
std::vector<std::string_view> speeds_in(const Record& section, std::string_view key) {
  const auto line =
      std::ranges::find_if(section.lines, [&](const Line& each) { return each.key().starts_with(key); });
  if (line == section.lines.end()) return {};
  return words_of(line->value().substr(line->value().find('(') + 1), ", )");
}

model::LinkRate best_rate_in(const Record& section, bool is_ethernet) {
  constexpr unsigned kUsualLanes = 4;
  constexpr std::size_t kMaxSpeeds = 64;
  const std::vector<std::string_view> of_cable = speeds_in(section, "Supported Cable Speed");
  model::LinkRate best;
  if (of_cable.size() > kMaxSpeeds) return best;
  for (const std::string_view speed : speeds_in(section, "Enabled Link Speed")) {
    if (std::ranges::count(of_cable, speed) == 0) continue;
    model::LinkRate rate = model::LinkRate::parse(speed);
    rate.lanes = kUsualLanes;
    if (is_ethernet) {
      const double gigabits = contains(speed, "G") ? leading_real(speed).value_or(0) : 0;
      if (gigabits <= 0) continue;
      rate = model::LinkRate::of_whole_link(gigabits);
      rate.lanes = contains(speed, "_") ? model::LinkRate::parse(speed.substr(speed.find('_') + 1)).lanes : 0;
    }
    if (rate.bits_per_second() > best.bits_per_second()) best = rate;
  }
  return best;
}

void read_module_flags(const Record& section, model::ModuleReadings& module) {
  constexpr std::size_t kMaxLanes = 16;
  module.has_firmware_fault =
      section.value_of("Module FW Fault") == "1" || section.value_of("DataPath FW Fault") == "1";
  const std::vector<std::string_view> lanes = words_of(section.value_of("Tx Fault [per lane]"), ", \t");
  for (std::size_t lane = 0; lane < std::min(lanes.size(), kMaxLanes); ++lane) {
    if (lanes[lane] == "1") module.tx_fault_lanes |= 1U << lane;
  }
}

/// "3.1,2.9,3.0,3.2 [-8..4]". With a lane missing the others would get the wrong numbers, so none is kept.
model::ModuleMonitor monitor_in(Record& section, std::string_view key, double scale = 1) {
  constexpr std::size_t kMaxLanes = 16;
  const Line* line = section.find(key);
  if (line == nullptr || line->value().empty()) return {};
  const std::string_view text = line->value();
  const std::size_t open = std::min(text.find('['), text.size());
  model::ModuleMonitor monitor;
  for (const std::string_view lane : words_of(text.substr(0, open), ", \t")) {
    const std::optional<double> value = lane == "-inf" ? model::kDbmOfNoLight : leading_real(lane);
    if (!value && is_given(lane)) section.reject(*line, "numbers");
    if (!value || monitor.values.size() == kMaxLanes) return {};
    monitor.values.push_back(*value * scale);
  }
  const std::size_t dots = text.find("..", open);
  if (open < text.size() && !text.ends_with(']')) section.reject(*line, "whole limits");
  if (dots == text.npos || !text.ends_with(']')) return monitor;
  if (const auto low = leading_real(text.substr(open + 1, dots - open - 1))) monitor.low_alarm = *low * scale;
  if (const auto high = leading_real(text.substr(dots + 2))) monitor.high_alarm = *high * scale;
  return monitor;
}

model::Medium medium_in(std::string_view type, std::string_view technology) {
  if (type.starts_with("Passive")) return model::Medium::passive_copper;
  if (type.starts_with("Optical")) return model::Medium::optical;
  if (!type.starts_with("Active") || !is_given(technology)) return model::Medium::unknown;
  return contains(lower_case(technology), "copper") ? model::Medium::active_copper : model::Medium::optical;
}

void read_module_info(Record& section, HostPort& port, model::ModuleReadings& module) {
  if (section.find("Tx Power Current [dBm]") == nullptr) section.note_cut("the end of 'Module Info'");
  model::CableIdentity cable{text_if_given(section.value_of("Vendor Name")),
                             text_if_given(section.value_of("Vendor Part Number")),
                             text_if_given(section.value_of("Vendor Serial Number"))};
  cable.medium = medium_in(section.value_of("Cable Type"), section.value_of("Cable Technology"));
  if (const auto meters = leading_real(section.value_of("Transfer Distance [m]")); meters > 0)
    cable.length_meters = meters;
  if (!cable.part_number.empty() || cable.medium != model::Medium::unknown) port.cable = std::move(cable);
  read_module_flags(section, module);
  // Such a cable measures nothing, and older versions print zeros for it.
  if (section.value_of("Digital Diagnostic Monitoring") == "No") return;
  module.celsius = monitor_in(section, "Temperature [C]");
  module.volts = monitor_in(section, "Voltage [mV]", 1e-3);
  module.bias_milliamps = monitor_in(section, "Bias Current [mA]");
  module.rx_dbm = monitor_in(section, "Rx Power Current [dBm]");
  module.tx_dbm = monitor_in(section, "Tx Power Current [dBm]");
  const auto is_whole = [](double value) { return value == std::round(value); };
  module.has_rounded_powers =
      !module.rx_dbm.values.empty() && std::ranges::all_of(module.rx_dbm.values, is_whole) &&
      std::ranges::all_of(module.tx_dbm.values, is_whole) && is_whole(module.rx_dbm.low_alarm.value_or(0));
}

std::optional<std::uint64_t> count_in(Record& section, std::string_view key) {
  const Line* line = section.find(key);
  return line == nullptr || line->value().starts_with("N/A") ? std::nullopt : section.number_in(*line);
}

std::optional<double> error_rate_in(Record& section, std::string_view key) {
  // "15E-255" stands for no errors.
  constexpr double kBelowAnyRate = 1e-100;
  const Line* line = section.find(key);
  if (line == nullptr || line->value().starts_with("N/A")) return std::nullopt;
  const double rate = real_number(first_word(line->value())).value_or(2);
  if (rate <= 1) return rate < kBelowAnyRate ? 0 : rate;
  section.reject(*line, "a bit error rate");
  return std::nullopt;
}

void read_physical_counters(Record& section, HostPort& port, model::BitErrorRates& rates) {
  constexpr double kMaxMinutes = 5e7;
  if (section.find("Raw Physical BER") == nullptr) section.note_cut("'Raw Physical BER'");
  rates.raw = error_rate_in(section, "Raw Physical BER");
  rates.effective = error_rate_in(section, "Effective Physical BER");
  rates.symbol = error_rate_in(section, "Symbol BER");
  rates.effective_errors = count_in(section, "Effective Physical Errors");
  rates.symbol_errors = count_in(section, "Symbol Errors");
  if (const double minutes = leading_real(section.value_of("Time Since Last Clear [Min]")).value_or(-1);
      minutes >= 0 && minutes < kMaxMinutes)
    rates.since_clear = std::chrono::seconds(std::llround(minutes * 60));
  if (const auto count = count_in(section, "Link Down Counter"))
    port.counters[port.is_ethernet() ? "link_down_events" : "link_downed"] = *count;
  if (const auto count = count_in(section, "Link Error Recovery Counter"))
    port.counters["link_error_recovery"] = *count;
}

/// "Bin 3 : [3]  177" or "Bin 1 : [2:3],40"
std::vector<model::FecBin> histogram_in(Record& section) {
  constexpr std::uint64_t kMaxSymbols = 255;
  std::vector<model::FecBin> bins;
  for (const Line& line : section.lines) {
    if (!line.key().starts_with("Bin ") || contains(line.value(), "N/A")) continue;
    const std::vector<std::string_view> parts = words_of(line.value(), "[]:-, \t");
    const bool has_parts = parts.size() == 2 || parts.size() == 3;
    const auto part = [&](std::size_t index) {
      return has_parts ? whole_number(parts[index]) : std::nullopt;
    };
    const std::uint64_t low = part(0).value_or(UINT64_MAX);
    const std::uint64_t high = part(parts.size() - 2).value_or(UINT64_MAX);
    if (const auto count = part(parts.size() - 1); count && low <= high && high <= kMaxSymbols) {
      bins.push_back({static_cast<unsigned>(low), static_cast<unsigned>(high), *count});
    } else {
      section.reject(line, "a range and a count");
    }
  }
  std::ranges::stable_sort(bins, {}, &model::FecBin::min_symbols);
  return bins;
}

std::optional<model::VendorCode> vendor_code_in(std::string_view number, std::string_view text) {
  model::VendorCode code{.text = text_if_given(text)};
  if (const auto value = parse_count(first_word(number), 0, UINT32_MAX))
    code.code = static_cast<unsigned>(*value);
  return code.code || !code.text.empty() ? std::optional(code) : std::nullopt;
}

/// "16G-Gen 4 (32G-Gen 5)" and "8X (16X)": as it runs, and as it is enabled.
void read_pcie_info(Record& section, model::HostAdapter& adapter) {
  const auto pair_in = [&](std::string_view key) {
    const std::string_view text = section.value_of(key);
    return std::pair(std::clamp(leading_real(text).value_or(0), 0.0, 256.0),
                     std::clamp(leading_real(text.substr(text.find('(') + 1)).value_or(0), 0.0, 256.0));
  };
  const auto [speed, max_speed] = pair_in("Link Speed Active (Enabled)");
  const auto [lanes, max_lanes] = pair_in("Link Width Active (Enabled)");
  adapter.has_unknown_ports = true;
  if (speed == 0 || lanes == 0) return section.note_cut("the speed or the width of the PCIe link");
  adapter.pcie = {adapter.pci_address, static_cast<unsigned>(lanes), static_cast<unsigned>(max_lanes), speed,
                  max_speed};
}

}  // namespace

void read_mlxlink(const MlxlinkSections& sections, Record& record) {
  const auto read = [&](std::string_view title, auto with) {
    const auto found = sections.find(title);
    if (found == sections.end()) return;
    // NOLINTNEXTLINE(misc-const-correctness): most readers change it
    Record section{found->second, record.target, record.reading, record.report};
    with(section);
  };
  Sighting& sighting = record.add_for_target();
  model::HostAdapter& adapter = sighting.adapter;
  record.report.is_remote = record.target.is_remote();
  if (!sections.contains(kOperationalInfo))
    return read(kPcieOperationalInfo, [&](Record& section) { read_pcie_info(section, adapter); });

  HostPort& port = adapter.ports.emplace_back(HostPort{.was_singled_out = true});
  model::PhysicalLayer& physical = port.physical.emplace();
  bool lists_infiniband_speeds = false;
  bool has_recommendation = false;
  read("Supported Info", [&](const Record& section) {
    lists_infiniband_speeds =
        std::ranges::any_of(section.lines, [](const Line& line) { return contains(line.value(), "DR"); });
  });
  read(kOperationalInfo, [&](Record& section) { read_link_state(section, lists_infiniband_speeds, port); });
  read("Supported Info",
       [&](const Record& section) { port.best_rate = best_rate_in(section, port.is_ethernet()); });
  read("Troubleshooting Info", [&](const Record& section) {
    has_recommendation = section.find("Recommendation") != nullptr;
    physical.status = vendor_code_in(section.value_of("Status Opcode"), section.value_of("Recommendation"));
  });
  read("Tool Information", [&](const Record& section) {
    adapter.firmware = text_if_given(section.value_of("Firmware Version"));
  });
  read("Module Info", [&](Record& section) { read_module_info(section, port, physical.module); });
  read("Physical Counters and BER Info",
       [&](Record& section) { read_physical_counters(section, port, physical.rates); });
  read("Histogram of FEC Errors", [&](Record& section) { physical.fec_histogram = histogram_in(section); });
  // Someone may have left that section out, but then a later one shows that the output went on.
  const bool goes_on = has_recommendation || port.cable || !physical.rates.empty();
  if (port.state.empty() || !goes_on) record.note_cut("the link's state or 'Troubleshooting Info'");
  // A loop over all ports also meets those that are not meant to be up.
  constexpr unsigned kUnplugged = 1024;
  if (port.physical_state == "Disabled" || (physical.status && physical.status->code == kUnplugged))
    port.was_singled_out = false;
}

}  // namespace fabscope::importers::host_tools
