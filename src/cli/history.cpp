#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "cli/access_options.h"
#include "cli/console.h"
#include "mgmt/opa/pa_series.h"
#include "mgmt/sa/nodes.h"
#include "report/series.h"

namespace fabscope::cli {
namespace {

using evidence::Measure;

constexpr std::size_t kDefaultSamples = 10;

/// Makes the spellings of other tools, such as "PortXmitData" and "XmitPkts", equal to ours.
std::string plain_counter_name(std::string_view name) {
  std::string plain = lower_case(name);
  std::erase(plain, '_');
  if (plain.starts_with("port")) plain.erase(0, 4);
  if (plain == "xmitdata" || plain == "rcvdata") plain.replace(plain.size() - 4, 4, "bytes");
  if (plain.ends_with("pkts")) plain.replace(plain.size() - 4, 4, "packets");
  return plain;
}

Result<std::vector<evidence::SeriesCounter>> choose_counters(std::vector<evidence::SeriesCounter> known,
                                                             std::span<const std::string> names) {
  if (names.empty()) return known;
  std::vector<evidence::SeriesCounter> chosen;
  for (const std::string& name : names) {
    const auto is_named = [&](const evidence::SeriesCounter& counter) {
      return plain_counter_name(counter.key) == plain_counter_name(name);
    };
    const auto found = std::ranges::find_if(known, is_named);
    if (found == known.end())
      return fail("there is no counter '{}'; there are {}", name,
                  fmt::join(report::series_keys({known}), ", "));
    if (std::ranges::none_of(chosen, is_named)) chosen.push_back(*found);
  }
  return chosen;
}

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

class History final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"history", "Show port counters over time, from Omni-Path's performance administrator",
            "Examples:\n"
            "  fabscope history --node node42 --counter port_rcv_errors,link_downed --since 6h\n"
            "  fabscope history --rates --counter port_xmit_bytes --per link --fe fm1 > traffic.csv\n"
            "  fabscope history --totals --since 2026-12-25T02:00:00Z --until 2026-12-25T03:00:00Z --json\n\n"
            "Exits 0, 1 on failure or if the series is not whole, or 2 on bad usage."};
  }

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"--node", "NODE", "Only this node: a name, GUID or LID; may be repeated", &filter_.nodes},
        {"--port", "N", "Only ports of this number", into(filter_.number, count_from(0U, 255U))},
        {"--group", "NAME", "Only this port group of the PA (default: All)", &group_},
        {"--counter", "A,B", "Only these counters", &counters_},
        {"--totals", "", "The counters themselves, in place of what they rose by", &totals_},
        {"--rates", "", "What they rose by in a second", &rates_},
        {"--per", "WHAT", "A row for each port (the default) or link", &per_, {"port", "link"}},
        {"--since", "TIME", "From this time, or age such as 6h", into(range_.since, parse_past)},
        {"--until", "TIME", "Up to this time or age", into(range_.until, parse_past)},
        {"--last", "N", "Only the newest N samples (default without --since: 10)",
         into(range_.last, count_from<std::size_t>(1, UINT32_MAX))},
        {"--window", "N", "Requests in flight (default: 16)", into(window_, count_from(1U, 256U))}};
    access_.add_to(options);
    format_.add_to(options, {"csv", "json"});
    return options;
  }

  int run(Console& console) override {
    Result<mgmt::Access> access = access_.access();
    const Result<evidence::SeriesShape> shape = access ? make_shape() : fail(access.error());
    if (!shape) {
      Console::say(shape.error().message + "; see 'fabscope history --help'");
      return kBadUsage;
    }
    access->window = window_.value_or(access->window);
    const Result<mgmt::Session> session = mgmt::Session::open(*access);
    const Result<mgmt::Administrator> pa = session ? session->performance() : fail(session.error());
    if (!pa) {
      Console::say(pa.error().message);
      return kFailure;
    }

    const report::Sink sink = [&](std::string_view text) { console.print(text); };
    std::vector<std::string> problems;
    if (format_.json()) {
      report::SeriesJson json(*shape, sink);
      problems = read(*pa, *shape, [&](const evidence::SeriesRow& row) { json.add(row); });
      json.finish(problems);
    } else {
      report::SeriesCsv csv(*shape, sink);
      problems = read(*pa, *shape, [&](const evidence::SeriesRow& row) { csv.add(row); });
    }
    const bool written = console.flush();
    for (const std::string& problem : problems) Console::say(problem);
    return written && problems.empty() ? kSuccess : kFailure;
  }

 private:
  [[nodiscard]] Result<evidence::SeriesShape> make_shape() const {
    if (totals_ && rates_) return fail("give --totals or --rates, not both");
    if (range_.since && range_.until && *range_.since > *range_.until)
      return fail("--since is later than --until");
    const Measure rises = rates_ ? Measure::rates : Measure::deltas;
    auto counters = choose_counters(mgmt::pa_counters(), split_at_commas(counters_));
    if (!counters) return fail(counters.error());
    return evidence::SeriesShape{std::move(*counters), totals_ ? Measure::totals : rises, per_ == "link"};
  }

  /// Gives what kept the series from being whole.
  std::vector<std::string> read(const mgmt::Administrator& pa, const evidence::SeriesShape& shape,
                                const std::function<void(const evidence::SeriesRow&)>& take) {
    range_.with_baseline = shape.measure != Measure::totals;
    if (!range_.since && !range_.last) range_.last = kDefaultSamples;
    const mgmt::PortChoice choice{
        group_.value_or("All"), [this](const auto& ports) { return filter_.choose(ports); }, shape.per_link};
    evidence::SeriesRows rows(shape);
    mgmt::ReadingLosses losses;
    std::size_t samples = 0;
    const Result<> done = mgmt::read_series(pa, range_, choice, shape.counters, losses,
                                            [&](const evidence::CounterSample& sample, bool is_baseline) {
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
    } else if (const auto problem = filter_.problem()) {
      problems.push_back(*problem);
    }
    return problems;
  }

  PortFilter filter_;
  std::optional<std::string> group_;
  std::vector<std::string> counters_;
  bool totals_ = false;
  bool rates_ = false;
  std::optional<std::string> per_;
  mgmt::SeriesRange range_;
  std::optional<unsigned> window_;
  AccessOptions access_;
  FormatOptions format_;
};

const Registered<History> kHistory;

}  // namespace
}  // namespace fabscope::cli
