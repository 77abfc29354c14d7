// Columns of text, aligned.
#pragma once

#include <string>
#include <vector>

#include "report/style.h"

namespace fabscope::report {

class Table {
 public:
  struct Column {
    std::string title;
    bool is_number = true;
  };

  explicit Table(std::vector<Column> columns);

  /// One printable cell for each column.
  void add_row(std::vector<std::string> cells);
  [[nodiscard]] std::string text(const Style& style) const;

 private:
  [[nodiscard]] std::string line(const std::vector<std::string>& cells) const;

  std::vector<Column> columns_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;  ///< the titles first
};

}  // namespace fabscope::report
