#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "bench/protocol/messages.h"
#include "bench/protocol/statistics.h"
#include "fuzz/link_targets.h"
#include "unit/generate.h"

namespace fabscope::bench {
namespace {

using wire::tagged::Buffer;

template <typename Message>
Buffer framed(Tag tag, const Message& message) {
  Buffer bytes;
  wire::tagged::write(bytes, static_cast<std::uint8_t>(tag), message);
  return bytes;
}

template <typename Message>
bool unframe(const Buffer& bytes, Message& message) {
  return wire::tagged::read(after(bytes, wire::tagged::kHeaderSize), message);
}

TEST(QperfProtocol, TestsHaveQperfsNumbers) {
  for (const auto& [name, number] : {std::pair("rds_bw", 2),
                                     {"udp_lat", 11},
                                     {"rc_bi_bw", 12},
                                     {"uc_bi_bw", 22},
                                     {"ud_lat", 30},
                                     {"ver_rc_fetch_add", 32},
                                     {"xrc_lat", 35}})
    EXPECT_EQ(find_test(name)->number(), number) << name;
}

TEST(QperfProtocol, RequestIsLittleEndianAndItsTextAlwaysEnds) {
  const auto bytes = wire::qperf::encode(wire::qperf::Request{
      .test = 8, .settings = {.msg_size = 0x10203, .use_cm = 1, .id = std::string(70, 'x')}});
  EXPECT_THAT(up_to(bytes, 8), testing::ElementsAre(0, 0, 4, 0, 11, 0, 8, 0));
  EXPECT_THAT(up_to(after(bytes, 24), 4), testing::ElementsAre(3, 2, 1, 0));
  EXPECT_THAT((std::array{bytes[68], bytes[134], bytes[135]}), testing::ElementsAre(1, 'x', 0));
}

TEST(QperfProtocol, TextWithoutATerminatorEndsWithItsField) {
  wire::qperf::Encoded<wire::qperf::Configuration> bytes{};
  bytes.fill('x');
  EXPECT_EQ(wire::qperf::decode<wire::qperf::Configuration>(bytes).node, std::string(64, 'x'));
}

TEST(QperfProtocol, TicksBecomeTimes) {
  model::TestEnd end;
  ASSERT_TRUE(read_statistics(
      {.ticks_per_second = 100, .start = {1000, 50}, .end = {1200, 80}, .received = {64, 1}}, end));
  EXPECT_EQ(end.received.time, 2s);
  EXPECT_EQ(end.cpu.busy(), 300ms);
  EXPECT_FALSE(read_statistics({.ticks_per_second = 0}, end));
}

TEST(Frames, TheirBytesAreFixed) {
  EXPECT_EQ(framed(Tag::done, Done{0x102, true}), (Buffer{7, 26, 0, 0, 0, 1, 8, 0, 0, 0, 2, 1, 0, 0, 0, 0,
                                                          0, 0,  2, 8, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0}));
}

TEST(Frames, ALaterVersionsMembersAreSkippedAndBadOnesRefused) {
  Buffer bytes = framed(Tag::done, Done{5});
  wire::tagged::write(bytes, 99, std::string("from the future"));
  Done done;
  EXPECT_TRUE(unframe(bytes, done));
  EXPECT_EQ(done.messages, 5U);
  bytes.pop_back();
  EXPECT_FALSE(unframe(bytes, done));
  std::uint16_t narrow = 0;
  EXPECT_FALSE(unframe(framed(Tag::turn, std::uint64_t{65536}), narrow));
}

TEST(Frames, AnyPlanSurvivesTheTrip) {
  EXPECT_TRUE(rc::check([](std::uint64_t count, std::uint32_t size, const std::string& device, bool verify) {
    const Plan sent{
        .size = size, .count = count, .verify = verify, .server = {.device = device, .cpu = size}};
    Plan got;
    RC_ASSERT(unframe(framed(Tag::plan, sent), got));
    RC_ASSERT(got.size == size && got.count == count && got.verify == verify && !got.mtu);
    RC_ASSERT(got.server.device == device && got.server.cpu == size && !got.client.cpu);
  }));
}

TEST(Frames, MemoryAndRailsSurviveTheTrip) {
  EXPECT_TRUE(rc::check([](std::uint64_t group, std::uint32_t gpu, const std::vector<std::string>& rails) {
    const Plan sent{
        .server = {.memory = {"cuda", gpu, model::GpuRegistration::peermem}, .rails = rails, .rail = gpu},
        .group = group};
    Plan got;
    RC_ASSERT(unframe(framed(Tag::plan, sent), got));
    RC_ASSERT(got.group == group && got.server.rails == rails && got.server.rail == gpu);
    RC_ASSERT(got.server.memory.is_gpu() && got.server.memory.gpu == gpu && !got.client.memory.is_gpu());
    RC_ASSERT(got.server.memory.registration == model::GpuRegistration::peermem);
  }));
}

TEST(Frames, AnIdentityAndAnEndReadAsEachOther) {
  model::TestEnd end;
  ASSERT_TRUE(unframe(framed(Tag::identity, Identity{{.host = "new"}, true, true, {{"a", 1, true}}}), end));
  EXPECT_EQ(end.host, "new");
  Identity identity;
  ASSERT_TRUE(unframe(framed(Tag::identity, model::TestEnd{.host = "old"}), identity));
  EXPECT_EQ(identity.end.host, "old");
  EXPECT_FALSE(identity.knows_gpus || identity.knows_rails);
}

TEST(Frames, ALaterVersionsMemoryIsRefusedAndNotTakenForTheHosts) {
  EXPECT_TRUE(validate(Plan{.test_number = 13, .server = {.memory = {"cuda"}}}));
  EXPECT_FALSE(validate(Plan{.test_number = 13, .server = {.memory = {"rocm"}}}));
}

TEST(LinkParsers, KeepTheirPromisesOnADamagedIdentity) {
  const Buffer frame = framed(Tag::identity, Identity{.ports = {{"mlx5_0", 1, true}, {"mlx5_3", 1, true}}});
  const Buffer content(frame.begin() + wire::tagged::kHeaderSize, frame.end());
  EXPECT_TRUE(rc::check([&] { fuzz::server_identity(test::mutated(content)); }));
}

TEST(LinkParsers, KeepTheirPromisesOnDamagedFrames) {
  const model::TestPort port{.device = "a", .gid = model::TestGid{}};
  Buffer whole;
  for (const Buffer& frame :
       {framed(Tag::plan, Plan{.test_number = 19,
                               .size = 64,
                               .verify = true,
                               .server = {.memory = {"cuda", 1}, .rails = {"a", "b"}, .rail = 1},
                               .group = 7}),
        framed(Tag::port, PortOffer{port}), framed(Tag::done, Done{}),
        framed(Tag::report, Report{{.host = "b",
                                    .port = port,
                                    .gpu = model::TestGpu{1, "f", "g"},
                                    .received_by_stream = {{9, 1}},
                                    .counters = {{"c", "d", 1, "e"}}},
                                   {{0s, 1s, 9}, {1s, 1s, 9}}})})
    whole.insert(whole.end(), frame.begin(), frame.end());
  EXPECT_TRUE(rc::check([&] { fuzz::bench_frames(test::mutated(whole)); }));
}

TEST(LinkParsers, KeepTheirPromisesOnDamagedRecords) {
  const auto request = wire::qperf::encode(to_request({.test_number = 13}));
  const auto statistics = wire::qperf::encode(to_statistics({.received = {9, 9}, .cpu = {1s, 1s}}));
  Buffer whole(request.begin(), request.end());
  whole.insert(whole.end(), statistics.begin(), statistics.end());
  EXPECT_TRUE(rc::check([&] { fuzz::qperf_records(test::mutated(whole)); }));
}

TEST(LinkParsers, KeepTheirPromisesOnADamagedFirstRequest) {
  wire::qperf::Request offer = to_request({.test_number = 13});
  offer.version.patch = kOffer;
  const auto request = wire::qperf::encode(offer);
  const Buffer plan = framed(Tag::plan, Plan{.test_number = 13});
  Buffer whole(request.begin(), request.end());
  whole.insert(whole.end(), plan.begin(), plan.end());
  fuzz::first_request(whole);
  EXPECT_TRUE(rc::check([&] { fuzz::first_request(test::mutated(whole)); }));
}

TEST(LinkParsers, KeepTheirPromisesOnDamagedText) {
  EXPECT_TRUE(rc::check([] {
    std::string text =
        *rc::gen::element<std::string>("-oo m:1:64K:*2 -t 1.5m", "-ri a:2 -lsr 10 -m 1K", "64,1KiB:1MiB",
                                       "90Gb/s", "p99=5us", "192.0.2.0/24", "default,::1", "cuda:3");
    std::ranges::replace(text, ' ', '\0');
    const Buffer bytes = test::mutated({text.begin(), text.end()});
    fuzz::qperf_arguments(bytes);
    fuzz::bench_values(bytes);
  }));
}

}  // namespace
}  // namespace fabscope::bench
