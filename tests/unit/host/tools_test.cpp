// What the readers of a host's tools put into the model.
#include <random>

#include "fuzz/host_targets.h"
#include "importers/host/names.h"
#include "importers/host/times.h"
#include "input/memory_source.h"
#include "store/format/host_json.h"
#include "support/importing.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

namespace tools = importers::host_tools;

constexpr std::string_view kMlxlinkOutput = R"(root@gpu07:~# mlxlink -d /dev/mst/mt4129_pciconf0 -m -c
Operational Info
----------------
State : Active
Speed : IB-NDR
Width : 2x
FEC : Ethernet_Consortium_LL_50G_RS_FEC_PLR -(272,257+1)
Troubleshooting Info
--------------------
Status Opcode : 15
Recommendation : Bad signal integrity
Tool Information
----------------
Firmware Version : 28.40.1000
Module Info
-----------
Cable Technology : 850 nm VCSEL
Cable Type : Active cable (active copper / optics)
Vendor Part Number : EX-200
Transfer Distance [m] : 5
Temperature [C] : 51 [-10..80]
Voltage [mV] : 3250 [2970..3630]
Rx Power Current [dBm] : -3,-40 [-8..4]
Tx Power Current [dBm] : 1,2 [-6..4]
Physical Counters and BER Info
------------------------------
Time Since Last Clear [Min] : 1.5
Symbol Errors : 7
Symbol BER : 2E-13
Effective Physical BER : 15E-255
Raw Physical BER : 3E-6
Histogram of FEC Errors
-----------------------
Header : Range Occurrences
Bin 10 : [10:11] 4
Bin 2 : [2] 900
)";

constexpr std::string_view kModuleOutput = R"($ ethtool -m eth0
Identifier : 0x11 (QSFP28)
Transmitter technology : 0x00 (850 nm VCSEL)
Vendor SN : SN2
Module temperature : -2.50 degrees C / 27.50 degrees F
Rcvr signal avg optical power(Channel 1) : 0.7943 mW / -1.00 dBm
Rcvr signal avg optical power(Channel 2) : 0.0000 mW / -inf dBm
Laser rx power low alarm (Chan 2) : On
Laser rx power low alarm threshold : 0.0501 mW / -13.00 dBm
Laser rx power low warning threshold : 0.1000 mW / -10.00 dBm
)";

model::Host host_in_output(std::string_view text) {
  return importers::import_stream("input", std::make_unique<input::MemorySource>(as_bytes(text)))
      .evidence.hosts.at(0);
}

TEST(HostTools, MlxlinkGivesThePhysicalLayer) {
  const model::Host host = host_in_output(kMlxlinkOutput);
  const model::HostAdapter& adapter = host.adapters.at(0);
  const model::HostPort& port = adapter.ports.at(0);
  const model::PhysicalLayer physical = port.physical.value_or(model::PhysicalLayer{});
  EXPECT_EQ(host.name, "gpu07");
  EXPECT_EQ(adapter.name, "mt4129_pciconf0");
  EXPECT_EQ(adapter.firmware, "28.40.1000");
  EXPECT_EQ(port.rate.text(), "2xNDR");
  EXPECT_EQ(port.fec, (model::FecMode{model::FecMode::Code::low_latency, true}));
  EXPECT_EQ(port.cable.value_or(model::CableIdentity{}).medium, model::Medium::optical);
  EXPECT_EQ(physical.status.value_or(model::VendorCode{}).code, 15U);
  EXPECT_EQ(physical.module.rx_dbm.values, (std::vector<double>{-3, -40}));
  EXPECT_EQ(physical.module.celsius.low_alarm, -10);
  EXPECT_DOUBLE_EQ(physical.module.volts.values.at(0), 3.25);
  EXPECT_TRUE(physical.module.has_rounded_powers);
  EXPECT_EQ(physical.rates.raw, 3e-6);
  EXPECT_EQ(physical.rates.effective, 0);
  EXPECT_EQ(physical.rates.symbol_errors, 7U);
  EXPECT_EQ(physical.rates.since_clear, 90s);
  EXPECT_EQ(physical.fec_histogram.at(1).max_symbols, 11);
  EXPECT_EQ(physical.fec_histogram.at(0).codewords, 900);
}

TEST(HostTools, EthtoolGivesAModulesReadingsAndLimits) {
  const model::HostPort port = host_in_output(kModuleOutput).adapters.at(0).ports.at(0);
  const model::ModuleReadings module = port.physical.value_or(model::PhysicalLayer{}).module;
  EXPECT_EQ(module.celsius.values, std::vector<double>{-2.5});
  EXPECT_EQ(module.rx_dbm.values, (std::vector<double>{-1, -40}));
  EXPECT_EQ(module.rx_dbm.low_alarm, -13);
  EXPECT_EQ(module.rx_dbm.low_warning, -10);
  EXPECT_FALSE(module.has_rounded_powers);
}

TEST(HostTools, DamageIsNamedOrHarmless) {
  std::mt19937 random(1);
  for (int turn = 0; turn < 500; ++turn) {
    std::string text = std::string(kMlxlinkOutput).append(kModuleOutput);
    text.replace(random() % text.size(), random() % 30, random() % 12, "09:[{\n-. \xff"[random() % 10]);
    EXPECT_NO_THROW(fuzz::host_tools(as_bytes(text))) << text;
  }
}

TEST(HostTools, AFileNameGivesHostDeviceAndTime) {
  const tools::FileName name("case.tar.gz:gpu-07_mlxlink_mlx5_10_20270129-1405.json");
  EXPECT_EQ(name.presumed_host, "gpu-07");
  EXPECT_EQ(name.target.device, "mlx5_10");
  EXPECT_EQ(rfc3339(name.at.value_or(tools::Timestamp{}).time), "2027-01-29T14:05:00.000000000Z");
  EXPECT_EQ(tools::FileName("gpu07/mlxlink-0000_3b_00.1.txt").target.pci_address, "0000:3b:00.1");
  EXPECT_EQ(tools::FileName("ticket4711/ibstat.txt").presumed_host, "");
  EXPECT_EQ(tools::pci_address_in_name("enP2p59s0f1np1"), "0002:3b:00.1");
  EXPECT_EQ(tools::pci_address_in_name("enp59s0f1v3"), "");
}

TEST(HostTools, DatesAndUptimesAreReadInTheirUsualForms) {
  for (const char* text :
       {"Fri Jan 29 14:05:09 UTC 2027", "Fri 29 Jan 2027 02:05:09 PM UTC", "2027-01-29T15:05:09+01:00",
        "Local time: Fri 2027-01-29 15:05:09 CET\n Universal time: Fri 2027-01-29 14:05:09 UTC\n"}) {
    const tools::Timestamp at = tools::timestamp_in(text).value_or(tools::Timestamp{});
    EXPECT_EQ(rfc3339(at.time), "2027-01-29T14:05:09.000000000Z") << text;
    EXPECT_TRUE(at.has_zone) << text;
  }
  EXPECT_EQ(tools::uptime_in(" 14:05:09 up 2 days,  3:04,  5 users,  load average: 0.1, 0.1, 0.1"),
            51h + 4min);
  EXPECT_EQ(tools::uptime_in(" 14:05:09 up 7 min,  1 user,  load average: 0.1, 0.1, 0.1"), 7min);
  EXPECT_EQ(tools::uptime_in("3600.25 7000.00"), 1h);
}

TEST(HostTools, AStoreKeepsTheFirmware) {
  const auto host = store::parse_host_json(store::host_json(host_in_output(kMlxlinkOutput)), "store");
  EXPECT_EQ(host.value().adapters.at(0).firmware, "28.40.1000");
}

}  // namespace
}  // namespace fabscope::test
