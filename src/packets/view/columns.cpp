#include "packets/view/columns.h"

#include <utility>

namespace fabscope::packets {

Result<Columns> Columns::parse(const std::vector<std::string>& lists) {
  constexpr std::string_view kSeparators = ",; \t\r\n";
  Columns columns;
  for (const std::string_view list : lists) {
    for (std::size_t start = list.find_first_not_of(kSeparators); start != std::string_view::npos;) {
      const std::size_t end = list.find_first_of(kSeparators, start);
      const auto field = find_field(list.substr(start, end - start));
      if (!field) return fail(field.error());
      columns.fields_.push_back(*field);
      start = list.find_first_not_of(kSeparators, end);
    }
  }
  if (columns.fields_.empty()) return fail("no field is named");
  return columns;
}

void Columns::append(TextBuffer& out, const Decoded& decoded) const {
  bool first_column = true;
  for (const NamedField* field : fields_) {
    if (!std::exchange(first_column, false)) out << '\t';
    bool first_value = true;
    field->for_each(decoded, [&](const Value& value) {
      if (!std::exchange(first_value, false)) out << ',';
      out << value;
    });
  }
}

}  // namespace fabscope::packets
