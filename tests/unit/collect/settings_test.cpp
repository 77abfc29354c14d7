// Settings in sysfs, and drivers that do not answer.
#include "collect/host/settings.h"

#include <fstream>
#include <semaphore>

#include "collect/host/port_interfaces.h"
#include "fuzz/collect_targets.h"
#include "support/scratch_file.h"
#include "unit/expect.h"
#include "unit/generate.h"

namespace fabscope::test {
namespace {

class SavedSettings : public testing::Test {
 protected:
  SavedSettings() { write("class/infiniband/mlx5_0/node_guid", ""); }

  void write(const std::string& file, const std::string& text) const {
    const std::filesystem::path path = sys.path() + '/' + file;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }

  void write_ecn(const std::string& interface, const std::string& role, unsigned mask) const {
    for (unsigned priority = 0; priority < 8; ++priority)
      write(fmt::format("class/net/{}/ecn/{}/enable/{}", interface, role, priority),
            std::to_string(mask >> priority & 1));
  }

  model::HostAdapter read(model::HostPort port, const host::SysfsFiles& files = host::mounted_files()) {
    port.number = 1;
    model::Host machine{.adapters = {{.name = "mlx5_0", .driver = "mlx5_core", .ports = {port}}}};
    host::add_settings(files, sys.path() + "/class/infiniband", false, machine, unread);
    return machine.adapters.front();
  }

  ScratchFile sys;
  std::vector<model::Unread> unread;
  model::HostPort roce{
      .link_layer = model::LinkLayer::ethernet, .interface = "eth0", .physical_interface = "eth0"};
};

TEST_F(SavedSettings, NvidiasFilesGiveQos) {
  write_ecn("eth0", "roce_np", 0x08);
  write_ecn("eth0", "roce_rp", 0xff);
  write("class/net/eth0/qos/trust", "dscp");
  write("class/infiniband/mlx5_0/tc/1/traffic_class", "Global tclass=106\nsrc_ip=10.0.0.1,tclass=8");
  write("kernel/config/rdma_cm/mlx5_0/ports/1/default_roce_tos", "104");
  const model::Qos qos = read(roce).ports[0].qos;
  EXPECT_EQ(qos.ecn_notification, 0x08U);
  EXPECT_EQ(qos.ecn_reaction, 0xffU);
  EXPECT_EQ(qos.trust, "dscp");
  EXPECT_EQ(qos.forced_traffic_class, 106U);
  EXPECT_EQ(qos.cm_traffic_class, 104U);
  EXPECT_EQ(read({}).ports[0].qos.forced_traffic_class, std::nullopt);

  write("class/net/eth0/ecn/roce_np/enable/5", "");
  write("class/infiniband/mlx5_0/tc/1/traffic_class", "src_ip=10.0.0.1,tclass=8");
  EXPECT_EQ(read(roce).ports[0].qos.ecn_notification, std::nullopt);
  EXPECT_EQ(read(roce).ports[0].qos.forced_traffic_class, std::nullopt);
  EXPECT_THAT(unread, IsEmpty());
}

TEST_F(SavedSettings, ABondHasWhatItsMembersAgreeOn) {
  roce.members = {{"eth0"}, {"eth1"}};
  for (const char* member : {"eth0", "eth1"}) write_ecn(member, "roce_np", 0x08);
  write_ecn("eth0", "roce_rp", 0x08);
  write_ecn("eth1", "roce_rp", 0);
  write("class/net/eth1/upper_bond0/mtu", "9000");
  write("class/net/bond0/bonding/mode", "802.3ad 4");
  const model::HostPort port = read(roce).ports[0];
  EXPECT_EQ(port.bond_mode, "802.3ad");
  EXPECT_EQ(port.qos.ecn_notification, 0x08U);
  EXPECT_EQ(port.qos.ecn_reaction, std::nullopt);
  ASSERT_EQ(unread.size(), 1U);
  EXPECT_THAT(unread[0].reason, HasSubstr("different settings"));
}

TEST_F(SavedSettings, OnlyADriverFromOutsideTheKernelHasAVersion) {
  write("module/mlx5_core/version", "24.10-1.1.4");
  write("module/mlx5_core/taint", "OE");
  EXPECT_EQ(read({}).driver_version, "24.10-1.1.4");
  write("module/mlx5_core/taint", "");
  EXPECT_EQ(read({}).driver_version, "");
}

TEST_F(SavedSettings, AnInfinibandPortHasItsOwnIpoibInterfacesAndThoseAboveThem) {
  write("class/infiniband/mlx5_0/device/net/ib0/dev_port", "0");
  write("class/infiniband/mlx5_0/device/net/ib1/dev_port", "1");
  for (const char* link : {"ib1/upper_bond0", "bond0/upper_ib1", "bond0/upper_blue"})
    write(fmt::format("class/net/{}", link), "");
  write("class/net/blue/uevent", "DEVTYPE=vrf");
  EXPECT_THAT(host::all_interfaces(host::mounted_files(), {.number = 2},
                                   sys.path() + "/class/infiniband/mlx5_0", sys.path() + "/class/net"),
              ElementsAre("ib1", "bond0"));
}

/// Reading the trust state blocks until the test lets it go on.
class HungDriver final : public host::SysfsFiles {
 public:
  [[nodiscard]] std::string read_part(const std::string& file, std::size_t /*offset*/,
                                      std::size_t /*size*/) const override {
    if (file.ends_with("qos/trust")) answer.acquire();
    return {};
  }
  [[nodiscard]] bool is_folder(const std::string& /*path*/) const override { return false; }
  [[nodiscard]] bool is_listed(const std::string& /*path*/) const override { return false; }
  [[nodiscard]] std::string real_path(const std::string& path) const override { return path; }
  [[nodiscard]] bool may_block() const override { return true; }

  mutable std::binary_semaphore answer{0};

 private:
  [[nodiscard]] std::vector<std::string> list(const std::string& /*folder*/) const override { return {}; }
  [[nodiscard]] std::string read_link(const std::string& /*link*/) const override { return {}; }
};

TEST_F(SavedSettings, ADriverThatHangsIsLeftBehind) {
  // The thread that reads it outlives the test.
  static const HungDriver* const kDriver = new HungDriver;
  read(roce, *kDriver);
  kDriver->answer.release();
  ASSERT_EQ(unread.size(), 2U);
  EXPECT_EQ(unread[0].part + ": " + unread[0].reason, "qos: the driver of mlx5_0 did not answer in 2.00 s");
}

TEST(QosFiles, AnyContentIsReadSafely) {
  EXPECT_TRUE(rc::check([] {
    for (const std::string_view text : {"1\n", "dscp\n", "Global tclass=106\n"})
      fuzz::qos_files(mutated({text.begin(), text.end()}));
  }));
}

}  // namespace
}  // namespace fabscope::test
