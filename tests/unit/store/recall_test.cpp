#include "store/recall/recall.h"

#include "store/write/writer.h"
#include "support/scratch_file.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

Time time_of_sweep(int sweep) { return Time(24h * 20'000) + (sweep * 10s); }

/// Hosts with one adapter each, which all have one GUID, as the clones of a virtual machine do.
class Clones {
 public:
  explicit Clones(int count, unsigned ports = 1) {
    for (int index = 0; index < count; ++index) {
      const std::string name = fmt::format("gpu{}", index);
      model::HostAdapter adapter{.name = "mlx5_0", .guid = {7}};
      for (unsigned number = 1; number <= ports; ++number)
        adapter.ports.push_back({.number = number, .state = "ACTIVE", .counters = {{"symbol_error", 0}}});
      hosts.push_back({.source = '/' + name, .name = name, .adapters = {adapter}});
    }
  }

  /// Each sweep adds as many errors to a host's first port as its index says, read or not.
  void record(int sweeps, const std::function<store::HostState(std::size_t)>& state_of = {}) {
    if (!writer_) writer_ = store::Writer::open({file_.path()}, "host", retention).value();
    for (const int end = next_ + sweeps; next_ < end; ++next_) {
      store::Hosts seen;
      for (std::size_t index = 0; index < hosts.size(); ++index) {
        hosts[index].adapters[0].ports[0].counters["symbol_error"] += index;
        const store::HostState state = state_of ? state_of(index) : store::HostState::read;
        if (state == store::HostState::read) seen.read.push_back(hosts[index]);
        if (state == store::HostState::unreadable) seen.unreadable.push_back(hosts[index].source);
      }
      const auto stored = writer_->append(seen, true, {time_of_sweep(next_), next_ * 10s, boot});
      ASSERT_TRUE(stored) << stored.error().message;
      EXPECT_THAT(stored->remarks, IsEmpty());
    }
  }

  [[nodiscard]] store::Reader reader() const { return store::Reader::open({file_.path()}).value(); }
  [[nodiscard]] std::vector<store::HistoryWindow> windows(const store::Range& range = {}) const {
    store::Reader opened = reader();
    return recall(opened, {"db", range}).value();
  }

  std::vector<model::Host> hosts;
  store::RetentionChoice retention;
  std::string boot = "first";

 private:
  ScratchFile file_;
  std::unique_ptr<store::Writer> writer_;
  int next_ = 0;
};

auto but_for_host(std::size_t odd, store::HostState state) {
  return [=](std::size_t index) { return index == odd ? state : store::HostState::read; };
}

std::uint64_t errors_in(const store::HistoryWindow& window) {
  std::uint64_t sum = 0;
  for (const auto& [port, counters] : window.history.error_intervals) {
    for (const model::ErrorInterval& interval : counters.at("symbol_error")) sum += interval.amount;
  }
  return sum;
}

std::vector<std::string> kinds_in(const store::HistoryWindow& window) {
  std::vector<std::string> kinds;
  kinds.reserve(window.events.size());
  for (const model::Event& event : window.events) kinds.push_back(event.kind);
  return kinds;
}

TEST(ManyHosts, EachHasOnlyItsOwnPastThoughTheirGuidsAreAlike) {
  // Five groups, so that the host that is away is recalled from its own blocks alone.
  Clones site(8, 40);
  site.record(130);
  site.record(6, but_for_host(3, store::HostState::unreadable));
  site.record(4);
  const auto windows = site.windows({.since = time_of_sweep(100)});
  ASSERT_EQ(windows.size(), 8U);
  for (std::size_t index = 0; index < windows.size(); ++index) {
    const model::History& history = windows[index].history;
    EXPECT_EQ(history.source, fmt::format("db (gpu{})", index));
    EXPECT_EQ(errors_in(windows[index]), 139 * index);
    EXPECT_EQ(history.gaps.size(), index == 3 ? 1U : 0U);
    EXPECT_EQ(history.unread_share, 0);
    EXPECT_EQ(history.length, 400s);
    EXPECT_EQ(windows[index].events.size(), index == 3 ? 3U : 1U);
  }
  const model::History& away = windows[3].history;
  EXPECT_EQ(away.gaps.at(0).since, time_of_sweep(129));
  EXPECT_EQ(away.gaps.at(0).until, time_of_sweep(136));
  EXPECT_EQ(away.profile.deltas.at({{7}, 1}).at("symbol_error").back(), 3U * 40);
}

TEST(ManyHosts, OneThatCannotBeReadIsAProblemAndOneThatLeftIsForgotten) {
  Clones site(3);
  site.record(5);
  site.record(3, but_for_host(1, store::HostState::unreadable));
  store::Reader reader = site.reader();
  EXPECT_EQ(recall(reader, {"db"}).value().at(1).history.last, time_of_sweep(4));
  EXPECT_THAT(reader.problems(), ::testing::ElementsAre(::testing::StartsWith("gpu1 could not be read at ")));
  reader.release();

  site.record(4, but_for_host(1, store::HostState::left));
  EXPECT_EQ(site.windows().size(), 3U);
  site.record(1, but_for_host(1, store::HostState::left));
  EXPECT_EQ(site.windows().size(), 2U);
  EXPECT_EQ(site.windows({.until = time_of_sweep(4)}).size(), 3U);
  EXPECT_EQ(site.windows({.since = time_of_sweep(4)}).size(), 3U);
  EXPECT_EQ(site.windows({.since = time_of_sweep(5)}).size(), 2U);
}

TEST(ManyHosts, OneThatJoinsHasNoEarlierPastEvenWhereSweepsAreMerged) {
  Clones site(2);
  site.retention.merge_after = 1min;
  site.record(100, but_for_host(1, store::HostState::left));
  site.record(1000);
  const auto windows = site.windows();
  ASSERT_EQ(windows.size(), 2U);
  EXPECT_EQ(windows[1].history.sweeps_in_first, store::kMergedSweeps);
  EXPECT_EQ(errors_in(windows[1]), 999U);
  EXPECT_THAT(kinds_in(windows[1]), ::testing::ElementsAre("host-joined"));
  EXPECT_EQ(site.windows({.until = time_of_sweep(98)}).size(), 1U);
  EXPECT_EQ(site.windows({.until = time_of_sweep(101)}).size(), 2U);
}

TEST(ManyHosts, DroppingOldSweepsKeepsTheSnapshotThatEachHostNeeds) {
  Clones site(2);
  site.retention.keep = 5min;
  for (std::uint32_t lid = 1; lid <= 20; ++lid) {
    site.hosts[1].adapters[0].ports[0].lid = {lid};
    site.record(10);
  }
  store::Reader reader = site.reader();
  EXPECT_EQ(reader.database.number("SELECT count(*) FROM host_snapshots WHERE host_id = 1"), 1);
  EXPECT_EQ(reader.database.number("SELECT count(*) FROM host_snapshots WHERE host_id = 2"), 5);
  EXPECT_EQ(site.windows({.since = Time()}).size(), 2U);
}

TEST(ManyHosts, ARestartOfTheRecordersMachineIsNoneOfTheirs) {
  Clones site(2);
  site.record(5);
  site.boot = "second";
  site.record(5);
  const auto windows = site.windows();
  EXPECT_EQ(errors_in(windows.at(1)), 9U);
  EXPECT_THAT(kinds_in(windows.at(1)), ::testing::ElementsAre("recording-started"));
}

TEST(FabricWithoutGuids, EveryCounterOfTheCatalogueComesBackAtItsOwnPort) {
  model::Fabric fabric;
  fabric.subnets.push_back({"plan"});
  for (const char* name : {"leaf1", "leaf2"})
    fabric.add({.type = model::NodeType::switch_node, .description = name, .ports = {{}, {.label = "swp1"}}});
  fabric.connect({0, 1}, {1, 1});
  name_nodes(fabric);
  const auto step_of = [](model::PortRef port, const model::CounterInfo& info) {
    return (std::uint64_t{10'000} * port.node) + static_cast<std::uint64_t>(info.counter) + 1;
  };
  const ScratchFile file;
  const auto writer = store::Writer::open({file.path()}, "fabric", {}).value();
  for (const int sweep : {1, 2}) {
    for (const model::PortRef port : fabric.ports()) {
      for (const model::CounterInfo& info : model::all_counters())
        fabric.latest.add(port).set(info.counter, static_cast<unsigned>(sweep) * step_of(port, info));
    }
    EXPECT_THAT(writer->append(fabric, true, {time_of_sweep(sweep), sweep * 10s, "boot"}).value().remarks,
                IsEmpty());
  }

  store::Reader reader = store::Reader::open({file.path()}).value();
  const auto windows = recall(reader, {"db"}).value();
  const auto& recalled = std::get<model::Fabric>(windows.at(0).snapshot);
  for (const model::PortRef port : fabric.ports()) {
    EXPECT_EQ(id_of(named_port(recalled, port)), id_of(fabric, port));
    for (const model::CounterInfo& info : model::all_counters())
      EXPECT_EQ(delta(recalled.earlier.at(port), recalled.latest.at(port), info.counter), step_of(port, info))
          << info.key;
  }
}

TEST(PortId, OfAFindingsPortIsThatOfItsHost) {
  const model::Host host{.name = "gpu7",
                         .adapters = {{.name = "rxe0"},
                                      {.name = "a", .guid = {1}},
                                      {.name = "b", .guid = {2}},
                                      {.name = "c", .guid = {2}}}};
  for (const model::HostAdapter& adapter : host.adapters) {
    const model::NamedPort named{.name = adapter.name, .guid = adapter.guid, .number = 1, .host = host.name};
    EXPECT_EQ(adapter.guid.value == 2 ? id_by_name(named) : id_of(named), id_of(host, adapter, 1))
        << adapter.name;
  }
}

}  // namespace
}  // namespace fabscope::test
