// A host's snapshot, written and read again.
#include "collect/host/snapshot/snapshot.h"

#include <fmt/format.h>

#include "fuzz/host_targets.h"
#include "unit/expect.h"
#include "unit/generate.h"

namespace fabscope::test {
namespace {

std::string any_name() {
  std::string name(1 + any_below(12), ' ');
  for (char& letter : name) letter = static_cast<char>(1 + any_below(126));
  return name;
}

model::HostPort any_port(unsigned number) {
  model::HostPort port{.number = number, .state = "ACTIVE", .interface = any_name()};
  if (any_below(2) == 0) port.gids.emplace();
  for (unsigned index = 0; port.gids && index < any_below(40); ++index)
    port.gids->push_back({2 * index, Address::ipv4(index + 1), "RoCE v2", any_name()});
  for (std::size_t count = any_below(200); count > 0; --count)
    port.counters[fmt::format("counter_{}", count)] = UINT64_MAX - any_below(1000);
  port.members.resize(any_below(3));
  if (any_below(2) == 0) port.qos.pfc = 0;
  if (any_below(2) == 0) port.physical.emplace().module.rx_dbm = {{-1.25, 0}, -9.5};
  return port;
}

model::HostSnapshot any_snapshot(const std::string& name) {
  model::HostSnapshot snapshot{{.name = name}, {time_from(1'800'000'000, any_below(1000))}};
  for (std::size_t count = any_below(4); count > 0; --count) {
    model::HostAdapter& adapter = snapshot.host.adapters.emplace_back();
    adapter.name = fmt::format("{:_<{}}", any_name(), 20 - count);
    for (unsigned number = 1; number < any_below(4); ++number) adapter.ports.push_back(any_port(number));
  }
  if (any_below(2) == 0) snapshot.host.locked_memory = model::Host::LockedMemory{};
  snapshot.kernel_log.resize(any_below(30), any_name());
  return snapshot;
}

TEST(HostSnapshot, ComesThroughAnyOrderOfLinesUnchanged) {
  EXPECT_TRUE(rc::check([] {
    const std::map<std::string, model::HostSnapshot> written{{"a", any_snapshot("a")},
                                                             {"b", any_snapshot("b")}};
    std::vector<std::string> lines;
    for (const auto& [name, snapshot] : written)
      std::ranges::copy(host::snapshot_lines(snapshot), std::back_inserter(lines));
    std::ranges::shuffle(lines, std::mt19937(static_cast<std::uint32_t>(any_below(1000))));
    std::size_t whole = 0;
    host::SnapshotReader reader([&](const model::HostSnapshot& read) {
      const model::HostSnapshot& original = written.at(read.host.name.value_or(""));
      RC_ASSERT(host::snapshot_lines(read) == host::snapshot_lines(original));
      RC_ASSERT(read.host.locked_memory.has_value() == original.host.locked_memory.has_value());
      RC_ASSERT(read.kernel_log == original.kernel_log);
      ++whole;
    });
    for (const std::string& line : lines)
      RC_ASSERT(line.size() <= 1000U && reader.add("7: " + line, 1).has_value());
    RC_ASSERT(whole == 2U && reader.losses().empty());
  }));
}

TEST(HostSnapshot, KeepsAnEmptyTableApartFromOneThatCouldNotBeRead) {
  model::HostSnapshot snapshot;
  snapshot.host.adapters = {{.name = "mlx5_0", .ports = {{.number = 1}, {.number = 2}}}};
  snapshot.host.adapters[0].ports[1].gids.emplace();
  snapshot.host.adapters[0].ports[1].qos.pfc = 0;
  std::vector<model::HostPort> ports;
  host::SnapshotReader reader(
      [&](const model::HostSnapshot& read) { ports = read.host.adapters.at(0).ports; });
  for (const std::string& line : host::snapshot_lines(snapshot)) EXPECT_TRUE(reader.add(line, 1));
  ASSERT_EQ(ports.size(), 2U);
  EXPECT_FALSE(ports[0].gids || ports[0].qos.pfc);
  EXPECT_TRUE(ports[1].gids && ports[1].qos.pfc == 0U);
}

TEST(HostSnapshot, SurvivesDamage) {
  EXPECT_TRUE(rc::check([] {
    std::string text;
    for (const char* name : {"n1", "n2"})
      text += fmt::to_string(fmt::join(host::snapshot_lines(any_snapshot(name)), ""));
    fuzz::host_snapshots(mutated({text.begin(), text.end()}));
  }));
}

}  // namespace
}  // namespace fabscope::test
