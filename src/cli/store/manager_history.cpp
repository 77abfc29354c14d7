// `history` from Omni-Path's performance administrator.
#include <set>

#include "cli/store/history_request.h"
#include "collect/mgmt/opa/pa_series.h"
#include "collect/mgmt/sa/nodes.h"

namespace fabscope::cli {
namespace {

/// `--node` and `--port`. A LID stands for the node that has it in the newest image that knows it.
class PortFilter {
 public:
  Result<std::vector<std::size_t>> choose(const std::vector<mgmt::ImagePort>& ports) {
    std::vector<mgmt::KnownNode> known;
    known.reserve(ports.size());
    for (const mgmt::ImagePort& port : ports) known.push_back({port.guid, port.lid, port.description});
    for (const std::string& name : nodes) {
      if (found_.contains(name)) continue;
      const auto matches = mgmt::nodes_named(known, name);
      if (!matches) return matches;
      if (matches->empty()) continue;
      found_.insert(name);
      guids_.insert(ports[matches->front()].guid);
    }

    std::vector<std::size_t> chosen;
    for (std::size_t index = 0; index < ports.size(); ++index) {
      if ((nodes.empty() || guids_.contains(ports[index].guid)) &&
          number.value_or(ports[index].number) == ports[index].number)
        chosen.push_back(index);
    }
    chose_any_ |= !chosen.empty();
    return chosen;
  }

  /// Once every image has been seen.
  [[nodiscard]] std::optional<std::string> problem() const {
    for (const std::string& name : nodes) {
      if (!found_.contains(name)) return fmt::format("no image in the range has a node called '{}'", name);
    }
    return chose_any_ ? std::nullopt : std::optional<std::string>("no image in the range has such a port");
  }

  std::vector<std::string> nodes;
  std::optional<unsigned> number;

 private:
  std::set<std::string> found_;
  std::set<Guid> guids_;
  bool chose_any_ = false;
};

/// Gives what kept the series from being whole.
std::vector<std::string> read_images(const mgmt::Administrator& pa, const HistoryRequest& request,
                                     const model::SeriesShape& shape,
                                     const std::function<void(const model::SeriesRow&)>& take) {
  PortFilter filter;
  filter.nodes = request.nodes;
  filter.number = request.port;
  mgmt::SeriesRange range{.since = request.since, .until = request.until, .last = request.last};
  range.with_baseline = shape.measure != model::Measure::totals;
  if (!range.since && !range.last) range.last = kDefaultSamples;
  const mgmt::PortChoice choice{request.group.value_or("All"),
                                [&](const auto& ports) { return filter.choose(ports); }, shape.per_link};
  model::SeriesRows rows(shape);
  mgmt::ReadingLosses losses;
  std::size_t samples = 0;
  const Result<> done = mgmt::read_series(pa, range, choice, shape.counters, losses,
                                          [&](const model::CounterSample& sample, bool is_baseline) {
                                            if (is_baseline)
                                              return rows.add(sample, [](const auto& /*row*/) {});
                                            ++samples;
                                            rows.add(sample, take);
                                          });

  std::vector<std::string> problems;
  if (const auto remark = losses.remark()) Console::say("warning: " + *remark);
  if (const auto problem = losses.problem()) problems.push_back(*problem);
  if (!done) {
    problems.push_back(done.error().message);
  } else if (samples == 0) {
    problems.emplace_back("the PA has too few images in that range");
  } else if (const auto problem = filter.problem()) {
    problems.push_back(*problem);
  }
  return problems;
}

}  // namespace

int history_from_manager(Console& console, const HistoryRequest& request, const mgmt::Access& access) {
  if (!request.port_name.empty())
    return refuse_history(
        fmt::format("--port: '{}' is not a number; only a store knows ports by name", request.port_name));
  const Result<model::SeriesShape> shape = request.shape(mgmt::pa_counters());
  if (!shape) return refuse_history(shape.error().message);
  const Result<mgmt::Session> session = mgmt::Session::open(access);
  const Result<mgmt::Administrator> pa = session ? session->performance() : fail(session.error());
  if (!pa)
    return finish_history(
        console,
        {pa.error().message +
         (access.executive ? "" : "; 'fabscope history --store FILE' reads what 'fabscope record' kept")});
  return print_series(console, request, *shape,
                      [&](const auto& take) { return read_images(*pa, request, *shape, take); });
}

}  // namespace fabscope::cli
