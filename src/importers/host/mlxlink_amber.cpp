// The table that `mlxlink --amber_collect` writes. Of mlxlink's outputs it alone says why a link last went
// down.
#include <fmt/format.h>

#include "importers/host/mlxlink.h"

namespace fabscope::importers::host_tools {
namespace {

/// A column, and where mlxlink's text has the same value.
struct AmberColumn {
  std::string_view name;
  std::string_view section;
  std::string_view key;
};

constexpr std::string_view kCounters = "Physical Counters and BER Info";
constexpr auto kAmberColumns = std::to_array<AmberColumn>({
    {"Phy_Manager_State", kOperationalInfo, "State"},
    {"Link_Speed_Active", kOperationalInfo, "Speed"},
    {"Ethernet_Protocol_Active", kOperationalInfo, "Speed"},
    {"Link_Width_Active", kOperationalInfo, "Width"},
    {"Active_FEC", kOperationalInfo, "FEC"},
    {"Protocol", kOperationalInfo, "Protocol"},
    {"Advanced_Status_Opcode", "Troubleshooting Info", "Status Opcode"},
    {"Status_Message", "Troubleshooting Info", "Recommendation"},
    {"Device_FW_Version", "Tool Information", "Firmware Version"},
    {"Time_since_last_clear_[Min]", kCounters, "Time Since Last Clear [Min]"},
    {"Raw_BER", kCounters, "Raw Physical BER"},
    {"Effective_BER", kCounters, "Effective Physical BER"},
    {"Symbol_BER", kCounters, "Symbol BER"},
    {"Effective_Errors", kCounters, "Effective Physical Errors"},
    {"Symbol_Errors", kCounters, "Symbol Errors"},
    {"Link_Down", kCounters, "Link Down Counter"},
});

bool starts_amber_table(std::string_view line) {
  return contains(line, "amBer_Version") && contains(line, "Phy_Manager_State");
}

void read_amber_row(const Line& line, const std::function<std::string(std::string_view)>& cell,
                    Record& table) {
  MlxlinkSections sections;
  for (const auto& [name, section, key] : kAmberColumns) {
    const std::string value = cell(name);
    // Each port has only one of the two speeds.
    if (value.empty() || (value == "N/A" && key == "Speed")) continue;
    const bool lacks_prefix = name == "Link_Speed_Active" && !value.starts_with("IB-");
    sections[std::string(section)].push_back(
        {line.number, fmt::format("{} : {}{}", key, lacks_prefix ? "IB-" : "", value)});
  }
  if (!sections.contains(kOperationalInfo)) return table.reject(line, "a port's state");
  Target target = target_in(cell("Device_Description"));
  if (target.empty()) target = table.target;
  target.port = static_cast<unsigned>(topology::Scanner(cell("Port_Number")).decimal(UINT8_MAX).value_or(0));
  Record row{std::span(&line, 1), target, table.reading, table.report};
  read_mlxlink(sections, row);
  model::HostAdapter& adapter = table.report.sightings.back().adapter;
  adapter.guid = Guid::parse(cell("Node_GUID")).value_or(Guid{});
  if (auto& physical = adapter.ports.back().physical)
    physical->last_down_reason = {.text = cell("local_reason_opcode")};
}

void read_amber_table(Record& record) {
  const char separator = separator_of(record.lines.front().text);
  const std::vector<std::string> names = cells_of(record.lines.front().text, separator);
  if (record.lines.size() == 1) record.note_cut("its first row");
  for (const Line& line : record.lines.subspan(1)) {
    const std::vector<std::string> cells = cells_of(line.text, separator);
    if (cells.size() < names.size()) {
      record.reading.reject(line.number,
                            fmt::format("this row has {} of its {} cells", cells.size(), names.size()));
      continue;
    }
    const auto cell = [&](std::string_view name) {
      const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
      return index < names.size() ? cells[index] : std::string();
    };
    read_amber_row(line, cell, record);
  }
}

}  // namespace

const Tool kMlxlinkAmber{"mlxlink", Scope::detail, starts_amber_table, read_amber_table};

}  // namespace fabscope::importers::host_tools
