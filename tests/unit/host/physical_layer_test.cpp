// The rules about the physical layer on hosts' ports, and the limits of Ethernet.
#include "topology/contents.h"
#include "topology/load.h"
#include "unit/expect.h"
#include "verdict/diagnose.h"

namespace fabscope::test {
namespace {

using FecCode = model::FecMode::Code;

model::Host host_with_link(const std::string& name, unsigned gigabits, unsigned lanes, FecCode fec,
                           model::PhysicalLayer physical) {
  const model::HostPort port{.number = 1,
                             .link_layer = model::LinkLayer::ethernet,
                             .state = "ACTIVE",
                             .rate = {.lanes = lanes},
                             .bits_per_second = gigabits * std::uint64_t{1'000'000'000},
                             .fec = {fec},
                             .physical = std::move(physical)};
  return {.source = name + ".txt", .name = name, .adapters = {{.name = "mlx5_0", .ports = {port}}}};
}

std::vector<std::string> kinds_found(const model::Verdict& verdict) {
  std::vector<std::string> kinds;
  kinds.reserve(verdict.findings.size());
  for (const model::Finding& finding : verdict.findings)
    kinds.push_back(fmt::format("{} {}", name_of(finding.severity), name_of(finding.kind)));
  return kinds;
}

TEST(HostPhysicalLayer, EthernetIsJudgedByTheLimitsOfItsStandard) {
  const auto judged = [](unsigned gigabits, unsigned lanes, FecCode fec, double raw, double effective) {
    return kinds_found(verdict::diagnose(
        {.hosts = {host_with_link("a", gigabits, lanes, fec,
                                  {.rates = {.raw = raw, .effective = effective, .since_clear = 24h}})}}));
  };
  const auto errors = ElementsAre("warning link-errors");
  EXPECT_THAT(judged(400, 4, FecCode::rs_544, 5e-6, 0), IsEmpty());
  EXPECT_THAT(judged(400, 8, FecCode::none, 5e-6, 0), IsEmpty());
  EXPECT_THAT(judged(100, 0, FecCode::unknown, 5e-6, 5e-14), IsEmpty());
  EXPECT_THAT(judged(400, 4, FecCode::rs_544, 1e-4, 0), ElementsAre("info link-wear"));
  EXPECT_THAT(judged(400, 4, FecCode::rs_544, 3e-4, 0), errors);
  EXPECT_THAT(judged(100, 4, FecCode::rs_528, 1e-4, 0), errors);
  EXPECT_THAT(judged(400, 4, FecCode::rs_544, 1e-8, 5e-13), errors);
  EXPECT_THAT(judged(100, 4, FecCode::rs_528, 1e-8, 5e-13), ElementsAre("info link-wear"));
  EXPECT_THAT(judged(25, 1, FecCode::fire_code, 1e-9, 0), IsEmpty());
  EXPECT_THAT(judged(25, 1, FecCode::fire_code, 5e-8, 0), errors);
  EXPECT_THAT(judged(10, 1, FecCode::none, 1e-11, 1e-11), errors);
}

TEST(HostPhysicalLayer, ThePortsOfSeveralHostsAreRankedTogether) {
  model::Evidence evidence;
  for (const double celsius : {76, 79, 77})
    evidence.hosts.push_back(
        host_with_link(fmt::format("gpu{}", celsius), 400, 4, FecCode::rs_544,
                       {.module = {.celsius = {.values = {celsius}, .high_alarm = 80}}}));
  const model::Verdict verdict = verdict::diagnose(evidence);
  ASSERT_THAT(kinds_found(verdict), ElementsAre("info link-wear"));
  EXPECT_EQ(verdict.findings[0].summary, "3 links show wear; the worst is mlx5_0:1 of gpu79");
}

TEST(HostPhysicalLayer, APortThatIsDownGetsItsStatusAndItsLightAsEvidence) {
  model::Host host = host_with_link("a", 400, 4, FecCode::unknown,
                                    {.module = {.rx_dbm = {{-4.2, -4.4}, -7.4, 5}},
                                     .status = model::VendorCode{57, "signal not detected"}});
  host.adapters[0].ports[0].state = "DOWN";
  const model::Evidence evidence{.hosts = {host}};
  const model::Verdict verdict = verdict::diagnose(evidence);
  ASSERT_THAT(kinds_found(verdict), ElementsAre("critical port-down"));
  EXPECT_THAT(verdict.findings[0].evidence,
              ElementsAre(testing::_, testing::Field(&model::Observation::text, HasSubstr("no signal")),
                          testing::Field(&model::Observation::text, HasSubstr("within its limits"))));
}

TEST(HostPhysicalLayer, ACableThatTheFabricAndItsHostBothBlameIsOneFinding) {
  model::Fabric fabric;
  fabric.subnets.push_back({.source = "fabric"});
  fabric.add({.guid = {1},
              .type = model::NodeType::switch_node,
              .description = "leaf",
              .ports = std::vector<model::Port>(2)});
  fabric.add({.guid = {2}, .description = "gpu1 mlx5_0", .ports = std::vector<model::Port>(2)});
  fabric.connect({0, 1}, {1, 1});
  fabric.physical[{0, 1}].module.celsius = {.values = {90}, .high_alarm = 80};
  model::Evidence evidence{
      .hosts = {host_with_link("gpu1", 400, 4, FecCode::rs_544, {.rates = {.effective = 1e-10}})}};
  evidence.hosts[0].adapters[0].guid = {2};
  evidence.fabric = topology::join({{fabric}}, evidence.problems);
  const model::Verdict verdict = verdict::diagnose(evidence);
  ASSERT_EQ(verdict.findings.size(), 1U);
  EXPECT_EQ(verdict.findings[0].evidence.size(), 2U);
}

}  // namespace
}  // namespace fabscope::test
