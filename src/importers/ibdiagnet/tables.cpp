#include "importers/ibdiagnet/tables.h"

#include <fmt/format.h>

#include <atomic>
#include <charconv>

#include "base/os/pipeline.h"
#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::importers {
namespace {

/// Descriptions are not escaped, so a quote ends its cell only before a separator.
std::size_t end_of_quoted_cell(std::string_view line, std::size_t start, char separator) {
  const std::array ending{'"', separator};
  const std::size_t end = line.find(std::string_view(ending.data(), ending.size()), start + 1);
  return end == std::string_view::npos ? line.size() : end + 1;
}

bool has_no_cells(std::string_view line) {
  return line.find_first_not_of(",;\t\" ") == std::string_view::npos;
}

/// Some lines of the file, without the rows of the tables that are not wanted.
struct LineBatch {
  struct Line {
    enum class Type : std::uint8_t { start, header, row, end, promise_of_index };

    Type type = Type::row;
    std::uint64_t number = 0;
    /// Where it ends in `text` and in `cells`. Of a START or END line, `text` has only the table's name.
    std::size_t text_end = 0;
    std::size_t cells_end = 0;
  };

  std::vector<Line> lines;
  std::string text;
  std::vector<TableCell> cells;
};

/// The first stage, which reads lines and splits them.
class LineSplitter {
 public:
  LineSplitter(Lines& lines, const TableVisitor& visitor) : lines_(lines), visitor_(visitor) {}

  /// False at the end of the file.
  bool fill(LineBatch& batch) {
    constexpr std::size_t kBatchBytes = 1 << 16;
    batch.lines.clear();
    batch.text.clear();
    batch.cells.clear();
    while (batch.text.size() + batch.lines.size() < kBatchBytes) {
      const std::optional<std::string_view> line = lines_.next();
      if (!line) return false;
      // Rows begin with a GUID, and are by far the commonest lines.
      if (line->starts_with("0x") || !take_mark(*line, batch)) take_row(*line, batch);
    }
    return true;
  }

 private:
  using Type = LineBatch::Line::Type;

  void add(Type type, std::string_view text, LineBatch& batch) {
    batch.text += text;
    batch.lines.push_back({type, lines_.number(), batch.text.size(), batch.cells.size()});
  }

  bool take_mark(std::string_view line, LineBatch& batch) {
    const auto started = table_marked(line, "START_");
    if (const auto table = started ? started : table_marked(line, "END_")) {
      add(started ? Type::start : Type::end, *table, batch);
      awaits_header_ = is_wanted_ = started && visitor_.wants(*table);
      return true;
    }
    if (line.find("# INDEX_TABLE") <= 1) add(Type::promise_of_index, "", batch);
    return line.starts_with('#') || has_no_cells(line);
  }

  void take_row(std::string_view line, LineBatch& batch) {
    // The last line of a file that is cut short may have lost digits.
    if (!is_wanted_ || lines_.is_unterminated()) return;
    if (std::exchange(awaits_header_, false)) {
      separator_ = separator_of(line);
      return add(Type::header, line, batch);
    }
    split_row(line, separator_, batch.cells);
    add(Type::row, line, batch);
  }

  Lines& lines_;
  const TableVisitor& visitor_;
  char separator_ = ',';
  bool is_wanted_ = false;
  bool awaits_header_ = false;
};

/// The second stage, which hands the rows to the visitor.
class TableReader {
 public:
  TableReader(topology::Reading& reading, const TableVisitor& visitor)
      : reading_(reading), visitor_(visitor) {}

  void take(const LineBatch& batch) {
    using Type = LineBatch::Line::Type;
    LineBatch::Line before;
    for (const LineBatch::Line& line : batch.lines) {
      if (reading_.has_given_up()) return;
      reading_.line_in_hand = line.number;
      const auto text = std::string_view(batch.text).substr(before.text_end, line.text_end - before.text_end);
      switch (line.type) {
        case Type::start: start(text); break;
        case Type::header: take_header(text); break;
        case Type::row:
          take_row(
              {text, std::span(batch.cells).subspan(before.cells_end, line.cells_end - before.cells_end)});
          break;
        case Type::end: end(text); break;
        case Type::promise_of_index: awaits_index_ = true; break;
      }
      before = line;
    }
  }

  /// False if the file is not whole.
  bool finish() {
    reading_.line_in_hand.reset();
    if (reading_.has_given_up()) return false;
    if (table_.empty() && !awaits_index_) return true;
    reading_.note_cut_at_line(table_.empty() ? "before its INDEX_TABLE" : "in the table " + table_);
    return false;
  }

 private:
  void start(std::string_view table) {
    if (table == first_table_)
      return reading_.give_up("a second database starts here; give each as a file of its own");
    if (!table_.empty()) reading_.reject(fmt::format("the table {} has no END line", table_));
    table_ = table;
    if (table == "RUN_INFO" || table == "NODES") first_table_ = first_table_.empty() ? table_ : first_table_;
    read_row_ = nullptr;
  }

  void end(std::string_view table) {
    if (table != table_) reading_.reject(fmt::format("the table {} has no START line", table));
    if (table == table_) visitor_.end(table_);
    if (table == "INDEX_TABLE") awaits_index_ = false;
    table_.clear();
  }

  void take_header(std::string_view line) {
    columns_ = cells_of(line, separator_of(line));
    read_row_ = visitor_.start(table_, TableHeader(columns_));
  }

  void take_row(const TableRow& row) {
    if (!read_row_) return;
    if (row.size() < columns_.size())
      return reading_.reject(
          fmt::format("this row of {} has {} of its {} cells", table_, row.size(), columns_.size()));
    read_row_(row);
    if (const Column bad = row.bad_column)
      reading_.reject(fmt::format("{:.40} in {} is not a number", columns_[*bad], table_));
  }

  topology::Reading& reading_;
  const TableVisitor& visitor_;
  /// Empty between tables.
  std::string table_;
  /// Of those that a database has only once.
  std::string first_table_;
  std::vector<std::string> columns_;
  ReadRow read_row_;
  /// The file has said that it ends with an index.
  bool awaits_index_ = false;
};

/// The cell that begins at `start`.
TableCell cell_at(std::string_view line, std::size_t start, char separator) {
  const char* const first = line.data() + start;
  const char* const last = line.data() + line.size();
  const bool is_hex = last - first > 2 && first[0] == '0' && first[1] == 'x';
  TableCell cell;
  const auto [after, error] =
      is_hex ? std::from_chars(first + 2, last, cell.value, 16) : std::from_chars(first, last, cell.value);
  auto end = static_cast<std::size_t>(after - line.data());
  if (error == std::errc() && (after == last || *after == separator)) {
    cell.type = is_hex ? TableCell::Type::hexadecimal : TableCell::Type::decimal;
  } else {
    if (first != last && *first == '"') end = end_of_quoted_cell(line, start, separator);
    while (end < line.size() && line[end] != separator) ++end;
  }
  cell.end = static_cast<std::uint32_t>(end);
  return cell;
}

}  // namespace

std::string plain_name(std::string_view name) {
  std::string plain = lower_case(name);
  std::erase_if(plain, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return plain;
}

TableHeader::TableHeader(std::span<const std::string> cells) {
  std::ranges::transform(cells, std::back_inserter(names), plain_name);
}

Column TableHeader::find(std::initializer_list<std::string_view> any_of) const {
  for (const std::string_view name : any_of) {
    const auto found = std::ranges::find(names, plain_name(name));
    if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  }
  return std::nullopt;
}

void split_row(std::string_view line, char separator, std::vector<TableCell>& cells) {
  for (std::size_t start = 0; start <= line.size(); start = cells.back().end + 1) {
    // Most cells of the largest tables are a single digit.
    if (start + 1 < line.size() && line[start + 1] == separator && line[start] >= '0' && line[start] <= '9') {
      cells.push_back({static_cast<std::uint64_t>(line[start] - '0'), static_cast<std::uint32_t>(start + 1),
                       TableCell::Type::decimal});
    } else {
      cells.push_back(cell_at(line, start, separator));
    }
  }
}

std::string_view TableRow::text(Column column) const {
  if (!column) return {};
  const std::size_t start = *column == 0 ? 0 : cells_[*column - 1].end + 1;
  const std::string_view cell = trimmed(line_.substr(start, cells_[*column].end - start));
  return cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"') ? cell.substr(1, cell.size() - 2)
                                                                          : cell;
}

std::uint64_t TableRow::unusual_number(std::size_t column) const {
  const std::string_view cell = text(column);
  if (cell == "N/A" || cell == "-1") return kNoValue;
  const bool is_hex = cell.starts_with("0x") || cell.starts_with("0X");
  if (const auto value = whole_number(cell.substr(is_hex ? 2 : 0), is_hex ? 16 : 10)) return *value;
  // A spreadsheet saves a large number as 2.99196E+11.
  if (const auto rounded = real_number(cell))
    return *rounded < 0x1p64 ? static_cast<std::uint64_t>(*rounded) : UINT64_MAX;
  const std::string name = plain_name(cell);
  if (!bad_column && !name.empty() && name != "na" && cell != "-2") bad_column = column;
  return kNoValue;
}

std::optional<std::string_view> table_marked(std::string_view line, std::string_view mark) {
  constexpr std::size_t kLongestName = 200;
  if (line.starts_with('"')) line.remove_prefix(1);
  if (!line.starts_with(mark)) return std::nullopt;
  line.remove_prefix(mark.size());
  const std::string_view name = line.substr(0, line.find_first_of(",;\t\" "));
  if (name.empty() || name.size() > kLongestName || !has_no_cells(line.substr(name.size())))
    return std::nullopt;
  return name;
}

bool read_tables(topology::Reading& reading, const TableVisitor& visitor) {
  LineSplitter splitter(reading.lines(), visitor);
  TableReader reader(reading, visitor);
  std::atomic<bool> has_given_up = false;
  run_pipeline<LineBatch>([&](LineBatch& batch) { return splitter.fill(batch) && !has_given_up; },
                          [&](const LineBatch& batch) {
                            reader.take(batch);
                            has_given_up = reading.has_given_up();
                          });
  return reader.finish();
}

}  // namespace fabscope::importers
