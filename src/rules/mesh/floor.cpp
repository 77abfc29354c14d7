#include "rules/mesh/floor.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text/units.h"
#include "model/evidence.h"
#include "rules/mesh/blame.h"

namespace fabscope::rules {
namespace {

using RankSet = std::set<std::uint32_t>;

std::string bandwidth_words(double bytes_per_second) { return readable_bytes(bytes_per_second) + "/s"; }

/// A share is of the slower port's rate, which counts twice when both ends send.
std::optional<double> least_rate(const model::BandwidthFloor& floor, const model::MeshRank& from,
                                 const model::MeshRank& to, const Sample& sample) {
  if (!floor.of_line_rate) return floor.least;
  const std::uint64_t line = std::min(from.line_bits_per_second, to.line_bits_per_second);
  if (line == 0) return std::nullopt;
  return floor.least * static_cast<double>(line) / 8 * (sample.is_one_way() ? 1 : 2);
}

/// The partners with which one rank met and missed the floor, in one direction or in both.
struct FloorRecord {
  RankSet met, missed;
};

/// Those that miss it with every partner, as sender or as receiver, where at least two partners are sound.
RankSet ranks_always_below(std::span<const FloorTest> tests) {
  enum class Way : std::uint8_t { sending, receiving, both };
  std::map<std::pair<std::uint32_t, Way>, FloorRecord> records;
  for (const FloorTest& test : tests) {
    const std::uint32_t from = test.visit->from;
    const std::uint32_t to = test.visit->to;
    for (const auto& [rank, way, partner] : {std::tuple(from, Way::sending, to),
                                             {from, Way::both, to},
                                             {to, Way::receiving, from},
                                             {to, Way::both, from}}) {
      FloorRecord& record = records[{rank, way}];
      (test.is_missed() ? record.missed : record.met).insert(partner);
    }
  }
  std::erase_if(records, [](const auto& entry) {
    return entry.second.missed.size() < 2 || !std::ranges::includes(entry.second.missed, entry.second.met);
  });
  RankSet suspects;
  for (const auto& [key, record] : records) suspects.insert(key.first);
  RankSet below;
  for (const auto& [key, record] : records) {
    if (std::ranges::count_if(record.missed, [&](std::uint32_t rank) { return !suspects.contains(rank); }) >=
        2)
      below.insert(key.first);
  }
  return below;
}

/// Many on one rail have a common cause.
RankSet ranks_to_blame(std::span<const FloorTest> tests, const Rails& rails) {
  RankSet ranks = ranks_always_below(tests);
  std::vector<std::size_t> on_rail(rails.count());
  for (const std::uint32_t rank : ranks) ++on_rail[rails.of_rank(rank)];
  std::erase_if(ranks, [&](std::uint32_t rank) {
    const std::uint32_t rail = rails.of_rank(rank);
    return are_too_many_for_chance(on_rail[rail], rails.ranks(rail).size());
  });
  return ranks;
}

model::Observation observe_miss(const Survey& survey, const FloorTest& test) {
  const model::MeshRank& from = survey.ranks[test.visit->from];
  const model::MeshRank& to = survey.ranks[test.visit->to];
  const model::MeshProbe& probe = *test.sample->probe;
  return {test.visit->mesh->source,
          fmt::format("{} to {}, {} of {}: {}, against a floor of {}", from.text(), to.text(), probe.test,
                      readable_bytes(static_cast<double>(probe.message_bytes)),
                      bandwidth_words(test.bytes_per_second), bandwidth_words(test.least_bytes_per_second)),
          {{"from", from.host},
           {"to", to.host},
           {"test", probe.test},
           {"message_bytes", probe.message_bytes},
           {"bytes_per_second", test.bytes_per_second},
           {"min_bytes_per_second", test.least_bytes_per_second}}};
}

/// Its summary is `subject` and then the typical miss.
Symptom symptom_of_misses(const Survey& survey, std::vector<FloorTest> misses, const std::string& subject) {
  constexpr std::size_t kMaxPairs = 5;
  std::ranges::stable_sort(
      misses, {}, [](const FloorTest& test) { return test.bytes_per_second / test.least_bytes_per_second; });
  Symptom symptom;
  symptom.severity = Severity::warning;
  symptom.placing = Placing::one_of;
  for (const FloorTest& test : misses) {
    symptom.meshes.insert(test.visit->mesh);
    symptom.first_seen = std::min(symptom.first_seen.value_or(Time::max()), test.sample->result->at);
    if (symptom.evidence.size() < kMaxPairs) symptom.evidence.push_back(observe_miss(survey, test));
  }
  const FloorTest& middle = misses[misses.size() / 2];
  const std::string carried = bandwidth_words(middle.bytes_per_second);
  const std::string floor = bandwidth_words(middle.least_bytes_per_second);
  symptom.summary =
      fmt::format("{} {}, {}below the floor of {}", subject, carried, carried == floor ? "just " : "", floor);
  return symptom;
}

Symptom host_below_floor(const Survey& survey, const RankSet& ranks, std::vector<FloorTest> misses) {
  std::vector<std::string> names;
  std::vector<model::NamedPort> ports;
  for (const std::uint32_t rank : ranks) {
    names.push_back(survey.ranks[rank].text());
    if (!survey.ranks[rank].device.empty()) ports.push_back(named_port(survey.ranks[rank]));
  }
  const model::MeshRank& first = survey.ranks[*ranks.begin()];
  Symptom symptom = symptom_of_misses(survey, std::move(misses),
                                      listed(names) + (names.size() == 1 ? " carries" : " carry"));
  symptom.kind = Kind::slow_host;
  symptom.id = fmt::format("{}/{}/floor", name_of(symptom.kind), as_id(first.host));
  symptom.certainty = Certainty::likely;
  symptom.hosts = {first.host};
  if (!ports.empty()) symptom.places = std::move(ports);
  symptom.action =
      "Its partners meet the floor with other hosts. Run 'fabscope check --local' there, which shows a "
      "narrow link or PCIe slot.";
  if (first.gpu)
    symptom.action += " Test it from host memory too: if that passes, suspect the way to its GPU.";
  return symptom;
}

Symptom pairs_below_floor(const Survey& survey, const Rails& rails, std::span<const FloorTest> tests,
                          std::vector<FloorTest> misses) {
  std::set<std::uint32_t> slow_rails;
  for (const FloorTest& test : misses)
    slow_rails.insert({rails.of_rank(test.visit->from), rails.of_rank(test.visit->to)});
  const auto rail =
      rails.count() > 1 && slow_rails.size() == 1 ? std::optional(*slow_rails.begin()) : std::nullopt;
  const auto all = std::ranges::count_if(tests, [&](const FloorTest& test) {
    return !rail || (rails.of_rank(test.visit->from) == rail && rails.of_rank(test.visit->to) == rail);
  });
  const bool has_gpu = survey.ranks[misses.front().visit->from].gpu.has_value();
  const std::string subject = fmt::format("In {} of {}, {} carries", grouped(misses.size()),
                                          counted(static_cast<std::uint64_t>(all), "pair test"),
                                          rail ? "the rail " + rails.name(*rail) : "the network");
  Symptom symptom = symptom_of_misses(survey, std::move(misses), subject);
  symptom.kind = Kind::slow_link;
  symptom.id = fmt::format("{}/{}/floor", name_of(symptom.kind), rail_key(rails, rail));
  symptom.certainty = Certainty::one_of;
  symptom.may_lie_elsewhere = true;
  symptom.action =
      "No one host accounts for it. Check what these pairs share: the rate of the ports and uplinks, the "
      "MTU, PCIe settings and other traffic. A larger --size or more --streams may be needed to fill a link.";
  if (has_gpu) symptom.action += " Test from host memory too: if that passes, look at ACS and the IOMMU.";
  return symptom;
}

}  // namespace

FloorTests floor_tests(const Survey& survey) {
  using TestConcurrency = model::PairResult::TestConcurrency;
  FloorTests tests;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, FloorTest> best;
  for (const Visit& visit : survey.visits) {
    const model::MeshRank& from = survey.ranks[visit.from];
    const auto& floor = from.floor;
    if (!floor || visit.concurrency == TestConcurrency::incast) continue;
    for (const Sample& sample : survey.samples_of(visit)) {
      const auto& rate = sample.result->bytes_per_second;
      if (sample.failed() || !rate) continue;
      const auto least = least_rate(*floor, from, survey.ranks[visit.to], sample);
      if (!least) {
        ++tests.unjudged;
        continue;
      }
      // A test that goes both ways is the same whichever end starts it.
      const bool is_turned = !sample.is_one_way() && visit.from > visit.to;
      FloorTest& test =
          best[{is_turned ? visit.to : visit.from, is_turned ? visit.from : visit.to, sample.result->probe}];
      if (test.visit == nullptr || *rate > test.bytes_per_second)
        test = {&visit, &sample, *rate, *least, test.was_retested};
      test.was_retested |= visit.concurrency == TestConcurrency::alone;
    }
  }
  for (const auto& [key, test] : best) tests.judged.push_back(test);
  return tests;
}

Symptoms below_floor(const Survey& survey, const Rails& rails,
                     const std::function<bool(const Visit&)>& is_explained, model::Coverage& coverage) {
  FloorTests tests = floor_tests(survey);
  if (tests.unjudged > 0) {
    coverage.doubts.push_back(fmt::format("the line rate is not known, so {} cannot be held to a share of it",
                                          counted(tests.unjudged, "mesh test")));
  }
  if (tests.judged.empty()) return {};
  coverage.examined["mesh_floor_tests"] = tests.judged.size();
  std::erase_if(tests.judged,
                [&](const FloorTest& test) { return test.is_missed() && is_explained(*test.visit); });

  const RankSet blamed = ranks_to_blame(tests.judged, rails);
  std::map<std::string, std::pair<RankSet, std::vector<FloorTest>>> by_host;
  std::vector<FloorTest> others;
  for (const FloorTest& test : tests.judged) {
    if (!test.is_missed()) continue;
    if (!blamed.contains(test.visit->from) && !blamed.contains(test.visit->to)) others.push_back(test);
    for (const std::uint32_t rank : {test.visit->from, test.visit->to}) {
      if (!blamed.contains(rank)) continue;
      auto& [ranks, misses] = by_host[survey.ranks[rank].host];
      ranks.insert(rank);
      misses.push_back(test);
    }
  }
  Symptoms symptoms;
  for (auto& [host, found] : by_host)
    symptoms.push_back(host_below_floor(survey, found.first, std::move(found.second)));
  if (!others.empty()) symptoms.push_back(pairs_below_floor(survey, rails, tests.judged, std::move(others)));
  return symptoms;
}

}  // namespace fabscope::rules
