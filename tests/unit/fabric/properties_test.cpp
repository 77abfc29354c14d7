#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <fstream>
#include <random>
#include <set>

#include "base/text/date.h"
#include "base/text/host_list.h"
#include "base/text/parse.h"
#include "base/text_file.h"
#include "fuzz/fabric.h"
#include "model/naming.h"
#include "report/fabric/fabric.h"
#include "topology/load.h"
#include "topology/paths/layout.h"
#include "topology/paths/reach.h"
#include "topology/plan/plan.h"
#include "topology/route_census.h"
#include "topology/routes.h"
#include "topology/switch_tree.h"

namespace fabscope::test {
namespace {

using model::PortRef;

/// Any wiring at all, with tables that are right in part.
model::Fabric random_fabric(std::uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t limit) { return static_cast<unsigned>(random() % limit); };
  model::Fabric fabric;
  fabric.subnets.resize(1);
  const unsigned switches = 1 + below(5);
  const unsigned nodes = switches + 2 + below(7);
  for (unsigned index = 0; index < nodes; ++index) {
    const bool is_switch = index < switches;
    fabric.add({.guid = {index + 1},
                .type = is_switch ? model::NodeType::switch_node : model::NodeType::adapter,
                .description = fmt::format("n{} mlx5_{}", is_switch ? index : switches + (index / 2), index),
                .ports = std::vector<model::Port>(is_switch ? 6 : 2)});
    fabric.nodes.back().ports[is_switch ? 0 : 1].lid = Lid{index + 1};
    if (!is_switch) fabric.connect({index, 1}, {below(switches), 1 + below(5)});
  }
  for (unsigned tries = 0; tries < 4 * switches; ++tries) {
    const PortRef one{below(switches), 1 + below(5)};
    const PortRef other{below(switches), 1 + below(5)};
    if (one.node != other.node) fabric.connect(one, other);
  }
  for (unsigned index = 0; index < switches; ++index) {
    model::Node& node = fabric.nodes[index];
    for (unsigned lid = 0; lid <= nodes; ++lid)
      node.forwarding.push_back(static_cast<std::uint8_t>(below(7)));
    for (std::uint8_t number = 1; number <= 5; ++number) {
      if (const auto& peer = node.ports[number].peer; peer && below(8) > 0)
        node.forwarding[peer->node + 1] = number;
    }
  }
  name_nodes(fabric);
  return fabric;
}

std::vector<model::Route> every_route(const model::Fabric& fabric) {
  std::vector<PortRef> ends = fabric.ports();
  std::erase_if(ends,
                [&](PortRef port) { return fabric.nodes[port.node].is_switch() || !fabric[port].peer; });
  std::vector<model::Route> routes;
  for (const PortRef from : ends) {
    for (const PortRef to : ends) {
      if (from != to) routes.push_back(topology::trace(fabric, from, to));
    }
  }
  return routes;
}

TEST(Routes, TheCensusAgreesWithTracingEveryPair) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed) {
    const model::Fabric fabric = random_fabric(seed);
    const topology::RouteCensus census(fabric);
    const std::vector<model::Route> routes = every_route(fabric);
    std::map<model::Route::End, std::uint64_t> traced;
    std::map<model::Route::End, std::uint64_t> counted;
    for (const model::Route& route : routes) {
      if (route.end != model::Route::End::arrived) ++traced[route.end];
    }
    for (const auto& broken : census.breaks) counted[broken.end] += broken.routes;
    RC_ASSERT(census.routes == routes.size());
    RC_ASSERT((counted == traced));
  }));
}

TEST(Routes, ThePairsOnACableAreThoseWhoseTracesCrossIt) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed) {
    const model::Fabric fabric = random_fabric(seed);
    const topology::HostPairs pairs(fabric);
    const std::vector<model::Route> routes = every_route(fabric);
    for (const PortRef cable : fabric.cables()) {
      std::set<std::pair<std::string, std::string>> traced;
      for (const model::Route& route : routes) {
        const std::pair hosts(fabric.nodes[route.from.node].host.value_or(""),
                              fabric.nodes[route.to.node].host.value_or(""));
        const bool crosses =
            std::ranges::any_of(route.exits, [&](PortRef exit) { return fabric.first_end(exit) == cable; });
        if (crosses && route.end == model::Route::End::arrived && hosts.first != hosts.second)
          traced.insert(hosts);
      }
      std::set<std::pair<std::string, std::string>> listed;
      pairs.crossing({&cable, 1},
                     [&](model::HostPair pair) { RC_ASSERT(listed.emplace(pair.from, pair.to).second); });
      RC_ASSERT(listed == traced);
    }
  }));
}

using Hops = std::vector<std::set<PortRef>>;

/// By trying every sequence of cables, shortest first. Empty if none arrives.
Hops shortest_by_trial(const model::Fabric& fabric, PortRef from, PortRef to) {
  std::vector<std::vector<PortRef>> paths{{from}};
  for (std::size_t length = 1; length <= 6; ++length) {
    Hops hops(length);
    std::vector<std::vector<PortRef>> longer;
    for (const std::vector<PortRef>& path : paths) {
      const PortRef arrival = fabric[path.back()].peer.value_or(from);
      for (std::size_t hop = 0; arrival == to && hop < length; ++hop) hops[hop].insert(path[hop]);
      if (!fabric.nodes[arrival.node].is_switch() ||
          std::ranges::count(path, arrival.node, &PortRef::node) > 0)
        continue;
      for (PortRef exit{arrival.node, 1}; fabric.has(exit); ++exit.number)
        longer.emplace_back(path).push_back(exit);
    }
    if (!hops.front().empty()) return hops;
    paths = std::move(longer);
  }
  return {};
}

std::set<PortRef> both_ends(const model::Fabric& fabric, const auto& exits) {
  std::set<PortRef> ends;
  for (const PortRef exit : exits) ends.insert({exit, fabric[exit].peer.value_or(exit)});
  return ends;
}

TEST(NextHops, PossibleHopsReachAndTheLayoutAllGiveTheShortestPaths) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed) {
    const model::Fabric fabric = random_fabric(seed);
    for (const model::Route& route : every_route(fabric)) {
      const Hops expected = shortest_by_trial(fabric, route.from, route.to);
      Hops found;
      std::vector<PortRef> exits{route.from, route.to};
      for (const std::vector<PortRef>& hop : topology::possible_hops(fabric, route.from, route.to)) {
        found.emplace_back(hop.begin(), hop.end());
        exits.insert(exits.end(), hop.begin(), hop.end());
      }
      RC_ASSERT(found == expected);
      RC_ASSERT(topology::reach_between(fabric, {&route.from, 1}, {&route.to, 1}, true).ports ==
                both_ends(fabric, exits));

      const std::array leaves{topology::switch_at(fabric, route.from).value_or(0),
                              topology::switch_at(fabric, route.to).value_or(0)};
      if (leaves[0] == leaves[1]) continue;
      const topology::Layout layout(fabric, leaves);
      std::vector<std::uint32_t> steps;
      layout.walk(0, 1, steps);
      std::vector<PortRef> cables{route.from, route.to};
      for (const std::uint32_t step : steps)
        std::ranges::copy(layout.bundles[step / 2].cables, std::back_inserter(cables));
      RC_ASSERT(both_ends(fabric, cables) == both_ends(fabric, exits));
    }
  }));
}

TEST(NextHops, TheReachOfARouteThatArrivesIsItsCables) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed) {
    const model::Fabric fabric = random_fabric(seed);
    for (const model::Route& route : every_route(fabric)) {
      const topology::Reach reach = topology::reach_between(fabric, {&route.from, 1}, {&route.to, 1}, false);
      if (route.end == model::Route::End::dead_port) RC_ASSERT(!reach.is_exact);
      if (route.end == model::Route::End::arrived)
        RC_ASSERT(reach.is_exact && reach.ports == both_ends(fabric, route.exits));
    }
  }));
}

model::Fabric merged(const model::Fabric& older, const model::Fabric& newer, bool is_partial) {
  topology::Contents contents{.fabrics = {older, newer}};
  contents.fabrics[1].subnets[0].source = "newer";
  if (is_partial) contents.partial_sources = {"newer"};
  std::vector<model::Problem> problems;
  return topology::join(std::move(contents), problems).value_or(model::Fabric{});
}

TEST(Merging, KeepsTheNewerCablesAndBreaksNoRouteThatArrived) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed, std::uint8_t cut) {
    model::Fabric older = random_fabric(seed);
    older.subnets[0].history = 7;
    model::Fabric newer = random_fabric(seed);
    for (model::Node& node : newer.nodes) node.forwarding.clear();
    const PortRef near = older.cables().at(cut % older.cables().size());
    const PortRef far = older[near].peer.value_or(near);
    newer[near].peer = newer[far].peer = std::nullopt;

    const model::Fabric whole = merged(older, newer, false);
    RC_ASSERT(whole.cables() == newer.cables() && whole.subnets[0].history == 7U);
    RC_ASSERT(whole.has_routes() == !older.nodes[far.node].is_switch());
    for (const model::Route& route : whole.has_routes() ? every_route(whole) : std::vector<model::Route>()) {
      if (topology::trace(older, route.from, route.to).end == model::Route::End::arrived)
        RC_ASSERT(route.end == model::Route::End::arrived);
    }
    const model::Fabric completed = merged(older, newer, true);
    RC_ASSERT(completed.cables() == older.cables() && completed.has_routes());
  }));
}

TEST(Merging, AnyTwoViewsGiveCablesWithTwoEnds) {
  EXPECT_TRUE(rc::check([](std::uint32_t one, std::uint32_t other, bool is_partial) {
    const model::Fabric whole = merged(random_fabric(one), random_fabric(other), is_partial);
    for (const PortRef port : whole.ports()) {
      if (const auto& peer = whole[port].peer) RC_ASSERT(whole.has(*peer) && whole[*peer].peer == port);
    }
  }));
}

TEST(SwitchTrees, HaveEveryCabledHostOnceBelowOneRoot) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed) {
    const model::Fabric fabric = random_fabric(seed);
    std::set<std::string> cabled;
    for (const model::Node& node : fabric.nodes) {
      if (node.host && node.ports[1].peer) cabled.insert(node.host.value_or(""));
    }
    std::map<std::string, std::multiset<std::string>> hosts_below;
    std::multiset<std::string> below_last;
    for (const model::SwitchTree::Switch& each : topology::switch_tree(fabric).switches) {
      below_last.clear();
      for (const std::string& child : each.children)
        below_last.merge(each.is_leaf ? std::multiset{child} : std::multiset(hosts_below.at(child)));
      hosts_below[each.name] = below_last;
    }
    RC_ASSERT(std::ranges::equal(below_last, cabled));
  }));
}

TEST(Plans, MadeOfAFabricNameItsVeryPorts) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed, const std::vector<std::string>& descriptions) {
    model::Fabric fabric = random_fabric(seed);
    for (std::size_t index = 0; index < descriptions.size(); ++index)
      fabric.nodes[(seed + (3 * index)) % fabric.nodes.size()].description = descriptions[index];
    name_nodes(fabric);
    std::vector<model::Problem> problems;
    const model::Fabric baseline = topology::baseline_from(topology::plan_of(fabric), fabric, problems);
    const auto cables_in = [](const model::Fabric& view) {
      std::set<std::set<std::pair<std::uint64_t, unsigned>>> cables;
      for (const PortRef near : view.cables()) {
        const PortRef far = view[near].peer.value_or(near);
        cables.insert(
            {{view.nodes[near.node].guid.value, near.number}, {view.nodes[far.node].guid.value, far.number}});
      }
      return cables;
    };
    RC_ASSERT(problems.empty() && cables_in(baseline) == cables_in(fabric));
  }));
}

std::string damaged(std::string text, std::mt19937& random) {
  constexpr std::string_view kLetters = "0123456789[]\"'#,\n x-\x1b";
  for (auto count = random() % 8; count > 0; --count)
    text[random() % text.size()] = kLetters[random() % kLetters.size()];
  return text;
}

std::string as_files(const model::Fabric& fabric) {
  std::string text;
  report::write_ibnetdiscover(fabric, [&](std::string_view part) { text += part; });
  for (const model::Node& node : fabric.nodes) {
    text += fmt::format("\fUnicast lids [0x0-0xf] of switch guid {} ():\n", node.guid.text());
    for (std::size_t lid = 0; lid < node.forwarding.size(); ++lid)
      text += fmt::format("{:#06x} {:03}\n", lid, node.forwarding[lid]);
    text += "9 valid lids dumped\n";
  }
  return text;
}

TEST(FabricParsers, KeepTheirPromisesOnDamagedInput) {
  std::ifstream example(FABSCOPE_CAPTURES "/../../examples/faulty.fabric");
  std::string snapshot;
  std::string line;
  for (int count = 0; count < 3 && std::getline(example, line); ++count) snapshot += line + '\n';
  ASSERT_FALSE(snapshot.empty());
  EXPECT_TRUE(rc::check([&](std::uint32_t seed) {
    std::mt19937 random(seed);
    const std::string files = as_files(random_fabric(seed));
    const std::string others =
        "CA 4 1 0x44 4x EDR - SW 1 2 0x1 ( 'n9 HCA-1' - 'x' )\n\fnode,port,node,port\nn1,Port "
        "2,n4,mlx5_4\nn0 mlx5_0,3,n8,1/2\n\f0x0000000000100000 \"a\"\n";
    for (const std::string& text :
         {files + '\v' + as_files(random_fabric(seed + 1)), files + '\v' + others, others, snapshot})
      fuzz::fabric_files(as_bytes(damaged(text, random)));
    for (const char* text :
         {"Switch;Port;Host;Host Port;Speed\nn0;1;a.org;a ib0;100G\n;2;\"b\";;HDR100\nx;Blade 1_Port "
          "1/2;y;swp1\n",
          "SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[1-4] Switches=a,c\nBlockName=c Nodes=n[3-5]\n"}) {
      fuzz::fabric_files(as_bytes(damaged(text, random)));
      fuzz::fabric_files(as_bytes(files + '\v' + damaged(text, random)));
    }
    fuzz::name_map(
        as_bytes(damaged("GUID,Name\n0x0002c90200000010 \"a b\" # c\n0x0002c90200000020,d\n", random)));
    for (const char* text :
         {"wait_share = 0.5\n", "congestion/0x1:2 2027-01-31 known\n", "fabscope host state 1\na:1\tb\t7\n",
          "31 Jan 2027 10:00:01+01", "2.5 Gb/sec (1X SDR)"})
      fuzz::small_texts(as_bytes(damaged(text, random)));
    std::vector<std::uint8_t> damage(120);
    std::ranges::generate(damage, [&] { return static_cast<std::uint8_t>(64 + (random() % 150)); });
    fuzz::subnet_replies(damage);
  }));
}

TEST(FabricParsers, KeepCablesWholeWhenTwoNodesClaimOneGuid) {
  const std::string rail = "switchguid=0x1\nSwitch 1 \"x\"\n\f";
  const std::string duplicate_guids =
      "switchguid=0x2\nSwitch 1 \"a\"\n[1] \"h\"[1]\nswitchguid=0x2\nSwitch 1 \"b\"\n";
  EXPECT_NO_THROW(fuzz::fabric_files(as_bytes(rail + duplicate_guids)));
}

TEST(Lines, EndAtAnyKindOfLineEnd) {
  Lines lines(
      "\xef\xbb\xbf"
      "a\r\n b\t\r\r\nc\rd");
  std::vector<std::string> all;
  while (const auto line = lines.next()) all.emplace_back(*line);
  EXPECT_EQ(all, (std::vector<std::string>{"a", "b", "", "c", "d"}));
}

TEST(Dates, AreReadInTheUsualSpellingsAndNeverGuessed) {
  const auto read = [](const char* text) {
    const Result<Date> date = parse_date(text);
    return date ? rfc3339(date->time).substr(0, 19) : date.error().message;
  };
  for (const char* text : {"2027-01-31", "2027/1/31", "31.01.2027", "1/31/2027", "31/01/27", "31-JAN-2027",
                           "Sunday, January 31, 2027"})
    EXPECT_EQ(read(text), "2027-01-31T00:00:00") << text;
  for (const char* text : {"2027-01-31T14:05:00Z", "2027-01-31 15:05 +01:00", "1/31/2027 2:05:00 PM"})
    EXPECT_EQ(read(text), "2027-01-31T14:05:00") << text;
  EXPECT_EQ(read("01/02/2027"), "'01/02/2027' may have the day or the month first; write it as YYYY-MM-DD");
  EXPECT_EQ(read("2027-02-30"), "'2027-02-30' is not a date such as 2027-01-31");
}

TEST(Quantities, TakeTheirUnitsAndRefuseTheRest) {
  EXPECT_EQ(parse_size("64KiB").value_or(0), 65'536);
  EXPECT_EQ(parse_size("1.5 gb").value_or(0), 1'500'000'000);
  EXPECT_EQ(parse_duration("0.25").value_or(0s), 250ms);
  EXPECT_EQ(parse_duration("2h").value_or(0s), 7200s);
  for (const char* text : {"", "-1", "nan", "1e99", "5 parsecs"})
    EXPECT_FALSE(parse_duration(text) || parse_size(text)) << text;
}

TEST(HostLists, FoldRunsAsSlurmDoes) {
  EXPECT_EQ(host_list({"n02", "login", "n01", "n03", "n07", "n01", "gpu9", "gpu10"}),
            "gpu9,gpu10,login,n[01-03,07]");
}

}  // namespace
}  // namespace fabscope::test
