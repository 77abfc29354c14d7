#include "report/csv.h"

#include "base/text.h"

namespace fabscope::report {

std::string csv_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  if (text.find_first_of(",\"\r\n") == std::string_view::npos) return cell.append(text);
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return '"' + cell + '"';
}

std::string printable_csv_cell(std::string_view text) {
  std::string shown;
  for (std::size_t quote = text.find('"'); quote != std::string_view::npos; quote = text.find('"')) {
    shown += printable(text.substr(0, quote)) + '"';
    text.remove_prefix(quote + 1);
  }
  return csv_cell(shown + printable(text));
}

}  // namespace fabscope::report
