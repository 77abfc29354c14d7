#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <deque>

#include "capture/output/packet_ring.h"
#include "capture/select/selector.h"
#include "capture/sniffer/mstflint.h"
#include "fuzz/capture_targets.h"
#include "packets/dissect/dissect.h"
#include "packets/file/erf_record.h"
#include "support/frames.h"
#include "unit/generate.h"
#include "wire/sflow.h"

namespace fabscope::test {
namespace {

using model::Trigger;

Buffer with_damage(Buffer bytes) {
  bytes = mutated(std::move(bytes));
  bytes.resize(bytes.size() - (any_below(3) == 0 ? any_below(bytes.size()) : 0));
  return bytes;
}

Buffer bytes_of_text(std::string_view text) { return {text.begin(), text.end()}; }

class Watching {
 public:
  explicit Watching(capture::Triggers triggers) : selector_({.triggers = std::move(triggers)}) {}

  std::optional<Trigger> sees(const Roce& packet, Duration after = 1ms) {
    const Buffer frame = frame_of(packet);
    now_ += after;
    return selector_
        .judge({now_, frame, static_cast<std::uint32_t>(frame.size()), wire::link_type::kEthernet})
        .trigger;
  }
  [[nodiscard]] const capture::Symptom& symptom() const { return selector_.symptom(); }

 private:
  capture::Selector selector_;
  Time now_ = time_from(1'700'000'000, 0);
};

TEST(Trigger, EachAnswerFiresOnlyItsOwn) {
  Watching naks({.nak = true});
  Watching rnrs({.rnr = true});
  const auto answer = [](std::uint8_t syndrome) { return Roce{.opcode = op::kAck, .syndrome = syndrome}; };
  EXPECT_EQ(naks.sees(answer(syndrome::kSequenceError)), Trigger::nak);
  EXPECT_EQ(naks.sees(answer(syndrome::kAccessError)), Trigger::nak);
  EXPECT_EQ(naks.sees(answer(syndrome::kNotReady)), std::nullopt);
  EXPECT_EQ(rnrs.sees(answer(syndrome::kNotReady)), Trigger::rnr);
  EXPECT_EQ(rnrs.sees(answer(syndrome::kSequenceError)), std::nullopt);
  EXPECT_EQ(rnrs.sees(answer(syndrome::kAck)), std::nullopt);
}

TEST(Trigger, ARetransmissionIsSeenAcrossTheWrapAndTheWrapIsNone) {
  Watching watch({.retransmission = true});
  for (const std::uint32_t psn : {0xfffffeU, 0xffffffU, 0U, 1U})
    EXPECT_EQ(watch.sees({.psn = psn}), std::nullopt);
  EXPECT_EQ(watch.sees({.psn = 0xffffff}), Trigger::resend);
  EXPECT_EQ(watch.sees({.psn = 2}), std::nullopt);
  EXPECT_EQ(watch.sees({.psn = 2}), Trigger::resend);
}

TEST(Trigger, CopiesAndNewConnectionsAreNoRetransmissions) {
  Watching watch({.retransmission = true});
  watch.sees({.psn = 500'000});
  EXPECT_EQ(watch.sees({.psn = 500'000}, 2us), std::nullopt) << "a mirror's second copy";
  EXPECT_EQ(watch.sees({.psn = 500'000, .ttl = 63}), std::nullopt) << "after a router";
  EXPECT_EQ(watch.sees({.qp = 0x21, .psn = 499'999}), std::nullopt) << "another queue pair";
  EXPECT_EQ(watch.sees({.opcode = op::kResponseOnly, .psn = 499'999}), std::nullopt) << "the other sequence";
  EXPECT_EQ(watch.sees({.psn = 1000}), std::nullopt) << "further back than any window";
  EXPECT_EQ(watch.sees({.psn = 0}, 60s), std::nullopt) << "from zero after a long silence";
  watch.sees({.psn = 5});
  EXPECT_EQ(watch.sees({.psn = 3}, 11h), std::nullopt) << "after more than any time-out";
}

TEST(Trigger, ARetryAfterALongTimeoutIsARetransmission) {
  for (const int exponent : {20, 23, 27, 31}) {
    for (const std::uint32_t psn : {0U, 70U}) {
      Watching watch({.retransmission = true});
      watch.sees({.psn = psn});
      watch.sees({.psn = psn + 1});
      EXPECT_EQ(watch.sees({.psn = psn}, (4096ns * (std::int64_t{1} << exponent)) - 1ms), Trigger::resend);
    }
  }
}

TEST(Trigger, OnlyUnaskedRetriesOfOnePacketAreTimeoutsInARow) {
  Watching watch({.retransmission = true});
  const auto timeouts = [&](std::uint32_t psn, Duration after) {
    watch.sees({.psn = psn}, after);
    return watch.symptom().retransmission.timeouts;
  };
  for (std::uint32_t psn = 0; psn < 4; ++psn) watch.sees({.psn = psn});
  EXPECT_EQ(timeouts(1, 5us), 0U) << "at once, as after a NAK";
  EXPECT_EQ(timeouts(1, 4s), 1U);
  EXPECT_EQ(timeouts(1, 2us), 0U) << "a mirror's second copy";
  EXPECT_EQ(timeouts(2, 1ms), 0U) << "the rest of the retry";
  EXPECT_EQ(timeouts(4, 4s), 0U) << "new work";
  EXPECT_EQ(timeouts(1, 5us), 2U);
  EXPECT_EQ(timeouts(2, 1ms), 0U);
  EXPECT_EQ(timeouts(2, 4s), 1U) << "another packet";
  watch.sees({.src = 2, .dst = 1, .opcode = op::kAck, .psn = 2, .syndrome = syndrome::kNotReady});
  EXPECT_EQ(timeouts(2, 2ms), 0U) << "after an RNR NAK";
  EXPECT_EQ(timeouts(2, 4s), 1U);
}

TEST(Trigger, ThousandsOfFlowsAreWatchedAtOnce) {
  Watching watch({.retransmission = true});
  constexpr std::uint32_t kFlows = 5000;
  std::uint32_t noticed = 0;
  for (std::uint32_t qp = 0; qp < kFlows; ++qp) ASSERT_EQ(watch.sees({.qp = qp, .psn = 7}), std::nullopt);
  for (std::uint32_t qp = 0; qp < kFlows; ++qp) noticed += watch.sees({.qp = qp, .psn = 7}) ? 1U : 0U;
  EXPECT_GE(noticed, kFlows * 99 / 100);
}

TEST(Erf, AHeaderHasIbdumpsBytes) {
  const Buffer data(30);
  const packets::ErfHeader header(
      {time_from(0x01020304, 500'000'000), data, 90, wire::link_type::kInfiniband}, 7);
  EXPECT_THAT(from_hex("00 00 00 80 04 03 02 01 15 04 00 2e 00 07 00 5a"),
              testing::ElementsAreArray(header.bytes()));
}

TEST(Mstflint, TheVersionIsThatOfItsOwnLine) {
  using capture::mstflint_version;
  EXPECT_EQ(mstflint_version("# mstflint 1.2\nMSTFLINT_VERSION_STR = \"mstflint 4.26.0\"\n"),
            (capture::MstflintVersion{4, 26}));
  EXPECT_EQ(mstflint_version("MSTFLINT_VERSION_STR=\"@MSTFLINT_VERSION_STR@\"\nmstflint 4.21"), std::nullopt);
  EXPECT_EQ(mstflint_version("MSTFLINT_VERSION_STR=\"mstflint 4"), std::nullopt);
}

TEST(CaptureProperty, TheRingIsAQueueThatWastesLittle) {
  EXPECT_TRUE(rc::check([] {
    constexpr std::size_t kCapacity = 2000;
    constexpr std::size_t kLargest = 300;
    constexpr std::size_t kOverhead = 24;
    capture::PacketRing ring(kCapacity);
    std::deque<Buffer> model;
    std::size_t held = 0;
    const auto pop = [&] {
      RC_ASSERT(std::ranges::equal(ring.pop().record.data, model.front()));
      held -= model.front().size() + kOverhead;
      model.pop_front();
    };
    for (std::uint8_t step = 0; step < 200; ++step) {
      const Buffer data(any_below(kLargest), step);
      while (!ring.push({.record = {.data = data}})) {
        RC_ASSERT(held > kCapacity - (2 * (kLargest + kOverhead)));
        pop();
      }
      model.push_back(data);
      held += data.size() + kOverhead;
      for (std::size_t count = any_below(10) == 0 ? any_below(model.size() + 1) : 0; count > 0; --count)
        pop();
      RC_ASSERT(ring.empty() == model.empty());
    }
  }));
}

/// Of frames that a switch has sampled, behind a sample of counters.
Buffer sflow_frame(const std::vector<Buffer>& frames) {
  const auto tagged = [](std::uint64_t format, Buffer body) {
    body.resize((body.size() + 3) / 4 * 4);
    return joined({header(wire::kSflowTag, {{"format", format}, {"length", body.size()}}), body});
  };
  Buffer datagram = joined({header(wire::kSflow, {{"version", 5}}), Buffer(wire::kSflowContents.size),
                            tagged(2, Buffer(12, 0xee))});
  for (const Buffer& frame : frames) {
    const Buffer description =
        header(wire::kSflowHeader,
               {{"header_protocol", 1}, {"frame_length", frame.size()}, {"header_length", frame.size()}});
    datagram = joined({datagram, tagged(1, joined({Buffer(wire::kSflowSample.size - wire::kSflowTag.size),
                                                   tagged(1, joined({description, frame}))}))});
  }
  const std::size_t length = wire::kUdp.size + datagram.size();
  return joined({header(wire::kEthernet, {{"type", wire::ether_type::kIpv4}}),
                 header(wire::kIpv4, {{"version", 4}, {"hdr_words", 5}, {"len", 20 + length}, {"proto", 17}}),
                 header(wire::kUdp, {{"dstport", wire::kSflowPort}, {"length", length}}), datagram});
}

TEST(CaptureProperty, OfAnSflowDatagramTheRdmaSamplesStayAndNoOthers) {
  EXPECT_TRUE(rc::check([] {
    std::vector<Buffer> frames;
    std::vector<std::uint32_t> sampled;
    for (std::uint32_t psn = 0, count = 1 + static_cast<std::uint32_t>(any_below(8)); psn < count; ++psn) {
      const bool is_rdma = any_below(2) == 0;
      frames.push_back(is_rdma ? frame_of({.psn = psn, .size = 4 * static_cast<std::uint32_t>(any_below(20))})
                               : Buffer(1 + any_below(128), 0xee));
      if (is_rdma) sampled.push_back(psn);
    }
    const Buffer frame = sflow_frame(frames);
    packets::Record record{{}, frame, static_cast<std::uint32_t>(frame.size()), wire::link_type::kEthernet};
    capture::Selector selector({.headers_only = any_below(2) == 0});
    const capture::Selector::Verdict verdict = selector.judge(record);
    RC_ASSERT(verdict.keep == !sampled.empty());
    fuzz::sniffed_packet(with_damage(joined({{0}, frame})));
    if (!verdict.keep) return;

    RC_ASSERT(as_text(verdict.data).find("\xee\xee\xee") == std::string_view::npos);
    record.data = verdict.data;
    std::vector<std::uint32_t> found;
    packets::Packet packet;
    packets::dissect_each(record, 1, packet, [&] { found.push_back(packet.psn.value()); });
    RC_ASSERT(found == sampled);
  }));
}

TEST(CaptureProperty, DamagedInputKeepsEveryPromise) {
  EXPECT_TRUE(rc::check([] {
    const Buffer frame = frame_of({.opcode = static_cast<std::uint8_t>(any_below(0x70)), .size = 40});
    const packets::ErfHeader header({time_from(any_below(UINT32_MAX), any_below(1'000'000'000)), frame,
                                     static_cast<std::uint32_t>(frame.size()), wire::link_type::kEthernet},
                                    3);
    fuzz::erf_record(with_damage(joined({{header.bytes().begin(), header.bytes().end()}, frame})));
    fuzz::sniffed_packet(with_damage(joined({{0}, frame})));
    fuzz::trigger(with_damage(bytes_of_text(any_below(2) == 0 ? "nak,rnr,resend" : "ip.ttl in {1,2}")));
    fuzz::mstflint_version(with_damage(bytes_of_text("MSTFLINT_VERSION_STR=\"mstflint 4.21.0\"")));
  }));
}

}  // namespace
}  // namespace fabscope::test
