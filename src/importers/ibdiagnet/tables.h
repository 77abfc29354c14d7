// The tables of ibdiagnet's database: each lies between START_NAME and END_NAME, under a row of column names.
#pragma once

#include <functional>

#include "topology/reading.h"

namespace fabscope::importers {

/// Where a column is in its table's rows. Nothing if the table lacks it.
using Column = std::optional<std::size_t>;

/// In lower case, and with letters and digits only. Versions spell a name in several ways.
std::string plain_name(std::string_view name);

class TableHeader {
 public:
  explicit TableHeader(std::span<const std::string> cells);

  /// The first of `any_of` that the table has.
  [[nodiscard]] Column find(std::initializer_list<std::string_view> any_of) const;
  [[nodiscard]] Column find(std::string_view name) const { return find({name}); }

  /// By `plain_name`.
  std::vector<std::string> names;
};

/// Nearly all cells are numbers, which are worked out as a row is split.
struct TableCell {
  enum class Type : std::uint8_t { other, decimal, hexadecimal };

  std::uint64_t value = 0;
  /// Where it ends in its line.
  std::uint32_t end = 0;
  Type type = Type::other;
};

/// Adds the cells of one line to `cells`.
void split_row(std::string_view line, char separator, std::vector<TableCell>& cells);

/// It borrows a line and its cells.
class TableRow {
 public:
  static constexpr std::uint64_t kNoValue = 0xfffffffffffffffe;

  TableRow(std::string_view line, std::span<const TableCell> cells) : line_(line), cells_(cells) {}

  [[nodiscard]] std::size_t size() const { return cells_.size(); }
  /// Without its quotes. Empty for a column that the table lacks.
  [[nodiscard]] std::string_view text(Column column) const;
  /// Decimal, or hexadecimal after "0x". Nothing for ibdiagnet's ways of saying "no value".
  [[nodiscard]] std::optional<std::uint64_t> number(const Column& column) const {
    const std::uint64_t value = number_or_no_value(column);
    return value == kNoValue ? std::nullopt : std::optional(value);
  }
  /// The same, and quicker in a loop over many columns.
  [[nodiscard]] std::uint64_t number_or_no_value(const Column& column) const {
    if (!column) return kNoValue;
    return cells_[*column].type != TableCell::Type::other ? cells_[*column].value : unusual_number(*column);
  }
  [[nodiscard]] std::optional<Guid> guid(Column column) const {
    if (column && cells_[*column].type == TableCell::Type::hexadecimal) return Guid{cells_[*column].value};
    return Guid::parse(text(column));
  }

  /// The first column in which `number` met something that is no number.
  mutable Column bad_column;

 private:
  [[nodiscard]] std::uint64_t unusual_number(std::size_t column) const;

  std::string_view line_;
  std::span<const TableCell> cells_;
};

using ReadRow = std::function<void(const TableRow& row)>;

struct TableVisitor {
  /// It may be called on another thread than the rest.
  std::function<bool(std::string_view table)> wants;
  /// Null passes the table's rows over.
  std::function<ReadRow(std::string_view table, const TableHeader& header)> start;
  /// Only for a table that has its END line.
  std::function<void(std::string_view table)> end;
};

/// The name in "START_NAME" or "END_NAME", which a spreadsheet may follow with empty cells.
std::optional<std::string_view> table_marked(std::string_view line, std::string_view mark);

/// Reports bad rows, and a file that is cut short, for which it gives false. No message quotes a cell, since
/// some hold keys.
bool read_tables(topology::Reading& reading, const TableVisitor& visitor);

}  // namespace fabscope::importers
