#include "diagnose/join/join.h"

#include <deque>

#include "diagnose/slurm/drain.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

using model::Certainty;
using model::Finding;
using model::Kind;
using model::PortRef;
using model::Severity;

constexpr Time kFlowStart = time_from(1'800'014'400, 0);

/// Hosts a and b on the leaf "left", and c and d on "right", with LIDs 1 to 4. Ports 3 and 4 of each leaf
/// lead to the two spines. Routes to and from a and c take the first, and those of b and d the second.
class Join : public testing::Test {
 protected:
  enum Name : std::uint8_t { a, b, c, d, left, right, spine1, spine2 };
  static constexpr PortRef kFirstUplink{left, 3};
  static constexpr PortRef kSecondUplink{left, 4};

  Join() {
    fabric.subnets = {{.source = "fabric"}};
    for (const char* name :
         {"a mlx5_0", "b mlx5_0", "c mlx5_0", "d mlx5_0", "left", "right", "spine1", "spine2"}) {
      const auto index = static_cast<std::uint16_t>(fabric.nodes.size());
      model::Node node{.guid = Guid{0x100U + index},
                       .type = index < left ? model::NodeType::adapter : model::NodeType::switch_node,
                       .description = name,
                       .ports = std::vector<model::Port>(index < left ? 2 : 5)};
      if (index < left) node.ports[1] = {.guid = Guid{0x200U + index}, .lid = Lid{index + 1U}};
      fabric.add(std::move(node));
    }
    for (unsigned index = 0; index < 4; ++index) {
      fabric.connect({index, 1}, {left + (index / 2), 1 + (index % 2)});
      fabric.connect({left + (index / 2), 3 + (index % 2)}, {spine1 + (index % 2), 1 + (index / 2)});
    }
    fabric.nodes[left].forwarding = {0, 1, 2, 3, 4};
    fabric.nodes[right].forwarding = {0, 3, 4, 1, 2};
    fabric.nodes[spine1].forwarding = fabric.nodes[spine2].forwarding = {0, 1, 1, 2, 2};
    name_nodes(fabric);
    for (const PortRef port : fabric.ports()) {
      model::PortCounters& counters = fabric.latest.add(port);
      counters.at = kFlowStart + 1h;
      counters.set(counter("port_rcv_errors"), 0);
      counters.set(counter("port_xmit_discards"), 0);
    }
    evidence.captures = {{.files = {"capture"}, .first_seen = kFlowStart, .last_seen = kFlowStart + 1s}};
  }

  Finding on_cable(Kind kind, PortRef port, const std::string& source = "fabric") {
    Finding finding{.id = fmt::format("{}/{}", name_of(kind), named_port(fabric, port).text()),
                    .kind = kind,
                    .severity = Severity::warning,
                    .evidence = {{source, "one"}, {source, "two"}},
                    .cables = {cable_at(fabric, port)}};
    for (const model::NamedPort& end : finding.cables[0].ends) {
      if (end.host) finding.hosts.push_back(*end.host);
    }
    return finding;
  }

  Finding at_host(Kind kind, Name host, const std::string& topic = "") {
    return {.id = fmt::format("{}/local{}", name_of(kind), topic),
            .kind = kind,
            .severity = Severity::warning,
            .hosts = {fabric.nodes[host].host.value_or("")},
            .evidence = {{"sysfs"}},
            .ports = {named_port(fabric, {host, 1})}};
  }

  Finding in_flows(Kind kind, const std::vector<std::pair<Name, Name>>& ends) {
    Finding finding{
        .id = fmt::format("{}/flows", name_of(kind)), .kind = kind, .severity = Severity::warning};
    for (const auto& [from, to] : ends) {
      model::Flow& flow = flows.emplace_back();
      flow.id = fmt::format("flow{}", flows.size());
      flow.src = Address::lid(from + 1U);
      flow.dst = Address::lid(to + 1U);
      flow.first_seen = flow.last_seen = kFlowStart;
      finding.flows.push_back(&flow);
      finding.evidence.push_back({"capture", flow.id, {{"flow", flow.id}}});
      finding.addresses = {flow.src, flow.dst};
      finding.hosts = {fabric.nodes[from].host.value_or(""), fabric.nodes[to].host.value_or("")};
    }
    return finding;
  }

  model::History& add_store() {
    return evidence.histories.emplace_back(model::History{.first = kFlowStart - 1h,
                                                          .last = kFlowStart + 1h,
                                                          .length = 2h,
                                                          .sweeps = 121,
                                                          .is_of_fabric = true});
  }

  /// Each finding's id, and then its sources.
  std::vector<std::string> join(diagnose::SourcedFindings found) {
    verdict = {};
    const diagnose::AddressMap addresses(evidence);
    verdict.findings = join_findings(std::move(found), evidence, addresses, verdict.coverage);
    if (!evidence.job.empty())
      keep_those_of_job(verdict.findings, evidence.job, evidence, addresses, verdict.coverage);
    std::vector<std::string> lines;
    for (const Finding& finding : verdict.findings) {
      lines.push_back(finding.id);
      for (const model::Observation& seen : finding.evidence) lines.back() += ' ' + seen.source;
    }
    return lines;
  }

  bool is_called_clean() {
    join({.of_captures = {in_flows(Kind::packet_loss, {{a, c}})}});
    return verdict.findings.at(0).summary.find("clean") != std::string::npos;
  }

  [[nodiscard]] diagnose::DrainList drain(const Finding& finding) const {
    return diagnose::hosts_to_drain({.findings = {finding}}, evidence, {});
  }

  model::Evidence evidence;
  model::Fabric& fabric = evidence.fabric.emplace();
  std::deque<model::Flow> flows;
  model::Verdict verdict;
};

TEST_F(Join, ErrorsASlowPairAndResendsAreOneFindingWithEachSourceFirst) {
  Finding slow = on_cable(Kind::slow_link, kSecondUplink, "mesh");
  slow.cables.push_back(cable_at(fabric, kFirstUplink));
  slow.certainty = Certainty::one_of;
  EXPECT_THAT(join({.of_fabric = {on_cable(Kind::link_errors, kFirstUplink)},
                    .of_meshes = {slow},
                    .of_captures = {in_flows(Kind::packet_loss, {{a, c}})}}),
              ElementsAre("link-errors/left[3] fabric mesh capture fabric mesh"));
  EXPECT_EQ(verdict.findings[0].flows.size(), 1U);
  EXPECT_EQ(verdict.findings[0].cables.size(), 1U);
}

TEST_F(Join, AFaultExplainsOnlyTheFlowsThatCrossItAndTheRestAreJudgedAfresh) {
  const auto without = [&](const diagnose::Troubles& explained) {
    EXPECT_EQ(explained, (diagnose::Troubles{{Kind::packet_loss, {Address::lid(1), Address::lid(3)}}}));
    return std::vector{in_flows(Kind::packet_loss, {{b, d}})};
  };
  EXPECT_THAT(join({.of_fabric = {on_cable(Kind::link_errors, kFirstUplink)},
                    .of_captures = {in_flows(Kind::packet_loss, {{c, a}, {b, d}})},
                    .of_captures_without = without}),
              ElementsAre("link-errors/left[3] fabric capture fabric", "packet-loss/flows capture fabric"));
  EXPECT_EQ(verdict.findings[0].flows.size(), 1U);
}

TEST_F(Join, ALossIsLookedForOnlyInTheDirectionThatItHappened) {
  // From a to d by the second spine, and back by the first.
  const diagnose::SourcedFindings found{.of_fabric = {on_cable(Kind::link_errors, kFirstUplink)},
                                        .of_captures = {in_flows(Kind::packet_loss, {{a, d}})}};
  model::SequenceStats& stats = flows[0].sequence;
  stats.lost.before_tap.count = 1;
  EXPECT_EQ(join(found).size(), 2U);
  stats.lost.unplaced.count = 1;
  EXPECT_EQ(join(found).size(), 1U);
  stats.lost = {};
  stats.lost_replies.after_tap.count = 1;
  EXPECT_EQ(join(found).size(), 1U);
}

TEST_F(Join, WithoutTablesAnyShortestPathCountsAndTheEvidenceSaysSo) {
  for (model::Node& node : fabric.nodes) node.forwarding.clear();
  const Finding uplink = on_cable(Kind::link_errors, kSecondUplink);
  EXPECT_EQ(join({.of_fabric = {uplink}, .of_captures = {in_flows(Kind::packet_loss, {{a, c}})}}).size(), 1U);
  EXPECT_THAT(verdict.findings[0].evidence[1].text, HasSubstr("may take"));
  EXPECT_EQ(join({.of_fabric = {uplink}, .of_captures = {in_flows(Kind::packet_loss, {{a, b}})}}).size(), 2U);
  join({.of_fabric = {on_cable(Kind::link_errors, {a, 1})},
        .of_captures = {in_flows(Kind::packet_loss, {{a, c}})}});
  EXPECT_EQ(verdict.findings[0].evidence[1].text, "flow3");
}

TEST_F(Join, AFaultExplainsOnlyWhatItCanCause) {
  const auto count = [&](const Finding& cause, Kind effect) {
    return join({.of_fabric = {cause}, .of_captures = {in_flows(effect, {{a, c}})}}).size();
  };
  EXPECT_EQ(count(on_cable(Kind::link_errors, kFirstUplink), Kind::receiver_not_ready), 2U);
  EXPECT_EQ(count(on_cable(Kind::link_degraded, kFirstUplink), Kind::packet_loss), 2U);
  EXPECT_EQ(count(on_cable(Kind::link_degraded, kFirstUplink), Kind::congestion), 1U);
  Finding congestion = on_cable(Kind::congestion, kFirstUplink);
  for (const std::uint64_t discards : {0U, 9U}) {
    congestion.evidence[0].values = {{"port_xmit_discards_rise", discards}};
    EXPECT_EQ(count(congestion, Kind::packet_loss), discards == 0 ? 2U : 1U);
  }
  Finding note = on_cable(Kind::link_errors, kFirstUplink);
  note.severity = Severity::info;
  EXPECT_EQ(count(note, Kind::packet_loss), 2U);
}

TEST_F(Join, DamageWithNoFlowGoesByItsHostsAndTheWorstSeverityStands) {
  Finding damage = in_flows(Kind::corruption, {{a, c}});
  damage.flows.clear();
  damage.evidence = {{"capture"}};
  damage.severity = Severity::critical;
  EXPECT_THAT(join({.of_fabric = {on_cable(Kind::link_errors, kFirstUplink)}, .of_captures = {damage}}),
              ElementsAre("link-errors/left[3] fabric capture fabric"));
  EXPECT_EQ(verdict.findings[0].severity, Severity::critical);
}

TEST_F(Join, AStoreClearsACableThatWasQuietAtTheTimeButALaterMeshDoesNot) {
  Finding errors = on_cable(Kind::link_errors, kFirstUplink);
  errors.since = kFlowStart - 50min;
  std::vector<model::ErrorInterval>& error_intervals =
      add_store().error_intervals[{fabric.nodes[left].guid, 3}]["symbol_error"];
  error_intervals = {{kFlowStart - 50min, kFlowStart - 20min}, {kFlowStart + 20min, kFlowStart + 1h}};
  const Finding loss = in_flows(Kind::packet_loss, {{a, c}});
  EXPECT_EQ(join({.of_fabric = {errors}, .of_captures = {loss}}).size(), 2U);
  EXPECT_THAT(verdict.findings[1].summary, HasSubstr("the path is clean"));
  error_intervals[1].first = kFlowStart + 1min;
  EXPECT_EQ(join({.of_fabric = {errors}, .of_captures = {loss}}).size(), 1U);

  Finding lossy = on_cable(Kind::packet_loss, kFirstUplink, "mesh");
  lossy.since = kFlowStart + 50min;
  EXPECT_EQ(join({.of_meshes = {lossy}, .of_captures = {loss}}).size(), 1U);
}

TEST_F(Join, WhatAHostFeelsGoesToItsCauseAndItsOwnFaultIsOne) {
  EXPECT_THAT(
      join({.of_fabric = {on_cable(Kind::link_errors, kFirstUplink)},
            .of_hosts = {at_host(Kind::packet_loss, a), at_host(Kind::packet_loss, b),
                         at_host(Kind::host_config, d, "/pcie"), at_host(Kind::host_config, c, "/gid")},
            .of_meshes = {on_cable(Kind::slow_host, {d, 1}, "mesh"),
                          on_cable(Kind::slow_host, {c, 1}, "mesh")},
            .of_captures = {in_flows(Kind::congestion, {{b, d}})}}),
      ElementsAre("link-errors/left[3] fabric fabric", "host-config/local/pcie sysfs mesh capture mesh",
                  "host-config/local/gid sysfs", "slow-host/c mlx5_0[1] mesh mesh", "packet-loss/local sysfs",
                  "packet-loss/local sysfs"));
  EXPECT_THAT(join({.of_fabric = {on_cable(Kind::link_errors, kFirstUplink)},
                    .of_hosts = {at_host(Kind::packet_loss, a)},
                    .of_captures = {in_flows(Kind::packet_loss, {{a, c}})}}),
              ElementsAre("link-errors/left[3] fabric capture sysfs fabric"));
}

TEST_F(Join, AFaultOfOneRailDoesNotExplainAnother) {
  fabric.nodes[b].host = "a";
  EXPECT_EQ(join({.of_fabric = {on_cable(Kind::link_degraded, {a, 1})},
                  .of_meshes = {on_cable(Kind::slow_host, {b, 1}, "mesh")}})
                .size(),
            2U);
}

TEST_F(Join, ACleanPathPointsAtTheHostsAndALossAfterTheTapAtTheReceiver) {
  const Finding loss = in_flows(Kind::packet_loss, {{a, c}});
  join({.of_fabric = {on_cable(Kind::link_errors, kSecondUplink)}, .of_captures = {loss}});
  EXPECT_THAT(verdict.findings[1].summary, HasSubstr("points at one of a and c"));
  EXPECT_THAT(verdict.findings[1].evidence[1].text, HasSubstr("the 4 cables on the way"));
  EXPECT_THAT(drain(verdict.findings[1]).hosts, IsEmpty());
  flows[0].sequence.lost.after_tap.count = 5;
  join({.of_captures = {loss}});
  EXPECT_EQ(verdict.findings[0].certainty, Certainty::likely);
  EXPECT_THAT(drain(verdict.findings[0]).hosts, ElementsAre(testing::Key("c")));
}

TEST_F(Join, APathIsCleanOnlyIfEveryPortWasReadAfterTheFlowAndCountedNothing) {
  model::PortCounters& counters = fabric.latest.add({spine1, 2});
  const model::PortCounters clean = counters;
  ASSERT_TRUE(is_called_clean());
  counters.at = kFlowStart - 1s;
  EXPECT_FALSE(is_called_clean());
  counters = {};
  EXPECT_FALSE(is_called_clean());
  counters = clean;
  counters.set(counter("port_xmit_discards"), 1);
  EXPECT_FALSE(is_called_clean());
  // A store shows that count to be old, unless it stopped in between.
  model::History& store = add_store();
  EXPECT_TRUE(is_called_clean());
  store.events = {{kFlowStart + 10min, model::change::kStarted}};
  EXPECT_FALSE(is_called_clean());
  store.events.clear();
  counters.set(counter("port_xmit_discards"), 65535, true);
  EXPECT_FALSE(is_called_clean());
}

TEST_F(Join, AfterAReroutingOrANewLidTheTablesAreNotTrusted) {
  model::History& store = add_store();
  store.error_intervals[{fabric.nodes[left].guid, 4}]["symbol_error"] = {{kFlowStart, kFlowStart}};
  ASSERT_TRUE(is_called_clean());
  store.events = {{kFlowStart + 10min, model::change::kRoutes}};
  EXPECT_FALSE(is_called_clean());
  store.events = {{kFlowStart + 10min, model::change::kLid, model::PortId{fabric.nodes[a].guid, 1}}};
  EXPECT_FALSE(is_called_clean());
  EXPECT_EQ(verdict.coverage.skipped.at(0).check, "flow-routes");
}

TEST_F(Join, AddressesAreTiedToHostsAndNeverGuessed) {
  const auto ip = [](std::uint32_t last) { return Address::ipv4(0x0a000000 + last); };
  evidence.meshes = {{.ranks = {{.host = "B.example.org", .addresses = {ip(2), ip(9)}},
                                {.host = "c", .addresses = {ip(9), ip(8)}}}}};
  evidence.host_names = {{ip(1), {"a-ib", "A.example.org"}}, {ip(8), {"d"}}, {ip(7), {"e-ib", "e"}}};
  const diagnose::AddressMap map(evidence);
  EXPECT_EQ(map.host_at(ip(1)), "a");
  EXPECT_THAT(map.ports_at(ip(2)), ElementsAre(PortRef{b, 1}));
  EXPECT_EQ(map.host_at(ip(9)), std::nullopt);
  EXPECT_EQ(map.host_at(ip(8)), "d");
  EXPECT_EQ(map.host_at(ip(7)), "e-ib");
  EXPECT_EQ(map.host_at(Address::parse("fe80::202").value_or(Address())), "c");
  EXPECT_EQ(map.host_at(Address::lid(0x202)), std::nullopt);
}

TEST_F(Join, AJobKeepsWhatLiesOnItsRoutesOrHoldsThemUp) {
  Finding jam = on_cable(Kind::congestion, {d, 1});
  jam.evidence = {
      {"fabric", "", {{"guid", fabric.nodes[left].guid.text()}, {"port", 3UL}, {"wait_share", 0.5}}}};
  const std::vector all{on_cable(Kind::link_errors, kFirstUplink), on_cable(Kind::link_errors, kSecondUplink),
                        on_cable(Kind::link_degraded, {b, 1}), jam};
  evidence.job = {"A", "c.example.org"};
  EXPECT_THAT(join({all}), ElementsAre(HasSubstr("left[3]"), HasSubstr("congestion")));
  EXPECT_EQ(verdict.coverage.examined["findings_elsewhere"], 2U);
  EXPECT_THAT(verdict.coverage.doubts, IsEmpty());

  model::History& store = add_store();
  store.is_chosen_range = true;
  store.events = {{kFlowStart, model::change::kRoutes}};
  EXPECT_EQ(join({all}).size(), 3U);
  evidence.job = {"a", "z"};
  EXPECT_THAT(join({all}), IsEmpty());
  EXPECT_THAT(verdict.coverage.doubts, ElementsAre(HasSubstr("1 host of the job: z")));
}

TEST_F(Join, OnlyAHostThatIsSurelyAtFaultAndSafelyNamedIsDrained) {
  EXPECT_THAT(drain(on_cable(Kind::link_errors, {a, 1})).hosts, ElementsAre(testing::Key("a")));
  EXPECT_THAT(drain(at_host(Kind::link_errors, b)).hosts, ElementsAre(testing::Key("b")));
  Finding silence = in_flows(Kind::peer_silent, {{a, c}});
  silence.addresses.resize(1);
  silence.hosts.resize(1);
  std::vector doubtful{silence, at_host(Kind::packet_loss, a), on_cable(Kind::link_missing, {a, 1})};
  doubtful[1].may_lie_elsewhere = doubtful[2].may_be_restart = true;
  for (const char* name : {"a;reboot", "-rf", "ALL", "n[1-9]", "10.0.0.1", "a b"}) {
    fabric.nodes[a].host = name;
    doubtful.push_back(on_cable(Kind::link_errors, {a, 1}));
  }
  fabric.nodes[a].host.reset();
  doubtful.push_back(on_cable(Kind::link_errors, {a, 1}));
  for (const Finding& finding : doubtful) {
    EXPECT_THAT(drain(finding).hosts, IsEmpty()) << finding.id;
    EXPECT_EQ(drain(finding).remarks.size(), 1U) << finding.id;
  }
  // A mesh knows the host behind a factory description.
  Finding slow = on_cable(Kind::slow_host, {a, 1}, "mesh");
  slow.hosts = {"a"};
  join({.of_fabric = {doubtful.back()}, .of_meshes = {slow}});
  EXPECT_THAT(drain(verdict.findings.at(0)).hosts, ElementsAre(testing::Key("a")));
}

}  // namespace
}  // namespace fabscope::test
