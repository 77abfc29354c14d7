// mlxlink and mstlink as text: underlined titles, each with its lines.
#include "importers/host/mlxlink.h"

namespace fabscope::importers::host_tools {
namespace {

bool starts_mlxlink_text(std::string_view line) {
  return line == kOperationalInfo || line == kPcieOperationalInfo;
}

void read_mlxlink_text(Record& record) {
  MlxlinkSections sections;
  std::vector<Line>* section = nullptr;
  for (const Line& line : record.lines) {
    if (line.text.starts_with('-')) continue;
    // The title stays among the lines, so that a section that is cut after it has a line to name.
    if (section == nullptr || !contains(line.text, ":")) section = &sections[line.text];
    section->push_back(line);
  }
  read_mlxlink(sections, record);
}

}  // namespace

const Tool kMlxlinkText{"mlxlink", Scope::detail, starts_mlxlink_text, read_mlxlink_text};

}  // namespace fabscope::importers::host_tools
