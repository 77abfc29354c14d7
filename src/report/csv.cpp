#include "report/csv.h"

#include "base/text/text.h"

namespace fabscope::report {

std::string csv_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  if (text.find_first_of(",\"\r\n") == std::string_view::npos) return cell.append(text);
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return '"' + cell + '"';
}

std::string printable_csv_cell(std::string_view text) { return csv_cell(printable_but_quotes(text)); }

}  // namespace fabscope::report
