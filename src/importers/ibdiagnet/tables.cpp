#include "importers/ibdiagnet/tables.h"

#include <fmt/format.h>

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

class TableReader {
 public:
  TableReader(topology::Reading& reading, const TableVisitor& visitor)
      : reading_(reading), visitor_(visitor) {}

  bool read() {
    while (const auto line = reading_.next()) {
      // Rows begin with a GUID, and are by far the commonest lines.
      if (line->starts_with("0x") || !take_mark(*line)) take_row(*line);
    }
    if (!table_.empty()) return cut("in the table " + table_);
    return !awaits_index_ || cut("before its INDEX_TABLE");
  }

 private:
  bool cut(const std::string& where) {
    reading_.note_cut_at_line(where);
    return false;
  }

  bool take_mark(std::string_view line) {
    if (const auto started = table_marked(line, "START_")) {
      if (!table_.empty()) reading_.reject(fmt::format("the table {} has no END line", table_));
      table_ = *started;
      awaits_header_ = visitor_.wants(table_);
      read_row_ = nullptr;
      return true;
    }
    if (const auto ended = table_marked(line, "END_")) {
      if (*ended != table_) reading_.reject(fmt::format("the table {} has no START line", *ended));
      if (*ended == table_) visitor_.end(table_);
      if (*ended == "INDEX_TABLE") awaits_index_ = false;
      table_.clear();
      awaits_header_ = false;
      read_row_ = nullptr;
      return true;
    }
    if (table_.empty() && line.find("# INDEX_TABLE") <= 1) awaits_index_ = true;
    return line.starts_with('#') || has_no_cells(line);
  }

  void take_row(std::string_view line) {
    if (std::exchange(awaits_header_, false)) {
      separator_ = separator_of(line);
      columns_ = cells_of(line, separator_);
      read_row_ = visitor_.start(table_, TableHeader(columns_));
      return;
    }
    // The last line of a file that is cut short may have lost digits.
    if (!read_row_ || reading_.lines().is_unterminated()) return;
    row_.split(line, separator_);
    if (row_.size() < columns_.size())
      return reading_.reject(
          fmt::format("this row of {} has {} of its {} cells", table_, row_.size(), columns_.size()));
    read_row_(row_);
    if (row_.bad_column)
      reading_.reject(fmt::format("{:.40} in {} is not a number", columns_[*row_.bad_column], table_));
  }

  topology::Reading& reading_;
  const TableVisitor& visitor_;
  /// Empty between tables.
  std::string table_;
  std::vector<std::string> columns_;
  char separator_ = ',';
  ReadRow read_row_;
  TableRow row_;
  bool awaits_header_ = false;
  /// The file has said that it ends with an index.
  bool awaits_index_ = false;
};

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

void TableRow::split(std::string_view line, char separator) {
  cells_.clear();
  bad_column.reset();
  for (std::size_t start = 0; start <= line.size();) {
    std::size_t end = start;
    if (end < line.size() && line[end] == '"') end = end_of_quoted_cell(line, start, separator);
    while (end < line.size() && line[end] != separator) ++end;
    cells_.emplace_back(line.begin() + start, line.begin() + end);
    start = end + 1;
  }
}

std::string_view TableRow::text(Column column) const {
  const std::string_view cell = column ? trimmed(cells_[*column]) : std::string_view();
  return cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"') ? cell.substr(1, cell.size() - 2)
                                                                          : cell;
}

std::optional<std::uint64_t> TableRow::longer_number(std::size_t column) const {
  constexpr std::uint64_t kNoValue = 0xfffffffffffffffe;
  if (const auto plain = whole_number(cells_[column])) return plain == kNoValue ? std::nullopt : plain;
  const std::string_view cell = text(column);
  const bool is_hex = cell.starts_with("0x") || cell.starts_with("0X");
  if (const auto value = whole_number(cell.substr(is_hex ? 2 : 0), is_hex ? 16 : 10))
    return value == kNoValue ? std::nullopt : value;
  // A spreadsheet saves a large number as 2.99196E+11.
  if (const auto rounded = real_number(cell))
    return *rounded < 0x1p64 ? static_cast<std::uint64_t>(*rounded) : UINT64_MAX;
  const std::string name = plain_name(cell);
  if (!bad_column && !name.empty() && name != "na" && cell != "-1" && cell != "-2") bad_column = column;
  return std::nullopt;
}

std::optional<Guid> TableRow::guid(Column column) const { return Guid::parse(text(column)); }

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
  return TableReader(reading, visitor).read();
}

}  // namespace fabscope::importers
