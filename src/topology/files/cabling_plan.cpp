// A cabling plan saved from a spreadsheet: one row for each cable. Every other row is named.
#include <algorithm>
#include <span>
#include <utility>

#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"
#include "topology/files/formats.h"
#include "topology/files/plan_header.h"
#include "topology/plan/cells.h"

namespace fabscope::topology {
namespace {

constexpr std::uint64_t kMaxPlanTitleLines = 100;

/// What a spreadsheet saves for a formula that failed, such as "#N/A" or "#REF!".
bool is_error_cell(std::string_view cell) {
  return cell == "#N/A" || (cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?')) &&
                            cell.find(' ') == std::string_view::npos);
}

std::size_t count_filled(const std::vector<std::string>& cells) {
  return static_cast<std::size_t>(
      std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); }));
}

/// The words of a row that have a digit. A cable has three or four, and a heading such as "Rack 12" fewer.
std::size_t count_numbered_words(std::string_view row) {
  std::size_t count = 0;
  bool is_counted = false;
  for (const char letter : row) {
    if (letter == ' ' || letter == '\t' || letter == ',' || letter == ';' || letter == '|')
      is_counted = false;
    if (letter >= '0' && letter <= '9' && !std::exchange(is_counted, true)) ++count;
  }
  return count;
}

/// What people write for "the same as above".
bool is_ditto(std::string_view cell) {
  return cell == "\"" || cell == "''" || cell == "\u201d" || cell == "\u3003" || cell == "ditto" ||
         cell == "Ditto";
}

/// Rows of one sort that are no fault, and that the user should still hear of.
struct RowTally {
  void add(std::uint64_t line) {
    if (count++ == 0) first_line = line;
  }

  std::uint64_t count = 0;
  std::uint64_t first_line = 0;
};

class PlanReader {
 public:
  PlanReader(Reading& reading, std::vector<PlannedCable>& plan) : reading_(reading), plan_(plan) {}

  void read() {
    const std::size_t before = plan_.size();
    while (reading_.next()) {
      line_ = reading_.lines().number();
      const std::string row = whole_row();
      if (take_header(row)) continue;
      if (header_) {
        read_row(row);
      } else if (const auto cells = cells_of(row, separator_of(row));
                 !row.starts_with('#') && count_filled(cells) >= 4 && count_numbered_words(row) >= 3) {
        reading_.reject(line_, "this looks like a cable, and lies above the header");
      }
    }
    tell(merged_, "with an empty cell for a node, taken as merged with the cell above");
    tell(spares_, "with only one end, passed over as spare ports");
    tell(notes_, "passed over as headings or notes");
    if (without_rate_.count < plan_.size() - before) tell(without_rate_, "with no speed, unlike the others");
    if (plan_.size() == before && header_) reading_.note("has no cables under its header");
  }

 private:
  void tell(const RowTally& rows, std::string_view what) {
    if (rows.count > 0)
      reading_.note(
          fmt::format("{} {} (the first is line {})", counted(rows.count, "row"), what, rows.first_line),
          false);
  }

  /// A quoted cell may have line breaks. A stray quotation mark must not swallow the rows after it.
  std::string whole_row() {
    constexpr std::size_t kLongestCell = 1024;
    // A row may begin with an empty cell, and so with a tab.
    std::string row(reading_.lines().untrimmed());
    const char separator = header_ ? header_->separator : separator_of(row);
    if (!ends_inside_quotes(row, separator)) return row;
    std::string joined = row;
    Lines ahead(reading_.lines().preview(kLongestCell));
    while (ends_inside_quotes(joined, separator) && ahead.next()) {
      const std::string_view more = ahead.untrimmed();
      const std::string_view inside = more.substr(0, more.find('"'));
      if (std::ranges::count(inside, separator) >= 3) return row;
      joined.append("\n").append(more);
    }
    if (ends_inside_quotes(joined, separator)) return row;
    while (ends_inside_quotes(row, separator) && reading_.lines().next())
      row.append("\n").append(reading_.lines().untrimmed());
    return row;
  }

  /// Sheets that were joined each bring their own.
  bool take_header(const std::string& row) {
    // Most rows are plainly cables, and are spared the slower look at their words.
    if (header_ && row != header_row_ && row.find_first_of("03456789") != std::string::npos &&
        count_numbered_words(row) >= 3)
      return false;
    std::optional<PlanHeader> header = plan_header(row);
    const auto has_blank = [](const std::string& heading) { return heading.find(' ') != std::string::npos; };
    if (!header || (header_ && header->is_numbered && header->headings != header_->headings &&
                    !has_blank(header->headings[header->ends[0].node])))
      return false;
    if (!header->ambiguity.empty()) reading_.give_up(header->ambiguity);
    header_ = header->ambiguity.empty() ? std::move(header) : std::nullopt;
    header_row_ = row;
    above_ = {};
    return true;
  }

  void read_row(const std::string& row) {
    if (!header_) return;
    std::vector<std::string> cells = cells_of(row, header_->separator);
    if (count_filled(cells) < 3) {
      if (auto others = cells_of(row, separator_of(row)); count_filled(others) >= 3)
        cells = std::move(others);
    }
    const std::array<std::string, 2> above = std::exchange(above_, {});
    if (std::ranges::all_of(cells, means_nothing) || row.find_first_not_of(" \t,;|") == std::string::npos)
      return;
    const std::string first = lower_case(*std::ranges::find_if_not(cells, &std::string::empty));
    if ((cells.front().starts_with('#') && !is_error_cell(cells.front())) || row.starts_with("```")) return;
    if (count_filled(cells) == 1 && count_numbered_words(row) >= 3)
      return reading_.reject(line_, fmt::format("expected cells with '{}' between them", header_->separator));
    if (first == "total" || first == "sum" || first.starts_with("total ") || first.starts_with("total:"))
      return notes_.add(line_);
    Result<> added = check_length(*header_, row, cells);
    if (added) added = add_cable(*header_, cells, above);
    if (!added) reading_.reject(line_, added.error().message);
  }

  /// A spare port's row has its empty cells, which one that was cut short has not. Beyond the header there
  /// may be remarks, but no second cable.
  static Result<> check_length(const PlanHeader& header, std::string_view row,
                               const std::vector<std::string>& cells) {
    const std::size_t second_node = std::max(header.ends[0].node, header.ends[1].node);
    if (cells.size() > 1 && cells.size() <= second_node && whole_number(cells.back()) &&
        std::cmp_less(std::ranges::count(row, separator_of(row)), second_node))
      return fail("the row ends before the cable's second node");
    const auto beyond = std::span(cells).subspan(std::min(cells.size(), header.headings.size()));
    if (std::ranges::count_if(beyond, count_numbered_words) >= 4)
      return fail("the row has more cells than the header; give each cable a row of its own");
    return {};
  }

  static std::string cell_at(const std::vector<std::string>& cells, std::optional<std::size_t> column) {
    if (!column || *column >= cells.size()) return {};
    const std::string& cell = cells[*column];
    // The apostrophe keeps a spreadsheet from taking the rest for a formula or a date.
    return cell.starts_with('\'') && !cell.ends_with('\'') ? cell.substr(1) : cell;
  }

  static Result<PlannedEnd> end_in(const std::vector<std::string>& cells, const PlanHeader::End& columns) {
    PlannedEnd end{cell_at(cells, columns.node), cell_at(cells, columns.port), columns.role};
    if (means_nothing(end.port)) end.port.clear();
    if (const std::string adapter = cell_at(cells, columns.adapter); !means_nothing(adapter)) {
      const Result<PortName> port = port_name(end);
      const bool is_number = port && port->form == PortName::Form::number;
      end.port = is_number          ? fmt::format("{}:{}", adapter, port->number)
                 : end.port.empty() ? adapter
                                    : end.port;
    }
    for (const std::string_view cell : std::array<std::string_view, 2>{end.node, end.port}) {
      if (is_error_cell(cell)) return fail("'{}' is a spreadsheet's error", cell);
      if (cell.find('\n') != std::string_view::npos || cell.find('\t') != std::string_view::npos)
        return fail("'{}' has a line break or a tab in it", cell);
    }
    return end;
  }

  Result<> add_cable(const PlanHeader& header, const std::vector<std::string>& cells,
                     const std::array<std::string, 2>& above) {
    PlannedCable cable{reading_.source(), line_};
    bool is_merged = false;
    std::size_t ends = 0;
    for (const std::size_t side : {0U, 1U}) {
      Result<PlannedEnd> end = end_in(cells, header.ends.at(side));
      if (!end) return fail(end.error());
      // Of cells that are merged down a column, only the first is saved.
      if (is_ditto(end->node) || (end->node.empty() && !end->port.empty())) {
        if (above.at(side).empty()) return fail("a cable needs a node at each end");
        end->node = above.at(side);
        is_merged = true;
      }
      if (!means_nothing(end->node)) ++ends;
      above_.at(side) = end->node;
      cable.ends.at(side) = std::move(*end);
    }
    if (ends < 2) {
      const bool has_port = !cable.ends[0].port.empty() || !cable.ends[1].port.empty();
      (has_port ? spares_ : notes_).add(line_);
      return {};
    }
    if (is_merged) merged_.add(line_);
    read_rate(header, cells, cable);
    if (plan_.size() == Builder::kMostPorts / 2) reading_.give_up("more than 1,500,000 cables");
    if (plan_.size() < Builder::kMostPorts / 2) plan_.push_back(std::move(cable));
    return {};
  }

  /// The cable still counts if its speed cannot be read.
  void read_rate(const PlanHeader& header, const std::vector<std::string>& cells, PlannedCable& cable) {
    const std::string speed = cell_at(cells, header.rate);
    if (means_nothing(speed)) return without_rate_.add(line_);
    const unsigned lanes = planned_lanes(cell_at(cells, header.width)).value_or(4);
    cable.rate = planned_rate(speed, lanes).value_or(evidence::LinkRate{});
    if (cable.rate.speed.empty())
      reading_.reject(line_, fmt::format("'{}' is not a speed such as HDR, 2xNDR or 400G", speed));
  }

  Reading& reading_;
  std::vector<PlannedCable>& plan_;
  std::optional<PlanHeader> header_;
  std::string header_row_;
  std::uint64_t line_ = 0;            ///< where the row begins
  std::array<std::string, 2> above_;  ///< the nodes of the row above
  RowTally merged_;
  RowTally spares_;
  RowTally notes_;
  RowTally without_rate_;
};

bool claims_cabling_plan(std::string_view text) { return plan_header(text).has_value(); }

void read_cabling_plan(Reading& reading, Contents& contents) { PlanReader(reading, contents.plan).read(); }

}  // namespace

const Format kCablingPlan{claims_cabling_plan, read_cabling_plan, kMaxPlanTitleLines};

}  // namespace fabscope::topology
