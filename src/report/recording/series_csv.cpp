#include <fmt/core.h>

#include "base/text/moment.h"
#include "report/csv.h"
#include "report/recording/series.h"

namespace fabscope::report {

using model::Measure;

std::vector<std::string> series_keys(const model::SeriesShape& shape) {
  std::vector<std::string> keys;
  keys.reserve(shape.counters.size());
  for (const model::SeriesCounter& counter : shape.counters)
    keys.push_back(std::string(counter.key) +
                   (shape.measure == Measure::rates && !counter.is_level ? "_per_second" : ""));
  return keys;
}

void append_series_value(TextBuffer& out, const model::SeriesShape& shape, const model::SeriesRow::End& end,
                         std::size_t index, std::string_view unknown) {
  const std::optional<std::uint64_t> value = end.values[index];
  const bool is_rate = shape.measure == Measure::rates && !shape.counters[index].is_level;
  const double seconds = in_seconds(end.span.value_or(Duration::zero()));
  if (!value || (is_rate && seconds <= 0)) {
    out << unknown;
  } else if (is_rate && *value != 0) {
    out << fmt::format("{}", static_cast<double>(*value) / seconds);
  } else {
    out << *value;
  }
}

SeriesCsv::SeriesCsv(model::SeriesShape shape, Sink sink) : shape_(std::move(shape)), sink_(std::move(sink)) {
  std::vector<std::string> columns{"node", "guid", "port", "host", "seconds", "reset"};
  std::ranges::copy(series_keys(shape_), std::back_inserter(columns));
  if (shape_.is_from_store) columns.insert(columns.end(), {"saturated", "name"});
  out_ << "time";
  for (const std::string& column : columns) out_ << ',' << column;
  for (std::size_t index = 0; shape_.per_link && index < columns.size(); ++index)
    out_ << ",peer_" << columns[index];
  sink_((out_ << '\n').view());
}

void SeriesCsv::add(const model::SeriesRow& row) {
  out_.clear();
  out_ << moment_text(row.time);
  for (const model::SeriesRow::End& end : row.ends) {
    const model::NamedPort& port = *end.port;
    out_ << ',' << printable_csv_cell(port.description) << ',' << Hex{port.guid.value, 16} << ','
         << printable_csv_cell(id_of(port).port_text()) << ',' << printable_csv_cell(port.host.value_or(""))
         << ',';
    if (end.span) out_ << fmt::format("{}", in_seconds(*end.span));
    out_ << (end.reset ? ",1" : ",0");
    for (std::size_t index = 0; index < end.values.size(); ++index)
      append_series_value(out_ << ',', shape_, end, index, "");
    if (!shape_.is_from_store) continue;
    out_ << ',';
    for (std::size_t index = 0; index < end.saturated.size(); ++index)
      out_ << (index > 0 ? " " : "") << end.saturated[index];
    out_ << ',' << printable_csv_cell(port.name);
  }
  sink_((out_ << '\n').view());
}

}  // namespace fabscope::report
