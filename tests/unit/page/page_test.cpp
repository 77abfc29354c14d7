#include "page/page.h"

#include <rapidcheck.h>

#include "packets/trace/marks.h"
#include "packets/trace/trace.h"
#include "page/grades.h"
#include "page/html.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

using model::FlowTrace;
using model::PairResult;
using page::Grade;
using testing::Not;

constexpr Time kNoon = time_from(1'800'014'400, 0);

std::string page_of(const model::Evidence& evidence, const model::Verdict& verdict = {}) {
  return page::render({evidence, verdict, {}, kNoon, "1"});
}

/// Each rank sends 1 GB/s to the next `reach` ranks.
model::Mesh even_mesh(std::uint32_t ranks, std::uint32_t reach) {
  model::Mesh mesh{.source = "job.mesh", .pattern = "pairs", .probes = {{"tcp_bw", 65536}}};
  for (std::uint32_t from = 0; from < ranks; ++from) {
    mesh.ranks.push_back({fmt::format("node{}", from)});
    for (std::uint32_t step = 1; step <= reach; ++step)
      mesh.results.push_back({.from = from,
                              .to = (from + (step * (ranks / (reach + 1)))) % ranks,
                              .round = step,
                              .bytes_per_second = 1e9});
  }
  return mesh;
}

TEST(Html, NoTextBecomesMarkup) {
  EXPECT_EQ(page::Html::of("<b title='{0}'>{0}</b>", "<\"'&\x1b{}").text(),
            "<b title='&lt;&quot;&#39;&amp;\\x1b{}'>&lt;&quot;&#39;&amp;\\x1b{}</b>");
  EXPECT_TRUE(rc::check([](const std::string& text) {
    RC_ASSERT(std::ranges::none_of(page::escaped(page::shortened(text, 9)), [](char letter) {
      return std::string_view("<>\"'").find(letter) != std::string_view::npos ||
             static_cast<unsigned char>(letter) < ' ';
    }));
  }));
}

TEST(Html, ANameIsShortenedBetweenCharactersAndKeepsItsEnd) {
  EXPECT_EQ(page::shortened("größerer-knoten-07", 8), "grö…n-07");
  EXPECT_EQ(page::shortened("größer", 6), "größer");
}

TEST(Marks, OrdinaryPacketsAndBurstsNeverCrowdOutALoneEvent) {
  constexpr std::uint64_t kPackets = 100'000;
  packets::MarkKeeper keeper;
  for (std::uint64_t frame = 1; frame <= kPackets; ++frame) {
    auto kind = FlowTrace::Kind::request;
    if (frame % 100 == 0) kind = FlowTrace::Kind::cnp;
    if ((frame > 5000 && frame <= 25'000) || frame == 60'001 || frame == 90'001)
      kind = FlowTrace::Kind::resend;
    keeper.add({{kNoon + (1us * frame), frame}, static_cast<Position>(frame), kind});
  }
  FlowTrace trace;
  keeper.finish(trace);
  for (const FlowTrace::Series& series : trace.series) EXPECT_LE(series.marks.size(), packets::kMaxMarks);
  EXPECT_EQ(trace.of(FlowTrace::Kind::cnp).marks.size(), 800U);
  EXPECT_EQ(trace.of(FlowTrace::Kind::resend).count, 20'002U);
  EXPECT_EQ(std::ranges::count(trace.of(FlowTrace::Kind::resend).marks, 60'001, &FlowTrace::Mark::psn), 1);
  EXPECT_EQ(trace.of(FlowTrace::Kind::request).marks.back().psn, 99'999);
  // The first resend takes the close-up from the CNPs before it.
  EXPECT_EQ(trace.close_up.front().psn, 5001 - 24);
  EXPECT_EQ(trace.close_up.back().psn, 5001 + 48);
}

TEST(Grades, APairCountsByItsRetest) {
  using TestConcurrency = PairResult::TestConcurrency;
  model::Mesh mesh = even_mesh(8, 7);
  mesh.results[0].bytes_per_second = mesh.results[1].bytes_per_second = 0.4e9;
  mesh.results[2].outcome = PairResult::Outcome::silent;
  mesh.results[3].outcome = PairResult::Outcome::error;
  mesh.results[4].lost = mesh.results[4].sent = 3;
  mesh.results.push_back(
      {.from = 0, .to = 1, .round = 9, .concurrency = TestConcurrency::alone, .bytes_per_second = 1e9});
  const rules::Survey survey({&mesh, 1}, nullptr, {});
  std::vector<std::pair<std::uint32_t, Grade>> unusual;
  for (const page::GradedResult& each : page::grade_probe(survey, mesh.probes[0])) {
    if (each.grade > Grade::usual) unusual.emplace_back(each.sample->result->to, each.grade);
  }
  EXPECT_THAT(unusual, ElementsAre(std::pair(3U, Grade::failed), std::pair(5U, Grade::lossy),
                                   std::pair(2U, Grade::slower)));
}

TEST(Page, AHeatMapOfTenThousandRanksIsSmallAndStillShowsOneSlowPair) {
  model::Evidence evidence{.meshes = {even_mesh(10'000, 20)}};
  evidence.meshes[0].results[7777UL * 20].bytes_per_second = 0.2e9;
  const std::string text = page_of(evidence);
  EXPECT_LT(text.size(), 60'000U);
  EXPECT_THAT(text, HasSubstr("<title>node7777 to node8253: 200 MB/s, 20% of the usual</title>"));
  // Row 7777 / 157, column 8253 / 157.
  EXPECT_THAT(text, HasSubstr(R"(class="slowest" d="M520 490h10v10h-10z")"));
}

TEST(Page, ATimeLineKeepsOneSpikeAmongManySweepsAndShowsWhatWasNotRead) {
  constexpr int kSweeps = 23'000;
  model::Timeline errors{{Guid{7}, 23}, "<leaf7>[23]", "symbol_error"};
  for (int sweep = 1; sweep <= kSweeps; ++sweep) errors.points.push_back({kNoon + (sweep * 10s), 10s, 0});
  const model::Timeline flat = errors;
  errors.points[(kSweeps / 2) + 50].delta = 400;
  model::Evidence evidence{
      .histories = {{.first = kNoon, .last = errors.points.back().at, .timelines = {errors, flat}}}};
  const model::Verdict verdict{.findings = {{.severity = model::Severity::warning,
                                             .since = kNoon + (kSweeps * 5s),
                                             .ports = {{.guid = Guid{7}, .number = 23}}}}};
  const std::string text = page_of(evidence, verdict);
  EXPECT_THAT(text, HasSubstr("&lt;leaf7&gt;[23]</b> <code>symbol_error</code>"));
  EXPECT_THAT(text, HasSubstr("increased by 400, at most 40 a second"));
  EXPECT_THAT(text, HasSubstr(R"(class="bars" d="M390 62V8H393V62z")"));
  EXPECT_THAT(text, HasSubstr(R"(class="onset" d="M390 0)"));
  EXPECT_THAT(text, HasSubstr("1 other counter of these ports did not increase"));
  EXPECT_THAT(text, Not(HasSubstr("have no reading")));

  for (std::size_t sweep = 0; sweep < 1000; ++sweep)
    evidence.histories[0].timelines[0].points[sweep].delta.reset();
  EXPECT_THAT(page_of(evidence, verdict), HasSubstr("have no reading"));
}

TEST(Page, EmptyEvidenceOfEveryKindIsDrawnWithoutNonsense) {
  const model::Evidence evidence{
      .fabric = model::Fabric(),
      .histories = {{.timelines = {{}, {.points = {{.delta = UINT64_MAX}}}}}},
      .meshes = {{}, {.ranks = {{"a"}, {"b"}}, .probes = {{}}, .results = {{}, {.to = 1}}}}};
  EXPECT_THAT(page_of(evidence), Not(testing::ContainsRegex("[^a-z](nan|inf)[^a-z]")));
}

}  // namespace
}  // namespace fabscope::test
