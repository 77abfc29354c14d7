#include "verdict/correlator.h"

#include <deque>

#include "unit/expect.h"
#include "verdict/job.h"
#include "verdict/slurm/drain.h"

namespace fabscope::test {
namespace {

using model::Certainty;
using model::Kind;
using model::PortRef;
using model::Severity;
using rules::Fault;
using rules::Symptom;

constexpr Time kFlowStart = time_from(1'800'014'400, 0);

/// Hosts a and b on the leaf "left", and c and d on "right", with LIDs 1 to 4. Ports 3 and 4 of each leaf
/// lead to the two spines. Routes to and from a and c take the first, and those of b and d the second.
class Correlation : public testing::Test {
 protected:
  enum Name : std::uint8_t { a, b, c, d, left, right, spine1, spine2 };
  static constexpr PortRef kFirstUplink{left, 3};
  static constexpr PortRef kSecondUplink{left, 4};

  Correlation() {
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

  Symptom on_cable(Kind kind, PortRef port, const std::string& source = "fabric") {
    const std::map<Kind, Fault> of_fabric{{Kind::link_errors, Fault::link_errors},
                                          {Kind::link_degraded, Fault::slow_cable},
                                          {Kind::link_missing, Fault::link_lost},
                                          {Kind::congestion, Fault::slow_receiver}};
    const bool is_of_mesh = source == "mesh";
    Symptom finding{{.id = fmt::format("{}/{}", name_of(kind), named_port(fabric, port).text()),
                     .kind = kind,
                     .severity = Severity::warning,
                     .evidence = {{source, "one"}, {source, "two"}},
                     .cables = {cable_at(fabric, port)},
                     .origin = is_of_mesh ? model::Origin::mesh : model::Origin::fabric},
                    is_of_mesh ? rules::fault_in_traffic(kind) : of_fabric.at(kind)};
    if (is_of_mesh) finding.placing = rules::Placing::one_of;
    for (const model::NamedPort& end : finding.cables[0].ends) {
      if (end.host) finding.hosts.push_back(*end.host);
    }
    return finding;
  }

  Symptom at_host(Kind kind, Fault fault, Name host) {
    Symptom symptom{{.id = fmt::format("{}/local", name_of(kind)),
                     .kind = kind,
                     .severity = Severity::warning,
                     .hosts = {fabric.nodes[host].host.value_or("")},
                     .evidence = {{"sysfs"}},
                     .ports = {named_port(fabric, {host, 1})},
                     .origin = model::Origin::host,
                     .host = &hosts.at(host)},
                    fault};
    if (fault == Fault::felt_loss) symptom.placing = rules::Placing::unknown;
    return symptom;
  }

  Symptom in_flows(Kind kind, const std::vector<std::pair<Name, Name>>& ends) {
    Symptom finding{
        {.id = fmt::format("{}/flows", name_of(kind)), .kind = kind, .severity = Severity::warning},
        rules::fault_in_traffic(kind)};
    finding.placing = rules::Placing::on_path;
    finding.period = {kFlowStart, kFlowStart + 1s};
    for (const auto& [from, to] : ends) {
      model::Flow& flow = flows.emplace_back();
      flow.id = fmt::format("flow{}", flows.size());
      flow.src = Address::lid(from + 1U);
      flow.dst = Address::lid(to + 1U);
      flow.first_seen = flow.last_seen = kFlowStart;
      finding.flows.push_back(&flow);
      finding.evidence.push_back({"capture", flow.id, {}, &flow});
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
  std::vector<std::string> join(rules::Symptoms symptoms) {
    verdict = {};
    model::Inventory inventory = inventory_of(evidence);
    const model::Policy policy;
    const rules::Context context{evidence, policy, inventory, verdict.coverage};
    std::vector<Symptom> findings = fabscope::verdict::correlate(std::move(symptoms), context);
    std::erase_if(findings, [](const Symptom& finding) { return !finding.possible_cause.empty(); });
    if (!evidence.job.empty()) fabscope::verdict::keep_those_of_job(findings, context);
    verdict.findings.assign(findings.begin(), findings.end());
    std::vector<std::string> lines;
    for (const model::Finding& finding : verdict.findings) {
      lines.push_back(finding.id);
      for (const model::Observation& seen : finding.evidence) lines.back() += ' ' + seen.source;
    }
    return lines;
  }

  bool is_called_clean() {
    join({in_flows(Kind::packet_loss, {{a, c}})});
    return verdict.findings.at(0).summary.find("clean") != std::string::npos;
  }

  [[nodiscard]] verdict::DrainList drain(const model::Finding& finding) const {
    return verdict::hosts_to_drain({.findings = {finding}}, evidence, {});
  }

  model::Evidence evidence;
  model::Fabric& fabric = evidence.fabric.emplace();
  std::deque<model::Flow> flows;
  std::array<model::Host, 4> hosts;
  model::Verdict verdict;
};

TEST_F(Correlation, ErrorsASlowPairAndRetransmissionsAreOneFindingWithEachSourceFirst) {
  Symptom slow = on_cable(Kind::slow_link, kSecondUplink, "mesh");
  slow.cables.push_back(cable_at(fabric, kFirstUplink));
  slow.certainty = Certainty::one_of;
  EXPECT_THAT(join({on_cable(Kind::link_errors, kFirstUplink), slow, in_flows(Kind::packet_loss, {{a, c}})}),
              ElementsAre("link-errors/left[3] fabric mesh capture fabric mesh"));
  EXPECT_EQ(verdict.findings[0].flows.size(), 1U);
  EXPECT_EQ(verdict.findings[0].cables.size(), 1U);
}

TEST_F(Correlation, AFaultExplainsOnlyTheFlowsThatCrossItAndTheRestAreJudgedAfresh) {
  Symptom loss = in_flows(Kind::packet_loss, {{c, a}, {b, d}});
  loss.without = [&](const std::set<rules::AddressPair>& explained) {
    EXPECT_THAT(explained, ElementsAre(std::pair(Address::lid(1), Address::lid(3))));
    return std::vector{in_flows(Kind::packet_loss, {{b, d}})};
  };
  EXPECT_THAT(join({on_cable(Kind::link_errors, kFirstUplink), loss}),
              ElementsAre("link-errors/left[3] fabric capture fabric", "packet-loss/flows capture fabric"));
  EXPECT_EQ(verdict.findings[0].flows.size(), 1U);
}

TEST_F(Correlation, ALossIsLookedForOnlyInTheDirectionThatItHappened) {
  // From a to d by the second spine, and back by the first.
  const rules::Symptoms found{on_cable(Kind::link_errors, kFirstUplink),
                              in_flows(Kind::packet_loss, {{a, d}})};
  model::SequenceStats& stats = flows[0].sequence;
  stats.lost.before_tap.count = 1;
  EXPECT_EQ(join(found).size(), 2U);
  stats.lost.unplaced.count = 1;
  EXPECT_EQ(join(found).size(), 1U);
  stats.lost = {};
  stats.lost_replies.after_tap.count = 1;
  EXPECT_EQ(join(found).size(), 1U);
}

TEST_F(Correlation, WithoutTablesAnyShortestPathCountsAndTheEvidenceSaysSo) {
  for (model::Node& node : fabric.nodes) node.forwarding.clear();
  const Symptom uplink = on_cable(Kind::link_errors, kSecondUplink);
  EXPECT_EQ(join({uplink, in_flows(Kind::packet_loss, {{a, c}})}).size(), 1U);
  EXPECT_THAT(verdict.findings[0].evidence[1].text, HasSubstr("may take"));
  EXPECT_EQ(join({uplink, in_flows(Kind::packet_loss, {{a, b}})}).size(), 2U);
  join({on_cable(Kind::link_errors, {a, 1}), in_flows(Kind::packet_loss, {{a, c}})});
  EXPECT_EQ(verdict.findings[0].evidence[1].text, "flow3");
}

TEST_F(Correlation, AFaultExplainsOnlyWhatItCanCause) {
  const auto count = [&](const Symptom& cause, Kind effect) {
    return join({cause, in_flows(effect, {{a, c}})}).size();
  };
  EXPECT_EQ(count(on_cable(Kind::link_errors, kFirstUplink), Kind::receiver_not_ready), 2U);
  EXPECT_EQ(count(on_cable(Kind::link_degraded, kFirstUplink), Kind::packet_loss), 2U);
  EXPECT_EQ(count(on_cable(Kind::link_degraded, kFirstUplink), Kind::congestion), 1U);
  Symptom congestion = on_cable(Kind::congestion, kFirstUplink);
  EXPECT_EQ(count(congestion, Kind::packet_loss), 2U);
  congestion.also = {Fault::discarding};
  EXPECT_EQ(count(congestion, Kind::packet_loss), 1U);
  Symptom note = on_cable(Kind::link_errors, kFirstUplink);
  note.severity = Severity::info;
  EXPECT_EQ(count(note, Kind::packet_loss), 2U);
}

TEST_F(Correlation, DamageWithNoFlowGoesByItsHostsAndTheWorstSeverityStands) {
  Symptom damage = in_flows(Kind::corruption, {{a, c}});
  damage.flows.clear();
  damage.evidence = {{"capture"}};
  damage.severity = Severity::critical;
  EXPECT_THAT(join({on_cable(Kind::link_errors, kFirstUplink), damage}),
              ElementsAre("link-errors/left[3] fabric capture fabric"));
  EXPECT_EQ(verdict.findings[0].severity, Severity::critical);
}

TEST_F(Correlation, AStoreClearsACableThatWasQuietAtTheTimeButALaterMeshDoesNot) {
  Symptom errors = on_cable(Kind::link_errors, kFirstUplink);
  errors.since = kFlowStart - 50min;
  std::vector<model::ErrorInterval>& error_intervals =
      add_store().error_intervals[{fabric.nodes[left].guid, 3}]["symbol_error"];
  error_intervals = {{kFlowStart - 50min, kFlowStart - 20min}, {kFlowStart + 20min, kFlowStart + 1h}};
  const Symptom loss = in_flows(Kind::packet_loss, {{a, c}});
  EXPECT_EQ(join({errors, loss}).size(), 2U);
  EXPECT_THAT(verdict.findings[1].summary, HasSubstr("the path is clean"));
  error_intervals[1].first = kFlowStart + 1min;
  EXPECT_EQ(join({errors, loss}).size(), 1U);

  Symptom lossy = on_cable(Kind::packet_loss, kFirstUplink, "mesh");
  lossy.since = kFlowStart + 50min;
  EXPECT_EQ(join({lossy, loss}).size(), 1U);
}

TEST_F(Correlation, AHostsOwnFaultExplainsWhatEverySourceSeesOfIt) {
  rules::Symptoms symptoms{on_cable(Kind::congestion, {d, 1}),
                           at_host(Kind::host_config, Fault::narrow_pcie, d),
                           on_cable(Kind::slow_host, {d, 1}, "mesh"), in_flows(Kind::congestion, {{b, d}})};
  for (int turn = 0; turn < 4; ++turn) {
    EXPECT_THAT(join(symptoms),
                ElementsAre("host-config/local sysfs fabric mesh capture fabric fabric mesh"));
    std::ranges::rotate(symptoms, symptoms.begin() + 1);
  }
  EXPECT_EQ(join({at_host(Kind::host_config, Fault::other, d), on_cable(Kind::congestion, {d, 1})}).size(),
            2U);
  EXPECT_EQ(
      join({at_host(Kind::host_config, Fault::narrow_pcie, c), on_cable(Kind::congestion, {d, 1})}).size(),
      2U);
}

TEST_F(Correlation, WhatAHostFeelsGoesToACauseThatItsTrafficCanMeet) {
  const Symptom loss = at_host(Kind::packet_loss, Fault::felt_loss, a);
  EXPECT_THAT(join({on_cable(Kind::link_errors, kFirstUplink), loss, in_flows(Kind::packet_loss, {{a, c}})}),
              ElementsAre("link-errors/left[3] fabric capture sysfs fabric"));
  EXPECT_THAT(verdict.findings[0].evidence[2].text, IsEmpty());
  EXPECT_EQ(join({on_cable(Kind::link_errors, kFirstUplink), loss}).size(), 1U);
  EXPECT_THAT(verdict.findings[0].evidence[1].text, HasSubstr("may take"));
  EXPECT_EQ(join({on_cable(Kind::link_degraded, kFirstUplink), loss}).size(), 2U);
  // Nothing says that a host which is not on the fabric shares anything with it.
  Symptom elsewhere = loss;
  elsewhere.hosts = {"e"};
  elsewhere.ports = {{.name = "mlx5_0", .guid = Guid{0x999}, .number = 1, .host = "e", .is_adapter = true}};
  EXPECT_EQ(join({on_cable(Kind::link_errors, kFirstUplink), elsewhere}).size(), 2U);
}

TEST_F(Correlation, AQueueAtAHostExplainsLateSmallMessagesAndASlowHostExplainsTheQueue) {
  Symptom queue = in_flows(Kind::congestion, {{a, d}});
  queue.fault = Fault::queue_at_host;
  queue.hosts = {"d"};
  Symptom slow = on_cable(Kind::slow_host, {d, 1}, "mesh");
  EXPECT_THAT(join({queue, slow}), ElementsAre(testing::StartsWith("slow-host/")));
  slow.fault = Fault::delayed_host;
  EXPECT_THAT(join({queue, slow}), ElementsAre(testing::StartsWith("congestion/")));
}

TEST_F(Correlation, AnIncastThatAMeshConfirmsIsNotLaidOnAnotherHost) {
  Symptom incast = at_host(Kind::congestion, Fault::incast, d);
  incast.placing = rules::Placing::unknown;
  const Symptom elsewhere = at_host(Kind::pause_storm, Fault::pausing_host, a);
  EXPECT_EQ(join({elsewhere, incast}).size(), 1U);
  EXPECT_THAT(join({elsewhere, incast, on_cable(Kind::slow_host, {d, 1}, "mesh")}),
              ElementsAre("pause-storm/local sysfs fabric", "congestion/local sysfs mesh mesh"));
}

TEST_F(Correlation, APortThatHasJustGoneDownExplainsSilenceOnItsRailOnly) {
  const model::HostAdapter rail{.name = "mlx5_0"};
  const model::HostAdapter other_rail{.name = "mlx5_1"};
  const auto off_the_fabric = [&](Kind kind, Fault fault) {
    Symptom symptom = at_host(kind, fault, b);
    symptom.hosts = {"e"};
    symptom.ports = {{.name = "mlx5_0", .guid = Guid{0x999}, .number = 1, .host = "e", .is_adapter = true}};
    symptom.adapter = &rail;
    return symptom;
  };
  const Symptom down = off_the_fabric(Kind::port_down, Fault::port_down);
  Symptom link_down = off_the_fabric(Kind::link_flapping, Fault::few_link_downs);
  link_down.severity = Severity::info;
  Symptom silence = at_host(Kind::peer_silent, Fault::felt_silence, a);
  silence.placing = rules::Placing::unknown;
  silence.adapter = &rail;
  EXPECT_EQ(join({down, link_down, silence}).size(), 1U);
  EXPECT_EQ(join({down, silence}).size(), 2U);
  silence.adapter = &other_rail;
  EXPECT_EQ(join({down, link_down, silence}).size(), 2U);
}

TEST_F(Correlation, OneCableDoesNotExplainWhatSeveralShow) {
  Symptom both = on_cable(Kind::link_degraded, kFirstUplink);
  both.cables.push_back(cable_at(fabric, kSecondUplink));
  EXPECT_EQ(join({on_cable(Kind::link_errors, kFirstUplink), both}).size(), 2U);
}

TEST_F(Correlation, OnlyTheMembersOfAGroupThatNothingExplainsMakeItsFinding) {
  rules::Symptoms symptoms{on_cable(Kind::link_missing, {a, 1})};
  for (const Name host : {a, b, c}) {
    Symptom& member = symptoms.emplace_back(on_cable(Kind::link_errors, {host, 1}));
    member.group = "all";
    member.finish = [](Symptom& finding, Symptom::Members members) {
      finding.summary = std::to_string(members.size());
    };
  }
  ASSERT_EQ(join(symptoms).size(), 2U);
  EXPECT_EQ(verdict.findings[1].summary, "2");
  EXPECT_THAT(verdict.findings[1].hosts, ElementsAre("b", "c"));
}

TEST_F(Correlation, AFaultOfOneRailDoesNotExplainAnother) {
  fabric.nodes[b].host = "a";
  EXPECT_EQ(join({on_cable(Kind::link_degraded, {a, 1}), on_cable(Kind::slow_host, {b, 1}, "mesh")}).size(),
            2U);
}

TEST_F(Correlation, ACleanPathPointsAtTheHostsAndALossAfterTheTapAtTheReceiver) {
  const Symptom loss = in_flows(Kind::packet_loss, {{a, c}});
  join({on_cable(Kind::link_errors, kSecondUplink), loss});
  EXPECT_THAT(verdict.findings[1].summary, HasSubstr("points at one of a and c"));
  EXPECT_THAT(verdict.findings[1].evidence[1].text, HasSubstr("the 4 cables on the way"));
  EXPECT_THAT(drain(verdict.findings[1]).hosts, IsEmpty());
  flows[0].sequence.lost.after_tap.count = 5;
  join({loss});
  EXPECT_EQ(verdict.findings[0].certainty, Certainty::likely);
  EXPECT_THAT(drain(verdict.findings[0]).hosts, ElementsAre(testing::Key("c")));
}

TEST_F(Correlation, APathIsCleanOnlyIfEveryPortWasReadAfterTheFlowAndCountedNothing) {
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
  store.events = evidence.events.add({{kFlowStart + 10min, model::change::kStarted}});
  EXPECT_FALSE(is_called_clean());
  store.events = {};
  counters.set(counter("port_xmit_discards"), 65535, true);
  EXPECT_FALSE(is_called_clean());
}

TEST_F(Correlation, AfterAReroutingOrANewLidTheTablesAreNotTrusted) {
  model::History& store = add_store();
  store.error_intervals[{fabric.nodes[left].guid, 4}]["symbol_error"] = {{kFlowStart, kFlowStart}};
  ASSERT_TRUE(is_called_clean());
  store.events = evidence.events.add({{kFlowStart + 10min, model::change::kRoutes}});
  EXPECT_FALSE(is_called_clean());
  store.events = evidence.events.add(
      {{kFlowStart + 10min, model::change::kLid, model::PortId{fabric.nodes[a].guid, 1}}});
  EXPECT_FALSE(is_called_clean());
  EXPECT_EQ(verdict.coverage.skipped.at(0).check, "flow-routes");
}

TEST_F(Correlation, AJobKeepsWhatLiesOnItsRoutesOrHoldsThemUp) {
  Symptom jam = on_cable(Kind::congestion, {d, 1});
  jam.held_up = {named_port(fabric, kFirstUplink)};
  const rules::Symptoms all{on_cable(Kind::link_errors, kFirstUplink),
                            on_cable(Kind::link_errors, kSecondUplink), on_cable(Kind::link_degraded, {b, 1}),
                            jam};
  evidence.job = {"A", "c.example.org"};
  EXPECT_THAT(join(all), ElementsAre(HasSubstr("left[3]"), HasSubstr("congestion")));
  EXPECT_EQ(verdict.coverage.examined["findings_elsewhere"], 2U);
  EXPECT_THAT(verdict.coverage.doubts, IsEmpty());

  model::History& store = add_store();
  store.is_chosen_range = true;
  store.events = evidence.events.add({{kFlowStart, model::change::kRoutes}});
  EXPECT_EQ(join(all).size(), 3U);
  evidence.job = {"a", "z"};
  EXPECT_THAT(join(all), IsEmpty());
  EXPECT_THAT(verdict.coverage.doubts, ElementsAre(HasSubstr("1 host of the job: z")));
}

TEST_F(Correlation, OnlyAHostThatIsSurelyAtFaultAndSafelyNamedIsDrained) {
  EXPECT_THAT(drain(on_cable(Kind::link_errors, {a, 1})).hosts, ElementsAre(testing::Key("a")));
  EXPECT_THAT(drain(at_host(Kind::link_errors, Fault::link_errors, b)).hosts, ElementsAre(testing::Key("b")));
  Symptom silence = in_flows(Kind::peer_silent, {{a, c}});
  silence.addresses.resize(1);
  silence.hosts.resize(1);
  std::vector doubtful{silence, at_host(Kind::packet_loss, Fault::felt_loss, a),
                       on_cable(Kind::link_missing, {a, 1})};
  doubtful[0].may_lie_elsewhere = doubtful[1].may_lie_elsewhere = doubtful[2].may_be_restart = true;
  for (const char* name : {"a;reboot", "-rf", "ALL", "n[1-9]", "10.0.0.1", "a b"}) {
    fabric.nodes[a].host = name;
    doubtful.push_back(on_cable(Kind::link_errors, {a, 1}));
  }
  fabric.nodes[a].host.reset();
  doubtful.push_back(on_cable(Kind::link_errors, {a, 1}));
  for (const Symptom& finding : doubtful) {
    EXPECT_THAT(drain(finding).hosts, IsEmpty()) << finding.id;
    EXPECT_EQ(drain(finding).remarks.size(), 1U) << finding.id;
  }
  // A mesh knows the host behind a factory description.
  evidence.meshes = {{.ranks = {{.host = "a", .device = "mlx5_0", .port = 1, .guid = fabric.nodes[a].guid}}}};
  join({doubtful.back()});
  EXPECT_THAT(drain(verdict.findings.at(0)).hosts, ElementsAre(testing::Key("a")));
}

}  // namespace
}  // namespace fabscope::test
