#include <fmt/core.h>

#include "base/text/moment.h"
#include "report/json_document.h"
#include "report/recording/series.h"

namespace fabscope::report {

SeriesJson::SeriesJson(model::SeriesShape shape, Sink sink)
    : shape_(std::move(shape)), json_(std::move(sink)) {
  constexpr std::array kMeasures{"totals", "deltas", "rates"};
  const std::vector<std::string> keys = series_keys(shape_);
  for (const std::string& key : keys) keys_.emplace_back(key);
  begin_document(json_).member("measure", kMeasures.at(static_cast<std::size_t>(shape_.measure)));
  json_.member("per", shape_.per_link ? "link" : "port").member("counters", keys);
  json_.key("rows").begin_array().flush();
}

void SeriesJson::add(const model::SeriesRow& row) {
  if (time_text_.empty() || row.time != time_) {
    time_ = row.time;
    time_text_ = moment_text(time_);
  }
  json_.new_line().begin_object().member("time", time_text_);
  if (shape_.per_link) {
    json_.key("ends").array(row.ends, [&](JsonWriter& json, const model::SeriesRow::End& end) {
      json.begin_object();
      add_end(end);
      json.end_object();
    });
  } else {
    add_end(row.ends.front());
  }
  json_.end_object().flush();
}

void SeriesJson::add_end(const model::SeriesRow::End& end) {
  const model::NamedPort& port = *end.port;
  json_.member("node", port.description);
  json_.key("guid").raw() << '"' << Hex{port.guid.value, 16} << '"';
  json_.member("port", port.number.value_or(0)).member("host", port.host).member_or_null("label", port.label);
  // Numbers are spelled as in the CSV, where a whole one has no ".0".
  json_.key("seconds").raw() << (end.span ? fmt::format("{}", in_seconds(*end.span)) : "null");
  json_.member("reset", end.reset).key("values").begin_object();
  for (std::size_t index = 0; index < keys_.size(); ++index)
    append_series_value(json_.key(keys_[index]).raw(), shape_, end, index, "null");
  json_.end_object();
  if (shape_.is_from_store) json_.member("name", port.name).member("saturated", end.saturated);
}

void SeriesJson::finish(const std::vector<std::string>& problems) {
  json_.end_array().member("complete", problems.empty()).member("problems", problems);
  json_.end_object().end_document();
}

}  // namespace fabscope::report
