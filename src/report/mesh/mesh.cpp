#include "report/mesh/mesh.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/units.h"
#include "report/json_builder.h"
#include "report/table.h"

namespace fabscope::report {
namespace {

using model::PairResult;

struct ProbeTally {
  std::uint64_t tests = 0, failed = 0;
  std::optional<std::uint64_t> lost;
  std::vector<double> rates;
  std::vector<Duration> latencies;
};

/// The best, the median and the worst.
template <typename Figure>
std::vector<std::string> spread_of(std::vector<Figure> figures, const auto& better, const auto& text) {
  std::ranges::sort(figures, better);
  return {text(figures.front()), text(figures[figures.size() / 2]), text(figures.back())};
}

}  // namespace

std::string mesh_text(const model::Mesh& mesh, const Style& style) {
  std::vector<ProbeTally> tallies(mesh.probes.size());
  for (const PairResult& result : mesh.results) {
    if (result.concurrency == PairResult::TestConcurrency::alone) continue;
    ProbeTally& tally = tallies[result.probe];
    ++tally.tests;
    tally.failed += result.outcome == PairResult::Outcome::measured ? 0 : 1;
    if (result.lost) tally.lost = tally.lost.value_or(0) + *result.lost;
    if (result.bytes_per_second) tally.rates.push_back(*result.bytes_per_second);
    if (result.latency) tally.latencies.push_back(*result.latency);
  }
  Table table({{"Test", false}, {"Bytes"}, {"Pairs"}, {"Failed"}, {"Lost"}, {"Best"}, {"Median"}, {"Worst"}});
  for (std::size_t probe = 0; probe < tallies.size(); ++probe) {
    const ProbeTally& tally = tallies[probe];
    std::vector<std::string> figures(3, "-");
    if (!tally.rates.empty())
      figures =
          spread_of(tally.rates, std::greater(), [](double rate) { return readable_bytes(rate) + "/s"; });
    if (!tally.latencies.empty())
      figures = spread_of(tally.latencies, std::less(), [](Duration time) { return readable(time); });
    table.add_row({mesh.probes[probe].test, grouped(mesh.probes[probe].message_bytes), grouped(tally.tests),
                   grouped(tally.failed), tally.lost ? grouped(*tally.lost) : "-", figures[0], figures[1],
                   figures[2]});
  }
  return table.text(style);
}

MeshJson::MeshJson(const model::Mesh& mesh, Sink sink) : mesh_(mesh), sink_(std::move(sink)) {
  const auto rank_json = [](const model::MeshRank& rank) {
    Object object(5);
    object("host", rank.host)("device", or_null(rank.device))("port",
                                                              rank.device.empty() ? Json() : Json(rank.port));
    return object("interface", or_null(rank.interface))("fault", or_null(rank.fault)).done();
  };
  std::string head = dump(Object(4)("schema", kSchema)("pattern", mesh.pattern)(
                              "started", rfc3339(mesh.started))("ranks", array_of(mesh.ranks, rank_json))
                              .done());
  head.pop_back();
  sink_(head + ",\"pairs\":[");
}

void MeshJson::add(const PairResult& result, const std::string& test) {
  Entry& entry = round_[{result.from, result.to}];
  entry.round = result.round;
  entry.is_retest = result.concurrency == PairResult::TestConcurrency::alone;
  entry.tests += entry.tests.empty() ? test : ',' + test;
}

void MeshJson::end_round() {
  for (const auto& [pair, entry] : std::exchange(round_, {})) {
    sink_(fmt::format(R"({}{{"ranks":[{},{}],"hosts":[{},{}],"round":{},"retest":{},"results":[{}]}})",
                      std::exchange(separator_, ",\n"), pair.first, pair.second,
                      dump(mesh_.ranks[pair.first].host), dump(mesh_.ranks[pair.second].host), entry.round,
                      entry.is_retest, entry.tests));
  }
}

void MeshJson::finish(std::uint32_t rounds, std::uint32_t retest_rounds) {
  sink_(fmt::format("],\"rounds\":{},\"retest_rounds\":{},\"complete\":{},\"stopped_ranks\":[{}]}}\n", rounds,
                    retest_rounds, mesh_.is_complete, fmt::join(mesh_.stopped_ranks, ",")));
}

}  // namespace fabscope::report
