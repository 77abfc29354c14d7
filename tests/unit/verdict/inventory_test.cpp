#include "model/evidence.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

constexpr Time kMorning = time_from(1'800'000'000, 0);

Address address(std::uint32_t last) { return Address::ipv4(0x0a000000 + last); }

/// A switch, and on its port 1 an adapter with LID 7.
model::Fabric fabric_with(const std::string& description, Guid guid) {
  model::Fabric fabric;
  fabric.subnets = {{.source = "dump", .seen_at = kMorning}};
  fabric.add(
      {.type = model::NodeType::switch_node, .description = "leaf", .ports = std::vector<model::Port>(2)});
  fabric.add({.guid = guid, .description = description, .ports = {{}, {.guid = Guid{0x202}, .lid = Lid{7}}}});
  fabric.connect({0, 1}, {1, 1});
  fabric[{0, 1}].rate = fabric[{1, 1}].rate = model::LinkRate::parse("4xHDR");
  name_nodes(fabric);
  return fabric;
}

model::Host host_with(const std::string& name, Guid guid, Time at) {
  const model::HostPort port{.number = 1, .state = "ACTIVE", .bits_per_second = 50'000'000'000};
  return {.source = "sysfs",
          .name = name,
          .at = at,
          .adapters = {{.name = "mlx5_0", .guid = guid, .ports = {port}}}};
}

TEST(Inventory, AddressesAreTiedToHostsAndNeverGuessed) {
  const model::Inventory inventory = inventory_of(model::Evidence{
      .fabric = fabric_with("a mlx5_0", Guid{1}),
      .meshes = {{.ranks = {{.host = "B.example.org", .addresses = {address(2), address(9)}},
                            {.host = "c", .addresses = {address(9), address(8)}}}}},
      .host_names = {
          {address(1), {"a-ib", "A.example.org"}}, {address(8), {"d"}}, {address(7), {"e-ib", "e"}}}});
  EXPECT_EQ(inventory.host_at(address(1)), "a");
  EXPECT_EQ(inventory.host_at(address(9)), std::nullopt);
  EXPECT_EQ(inventory.host_at(address(8)), "d");
  EXPECT_EQ(inventory.host_at(address(7)), "e-ib");
  EXPECT_EQ(inventory.host_at(Address::parse("fe80::202").value_or(Address())), "a");
  EXPECT_EQ(inventory.host_at(Address::lid(7)), "a");
  EXPECT_EQ(inventory.host_at(Address::lid(0x202)), std::nullopt);
}

TEST(Inventory, AHostNamesItsAdapterAndTheNewestSourceGivesEachField) {
  for (const Duration later : {Duration(-1h), Duration(1h)}) {
    const model::Inventory inventory = inventory_of(
        model::Evidence{.fabric = fabric_with("MT4123 ConnectX6   Mellanox Technologies", Guid{1}),
                        .hosts = {host_with("a", Guid{1}, kMorning + later)}});
    EXPECT_EQ(inventory.host_at(Address::lid(7)), "a");
    const model::Inventory::Port& port = inventory[model::PortIndex{inventory.of_fabric[1], 1}];
    EXPECT_EQ(port.bits_per_second.value, later > 0h ? 50'000'000'000U : 200'000'000'000U);
    EXPECT_EQ(port.bits_per_second.provenance->source, later > 0h ? "sysfs" : "dump");
    EXPECT_EQ(port.peer.provenance->seen_at, kMorning);
  }
}

TEST(Inventory, APlansAdapterIsKnownByNameAndHostsThatShareAGuidStayApart) {
  const model::Inventory inventory = inventory_of(model::Evidence{
      .fabric = fabric_with("a mlx5_0", Guid{}),
      .hosts = {host_with("A.example.org", Guid{1}, kMorning), host_with("b", Guid{1}, kMorning)}});
  ASSERT_EQ(inventory.hosts().size(), 2U);
  EXPECT_THAT(inventory.hosts()[0].devices, ElementsAre(inventory.of_fabric[1]));
  EXPECT_THAT(inventory.hosts()[1].devices, ElementsAre(testing::Ne(inventory.of_fabric[1])));
}

TEST(Inventory, TheBaselineKnowsTheLidOfAHostThatIsGoneUnlessAnotherHasIt) {
  model::Evidence evidence{.baseline = fabric_with("a mlx5_0", Guid{1})};
  EXPECT_EQ(inventory_of(evidence).host_at(Address::lid(7)), "a");
  evidence.fabric = fabric_with("b mlx5_0", Guid{2});
  EXPECT_EQ(inventory_of(evidence).host_at(Address::lid(7)), "b");
}

}  // namespace
}  // namespace fabscope::test
