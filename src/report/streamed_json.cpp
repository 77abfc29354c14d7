// Records and series run to millions of values, so only text that needs escapes goes through the JSON
// library.
#include <fmt/core.h>

#include "base/text/moment.h"
#include "report/fabric/records.h"
#include "report/json_builder.h"
#include "report/recording/series.h"

namespace fabscope::report {
namespace {

using model::RecordField;

void append_quoted(TextBuffer& out, const std::string& text) {
  const auto is_plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) {
    out << '"' << text << '"';
  } else {
    out << dump(text);
  }
}

void append_quoted(TextBuffer& out, const std::optional<std::string>& text) {
  if (text) return append_quoted(out, *text);
  out << "null";
}

struct ValueJson {
  void operator()(std::monostate /*unknown*/) const { out << "null"; }
  void operator()(bool truth) const { out << (truth ? "true" : "false"); }
  void operator()(std::uint64_t number) const { out << number; }
  void operator()(double number) const { out << fmt::format("{}", number); }
  /// Many readers hold a number in 53 bits.
  void operator()(Hex number) const {
    if (number.digits < 16) return (*this)(number.value);
    out << '"' << number << '"';
  }
  void operator()(Time time) const { out << '"' << moment_text(time) << '"'; }
  void operator()(std::string_view word) const { out << '"' << word << '"'; }
  void operator()(const std::string& text) const { append_quoted(out, text); }

  TextBuffer& out;
};

/// Writes `open`, what `write` makes of each index, with commas between, and `close`.
template <typename Write>
void enclose(TextBuffer& out, char open, std::size_t count, char close, Write write) {
  out << open;
  for (std::size_t index = 0; index < count; ++index) {
    if (index > 0) out << ',';
    write(index);
  }
  out << close;
}

void append_member(TextBuffer& out, const RecordField& field) {
  const auto value = [&](std::size_t index) { std::visit(ValueJson{out}, field.values[index]); };
  out << '"' << field.name << "\":";
  if (!field.is_list) return value(0);
  enclose(out, '[', field.values.size(), ']', value);
}

void append_group(TextBuffer& out, std::span<const RecordField> fields) {
  out << '"' << fields.front().group << "\":";
  if (!fields.front().is_list)
    return enclose(out, '{', fields.size(), '}',
                   [&](std::size_t index) { append_member(out, fields[index]); });
  enclose(out, '[', fields.front().values.size(), ']', [&](std::size_t row) {
    enclose(out, '{', fields.size(), '}', [&](std::size_t column) {
      out << '"' << fields[column].name << "\":";
      std::visit(ValueJson{out}, fields[column].values[row]);
    });
  });
}

/// `head`, left open at the start of one more member, an array.
std::string opening(const Json& head, std::string_view key) {
  std::string text = dump(head);
  text.pop_back();
  return fmt::format("{},\"{}\":[", text, key);
}

}  // namespace

RecordsJson::RecordsJson(const Head& head, Sink sink) : sink_(std::move(sink)) {
  sink_(opening(
      Object()("schema", kSchema)("fabric", head.fabric)("type", head.type)("complete", head.complete).done(),
      "records"));
}

void RecordsJson::add(const model::Record& record) {
  out_.clear();
  out_ << (std::exchange(first_, false) ? "\n{" : ",\n{");
  each_member(record, [&](std::span<const RecordField> fields) {
    if (fields.data() != record.data()) out_ << ',';
    if (fields.front().group.empty()) return append_member(out_, fields.front());
    append_group(out_, fields);
  });
  sink_((out_ << '}').view());
}

void RecordsJson::finish() { sink_("]}\n"); }

SeriesJson::SeriesJson(model::SeriesShape shape, Sink sink)
    : shape_(std::move(shape)), sink_(std::move(sink)), keys_(series_keys(shape_)) {
  constexpr std::array kMeasures{"totals", "deltas", "rates"};
  sink_(
      opening(Object()("schema", kSchema)("measure", kMeasures.at(static_cast<std::size_t>(shape_.measure)))(
                  "per", shape_.per_link ? "link" : "port")("counters", keys_)
                  .done(),
              "rows"));
}

void SeriesJson::add(const model::SeriesRow& row) {
  out_.clear();
  out_ << (std::exchange(first_, false) ? "\n" : ",\n") << R"({"time":")" << moment_text(row.time) << "\",";
  if (shape_.per_link) {
    enclose(out_ << "\"ends\":", '[', row.ends.size(), ']', [&](std::size_t index) {
      out_ << '{';
      add_end(row.ends[index]);
      out_ << '}';
    });
  } else {
    add_end(row.ends.front());
  }
  sink_((out_ << '}').view());
}

void SeriesJson::add_end(const model::SeriesRow::End& end) {
  const model::NamedPort& port = *end.port;
  append_quoted(out_ << "\"node\":", port.description);
  out_ << R"(,"guid":")" << Hex{port.guid.value, 16} << R"(","port":)" << port.number.value_or(0);
  append_quoted(out_ << ",\"host\":", port.host);
  append_quoted(out_ << ",\"label\":", port.label.empty() ? std::nullopt : std::optional(port.label));
  out_ << ",\"seconds\":" << (end.span ? fmt::format("{}", in_seconds(*end.span)) : "null")
       << ",\"reset\":" << (end.reset ? "true" : "false") << ",\"values\":";
  enclose(out_, '{', keys_.size(), '}', [&](std::size_t index) {
    append_series_value(out_ << '"' << keys_[index] << "\":", shape_, end, index, "null");
  });
  if (!shape_.is_from_store) return;
  append_quoted(out_ << ",\"name\":", port.name);
  enclose(out_ << ",\"saturated\":", '[', end.saturated.size(), ']',
          [&](std::size_t index) { out_ << '"' << end.saturated[index] << '"'; });
}

void SeriesJson::finish(const std::vector<std::string>& problems) {
  sink_(fmt::format("],\"complete\":{},\"problems\":{}}}\n", problems.empty(), dump(problems)));
}

}  // namespace fabscope::report
