// A fake subnet, and a probe that asks it.
#pragma once

#include <gmock/gmock.h>

#include "collect/mgmt/probe.h"
#include "support/fake_subnet.h"
#include "topology/contents.h"
#include "topology/load.h"
#include "unit/expect.h"
#include "verdict/diagnose.h"

namespace fabscope::test {

using Arrivals = std::multimap<Duration, Octets>;

/// Our host, which runs the subnet manager, and two more, on one switch.
class Probing : public testing::Test {
 protected:
  Probing() {
    subnet.link(us, 1, edge, 1);
    subnet.link(edge, 2, second, 1);
    subnet.link(edge, 3, third, 2);
    subnet[us].manager_state = 3;
  }

  mgmt::Probe& discover(std::uint64_t m_key = 0) {
    probe = mgmt::infiniband_probe(engine, "fake", m_key, pkeys);
    EXPECT_TRUE(probe->discover());
    return *probe;
  }

  model::Fabric fabric() {
    std::vector<model::Problem> problems;
    return topology::join({{probe->fabric()}}, problems).value_or(model::Fabric{});
  }

  std::vector<std::string> cables() {
    std::vector<std::string> texts;
    const model::Fabric named = fabric();
    for (const model::PortRef port : named.cables())
      texts.push_back(cable_at(named, port).text() + ' ' + named.rate_of(port).text());
    return texts;
  }

  std::vector<std::string> findings() {
    verdict = verdict::diagnose({.fabric = fabric()});
    std::vector<std::string> kinds;
    kinds.reserve(verdict.findings.size());
    for (const model::Finding& finding : verdict.findings)
      kinds.push_back(fmt::format("{} {}", name_of(finding.severity), name_of(finding.kind)));
    return kinds;
  }

  Octets& counters_of_edge(unsigned port, unsigned attribute) {
    return subnet[edge].ports[port].attributes.try_emplace(0x1000 + attribute, 192).first->second;
  }

  [[nodiscard]] const model::PortCounters& read_on_edge(unsigned port) const {
    return probe->fabric().latest.at({1, port});
  }

  [[nodiscard]] auto asked_for(std::uint8_t mad_class, std::uint8_t attribute) const {
    return std::ranges::count_if(
        subnet.requests, [&](const Octets& mad) { return mad[1] == mad_class && mad[17] == attribute; });
  }

  FakeSubnet subnet;
  int us = subnet.add(FakeSubnet::adapter, "us mlx5_0", 1);
  int edge = subnet.add(FakeSubnet::switch_node, "edge", 250);
  int second = subnet.add(FakeSubnet::adapter, "second mlx5_0", 2);
  int third = subnet.add(FakeSubnet::adapter, "third mlx5_0", 2);
  std::vector<std::uint16_t> pkeys;
  mgmt::Engine engine{subnet, {}};
  std::unique_ptr<mgmt::Probe> probe;
  model::Verdict verdict;
};

}  // namespace fabscope::test
