// Counter series as CSV or JSON, written a row at a time.
#pragma once

#include "base/text/json_writer.h"
#include "base/text/text_buffer.h"
#include "model/series.h"
#include "report/sink.h"

namespace fabscope::report {

/// Every line has the header's columns. Those of a link's second end begin "peer_".
class SeriesCsv {
 public:
  SeriesCsv(model::SeriesShape shape, Sink sink);

  void add(const model::SeriesRow& row);

 private:
  model::SeriesShape shape_;
  Sink sink_;
  TextBuffer out_;
};

class SeriesJson {
 public:
  SeriesJson(model::SeriesShape shape, Sink sink);

  void add(const model::SeriesRow& row);
  /// With what kept the series from being whole.
  void finish(const std::vector<std::string>& problems);

 private:
  void add_end(const model::SeriesRow::End& end);

  model::SeriesShape shape_;
  std::vector<JsonWriter::Key> keys_;
  JsonWriter json_;
  /// Of the latest row. All the rows of a sweep share it.
  Time time_;
  std::string time_text_;
};

/// The counters' keys, with the unit of a rate.
std::vector<std::string> series_keys(const model::SeriesShape& shape);

/// One value of `end` in the shape's measure, or `unknown`.
void append_series_value(TextBuffer& out, const model::SeriesShape& shape, const model::SeriesRow::End& end,
                         std::size_t index, std::string_view unknown);

}  // namespace fabscope::report
