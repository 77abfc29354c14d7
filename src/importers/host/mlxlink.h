// What mlxlink's text and its JSON have in common: sections of keys and values.
#pragma once

#include <map>

#include "importers/host/tool.h"

namespace fabscope::importers::host_tools {

inline constexpr std::string_view kOperationalInfo = "Operational Info";
inline constexpr std::string_view kPcieOperationalInfo = "PCIe Operational (Enabled) Info";

/// By title. Each line is "key : value", with commas between the values of lanes.
using MlxlinkSections = std::map<std::string, std::vector<Line>, std::less<>>;

/// Adds a sighting for the record's target.
void read_mlxlink(const MlxlinkSections& sections, Record& record);

}  // namespace fabscope::importers::host_tools
