#include <fmt/core.h>

#include "base/text/moment.h"
#include "report/fabric/records.h"
#include "report/json_document.h"

namespace fabscope::report {
namespace {

struct RecordValueWriter {
  void operator()(std::monostate /*unknown*/) const { json.null(); }
  /// A whole number has no ".0" here.
  void operator()(double number) const { json.raw() << fmt::format("{}", number); }
  /// Many readers hold a number in 53 bits.
  void operator()(Hex number) const {
    if (number.digits < 16) return (*this)(number.value);
    json.raw() << '"' << number << '"';
  }
  void operator()(Time time) const { json.value(moment_text(time)); }
  void operator()(const auto& other) const { json.value(other); }

  JsonWriter& json;
};

void write_record_value(JsonWriter& json, const model::RecordValue& value) {
  std::visit(RecordValueWriter{json}, value);
}

void write_record_field(JsonWriter& json, const model::RecordField& field) {
  json.key(field.name);
  if (!field.is_list) return write_record_value(json, field.values.front());
  json.array(field.values, write_record_value);
}

/// An object or, if the fields are lists, an array with an object for each row.
void write_record_group(JsonWriter& json, std::span<const model::RecordField> fields) {
  json.key(fields.front().group);
  if (!fields.front().is_list) {
    json.begin_object();
    for (const model::RecordField& field : fields) write_record_field(json, field);
    json.end_object();
    return;
  }
  json.begin_array();
  for (std::size_t row = 0; row < fields.front().values.size(); ++row) {
    json.begin_object();
    for (const model::RecordField& column : fields)
      write_record_value(json.key(column.name), column.values[row]);
    json.end_object();
  }
  json.end_array();
}

}  // namespace

RecordsJson::RecordsJson(const Head& head, Sink sink) : json_(std::move(sink)) {
  begin_document(json_).member("fabric", head.fabric).member("type", head.type);
  json_.member("complete", head.complete).key("records").begin_array().flush();
}

void RecordsJson::add(const model::Record& record) {
  json_.new_line().begin_object();
  each_member(record, [&](std::span<const model::RecordField> fields) {
    if (fields.front().group.empty()) return write_record_field(json_, fields.front());
    write_record_group(json_, fields);
  });
  json_.end_object().flush();
}

void RecordsJson::finish() { json_.end_array().end_object().end_document(); }

}  // namespace fabscope::report
