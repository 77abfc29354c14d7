// Neighbours in lldpcli's JSON.
#include "collect/host/lldp.h"

#include "fuzz/collect_targets.h"
#include "unit/expect.h"
#include "unit/generate.h"

namespace fabscope::test {
namespace {

std::string heard_on_eth0(std::string_view name, std::string_view capability, std::string_view port_type,
                          std::string_view port, std::string_view description = "") {
  return fmt::format(
      R"({{"name": "eth0", "via": "LLDP", "chassis": [{{"id": [{{"type": "mac", "value": "02:00:00:00:00:09"}}],
      "name": [{{"value": "{}"}}], "capability": [{{"type": "Bridge", "enabled": false}}, {{"type": "{}", "enabled": true}}]}}],
      "port": [{{"id": [{{"type": "{}", "value": "{}"}}], "descr": [{{"value": "{}"}}]}}]}})",
      name, capability, port_type, port, description);
}

std::string lldp_json(const std::string& entries) {
  return R"({"lldp": [{"interface": [)" + entries + "]}]}";
}

std::string neighbour_among(const std::string& entries) {
  const host::Neighbours found =
      host::neighbours_in(lldp_json(entries), {{"gpu7"}, {"02:00:00:00:00:07"}}).value();
  return found.empty() ? "" : found.at("eth0").system + ' ' + found.at("eth0").port;
}

TEST(Lldp, APortGoesByItsName) {
  EXPECT_EQ(neighbour_among(heard_on_eth0("leaf1", "Router", "ifname", "swp5", "uplink")), "leaf1 swp5");
  EXPECT_EQ(neighbour_among(heard_on_eth0("leaf1", "Router", "local", "517", "et-0/0/4")), "leaf1 et-0/0/4");
  EXPECT_EQ(neighbour_among(heard_on_eth0("leaf1", "Router", "local", "517", "to gpu7")), "leaf1 517");
  EXPECT_EQ(neighbour_among(heard_on_eth0("", "Station", "mac", "02:00:00:00:00:01", "p1")),
            "02:00:00:00:00:09 p1");
}

TEST(Lldp, OnlyTheSwitchIsKept) {
  const std::string leaf = heard_on_eth0("leaf1", "Bridge", "ifname", "swp5");
  const std::string itself = heard_on_eth0("gpu7.example.org", "Router", "ifname", "eth1");
  const std::string own_card = heard_on_eth0("", "Station", "mac", "02:00:00:00:00:07");
  const std::string guest = heard_on_eth0("vm1", "Station", "ifname", "eth0");
  const std::string routing_guest = heard_on_eth0("vm2", "Router", "mac", "02:00:00:00:00:02");
  EXPECT_EQ(neighbour_among(fmt::format("{},{},{},{},{}", itself, own_card, guest, routing_guest, leaf)),
            "leaf1 swp5");
  EXPECT_EQ(neighbour_among(itself + ',' + own_card), "");
  EXPECT_EQ(neighbour_among(leaf + ',' + heard_on_eth0("leaf2", "Bridge", "ifname", "swp5")), "");
}

TEST(Lldp, NoNeighboursAreNoError) {
  EXPECT_THAT(host::neighbours_in(R"({"lldp": [{}]})", {}).value(), IsEmpty());
  for (const char* text : {"", "[]", "{\"lldp\": [", "7"})
    EXPECT_FALSE(host::neighbours_in(text, {})) << text;
}

TEST(Lldp, DamagedOutputIsReadSafely) {
  const std::string json = lldp_json(heard_on_eth0("leaf1", "Bridge", "ifname", "swp5"));
  EXPECT_TRUE(rc::check([&] { fuzz::lldp_neighbours(mutated({json.begin(), json.end()})); }));
  EXPECT_EQ(neighbour_among(R"(7, [], {"via": "LLDP", "chassis": {"id": 1}, "port": [[]]})"), "");
}

}  // namespace
}  // namespace fabscope::test
