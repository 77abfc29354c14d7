#include <rapidcheck.h>

#include <random>
#include <set>

#include "base/text/host_list.h"
#include "fuzz/mesh_targets.h"
#include "mesh/results_file.h"
#include "rules/mesh/explain.h"
#include "rules/mesh/rails.h"
#include "verdict/diagnose.h"

#include "unit/expect.h"
#include "unit/mesh/site.h"

namespace fabscope::test {
namespace {

/// Each pair once. Those for which `fails` holds get nothing through.
void try_all_pairs(model::Mesh& mesh, const auto& fails) {
  for (std::uint32_t from = 0; from < mesh.ranks.size(); ++from) {
    for (std::uint32_t to = from + 1; to < mesh.ranks.size(); ++to) {
      model::PairResult& result = mesh.results.emplace_back(
          model::PairResult{.from = from, .to = to, .least_latency = 1us, .sent = 400, .lost = 0});
      if (fails(from, to)) result.outcome = model::PairResult::Outcome::silent;
    }
  }
}

TEST(Explain, TakesOneCauseOverTwoAndListsWhatWouldDoAsWell) {
  const std::vector<rules::Suspect> suspects{{{0, 1, 2}, 0, 8},
                                             {{3, 4, 5}, 0, 8},
                                             {{0, 1, 2, 3, 4, 5}, 0, 8},
                                             {{0, 1, 2, 3, 4, 5}, 0, 9},
                                             {{0, 1, 2, 3, 4, 5}, 90, 8}};
  const std::vector<rules::Suspicion> found = explain(suspects, 6, 200);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].suspect, 2);
  EXPECT_THAT(found[0].rivals, ElementsAre(3));
}

TEST(Explain, BlamesNobodyForNoise) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed) {
    std::mt19937 random(seed);
    std::vector<rules::Suspect> suspects(100, {.cost = 14});
    std::uint32_t bad = 0;
    for (std::size_t trial = 0; trial < 2000; ++trial) {
      const bool is_bad = random() % 20 == 0;
      for (const std::size_t index : {random() % 50, 50 + (random() % 50)}) {
        if (is_bad) suspects[index].bad.push_back(bad);
        if (!is_bad) ++suspects[index].good;
      }
      bad += is_bad ? 1 : 0;
    }
    RC_ASSERT(explain(suspects, bad, 2000 - bad).empty());
  }));
}

TEST(Localise, NamesADeadUplinkAndADeadHostWhereverTheyAre) {
  EXPECT_TRUE(rc::check([] {
    const auto leaf = *rc::gen::inRange<std::uint32_t>(0, 5);
    const auto host = *rc::gen::inRange<std::uint32_t>(0, 20);
    Site site(5, 4);
    try_all_pairs(site.mesh, [&](std::uint32_t from, std::uint32_t to) {
      return from == host || to == host || (from / 4 == leaf) != (to / 4 == leaf);
    });
    model::Evidence evidence;
    evidence.fabric = site.fabric;
    evidence.meshes = {site.mesh};
    std::set<std::set<std::string>> named;
    for (const model::Finding& finding : verdict::diagnose(evidence).findings) {
      RC_ASSERT(finding.kind == model::Kind::peer_silent && finding.cables.size() == 1U);
      named.insert(std::set{finding.cables[0].ends[0].name, finding.cables[0].ends[1].name});
    }
    const std::set<std::set<std::string>> planted{
        std::set<std::string>{"spine", fmt::format("leaf{}", leaf)},
        std::set{fmt::format("leaf{}", host / 4), fmt::format("n{}", host)}};
    RC_ASSERT(named == planted);
  }));
}

/// Two pods of three leaves with four hosts each. Each leaf has two spines, and each spine both cores.
model::Evidence two_pods() {
  std::string slurm = "SwitchName=core0 Switches=spine[0-3]\nSwitchName=core1 Switches=spine[0-3]\n";
  for (unsigned spine = 0; spine < 4; ++spine)
    slurm += fmt::format("SwitchName=spine{} Switches=leaf[{}]\n", spine, spine < 2 ? "0-2" : "3-5");
  const Site site(6, 4, slurm);
  model::Evidence evidence;
  evidence.fabric = site.fabric;
  evidence.meshes = {site.mesh};
  return evidence;
}

TEST(Localise, BlamesNoHostForACableOnTheFixedRouteToIt) {
  model::Evidence evidence = two_pods();
  try_all_pairs(evidence.meshes[0], [](std::uint32_t from, std::uint32_t to) {
    return from < 12 && to >= 12 && (from == 3 || to == 17);
  });
  const std::vector<model::Finding> findings = verdict::diagnose(evidence).findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_TRUE(findings[0].hosts.empty());
  ASSERT_EQ(findings[0].cables.size(), 8);
  for (const model::Cable& cable : findings[0].cables) EXPECT_THAT(cable.text(), HasSubstr("core"));
}

TEST(Localise, StillBlamesAHostThatFailsWithNearPartnersToo) {
  model::Evidence evidence = two_pods();
  try_all_pairs(evidence.meshes[0],
                [](std::uint32_t from, std::uint32_t to) { return (from == 3 && to % 4 != 0) || to == 3; });
  const std::vector<model::Finding> findings = verdict::diagnose(evidence).findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].hosts, ElementsAre("n3"));
}

TEST(MeshParsers, KeepTheirPromisesOnDamagedInput) {
  Site site(3, 2);
  try_all_pairs(site.mesh, [](std::uint32_t from, std::uint32_t /*to*/) { return from == 0; });
  const std::string results = mesh::file_head(site.mesh) + mesh::file_results(site.mesh.results, {});
  const std::string plan =
      "host,port,switch,port\nn0,mlx5_0,sw1,swp1\nn1,1,sw1,Eth1/2\nsw1,9,sw2,9\nn2,eth0,sw2,\n";
  EXPECT_TRUE(rc::check([&](std::uint32_t seed) {
    std::mt19937 random(seed);
    const auto spoilt = [&](std::string text) {
      constexpr std::string_view kLetters = "0123459[]\"=,\n\\-\x1b";
      for (auto count = random() % 5; count > 0; --count)
        text[random() % text.size()] = kLetters[random() % kLetters.size()];
      return text;
    };
    fuzz::mesh_results(as_bytes(spoilt(results) + '\f' + spoilt(seed % 2 == 0 ? site.slurm : plan)));
    fuzz::host_lists(as_bytes(spoilt("node[01-04,07],rack[1-2]n[1-8] login")));
  }));
}

TEST(HostList, ExpandsWhatItsWriterFolds) {
  EXPECT_TRUE(rc::check([](const std::set<std::uint8_t>& numbers, bool is_padded) {
    std::vector<std::string> names{"login"};
    for (const std::uint8_t number : numbers)
      names.push_back(fmt::format("n{:0{}}", number, is_padded ? 3 : 1));
    const auto expanded = expand_host_list(host_list({names.begin(), names.end()}));
    RC_ASSERT(expanded && std::ranges::is_permutation(*expanded, names));
  }));
}

TEST(HostList, RefusesWhatIsMalformedOrTooLong) {
  EXPECT_EQ(expand_host_list("r[1-2]n[09-10] x"),
            (std::vector<std::string>{"r1n09", "r1n10", "r2n09", "r2n10", "x"}));
  for (const auto& [list, cause] : {std::pair("n[1-", "no ']'"),
                                    {"n[4-1]", "backwards"},
                                    {"n[a]", "not a number"},
                                    {" , ", "no host"},
                                    {"a[0-999]b[0-999]", "more than 500,000"}}) {
    const auto names = expand_host_list(list);
    ASSERT_FALSE(names);
    EXPECT_THAT(names.error().message, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace fabscope::test
