// QoS in the kernel's DCB replies, and what ethtool's requests give.
#include "collect/host/dcb.h"

#include <linux/ethtool.h>

#include "collect/host/ethtool.h"
#include "fuzz/collect_targets.h"
#include "unit/expect.h"
#include "unit/generate.h"

namespace fabscope::test {
namespace {

Buffer netlink_attribute(std::uint16_t type, const Buffer& value) {
  Buffer bytes(4 + ((value.size() + 3) / 4 * 4));
  put_bytes(bytes.data(), static_cast<std::uint16_t>(4 + value.size()), std::endian::native);
  put_bytes(&bytes[2], type, std::endian::native);
  std::ranges::copy(value, bytes.begin() + 4);
  return bytes;
}

/// An entry for each digit of `priorities`, whose place is the DSCP value.
Buffer dcb_reply_with(std::string_view priorities, const Buffer& more = {}) {
  Buffer table;
  for (std::size_t dscp = 0; dscp < priorities.size(); ++dscp) {
    if (priorities[dscp] == '-') continue;
    Buffer entry{5, static_cast<std::uint8_t>(priorities[dscp] - '0'), 0, 0};
    put_bytes(&entry[2], static_cast<std::uint16_t>(dscp), std::endian::native);
    table = joined({table, netlink_attribute(1, entry)});
  }
  return netlink_attribute(13, joined({netlink_attribute(3, table), more}));
}

TEST(Dcb, Mlx5WithoutDscpEntriesTrustsPcp) {
  if (std::endian::native != std::endian::little) GTEST_SKIP();
  const Buffer reply{9,  0, 1,  0, 'e', 't',  'h',  '0', 0, 0, 0, 0,  // the interface
                     24, 0, 13, 0,                                    // IEEE
                     8,  0, 2,  0, 8,   0x28, 0,    0,                // PFC
                     12, 0, 3,  0,                                    // the APP table
                     8,  0, 1,  0, 3,   3,    0xb7, 0x12};            // UDP port 4791
  const model::Qos qos = host::qos_in_dcb_reply(reply, "mlx5_core");
  EXPECT_EQ(qos.pfc, 0x28U);
  EXPECT_EQ(qos.trust, "pcp");
  EXPECT_EQ(qos.dscp_priorities, "");
  EXPECT_EQ(host::qos_in_dcb_reply(reply, "bnxt_en").trust, "");
  EXPECT_EQ(host::qos_in_dcb_reply({}, "mlx5_core").trust, "");
}

TEST(Dcb, AnyWholeMapIsReadBack) {
  EXPECT_TRUE(rc::check([] {
    std::string map;
    while (map.size() < 64) map.push_back(static_cast<char>('0' + any_below(8)));
    const model::Qos qos = host::qos_in_dcb_reply(dcb_reply_with(map), "mlx5_core");
    RC_ASSERT(qos.trust == "dscp" && qos.dscp_priorities == map && !qos.pfc);
    const model::Qos other = host::qos_in_dcb_reply(dcb_reply_with(map), "ice");
    RC_ASSERT(other.trust.empty() && other.dscp_priorities == map);
    fuzz::dcb_reply(mutated(dcb_reply_with(map)));
    fuzz::dcb_reply(any_bytes(any_below(64)));
  }));
}

TEST(Dcb, AMapWithGapsIsNotGuessed) {
  const model::Qos qos = host::qos_in_dcb_reply(dcb_reply_with(std::string(26, '-') + '3'), "mlx5_core");
  EXPECT_EQ(qos.trust, "dscp");
  EXPECT_EQ(qos.dscp_priorities, "");
  const Buffer low_gap = dcb_reply_with(std::string(8, '-') + std::string(56, '3'));
  EXPECT_EQ(host::qos_in_dcb_reply(low_gap, "mlx5_core").dscp_priorities,
            std::string(8, '0') + std::string(56, '3'));
  EXPECT_EQ(host::qos_in_dcb_reply(low_gap, "bnxt_en").dscp_priorities, "");
}

TEST(Dcb, TheTrustTableCountsWhereItIsPlain) {
  const auto trust = [](const Buffer& table) {
    return host::qos_in_dcb_reply(dcb_reply_with("", netlink_attribute(0x8000 | 11, table)), "other").trust;
  };
  const Buffer dscp = netlink_attribute(1, {5});
  const Buffer pcp = netlink_attribute(2, {255});
  EXPECT_EQ(trust(joined({dscp, pcp})), "dscp");
  EXPECT_EQ(trust(pcp), "pcp");
  EXPECT_EQ(trust(joined({pcp, dscp})), "");
  EXPECT_EQ(trust({}), "");
}

TEST(Ethtool, SentPacketsAreThoseOfOnePriority) {
  EXPECT_EQ(host::priority_of_sent_packets("tx_prio3_packets"), 3U);
  EXPECT_EQ(host::priority_of_sent_packets("tx_prio_7_packets"), 7U);
  for (const char* other :
       {"tx_prio8_packets", "rx_prio3_packets", "tx_prio3_pause", "tx_prio__packets", "tx3_packets", ""})
    EXPECT_EQ(host::priority_of_sent_packets(other), std::nullopt) << other;
}

TEST(Ethtool, TheSpeedOfALaneTellsTheReedSolomonCodesApart) {
  using Code = model::FecMode::Code;
  const auto code = [](std::uint32_t bits, std::uint64_t gigabits, unsigned lanes) {
    return host::fec_code_of(bits, gigabits * 1'000'000'000, lanes);
  };
  EXPECT_EQ(code(ETHTOOL_FEC_RS, 25, 0), Code::rs_528);
  EXPECT_EQ(code(ETHTOOL_FEC_RS, 100, 4), Code::rs_528);
  EXPECT_EQ(code(ETHTOOL_FEC_RS, 100, 2), Code::rs_544);
  EXPECT_EQ(code(ETHTOOL_FEC_RS, 100, 0), Code::unknown);
  EXPECT_EQ(code(ETHTOOL_FEC_RS, 200, 0), Code::rs_544);
  EXPECT_EQ(code(ETHTOOL_FEC_OFF, 100, 4), Code::none);
  EXPECT_EQ(code(ETHTOOL_FEC_NONE, 100, 4), Code::unknown);
}

}  // namespace
}  // namespace fabscope::test
