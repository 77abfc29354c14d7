#include "report/mesh/mesh.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text/units.h"
#include "report/json_document.h"
#include "report/link_test/link_test.h"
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

/// "GPU memory on 16 of 16 ranks: NVIDIA H100 by dmabuf"
std::string gpus_text(const model::Mesh& mesh, const Style& style) {
  std::set<std::string> kinds;
  std::uint64_t ranks = 0;
  std::uint64_t far = 0;
  for (const model::MeshRank& rank : mesh.ranks) {
    const auto& gpu = rank.gpu;
    if (!gpu) continue;
    ++ranks;
    far += gpu->distance == model::PciDistance::other_numa_node ? 1U : 0U;
    kinds.insert(gpu->registration ? fmt::format("{} by {}", gpu->name, name_of(*gpu->registration))
                                   : gpu->name);
  }
  if (ranks == 0) return "";
  return style.paragraph(
      "",
      fmt::format("GPU memory on {} of {}: {}{}", grouped(ranks), counted(mesh.ranks.size(), "rank"),
                  fmt::join(kinds, ", "),
                  far == 0 ? "" : fmt::format("; {} on another NUMA node than the adapter", grouped(far))));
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
  return table.text(style) + gpus_text(mesh, style);
}

MeshJson::MeshJson(const model::Mesh& mesh, Sink sink) : mesh_(mesh), json_(std::move(sink)) {
  begin_document(json_).member("pattern", mesh.pattern).member("started", rfc3339(mesh.started));
  json_.key("ranks").array(mesh.ranks, [](JsonWriter& json, const model::MeshRank& rank) {
    json.begin_object().member("host", rank.host).member_or_null("device", rank.device);
    json.member_or_null("port", !rank.device.empty(), rank.port);
    json.member_or_null("interface", rank.interface).member_or_null("fault", rank.fault);
    json.key("gpu").nullable(rank.gpu, write_test_gpu).end_object();
  });
  json_.key("pairs").begin_array().flush();
}

void MeshJson::add(const PairResult& result, const std::string& test) {
  Entry& entry = round_[{result.from, result.to}];
  entry.round = result.round;
  entry.is_retest = result.concurrency == PairResult::TestConcurrency::alone;
  entry.tests.push_back(test);
}

void MeshJson::end_round() {
  for (const auto& [pair, entry] : std::exchange(round_, {})) {
    json_.new_line().begin_object();
    json_.member("ranks", std::vector{pair.first, pair.second});
    json_.member("hosts", std::vector{mesh_.ranks[pair.first].host, mesh_.ranks[pair.second].host});
    json_.member("round", entry.round).member("retest", entry.is_retest);
    json_.key("results").array(entry.tests,
                               [](JsonWriter& json, const std::string& test) { json.raw() << test; });
    json_.end_object().flush();
  }
}

void MeshJson::finish(std::uint32_t rounds, std::uint32_t retest_rounds) {
  json_.end_array().member("rounds", rounds).member("retest_rounds", retest_rounds);
  json_.member("complete", mesh_.is_complete).member("stopped_ranks", mesh_.stopped_ranks);
  json_.end_object().end_document();
}

}  // namespace fabscope::report
