#include <random>

#include "packets/view/field_index.h"
#include "unit/expect.h"
#include "wire/crc.h"
#include "wire/ucx_address.h"

namespace fabscope::test {
namespace {

TEST(View, ReadsBigEndianFieldsFromLiteralBytes) {
  const Buffer bytes = from_hex("0a 70 ffff 40 00010a 80 a788bc");
  const auto bth = wire::View<wire::kBth>::of(bytes);
  ASSERT_TRUE(bth);
  EXPECT_EQ(bth->get<"padcnt">(), 3);
  EXPECT_EQ(bth->get<"becn">(), 1);
  EXPECT_EQ(bth->get<"destqp">(), 0x10aU);
  EXPECT_EQ(bth->get<"psn">(), 0xa788bcU);
  EXPECT_EQ(header(wire::kBth, {{"opcode", 10},
                                {"m", 1},
                                {"padcnt", 3},
                                {"p_key", 0xffff},
                                {"becn", 1},
                                {"destqp", 0x10a},
                                {"a", 1},
                                {"psn", 0xa788bc}}),
            bytes);
  EXPECT_FALSE(wire::View<wire::kBth>::of(Bytes(bytes).first(11)));
}

TEST(View, ReadsLittleEndianFieldsFromLiteralBytes) {
  const Buffer bytes = from_hex("030201 1b 0500 0401");
  const auto ucx = wire::View<wire::kUcx>::of(bytes);
  EXPECT_EQ(ucx->get<"dest_ep">(), 0x010203U);
  EXPECT_EQ(ucx->get<"ack_req">(), 1);
  EXPECT_EQ(ucx->get<"ecn">(), 0);
  EXPECT_EQ(ucx->get<"ack_psn">(), 0x104);
  EXPECT_EQ(wire::View<wire::kUcxAm>::of(bytes)->get<"am_id">(), 3);
}

void expect_round_trip(const wire::Layout& layout, const wire::Field& field, std::mt19937_64& random) {
  Buffer bytes(layout.size, 0xa5);
  const Buffer before = bytes;
  const std::uint64_t original = wire::read_number(field, layout.order, bytes);
  const std::uint64_t value = random() >> (64 - field.width);
  wire::write_number(field, layout.order, bytes, value);
  EXPECT_EQ(wire::read_number(field, layout.order, bytes), value) << field.name;
  wire::write_number(field, layout.order, bytes, original);
  EXPECT_EQ(bytes, before) << field.name;
}

TEST(Fields, EachLiesInItsHeaderAndKeepsOneFormat) {
  std::mt19937_64 random(3);
  for (const auto& [name, named] : packets::catalogue()) {
    for (const auto& [layout, field] : named.header_fields) {
      ASSERT_LE(field->end(field->count - 1), layout->size) << name;
      EXPECT_EQ(field->format, named.field().format) << name;
      if (field->is_number()) expect_round_trip(*layout, *field, random);
    }
  }
}

TEST(Opcodes, KnowTheirExtensionHeaders) {
  EXPECT_EQ(wire::kOpcodes[0x0b].extension_size, 20);  // RETH, immediate
  EXPECT_EQ(wire::kOpcodes[0x12].extension_size, 12);  // AETH, atomic acknowledge
  EXPECT_EQ(wire::kOpcodes[0x65].extension_size, 12);  // DETH, immediate
  EXPECT_EQ(wire::kOpcodes[0xb3].extension_size, 32);  // XRCETH, atomic
  EXPECT_EQ(wire::kOpcodes[0xb1].extension_size, 4);   // an XRC reply has no XRCETH
  EXPECT_EQ(wire::kOpcodes[0xbc].target_offset, 8);    // XRCETH and FETH come before the RETH
  EXPECT_EQ(wire::kOpcodes[0x2c].operation, wire::Operation::unknown);  // UC has no reads
}

TEST(RnrTimer, FollowsTheSpecificationsTable) {
  const std::vector<std::pair<std::uint8_t, Duration>> table{{0, 655'360us}, {1, 10us},      {2, 20us},
                                                             {3, 30us},      {4, 40us},      {5, 60us},
                                                             {12, 640us},    {24, 40'960us}, {31, 491'520us}};
  for (const auto& [code, wait] : table) EXPECT_EQ(wire::rnr_wait(code), wait) << +code;
}

TEST(VariantCrc, EqualsTheBitByBitDefinitionAtEveryLength) {
  Buffer packet;
  unsigned crc = 0xffff;
  for (unsigned length = 0; length < 40; ++length) {
    ASSERT_EQ(wire::variant_crc(packet), (~crc & 0xffff)) << length;
    crc ^= packet.emplace_back(length * 37);
    for (int bit = 0; bit < 8; ++bit) crc = (crc & 1) != 0 ? (crc >> 1) ^ 0xd008 : crc >> 1;
  }
}

TEST(UcxAddress, PrintsAsUcxDoes) {
  EXPECT_EQ(wire::ucx_address_text(from_hex("4b 00000000000000000000ffffc0000202 03 05")),
            "::ffff:192.0.2.2 gid index 5 mtu 1024 pkey 0xffff");
  EXPECT_EQ(wire::ucx_address_text(from_hex("00 1100")), "lid 17 fe80:: pkey 0xffff");
  EXPECT_EQ(wire::ucx_address_text(from_hex("54 0100 0002c90300001f2d 0007 0180")),
            "lid 1 fec0::7:2:c903:0:1f2d pkey 0x8001");
  EXPECT_EQ(wire::ucx_address_text(from_hex("30 0100 0000000000000000 0000")), "<invalid address>");
  EXPECT_EQ(wire::ucx_address_text(from_hex("08 0000")), "<invalid address>");
}

}  // namespace
}  // namespace fabscope::test
