// `history` from a store.
#include <set>

#include "base/os/interrupt.h"
#include "base/text/text.h"
#include "cli/store/history_request.h"
#include "cli/store/store_path.h"
#include "report/recording/chart.h"
#include "report/recording/tables.h"
#include "store/format/event_table.h"
#include "store/read/ranking.h"

namespace fabscope::cli {
namespace {

/// Omni-Path's manager calls them All, HFIs and SWs.
Result<store::PortChoice::Nodes> group_called(const std::string& name) {
  using Nodes = store::PortChoice::Nodes;
  const std::string plain = lower_case(name);
  if (plain == "all") return Nodes::all;
  if (plain == "adapters" || plain == "hfis") return Nodes::adapters;
  if (plain == "switches" || plain == "sws") return Nodes::switches;
  return fail("there is no group '{}'; a store has all, adapters and switches", name);
}

Result<std::string> ranking_key(const store::Reader& reader, const std::string& name) {
  const std::string plain = lower_case(name);
  if (plain == store::kUtilisation || plain == "utilization") return std::string(store::kUtilisation);
  if (std::ranges::count(model::kCategoryNames, plain) > 0) return plain;
  const auto counter = counter_called(counters_of(reader), name);
  if (!counter)
    return fail("--by takes errors, discards, congestion, traffic, utilisation or a counter, and {}",
                counter.error().message);
  return std::string(counter->key);
}

class StoreHistory {
 public:
  StoreHistory(Console& console, const HistoryRequest& request, std::string path, store::Reader& reader)
      : console_(console),
        request_(request),
        path_(std::move(path)),
        reader_(reader),
        format_(request.format.name()) {}

  int run() {
    const auto nodes = group_called(request_.group.value_or("all"));
    if (!nodes) return refuse_history(nodes.error().message);
    const store::PortChoice choice{request_.nodes, request_.port, *nodes, request_.port_name};
    const bool is_series = !request_.top && !request_.events;
    if (is_series || !choice.is_all()) {
      Result<store::Ports> chosen = choose_ports(reader_, choice);
      if (!chosen) return give_up(chosen.error());
      ports_ = std::move(*chosen);
    }
    store::Range range{request_.since, request_.until, request_.last};
    if (is_series && format_ != "text" && !range.since && !range.last) range.last = kDefaultSamples;
    Result<std::vector<store::SweepEntry>> sweeps = reader_.sweeps(
        range, range.since || request_.events || request_.top ? store::SweepAcrossEnd::taken_if_merged
                                                              : store::SweepAcrossEnd::left_out);
    if (!sweeps) return give_up(sweeps.error());
    sweeps_ = std::move(*sweeps);
    if (request_.top) return print_ranking(*request_.top);
    return request_.events ? print_events() : print_rows();
  }

 private:
  int give_up(const Error& error) {
    std::vector<std::string> texts = problems();
    if (texts.empty()) texts.push_back(path_ + ": " + error.message);
    return finish_history(console_, texts);
  }

  std::vector<std::string> problems() {
    std::vector<std::string> texts = reader_.problems();
    for (std::string& text : texts) text.insert(0, path_ + ": ");
    if (interrupted()) texts.emplace_back("interrupted before the end");
    return texts;
  }

  int print_rows() {
    Result<model::SeriesShape> shape = request_.shape(counters_of(reader_));
    if (!shape) return refuse_history(shape.error().message);
    shape->is_from_store = true;
    if (format_ != "text") {
      return print_series(console_, request_, *shape, [&](const auto& take) {
        read_series(reader_, sweeps_, ports_, *shape, take, !File::standard_output().is_regular());
        return problems();
      });
    }
    if (ports_.size() > report::SeriesChart::kMaxPorts)
      return refuse_history(fmt::format(
          "{} ports are too many to draw; choose some with --node and --port, or rank them with --top",
          ports_.size()));
    report::SeriesChart chart(*shape, sweeps_.size(), console_.style());
    read_series(reader_, sweeps_, ports_, *shape, [&](const model::SeriesRow& row) { chart.add(row); });
    reader_.release();
    console_.print(chart.text());
    return finish_history(console_, problems());
  }

  int print_ranking(std::size_t max_ports) {
    const std::vector<std::string> counters = split_at_commas(request_.counters);
    if (counters.size() + (request_.by ? 1 : 0) > 1)
      return refuse_history("--top ranks by one thing; give it with --by");
    const Result<std::string> by =
        ranking_key(reader_, request_.by.value_or(counters.empty() ? "errors" : counters.front()));
    if (!by) return refuse_history(by.error().message);
    const model::Ranking ranking = rank(reader_, sweeps_, ports_.empty() ? nullptr : &ports_, *by, max_ports);
    reader_.release();
    const std::vector<std::string> flaws = problems();
    if (format_ == "json") console_.print(report::ranking_json(ranking, flaws));
    if (format_ == "csv") console_.print(report::ranking_csv(ranking));
    if (format_ == "text") console_.print(report::ranking_text(ranking, console_.style()));
    return finish_history(console_, flaws);
  }

  /// A merged sweep at either end brings the events of all the sweeps that it stands for.
  [[nodiscard]] bool is_outside_range(const store::StoredEvent& stored) const {
    const bool is_at_start = stored.sweep <= sweeps_.front().id;
    const bool is_at_end = stored.sweep > sweeps_.back().id - sweeps_in(sweeps_.back());
    return (is_at_start && stored.event.at < request_.since.value_or(Time::min())) ||
           (is_at_end && stored.event.at > request_.until.value_or(Time::max()));
  }

  int print_events() {
    std::set<std::pair<store::HostId, std::optional<model::PortId>>> chosen;
    for (const auto& [slot, port] : ports_) {
      chosen.insert({{port.host_id, port.id}, {port.host_id, port.id.node()}});
      // The events of the host as a whole, such as its joining.
      if (reader_.has_several_hosts()) chosen.emplace(port.host_id, std::nullopt);
    }
    const auto is_chosen = [&](const store::StoredEvent& stored) {
      return chosen.contains({stored.host_id, stored.event.port}) ||
             (stored.event.peer && chosen.contains({stored.host_id, stored.event.peer}));
    };
    std::vector<model::Event> events;
    for (store::StoredEvent& stored : read_events(reader_.database, sweeps_)) {
      if (is_outside_range(stored)) continue;
      if (chosen.empty() || is_chosen(stored)) events.push_back(std::move(stored.event));
    }
    reader_.release();
    const std::vector<std::string> flaws = problems();
    if (format_ == "json") console_.print(report::events_json(events, flaws));
    if (format_ == "csv") console_.print(report::events_csv(events));
    if (format_ == "text") console_.print(report::events_text(events));
    return finish_history(console_, flaws);
  }

  Console& console_;
  const HistoryRequest& request_;
  std::string path_;
  store::Reader& reader_;
  std::string format_;
  /// Empty for all, unless a series is wanted.
  store::Ports ports_;
  std::vector<store::SweepEntry> sweeps_;
};

}  // namespace

int history_from_store(Console& console, const HistoryRequest& request,
                       const std::vector<std::string>& paths) {
  const Result<importers::Stores> stores = find_one_store(paths);
  if (!stores) return finish_history(console, {stores.error().message});
  const std::string& path = stores->files.front().file.name;
  Result<store::Reader> reader = stores->open(stores->files.front());
  if (!reader) return finish_history(console, {path + ": " + reader.error().message});
  return StoreHistory(console, request, path, *reader).run();
}

}  // namespace fabscope::cli
