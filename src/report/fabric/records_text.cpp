#include <fmt/core.h>

#include "base/text/moment.h"
#include "base/text/text.h"
#include "report/fabric/records.h"

namespace fabscope::report {
namespace {

using model::RecordField;

struct ValueText {
  void operator()(std::monostate /*unknown*/) const { out << '-'; }
  void operator()(bool truth) const { out << (truth ? "yes" : "no"); }
  void operator()(std::uint64_t number) const { out << number; }
  void operator()(double number) const { out << fmt::format("{}", number); }
  void operator()(Hex number) const { out << number; }
  void operator()(Time time) const { out << moment_text(time); }
  void operator()(std::string_view word) const { out << word; }
  void operator()(const std::string& text) const { out << printable(text); }

  TextBuffer& out;
};

void append_values(TextBuffer& out, const RecordField& field) {
  if (field.values.empty()) out << '-';
  for (const model::RecordValue& value : field.values) {
    if (&value != field.values.data())
      out << (std::holds_alternative<std::uint64_t>(value) || std::holds_alternative<Hex>(value) ? " "
                                                                                                 : ", ");
    std::visit(ValueText{out}, value);
  }
}

/// A line for each element of a group of lists.
void append_elements(TextBuffer& out, std::span<const RecordField> columns) {
  for (std::size_t row = 0; row < columns.front().values.size(); ++row) {
    for (const RecordField& column : columns) {
      out << "  " << column.name << ' ';
      std::visit(ValueText{out}, column.values[row]);
    }
    out << '\n';
  }
}

}  // namespace

void RecordsText::add(const model::Record& record) {
  out_.clear();
  const bool flat = std::ranges::all_of(record, [](const RecordField& field) { return field.group.empty(); });
  if (as_table_ && flat && record.size() > 1) return add_row(record);
  if (flat && record.size() == 1) {
    append_values(out_, record.front());
    out_ << '\n';
  } else {
    add_block(record);
  }
  sink_(out_.view());
}

void RecordsText::finish() {
  if (table_) sink_(table_->text(style_));
}

void RecordsText::add_block(const model::Record& record) {
  static constexpr std::string_view kSpaces = "                                                ";
  std::size_t width = 0;
  for (const RecordField& field : record)
    width = std::max(width, field.name.size() + (field.group.empty() ? 0 : 2));
  const auto label = [&](std::string_view indent, std::string_view name) {
    out_ << indent << name
         << kSpaces.substr(0, std::max(width, name.size()) + 2 - indent.size() - name.size());
  };

  if (!std::exchange(first_, false)) out_ << '\n';
  each_member(record, [&](std::span<const RecordField> fields) {
    const RecordField& head = fields.front();
    if (!head.group.empty() && head.values.empty()) {
      label("", head.group);
      out_ << "-\n";
      return;
    }
    if (!head.group.empty()) out_ << head.group << '\n';
    if (!head.group.empty() && head.is_list) return append_elements(out_, fields);
    for (const RecordField& field : fields) {
      label(head.group.empty() ? "" : "  ", field.name);
      append_values(out_, field);
      out_ << '\n';
    }
  });
}

void RecordsText::add_row(const model::Record& record) {
  std::vector<std::string> cells;
  cells.reserve(record.size());
  for (const RecordField& field : record) {
    out_.clear();
    append_values(out_, field);
    cells.emplace_back(out_.view());
  }
  if (!table_) {
    std::vector<Table::Column> columns;
    columns.reserve(record.size());
    for (const RecordField& field : record)
      columns.push_back({std::string(field.name),
                         !field.is_list && std::holds_alternative<std::uint64_t>(field.values.front())});
    table_.emplace(std::move(columns));
  }
  table_->add_row(std::move(cells));
}

}  // namespace fabscope::report
