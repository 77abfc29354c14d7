#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "support/importing.h"
#include "topology/load.h"

namespace fabscope::test {
namespace {

/// The LID of a switch, which is also its GUID, and a port.
using DumpedEnd = std::pair<unsigned, unsigned>;
using DumpedLinks = std::map<DumpedEnd, DumpedEnd>;

constexpr unsigned kDumpedPorts = 12;

/// A chain of switches with any further cables, even from a switch to itself. Each is there from both ends.
DumpedLinks any_links(unsigned switches) {
  DumpedLinks links;
  const auto add = [&](DumpedEnd one, DumpedEnd other) {
    if (one != other && !links.contains(one) && !links.contains(other))
      links.insert({{one, other}, {other, one}});
  };
  const auto any_end = [&] {
    return DumpedEnd{*rc::gen::inRange(1U, switches + 1), *rc::gen::inRange(1U, kDumpedPorts + 1)};
  };
  for (unsigned lid = 1; lid < switches; ++lid) add({lid, 1}, {lid + 1, 2});
  for (unsigned more = *rc::gen::inRange(0U, 40U); more > 0; --more) add(any_end(), any_end());
  return links;
}

std::string iblinkinfo_line(DumpedEnd near, const DumpedLinks& links, bool is_one_line) {
  const auto guid = [&](DumpedEnd end) { return is_one_line ? fmt::format("{:#018x} ", end.first) : ""; };
  const std::string start =
      fmt::format("{}{} {} {}[  ]", guid(near), is_one_line ? "\" a\"" : "", near.first, near.second);
  const auto far = links.find(near);
  if (far == links.end()) return start + " ==( Down/ Polling)==> [  ] \"\" ( )\n";
  return fmt::format("{} ==( 4X 106.25 Gbps Active/ LinkUp)==> {}{} {}[  ] \"a\" ( )\n", start,
                     guid(far->second), far->second.first, far->second.second);
}

std::string lst_end(DumpedEnd end) {
  return fmt::format(
      "{{ SW Ports:{0:02x} SystemGUID:{1:016x} NodeGUID:{1:016x} PortGUID:{1:016x} VenID:000002c9 DevID:d2f2 "
      "Rev:000000a0 {{a}} LID:{1:04x} PN:{2:02x} }}",
      kDumpedPorts, end.first, end.second);
}

model::Fabric fabric_in_dumps(const std::vector<std::string>& texts) {
  topology::Contents contents;
  std::vector<model::Problem> problems;
  for (const std::string& text : texts) read_fabric_text("file", text, contents, problems);
  model::Fabric fabric = join(std::move(contents), problems).value_or(model::Fabric());
  RC_ASSERT(problems.empty());
  return fabric;
}

DumpedLinks links_in(const model::Fabric& fabric) {
  DumpedLinks links;
  for (const model::PortRef port : fabric.ports()) {
    if (const auto peer = fabric[port].peer)
      links[{fabric.lid_of(port).value, port.number}] = {fabric.lid_of(*peer).value, peer->number};
  }
  return links;
}

TEST(Dumps, GiveEveryCableOfSwitchesWithOneNameInAnyOrder) {
  EXPECT_TRUE(rc::check([] {
    std::vector<unsigned> lids(*rc::gen::inRange(3U, 20U));
    std::iota(lids.begin(), lids.end(), 1U);
    std::shuffle(lids.begin(), lids.end(), std::mt19937(*rc::gen::arbitrary<std::uint32_t>()));
    const DumpedLinks links = any_links(static_cast<unsigned>(lids.size()));
    std::string headed;
    std::string one_line;
    std::string list;
    for (const unsigned lid : lids) {
      headed += fmt::format("Switch: {:#018x} a:\n", lid);
      for (unsigned port = 1; port <= kDumpedPorts; ++port) {
        headed += iblinkinfo_line({lid, port}, links, false);
        one_line += iblinkinfo_line({lid, port}, links, true);
        if (const auto far = links.find({lid, port}); far != links.end())
          list += fmt::format("{} {} PHY=4x LOG=ACT SPD=100\n", lst_end(far->first), lst_end(far->second));
      }
    }
    for (const std::string& text : {headed, one_line, list})
      RC_ASSERT(links_in(fabric_in_dumps({text})) == links);
  }));
}

TEST(Dumps, GiveEveryRouteAndEveryCount) {
  EXPECT_TRUE(rc::check([](std::vector<std::uint8_t> ports, std::uint16_t errors) {
    ports.insert(ports.begin(), {model::Node::kNoRoute, 0, 1});
    std::string tables;
    for (const unsigned guid : {1U, 2U}) {
      tables += fmt::format("dump_ucast_routes: Switch {:#018x}\n", guid);
      for (std::size_t lid = 1; lid < ports.size(); ++lid)
        tables += ports[lid] == model::Node::kNoRoute
                      ? fmt::format("0x{:04X} : UNREACHABLE\n", lid)
                      : fmt::format("0x{:04X} : {:03} : 01 : yes\n", lid, ports[lid]);
    }
    const model::Fabric fabric = fabric_in_dumps(
        {fmt::format("{} {} PHY=4x LOG=ACT\n", lst_end({1, 11}), lst_end({2, 1})), tables,
         fmt::format("Errors for 0x1 \"a\"\n GUID 0x1 port 11: [PortRcvErrors == {}]\n"
                     "## Summary: 2 nodes checked, 1 bad nodes found\n"
                     "## 24 ports checked, 1 ports have errors beyond threshold\n## Suppressed:\n",
                     errors)});
    const model::Counter counter = model::find_counter("port_rcv_errors")->counter;
    RC_ASSERT(fabric.nodes.at(1).forwarding == ports);
    RC_ASSERT(fabric.latest.at({0, 11}).get(counter).value_or(UINT64_MAX) == errors);
    RC_ASSERT(fabric.latest.at({0, 11}).is_saturated(counter) == (errors == UINT16_MAX));
    RC_ASSERT(fabric.latest.at({1, 1}).get(counter).value_or(1) == 0U);
  }));
}

}  // namespace
}  // namespace fabscope::test
