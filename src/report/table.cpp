#include "report/table.h"

#include <algorithm>

namespace fabscope::report {

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), widths_(columns_.size()) {
  std::vector<std::string> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) titles.push_back(column.title);
  add_row(std::move(titles));
}

void Table::add_row(std::vector<std::string> cells) {
  for (std::size_t column = 0; column < widths_.size(); ++column)
    widths_[column] = std::max(widths_[column], cells.at(column).size());
  rows_.push_back(std::move(cells));
}

std::string Table::line(const std::vector<std::string>& cells) const {
  std::string out;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const std::size_t padding = widths_[column] - cells[column].size();
    out.append(columns_[column].is_number ? padding : 0, ' ').append(cells[column]);
    out.append((columns_[column].is_number ? 0 : padding) + 2, ' ');
  }
  return out.erase(out.find_last_not_of(' ') + 1);
}

std::string Table::text(const Style& style) const {
  std::string out;
  for (const auto& row : rows_)
    out += (out.empty() ? style.paint(Style::Colour::bold, line(row)) : line(row)) + '\n';
  return out;
}

}  // namespace fabscope::report
