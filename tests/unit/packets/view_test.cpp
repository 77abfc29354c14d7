#include "packets/view/filter.h"
#include "packets/view/summary.h"
#include "unit/expect.h"
#include "wire/link.h"

namespace fabscope::test {
namespace {

template <typename Use>
auto with_decoded(const Buffer& frame, std::size_t snap_length, Use use) {
  packets::Decoder decoder({.all_rc_is_ucx = true});
  return use(decoder.decode({time_from(1'700'000'000, 250), up_to(frame, snap_length),
                             static_cast<std::uint32_t>(frame.size()), wire::link_type::kEthernet}));
}

std::string describe(const Buffer& frame, std::size_t snap_length = 9000) {
  return with_decoded(frame, snap_length, [](const packets::Decoded& decoded) {
    TextBuffer out;
    packets::append_description(out, decoded);
    return std::string(out.view());
  });
}

TEST(Description, CutMalformedAndUnknownAreThreeThings) {
  Buffer frame = frame_of({.opcode = op::kWriteOnly, .psn = 9, .size = 5, .dma_length = 5});
  EXPECT_EQ(describe(frame, 72),
            "RC WRITE only qp 0x000020 psn 9 va 0x7f0000001000 rkey 0x1234 dmalen 5 len 5");
  EXPECT_EQ(describe(frame, 60),
            "RC WRITE only qp 0x000020 psn 9 len 5 [cut by the snap length in: extension headers]");
  EXPECT_EQ(describe(frame, 50), "RDMA, 82 bytes [cut by the snap length in: Base Transport Header]");
  frame.resize(60);
  EXPECT_EQ(describe(frame), "RC WRITE only qp 0x000020 psn 9 len 5 [cut by a switch in: extension headers]");
  wire::write_number(wire::kIpv4["len"], std::endian::big, MutableBytes(frame).subspan(14), 46);
  EXPECT_EQ(describe(frame), "RDMA, 60 bytes [malformed: the UDP length exceeds the frame]");
  EXPECT_EQ(describe(frame_of({.opcode = 0x15, .psn = 9})), "unknown opcode 0x15 qp 0x000020 psn 9");
}

TEST(Description, SaysAnswersInWords) {
  EXPECT_THAT(describe(frame_of(answer_to({}, syndrome::kNotReady))), HasSubstr("RNR NAK (wait 1.28 ms)"));
  EXPECT_THAT(describe(frame_of(answer_to({}, syndrome::kAccessError))),
              HasSubstr("NAK (remote access error)"));
  EXPECT_THAT(describe(frame_of(answer_to({}, 0x7e))), HasSubstr("NAK (code 0x1e)"));
}

TEST(Icrc, IgnoresWhatRoutersChangeAndNothingElse) {
  const Buffer frame = frame_of({.opcode = op::kWriteMiddle, .size = 200});
  for (std::size_t byte = 14; byte < frame.size(); ++byte) {
    Buffer changed = frame;
    changed[byte] ^= 0x40;
    const bool may_change =
        byte == 15 || byte == 22 || byte == 24 || byte == 25 || byte == 40 || byte == 41 || byte == 46;
    const bool good = with_decoded(
        changed, 9000, [](const auto& decoded) { return decoded.packet.icrc == packets::Checksum::good; });
    EXPECT_EQ(good, may_change) << "byte " << byte;
  }
}

std::string ucx_trace(std::string_view payload, std::size_t snap_length = 9000) {
  const std::string line = describe(
      frame_of(
          {.opcode = op::kUdSendOnly, .src_qp = 9, .q_key = wire::kUcxQkey, .payload = from_hex(payload)}),
      snap_length);
  return line.substr(line.find("UCX") + 3);
}

TEST(UcxTrace, CoversEveryKindOfPacket) {
  const std::string peer = " 6e6f64651b0000000000000000000000 39300000";
  EXPECT_EQ(ucx_trace("050000 06 0300 0200"), " dst 5 psn 3 apsn 2 re");
  EXPECT_EQ(ucx_trace("050000 08 0300 0200"), " dst 5 psn 3 apsn 2 -- NACK");
  EXPECT_EQ(ucx_trace("050000 10 0300 0200 0010000000000000 aabbcc"),
            " dst 5 psn 3 apsn 2 -- PUT: 0x1000 len 3");
  EXPECT_EQ(ucx_trace("050000 11 0300 0200 80a8371300000000 aabb"),
            " dst 5 psn 3 apsn 2 -- am 2 EAGER_ONLY tag 0x1337a880 len 2");
  EXPECT_EQ(ucx_trace("050000 29 0300 0200 aabb"), " dst 5 psn 3 apsn 2 -- am 5 len 2");
  EXPECT_EQ(
      ucx_trace("ffffff 20 0100 0000 01000000 5b0000 070000 0000 02000000 01000000" + peer + "00 1100"),
      R"( dst 16777215 psn 1 apsn 0 -- CREQ from node\x1b:12345 qpn 0x5b lid 17 fe80:: pkey 0xffff epid 7 cid 2 path 1)");
  EXPECT_EQ(ucx_trace("070000 22 0100 0100 02000000 09000000 000000000000000000000000" + peer),
            R"( dst 7 psn 1 apsn 1 r- CREP from node\x1b:12345 src_ep_id 9)");
  EXPECT_EQ(ucx_trace("070000 20 0100 0100 09000000 09000000 000000000000000000000000" + peer),
            R"( dst 7 psn 1 apsn 1 -- <unknown control packet 9> from node\x1b:12345)");
  EXPECT_THAT(ucx_trace("070000 22 0100 0100 02000000 09000000 000000000000000000000000" + peer, 80),
              HasSubstr("CREP [cut by the snap length]"));
  EXPECT_THAT(ucx_trace("070000 22 0100 0100 02000000"), HasSubstr("CREP [malformed: too short]"));
}

TEST(UcxTrace, ARendezvousHasATagOnlyIfItIsForOne) {
  const std::string request =
      "050000 49 0300 0200 0700000010000000 0100000000000000 0200000000000000 0030000000000000 "
      "0001000000000000";
  const std::string rest = " ep_id 0x1 req_id 0x2 address 0x3000 total_len 256";
  EXPECT_THAT(ucx_trace(request + "00"), testing::EndsWith("RNDV_RTS tag 0x1000000007" + rest));
  EXPECT_THAT(ucx_trace(request + "01"),
              testing::EndsWith("RNDV_RTS user_am_id 7 user_header_len 16" + rest));
  EXPECT_THAT(ucx_trace(request + "02"), testing::EndsWith("RNDV_RTS" + rest));
}

TEST(UcxTrace, ReadsBothRcTransports) {
  EXPECT_THAT(describe(frame_of({.payload = from_hex("22 0100000000000000 aa")})),
              HasSubstr("UCX s- am 2 EAGER_ONLY tag 0x1 len 1"));
  EXPECT_THAT(describe(frame_of({.payload = from_hex("00 82 0100000000000000 aa")})),
              HasSubstr("UCX -g am 2 EAGER_ONLY tag 0x1 len 1"));
  EXPECT_THAT(describe(frame_of({.payload = from_hex("e0")})), HasSubstr("UCX FC pure grant am"));
}

/// "yes", "no", or the error.
std::string verdict_of(const std::string& expression) {
  const auto filter = packets::Filter::parse(expression);
  if (!filter) return filter.error().message;
  const Buffer frame = frame_of(answer_to({.psn = 100}, syndrome::kSequenceError));
  return with_decoded(frame, 9000,
                      [&](const auto& decoded) { return filter->matches(decoded) ? "yes" : "no"; });
}

TEST(Filter, ComparesEachKindOfValue) {
  for (const char* expression :
       {"infiniband.bth.psn == 100", "infiniband.bth.destqp eq 0X10",
        "infiniband.bth.psn>=100&&infiniband.bth.psn<101", "ip.addr == 10.0.0.1", "ip.src == 10.0.0.0/24",
        "eth.src == 02-00-00-00-00-02", "frame.time_epoch > 1700000000.000000249", "infiniband.aeth",
        "UDP AND NOT tcp", "infiniband.aeth.syndrome.opcode == nak", "fabscope.icrc == \"GOOD\"",
        "infiniband.bth.psn in {7, 100 9}", "infiniband.bth.a == false", "udp or tcp and ucx",
        "not tcp or udp", "ip.src == 0.0.0.0/0"}) {
    EXPECT_EQ(verdict_of(expression), "yes") << expression;
  }
  for (const char* expression :
       {"ip.addr != 10.0.0.1", "ucx.psn != 5", "infiniband.reth", "(udp or tcp) and ucx",
        "ip.src == 10.0.1.0/24", "frame.time_epoch > 1700000000.00000025", "!udp"}) {
    EXPECT_EQ(verdict_of(expression), "no") << expression;
  }
}

TEST(Filter, ErrorsNameTheColumnAndTheCause) {
  EXPECT_EQ(verdict_of("udp and infiniband.bth.pns == 1"),
            "column 9: no field is called 'infiniband.bth.pns'; did you mean 'infiniband.bth.psn'?");
  EXPECT_EQ(verdict_of("ip.src == 10.0.0"), "column 11: '10.0.0' is not an IPv4 address");
  EXPECT_EQ(verdict_of("(udp"), "column 5: expected ')', but the filter ends");
  EXPECT_EQ(verdict_of("udp tcp"), "column 5: expected 'and' or 'or', not 'tcp'");
  EXPECT_EQ(verdict_of("ucx.type == 'AM"), "column 13: the quotation does not end");
  EXPECT_EQ(verdict_of(""), "column 1: expected a field's name, but the filter ends");
  EXPECT_THAT(verdict_of(std::string(1000, '(')), HasSubstr("nested deeper than the limit of 64"));
  EXPECT_THAT(verdict_of(std::string(70'000, ' ')), HasSubstr("longer than the limit"));
}

}  // namespace
}  // namespace fabscope::test
