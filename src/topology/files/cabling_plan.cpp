// A cabling plan saved from a spreadsheet: one row for each cable.
#include "base/text.h"
#include "topology/files/formats.h"

namespace fabscope::topology {
namespace {

struct PlanColumns {
  char separator = ',';
  std::vector<std::size_t> nodes;
  std::vector<std::size_t> ports;
  std::optional<std::size_t> rate;
};

bool mentions_any(std::string_view heading, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return heading.find(word) != std::string_view::npos; });
}

/// A header has two columns for ports and two for nodes, which pair up in order.
std::optional<PlanColumns> plan_columns(std::string_view row) {
  constexpr std::size_t kLongestHeader = 4096;
  if (row.size() > kLongestHeader) return std::nullopt;
  PlanColumns columns{separator_of(row)};
  std::vector<std::size_t> sides;
  const std::vector<std::string> cells = cells_of(row, columns.separator);
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const std::string heading = lower_case(cells[index]);
    if (mentions_any(heading, {"speed", "rate"})) {
      columns.rate = index;
    } else if (mentions_any(heading, {"type", "rack", "model", "label", "location", "transport"})) {
      continue;
    } else if (mentions_any(heading, {"port", "interface"})) {
      columns.ports.push_back(index);
    } else if (mentions_any(heading, {"node", "device", "host", "switch"})) {
      columns.nodes.push_back(index);
    } else if (heading == "a" || heading == "b" || heading == "to" ||
               mentions_any(heading, {"name", "from", "source", "src", "dest", "dst", "local", "remote",
                                      "peer", "guid"})) {
      sides.push_back(index);
    }
  }
  if (columns.nodes.size() < 2) columns.nodes.insert(columns.nodes.end(), sides.begin(), sides.end());
  std::ranges::sort(columns.nodes);
  if (columns.nodes.size() != 2 || columns.ports.size() != 2) return std::nullopt;
  return columns;
}

/// "HDR", "2xNDR", or gigabits as in "400", "400G", "100 Gb/s" and "NDR200". Nothing for anything else.
std::optional<evidence::LinkRate> planned_rate(std::string_view text) {
  evidence::LinkRate rate = evidence::LinkRate::parse(text);
  if (rate.lanes == 0) rate.lanes = 4;
  if (rate.bits_per_second()) return rate;
  const auto gigabits =
      Scanner(text.substr(std::min(text.find_first_of("0123456789"), text.size()))).decimal(UINT32_MAX);
  for (const char* speed : {"DDR", "QDR", "FDR", "EDR", "HDR", "NDR", "XDR"}) {
    rate = {4, speed};
    if (rate.bits_per_second() == gigabits.value_or(0) * 1'000'000'000) return rate;
  }
  return std::nullopt;
}

bool claims_cabling_plan(std::string_view text) { return plan_columns(text).has_value(); }

void read_cabling_plan(Reading& reading, Contents& contents) {
  std::optional<PlanColumns> columns;
  std::vector<std::string> header;
  while (reading.next()) {
    // A row may begin with an empty cell, and so with a tab.
    const std::string_view row = reading.lines().untrimmed();
    if (!columns) {
      columns = plan_columns(row);
      if (columns) header = cells_of(row, columns->separator);
      continue;
    }
    std::vector<std::string> cells = cells_of(row, columns->separator);
    // One cell alone is a heading or a note.
    const auto filled = std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
    if (filled < 2 || cells == header || cells.front().starts_with('#')) continue;
    cells.resize(header.size());
    PlannedCable cable{reading.source(), reading.lines().number()};
    for (const std::size_t side : {0U, 1U})
      cable.ends.at(side) = {cells[columns->nodes[side]], cells[columns->ports[side]]};
    const auto named =
        std::ranges::count_if(cable.ends, [](const PlannedEnd& end) { return !end.node.empty(); });
    // A port with nothing at the other end is a spare.
    if (named == 1 && (cable.ends[0].port.empty() || cable.ends[1].port.empty())) continue;
    if (named < 2) {
      reading.reject("a cable needs a node at each end");
      continue;
    }
    if (const std::string speed = columns->rate ? cells[*columns->rate] : ""; !speed.empty()) {
      cable.rate = planned_rate(speed).value_or(evidence::LinkRate{});
      if (cable.rate.speed.empty())
        reading.reject(fmt::format("'{}' is not a speed such as HDR, 2xNDR or 400G", speed));
    }
    if (contents.plan.size() == Builder::kMostPorts / 2) return reading.give_up("more than 1,500,000 cables");
    contents.plan.push_back(std::move(cable));
  }
  if (contents.plan.empty()) reading.note("has no cables under its header");
}

}  // namespace

const Format kCablingPlan{claims_cabling_plan, read_cabling_plan};

}  // namespace fabscope::topology
