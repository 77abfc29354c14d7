#include "cli/store/history_request.h"

#include <fmt/format.h>

#include "base/text/text.h"
#include "report/recording/series.h"

namespace fabscope::cli {
namespace {

/// Makes the spellings of other tools, such as "PortXmitData" and "XmitPkts", equal to ours.
std::string plain_counter_name(std::string_view name) {
  std::string plain = lower_case(name);
  std::erase(plain, '_');
  if (plain.starts_with("port")) plain.erase(0, 4);
  if (plain == "xmitdata" || plain == "rcvdata") plain.replace(plain.size() - 4, 4, "bytes");
  if (plain.ends_with("pkts")) plain.replace(plain.size() - 4, 4, "packets");
  return plain;
}

}  // namespace

Result<model::SeriesCounter> counter_called(const std::vector<model::SeriesCounter>& known,
                                            std::string_view name) {
  for (const model::SeriesCounter& counter : known) {
    if (counter.key == name) return counter;
  }
  for (const model::SeriesCounter& counter : known) {
    if (plain_counter_name(counter.key) == plain_counter_name(name)) return counter;
  }
  return fail("there is no counter '{}'; there are {}", name, fmt::join(report::series_keys({known}), ", "));
}

Result<model::SeriesShape> HistoryRequest::shape(std::vector<model::SeriesCounter> known) const {
  using model::Measure;
  std::vector<model::SeriesCounter> chosen;
  for (const std::string& name : split_at_commas(counters)) {
    const Result<model::SeriesCounter> counter = counter_called(known, name);
    if (!counter) return fail(counter.error());
    if (std::ranges::count(chosen, counter->key, &model::SeriesCounter::key) == 0) chosen.push_back(*counter);
  }
  const Measure deltas = rates ? Measure::rates : Measure::deltas;
  return model::SeriesShape{chosen.empty() ? std::move(known) : std::move(chosen),
                            totals ? Measure::totals : deltas, per == "link"};
}

ValueParser HistoryRequest::port_parser() {
  return [this](const std::string& text) -> Result<> {
    if (text.find_first_not_of("-0123456789") == std::string::npos)
      return into(port, count_from(0U, 255U))(text);
    port_name = text;
    return {};
  };
}

int print_series(Console& console, const HistoryRequest& request, const model::SeriesShape& shape,
                 const RowSource& read) {
  const report::Sink sink = console.sink();
  if (!request.format.json()) {
    report::SeriesCsv csv(shape, sink);
    return finish_history(console, read([&](const model::SeriesRow& row) { csv.add(row); }));
  }
  report::SeriesJson json(shape, sink);
  const std::vector<std::string> problems = read([&](const model::SeriesRow& row) { json.add(row); });
  json.finish(problems);
  return finish_history(console, problems);
}

int finish_history(Console& console, const std::vector<std::string>& problems) {
  const bool written = console.flush();
  for (const std::string& problem : problems) Console::say(problem);
  return written && problems.empty() ? kSuccess : kFailure;
}

int refuse_history(const std::string& why) { return refuse_usage("history", why); }

}  // namespace fabscope::cli
