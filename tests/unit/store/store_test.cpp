#include <random>

#include "fuzz/store_targets.h"
#include "monitor/metrics_server.h"
#include "store/format/snapshot_table.h"
#include "store/read/ranking.h"
#include "store/write/fabric_events.h"
#include "store/write/writer.h"
#include "support/scratch_file.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

/// A machine that gains adapters and counters, and whose recorder is now and then started again.
class GrowingHost {
 public:
  explicit GrowingHost(std::uint64_t seed) : random_(seed) {}

  void record(const std::string& path, int sweeps) {
    std::unique_ptr<store::Writer> writer;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      if (random_() % 50 == 0) writer.reset();
      if (!writer) writer = store::Writer::open({path}, "host", {}).value();
      const bool grows = sweep == 0 || random_() % 25 == 0;
      if (grows) add_adapter();
      count();
      const Duration uptime = sweep * 10s;
      const auto stored = writer->append(store::Hosts{{host_}}, grows, {Time(24h + uptime), uptime, "boot"});
      ASSERT_TRUE(stored) << stored.error().message;
      EXPECT_THAT(stored->remarks, IsEmpty());
    }
  }

  /// Of `packet_seq_err`, by GUID and port, from the port's first sweep.
  std::map<model::PortId, std::vector<std::uint64_t>> totals;

 private:
  void add_adapter() {
    model::HostAdapter& adapter = host_.adapters.emplace_back();
    adapter.guid = {host_.adapters.size()};
    adapter.name = fmt::format("mlx5_{}", adapter.guid.value);
    for (unsigned number = 1; number <= 12; ++number)
      adapter.ports.push_back({.number = number, .counters = {{"counter_of_" + adapter.name, 1}}});
  }

  void count() {
    for (model::HostAdapter& adapter : host_.adapters) {
      for (model::HostPort& port : adapter.ports) {
        std::uint64_t& total = port.counters["packet_seq_err"];
        total += random_() % 8 == 0 ? random_() % 1000 : 0;
        totals[{adapter.guid, port.number}].push_back(total);
      }
    }
  }

  std::mt19937_64 random_;
  model::Host host_{.source = "/sys"};
};

TEST(Store, GivesBackWhatWasRecordedWhileItGrewAndWasRestarted) {
  const ScratchFile file;
  GrowingHost host(3);
  host.record(file.path(), 280);
  ASSERT_GT(host.totals.size(), store::kGroupPorts);

  store::Reader reader = store::Reader::open({file.path()}).value();
  const std::vector<store::SweepEntry> sweeps = reader.sweeps({}).value();
  decltype(host.totals) read;
  read_series(reader, sweeps, choose_ports(reader, {}).value(),
              {{{"packet_seq_err"}}, model::Measure::totals}, [&](const model::SeriesRow& row) {
                const model::SeriesRow::End& end = row.ends.front();
                read[id_of(*end.port)].push_back(end.values.front().value_or(UINT64_MAX));
              });
  EXPECT_EQ(read, host.totals);

  // The range begins inside a sealed block, and ends among the recent ones.
  constexpr std::size_t kRanked = 100;
  const model::Ranking ranking = rank(reader, std::span(sweeps).last(kRanked), nullptr, "errors", 1000);
  ASSERT_GT(ranking.entries.size(), store::kGroupPorts);
  for (const model::Ranking::Entry& place : ranking.entries) {
    const std::vector<std::uint64_t>& totals = host.totals.at(id_of(place.port));
    EXPECT_EQ(place.delta, totals.back() - totals[totals.size() - std::min(totals.size(), kRanked + 1)]);
  }
  EXPECT_THAT(reader.problems(), IsEmpty());
}

TEST(Store, SurvivesDamageOfEveryKind) {
  std::mt19937_64 random(1);
  const auto spoil = [&](store::Blob bytes) {
    for (int left = 3; left > 0; --left) bytes[random() % bytes.size()] = static_cast<std::uint8_t>(random());
    return bytes;
  };
  for (std::size_t turn = 0; turn < 8; ++turn) {
    fuzz::store_file(store::Blob(turn));
    store::Blob changes(24 + turn);
    std::ranges::generate(changes, [&] { return static_cast<std::uint8_t>(random()); });
    EXPECT_NO_THROW(fuzz::store_file(changes));
  }
  for (const char* name : {"/version-1-fabric.db", "/version-1-host.db"}) {
    store::Reader reader = store::Reader::open({FABSCOPE_RELEASED_FILES + std::string(name)}).value();
    store::Database::Query row = reader.database.query("SELECT text, heads FROM main.scenes, recent");
    ASSERT_TRUE(row.next());
    for (int turn = 0; turn < 60; ++turn) {
      EXPECT_NO_THROW(fuzz::store_snapshot(spoil(store::decompressed(row.blob(0), 1 << 20).value())));
      EXPECT_NO_THROW(fuzz::store_block(spoil(store::decompressed(row.blob(1), 1 << 20).value())));
    }
  }
}

TEST(Snapshot, NodesWithNeitherAGuidNorANameAreNoChange) {
  constexpr std::string_view kSnapshot = R"({"fabscope_snapshot":1,"subnets":1}
{"index":0,"type":"adapter","guid":"0x0000000000000000","ports":[{},{"peer":[1,1]}]}
{"index":1,"type":"switch","guid":"0x0002c90200000090","ports":[{},{"peer":[0,1]},{"peer":[2,1]}]}
{"index":2,"type":"adapter","guid":"0x0000000000000000","ports":[{},{"peer":[1,2]}]}
{"subnet":{"adaptive_routing":false,"source":"a"}}
{"end":true}
)";
  const model::Fabric fabric = store::parse_fabric_snapshot(kSnapshot, "store").value();
  EXPECT_TRUE(store::fabric_changes(fabric, fabric).empty());
}

TEST(ListenAddress, IsLoopbackUnlessOneIsGiven) {
  const auto read = [](std::string_view text) {
    const auto address = monitor::ListenAddress::parse(text);
    return address ? address->text() : "refused";
  };
  EXPECT_EQ(read("9687"), "127.0.0.1:9687");
  EXPECT_EQ(read(":9687"), "127.0.0.1:9687");
  EXPECT_EQ(read("0.0.0.0:80"), "0.0.0.0:80");
  EXPECT_EQ(read("[::]:9687"), "[::]:9687");
  for (const char* bad : {"", "host", "::1", "host:65536"}) EXPECT_EQ(read(bad), "refused") << bad;
}

}  // namespace
}  // namespace fabscope::test
