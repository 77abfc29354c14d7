// A cabling plan saved from a spreadsheet: one row for each cable. Every other row is named.
#include <algorithm>
#include <span>
#include <unordered_set>
#include <utility>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "importers/fabric/formats.h"
#include "importers/fabric/plan_header.h"
#include "topology/plan/cells.h"

namespace fabscope::importers {
namespace {

using topology::has_unit_of_bytes;
using topology::is_row_number;
using topology::means_nothing;
using topology::planned_lanes;
using topology::planned_rate;
using topology::planned_role;
using topology::PlannedCable;
using topology::PlannedEnd;
using topology::port_name;
using topology::PortName;
using topology::without_quotes;

constexpr std::size_t kMaxPlanTitleLines = 100;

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

/// A header for rails has as many numbers as a cable has, but none in its first cell.
bool may_head_rails(std::string_view row) {
  return row.find("ail") != std::string_view::npos &&
         row.find_first_of(",;\t|") < row.find_first_of("0123456789");
}

/// What people write for "the same as above".
bool is_ditto(std::string_view cell) {
  return cell == "\"" || cell == "''" || cell == "\u201c" || cell == "\u201d" || cell == "\u2033" ||
         cell == "\u3003" || cell == "ditto" || cell == "Ditto";
}

/// A ditto mark that was typed into CSV by hand would start a quoted cell. This quotes it as a spreadsheet
/// does.
std::string with_dittos_quoted(const std::string& row, const PlanHeader& header) {
  if (row.find('"') == std::string::npos) return row;
  std::string quoted;
  bool is_inside = false;
  for (std::size_t start = 0; start <= row.size();) {
    const std::size_t end = std::min(row.find(header.separator, start), row.size());
    const std::string_view piece = std::string_view(row).substr(start, end - start);
    if (start > 0) quoted += header.separator;
    if (!is_inside && trimmed(piece) == "\"") {
      quoted += R"("""")";
    } else {
      quoted += piece;
      if (is_inside || trimmed(piece).starts_with('"'))
        is_inside = is_inside != (std::ranges::count(piece, '"') % 2 == 1);
    }
    start = end + 1;
  }
  // A cell that truly starts with a separator, as "," does, would have been split in two.
  const bool was_right = !ends_inside_quotes(row, header.separator) &&
                         cells_of(row, header.separator).size() == header.headings.size() &&
                         cells_of(quoted, header.separator).size() > header.headings.size();
  return was_right ? row : quoted;
}

/// "#001", or "#A7" under "Cable". A comment has a blank or a second mark, or stands where a node or a port
/// would.
bool starts_with_label(const PlanHeader& header, std::string_view cell) {
  if (header.is_of_an_end(0) || cell.size() < 2 || cell.find_first_of(" #", 1) != std::string_view::npos)
    return false;
  const std::string& heading = header.headings.front();
  return is_row_number(cell) ||
         std::ranges::any_of(std::array{"#", "cable", "label", "id", "tag"},
                             [&](const char* word) { return heading.starts_with(word); });
}

/// Rows of one sort that are no fault, and that the user should still hear of.
struct RowTally {
  void add(std::uint64_t line) {
    if (std::exchange(last_line, line) != line && count++ == 0) first_line = line;
  }

  std::uint64_t count = 0;
  std::uint64_t first_line = 0;
  std::uint64_t last_line = 0;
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
        read_row(*header_, row);
      } else {
        pass_over(row);
      }
    }
    tell_ambiguity();
    tell(labelled_, "with a label that starts with #, read as cables and not as comments");
    tell(commented_, "with a cable's cells, passed over as comments");
    tell(dittos_, "with a ditto mark, taken as the cell above");
    tell(merged_, "with an empty cell for a node, taken as merged with the cell above");
    tell(spares_, "with only one end, passed over as spare ports");
    tell(notes_, "passed over as headings or notes");
    if (has_rates_) tell(without_rate_, "with no speed, unlike the others");
    if (plan_.size() == before && header_) reading_.note("has no cables under its header");
  }

 private:
  void tell(const RowTally& rows, std::string_view what) {
    if (rows.count > 0)
      reading_.note(
          fmt::format("{} {} (the first is line {})", counted(rows.count, "row"), what, rows.first_line),
          false);
  }

  /// A title may look like a header, so one that cannot be used counts only if no other follows at once.
  void tell_ambiguity() {
    if (ambiguity_.empty()) return;
    reading_.reject(header_line_, std::exchange(ambiguity_, {}));
    is_skipping_ = true;
  }

  /// A row with no header to read it by.
  void pass_over(const std::string& row) {
    if (is_skipping_ || count_numbered_words(row) < 2) return;
    const std::size_t filled = count_filled(cells_of(row, separator_of(row)));
    if (!ambiguity_.empty() && filled >= 3) return tell_ambiguity();
    if (filled < 4 || count_numbered_words(row) < 3) return;
    if (row.starts_with('#')) return commented_.add(line_);
    reading_.reject(line_, "this looks like a cable, and lies above the header");
  }

  /// A quoted cell may have line breaks. A stray quotation mark must not swallow the rows after it.
  std::string whole_row() {
    constexpr std::size_t kLongestCell = 1024;
    // A row may begin with an empty cell, and so with a tab.
    std::string row(reading_.lines().untrimmed());
    if (header_) row = with_dittos_quoted(row, *header_);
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
        count_numbered_words(row) >= 3 && !may_head_rails(row))
      return false;
    std::optional<PlanHeader> header = plan_header(row);
    const auto has_blank = [](const std::string& heading) { return heading.find(' ') != std::string::npos; };
    if (!header || (header_ && header->is_numbered && header->headings != header_->headings &&
                    !has_blank(header->headings[header->cables.front().ends[0].node])))
      return false;
    ambiguity_ = header->ambiguity;
    above_.assign(header->cables.size(), {});
    cells_above_.clear();
    header_ = ambiguity_.empty() ? std::move(header) : std::nullopt;
    header_row_ = row;
    header_line_ = line_;
    is_skipping_ = false;
    return true;
  }

  void read_row(const PlanHeader& header, const std::string& row) {
    std::vector<std::string> cells = cells_of(row, header.separator);
    if (count_filled(cells) < 3) {
      if (const Importer* other = other_format_of(trimmed(row), kCablingPlan))
        return reading_.give_up(
            fmt::format("this looks like {}; give that as a file of its own", other->name));
      if (auto others = cells_of(row, separator_of(row)); count_filled(others) >= 3)
        cells = std::move(others);
    }
    if (!is_for_cables(header, row, cells)) {
      above_.assign(header.cables.size(), {});
      return cells_above_.clear();
    }
    take_dittos(cells);
    if (is_unknown_header(header, cells)) {
      reading_.reject(
          line_,
          "this looks like another header, and does not say which columns are nodes and ports, so "
          "the rows under it are left; head them such as 'node A,port A,node B,port B'");
      is_skipping_ = true;
      return header_.reset();
    }
    for (std::size_t index = 0; index < header.cables.size(); ++index) {
      if (const Result<> added = add_cable(header, index, cells); !added)
        reading_.reject(line_, added.error().message);
    }
    cells_above_ = std::move(cells);
  }

  /// Any other row but an empty one or a plain comment is counted or named.
  bool is_for_cables(const PlanHeader& header, const std::string& row,
                     const std::vector<std::string>& cells) {
    if (std::ranges::all_of(cells, means_nothing) || row.find_first_not_of(" \t,;|") == std::string::npos ||
        row.starts_with("```"))
      return false;
    if (cells.front().starts_with('#') && !is_error_cell(cells.front())) {
      if (count_filled(cells) < 3 || count_numbered_words(row) < 2) return false;
      const bool is_label = starts_with_label(header, cells.front());
      (is_label ? labelled_ : commented_).add(line_);
      if (!is_label) return false;
    }
    const std::string first = lower_case(*std::ranges::find_if_not(cells, &std::string::empty));
    const Result<> whole = check_length(header, row, cells);
    if (count_filled(cells) == 1 && count_numbered_words(row) >= 3 && whole) {
      reading_.reject(line_, fmt::format("expected cells with '{}' between them", header.separator));
    } else if (first == "total" || first == "sum" || first.starts_with("total ") ||
               first.starts_with("total:")) {
      notes_.add(line_);
    } else if (!whole) {
      reading_.reject(line_, whole.error().message);
    } else {
      return true;
    }
    return false;
  }

  /// A mark with nothing above it stays, and is then no port or speed.
  void take_dittos(std::vector<std::string>& cells) {
    for (std::size_t column = 0; column < std::min(cells.size(), cells_above_.size()); ++column) {
      if (!is_ditto(cells[column]) || cells_above_[column].empty()) continue;
      cells[column] = cells_above_[column];
      dittos_.add(line_);
    }
  }

  /// A cable has a digit in some name or port, which "Leaf,Up,Spine,Down" has not.
  static bool is_unknown_header(const PlanHeader& header, const std::vector<std::string>& cells) {
    std::size_t words = 0;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (!header.is_of_an_end(column)) continue;
      if (count_numbered_words(cells[column]) > 0) return false;
      if (!means_nothing(cells[column]) && !is_ditto(cells[column])) ++words;
    }
    return words >= 3;
  }

  /// A spare port's row has its empty cells, which one that was cut short has not. Beyond the header there
  /// may be remarks, but no second cable.
  static Result<> check_length(const PlanHeader& header, std::string_view row,
                               const std::vector<std::string>& cells) {
    if (!cells.empty() && header.is_of_an_end(cells.size() - 1) && ends_inside_quotes(row, header.separator))
      return fail("a quotation mark is not closed");
    const auto& ends = header.cables.front().ends;
    const std::size_t second_node = std::max(ends[0].node, ends[1].node);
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
    return std::string(without_quotes(cells[*column]));
  }

  static Result<PlannedEnd> end_in(const std::vector<std::string>& cells, const PlanHeader::End& columns) {
    PlannedEnd end{cell_at(cells, columns.node), cell_at(cells, columns.port), columns.role,
                   planned_role(cell_at(cells, columns.stated_role))};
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

  /// That of the row's cables which has this `index` in the header.
  Result<> add_cable(const PlanHeader& header, std::size_t index, const std::vector<std::string>& cells) {
    const PlanHeader::Cable& columns = header.cables[index];
    const std::array<std::string, 2> above = std::exchange(above_[index], {});
    PlannedCable cable{reading_.source(), line_};
    bool is_merged = false;
    std::size_t ends = 0;
    for (const std::size_t side : {0U, 1U}) {
      Result<PlannedEnd> end = end_in(cells, columns.ends.at(side));
      if (!end) return fail(end.error());
      // Of cells that are merged down a column, only the first is saved.
      if (is_ditto(end->node) || (end->node.empty() && !end->port.empty())) {
        if (above.at(side).empty()) return fail("a cable needs a node at each end");
        end->node = above.at(side);
        is_merged = true;
      }
      if (!means_nothing(end->node)) ++ends;
      above_[index].at(side) = end->node;
      cable.ends.at(side) = std::move(*end);
    }
    if (ends < 2) {
      const bool is_spare_rail = header.cables.size() > 1 && count_filled(cells) > 1;
      const bool has_port = !cable.ends[0].port.empty() || !cable.ends[1].port.empty();
      (has_port || is_spare_rail ? spares_ : notes_).add(line_);
      return {};
    }
    if (is_merged) merged_.add(line_);
    read_rate(header, columns, cells, cable);
    keep(std::move(cable));
    return {};
  }

  void keep(PlannedCable cable) {
    if (plan_.size() == model::Fabric::kMaxPorts / 2) return reading_.give_up("more than 1,500,000 cables");
    for (const PlannedEnd& end : cable.ends) nodes_.insert(end.node);
    if (nodes_.size() > model::Fabric::kMaxNodes) return reading_.give_up(model::Fabric::too_many_nodes());
    plan_.push_back(std::move(cable));
  }

  /// The cable still counts if its speed cannot be read.
  void read_rate(const PlanHeader& header, const PlanHeader::Cable& columns,
                 const std::vector<std::string>& cells, PlannedCable& cable) {
    const std::string speed = cell_at(cells, columns.rate);
    if (means_nothing(speed)) return without_rate_.add(line_);
    has_rates_ = true;
    if (has_unit_of_bytes(speed) || (header.has_rates_in_bytes && real_number(speed)))
      return reading_.reject(
          line_,
          fmt::format("the speed '{}' is given in bytes, and bits may be meant; write it in Gb/s", speed));
    const unsigned lanes = planned_lanes(cell_at(cells, columns.width)).value_or(4);
    cable.rate = planned_rate(speed, lanes).value_or(model::LinkRate{});
    if (!cable.rate.bits_per_second())
      reading_.reject(line_, fmt::format("'{}' is not a speed such as HDR, 2xNDR or 400G", speed));
  }

  Reading& reading_;
  std::vector<PlannedCable>& plan_;
  std::optional<PlanHeader> header_;
  std::string header_row_;
  std::uint64_t header_line_ = 0;
  std::string ambiguity_;     ///< of that header, until it is told
  bool is_skipping_ = false;  ///< the rows under a header that cannot be used, which has been named
  std::uint64_t line_ = 0;    ///< where the row begins
  std::vector<std::array<std::string, 2>> above_;  ///< the nodes of each cable of the row above
  std::vector<std::string> cells_above_;
  std::unordered_set<std::string> nodes_;
  bool has_rates_ = false;
  RowTally labelled_;
  RowTally commented_;
  RowTally dittos_;
  RowTally merged_;
  RowTally spares_;
  RowTally notes_;
  RowTally without_rate_;
};

void read_cabling_plan(Reading& reading, Contents& contents) { PlanReader(reading, contents.plan).read(); }

std::span<const std::string> where_header_may_be(std::span<const std::string> lines) {
  return lines.first(std::min(lines.size(), kMaxPlanTitleLines));
}

/// A table of connections or of a firewall's rules has a plan's header, but its rows do not make cables.
bool is_mostly_cables(const Prefix& prefix) {
  Reading reading("", Lines(prefix.bytes));
  Contents contents;
  read_cabling_plan(reading, contents);
  if (contents.plan.empty()) return false;
  std::vector<model::Problem> ignored;
  const auto cables = std::ssize(topology::topology_from(contents.plan, {}, ignored).cables());
  return cables > 0 && 3 * (cables + 1) >= 2 * std::ranges::count_if(prefix.lines, has_content);
}

Match sniff_cabling_plan(const Prefix& prefix) {
  const std::span<const std::string> lines = where_header_may_be(prefix.lines);
  const auto header =
      std::ranges::find_if(lines, [](const std::string& line) { return plan_header(line).has_value(); });
  if (header == lines.end() || (!prefix.is_named && !is_mostly_cables(prefix))) return std::nullopt;
  return static_cast<std::size_t>(header - lines.begin()) + 1;
}

}  // namespace

const Importer kCablingPlan{"a cabling plan", Kind::plan, sniff_cabling_plan, fabric_text<read_cabling_plan>};

std::string hint_at_plan_header(std::span<const std::string> lines) {
  for (const std::string& line : where_header_may_be(lines)) {
    if (const std::string_view missing = missing_plan_column(line); !missing.empty())
      return fmt::format("; as a header, line {} has no column for {}", &line - lines.data() + 1, missing);
  }
  return {};
}

}  // namespace fabscope::importers
