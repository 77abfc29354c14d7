#include "unit/expect.h"
#include "wire/ucx.h"

namespace fabscope::test {
namespace {

Roce response(std::uint8_t opcode, std::uint32_t psn, std::uint32_t size = 1024) {
  return {.src = 2, .dst = 1, .opcode = opcode, .qp = 0x10, .psn = psn, .size = size};
}

TEST(Flows, RepliesCountTowardTheFlowThatTheyAnswer) {
  const Outcome outcome = Recording().exchange(0xfffffe, 5).check();
  ASSERT_EQ(outcome.capture().flows.size(), 1U);
  EXPECT_EQ(outcome.flow().id, "rc/10.0.0.1/10.0.0.2/0x000020");
  EXPECT_EQ(outcome.flow().src_qp, 0x10U);
  EXPECT_EQ(outcome.flow().packets(), 10U);
}

TEST(Flows, ACaptureThatStartsMidwayAdoptsTheEarlyReplies) {
  const Outcome outcome = Recording().reply(498).reply(499).exchange(500, 2).check();
  ASSERT_EQ(outcome.capture().flows.size(), 1U);
  EXPECT_EQ(outcome.flow().reply_packets, 4U);
  EXPECT_THAT(outcome.findings(), IsEmpty());
}

TEST(Flows, RepliesAloneStillShowNaks) {
  const Outcome outcome = Recording().reply(3).reply(4, syndrome::kSequenceError).reply(9).check();
  EXPECT_EQ(outcome.flow().dest_qp, std::nullopt);
  EXPECT_THAT(outcome.findings(), ElementsAre("warning packet-loss"));
  EXPECT_EQ(outcome.finding().certainty, model::Certainty::one_of);
}

TEST(Flows, ConnectionsWithTheSamePsnsArePairedByPort) {
  Recording recording;
  const auto request = [](std::uint32_t index) {
    return Roce{.qp = 0x20 + index, .ack_request = true, .port = static_cast<std::uint16_t>(50'000 + index)};
  };
  for (const std::uint32_t index : {0U, 1U, 2U}) recording.add(request(index));
  for (const std::uint32_t index : {2U, 0U, 1U}) recording.add(answer_to(request(index)));
  const Outcome outcome = recording.check();
  for (const std::uint32_t index : {0U, 1U, 2U}) EXPECT_EQ(outcome.flow(index).src_qp, 0x10 + index);
}

TEST(Flows, FlowsThatFitAlikeArePairedOnceTheirPsnsDiverge) {
  const auto request = [](std::uint32_t qp, std::uint32_t psn) {
    return Roce{.qp = qp, .psn = psn, .ack_request = true};
  };
  Recording recording;
  recording.add(request(0x20, 0))
      .add(request(0x21, 0))
      .add(answer_to(request(0x21, 0)))
      .add(answer_to(request(0x20, 0)));
  for (std::uint32_t psn = 1; psn < 5; ++psn)
    recording.add(request(0x21, psn)).add(answer_to(request(0x21, psn)));
  recording.exchange(1, 1);
  const Outcome outcome = recording.check();
  EXPECT_THAT(outcome.findings(), IsEmpty());
  EXPECT_EQ(outcome.flow(0).src_qp, 0x10U);
  EXPECT_EQ(outcome.flow(1).src_qp, 0x11U);
}

TEST(Flows, AReusedQueuePairIsANewFlow) {
  for (const std::uint32_t second_start : {0U, 0x400000U, 0xc00000U}) {
    const Outcome outcome = Recording().exchange(0, 10).wait(2s).exchange(second_start, 20).check();
    EXPECT_THAT(outcome.findings(), IsEmpty()) << second_start;
    EXPECT_EQ(outcome.flow(1).id, "rc/10.0.0.1/10.0.0.2/0x000020/2");
    EXPECT_EQ(outcome.flow(1).packets(), 40U);
  }
}

TEST(Flows, RetransmissionsAfterLostAcksAreNotANewConnection) {
  Recording recording;
  recording.send({0, 1, 2}).reply(2);
  for (int round = 0; round < 4; ++round) recording.wait(4096ns * (1 << 18)).send({0, 1, 2}).reply(2);
  const Outcome outcome = recording.check();
  EXPECT_EQ(outcome.capture().flows.size(), 1U);
  EXPECT_THAT(outcome.findings(), ElementsAre("critical peer-silent"));
  EXPECT_THAT(outcome.finding().action, HasSubstr("between the tap and 10.0.0.1"));
}

TEST(Flows, AReadTakesAPsnForEachResponseEvenBeforeTheMtuIsKnown) {
  Recording recording;
  recording.add({.opcode = op::kRead, .psn = 0, .dma_length = 3000})
      .add({.opcode = op::kRead, .psn = 3, .dma_length = 10})
      .send({4});
  recording.add(response(op::kResponseFirst, 0))
      .add(response(op::kResponseMiddle, 1))
      .add(response(op::kResponseLast, 2, 952));
  const Outcome outcome = recording.add(response(op::kResponseOnly, 3, 10)).reply(4).check();
  EXPECT_THAT(outcome.findings(), IsEmpty());
  EXPECT_EQ(outcome.flow().messages, 3U);
  EXPECT_EQ(outcome.flow().goodput_bytes, 3110U);
}

TEST(Flows, AReadResponseThatNobodyAsksForAgainWasMissedByTheCapture) {
  Recording recording;
  recording.add({.opcode = op::kRead, .dma_length = 3072})
      .add(response(op::kResponseFirst, 0))
      .add(response(op::kResponseLast, 2));
  EXPECT_THAT(recording.exchange(3, 1).check().findings(), ElementsAre("info capture-gaps"));
}

TEST(Flows, APacketSeenOnTwoInterfacesCountsOnce) {
  Recording recording;
  for (std::uint32_t psn = 0; psn < 10; ++psn) {
    const Roce request{.psn = psn, .ack_request = true};
    for (const Roce& packet : {request, answer_to(request)})
      recording.add_frame(frame_of(packet), 0).add_frame(frame_of(packet), 1);
  }
  const Outcome outcome = recording.check();
  EXPECT_EQ(outcome.flow().packets(), 20U);
  EXPECT_EQ(outcome.capture().stats.copies, 20U);
  EXPECT_THAT(outcome.findings(), IsEmpty());
}

TEST(Flows, ACnpThatTwoInterfacesSawCountsOnce) {
  Recording recording;
  for (std::uint32_t psn = 100; psn < 110; ++psn) {
    const Roce request{.psn = 0x900000 + psn, .ack_request = true};
    const Buffer answer = frame_of(answer_to(request));
    const Buffer cnp = frame_of({.src = 2, .dst = 1, .opcode = op::kCnp, .qp = 0x10, .size = 16});
    recording.add(request).add_frame(answer).add_frame(answer, 1).add_frame(cnp).add_frame(cnp, 1);
  }
  const Outcome outcome = recording.check();
  EXPECT_EQ(outcome.capture().stats.copies, 20U);
  EXPECT_EQ(outcome.flow().cnps.count, 10U);
}

TEST(Flows, AWindowThatIsAskedForAgainIsNoMirror) {
  Recording recording;
  recording.send({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}).reply(0, syndrome::kSequenceError);
  const Outcome outcome = recording.send({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}).reply(9).check();
  EXPECT_FALSE(outcome.capture().stats.doubled);
  EXPECT_THAT(outcome.findings(), ElementsAre("info packet-loss"));
}

Recording& read(Recording& recording, std::uint32_t psn, std::initializer_list<std::uint32_t> order) {
  constexpr std::array kOpcodes{op::kResponseFirst, op::kResponseMiddle, op::kResponseLast};
  recording.add({.opcode = op::kRead, .psn = psn, .dma_length = 3072});
  for (const std::uint32_t index : order) recording.add(response(kOpcodes.at(index), psn + index));
  return recording;
}

TEST(Flows, AResponseStampedBeforeItsRequestMeansNothing) {
  Recording recording;
  read(recording, 0, {0, 1, 2}).add(response(op::kResponseFirst, 3));
  EXPECT_THAT(read(read(recording, 3, {1, 2}), 6, {0, 1, 2}).check().findings(), IsEmpty());
}

TEST(Flows, ResponsesShowDuplicationAndReorderingToo) {
  Recording doubled;
  const Outcome outcome = read(doubled, 0, {0, 1, 1, 2}).check();
  ASSERT_THAT(outcome.findings(), ElementsAre("info duplication"));
  EXPECT_THAT(outcome.finding().summary, HasSubstr("from 10.0.0.2 to 10.0.0.1"));

  Recording swapped;
  read(swapped, 0, {0, 2, 1}).add({.opcode = op::kRead, .psn = 1, .dma_length = 2048});
  swapped.add(response(op::kResponseFirst, 1)).add(response(op::kResponseLast, 2));
  EXPECT_THAT(swapped.check().findings(), ElementsAre("info reordering"));
}

TEST(Flows, ResponsesToAReadFromBeforeTheCaptureDoNoHarmToAnotherFlow) {
  Recording recording;
  const auto respond = [&](std::uint32_t qp, std::uint32_t psn) {
    recording.add({.src = 2, .dst = 1, .opcode = op::kResponseFirst, .qp = qp, .psn = psn, .size = 1024});
    recording.add({.src = 2, .dst = 1, .opcode = op::kResponseLast, .qp = qp, .psn = psn + 1, .size = 1024});
  };
  const auto request = [&](std::uint32_t qp, std::uint32_t psn) {
    recording.add({.opcode = op::kRead, .qp = qp, .psn = psn, .dma_length = 2048});
  };
  respond(0x11, 8);
  request(0x20, 10);
  respond(0x11, 10);
  request(0x21, 12);
  respond(0x11, 12);
  respond(0x10, 10);
  request(0x20, 12);
  respond(0x10, 12);
  EXPECT_EQ(recording.check().verdict.status, model::Status::ok);
}

TEST(Flows, AnotherPeerOrALongSilenceMeansANewConnection) {
  Recording peers;
  for (std::uint16_t port = 1; port <= 4; ++port)
    peers.add({.port = port}).add(answer_to({.port = port})).wait(1s);
  EXPECT_THAT(peers.check().findings(), IsEmpty());

  Recording revived;
  for (int attempt = 0; attempt < 5; ++attempt) revived.send({0}).wait(1s);
  const Outcome outcome = revived.wait(30s).exchange(0, 3).check();
  EXPECT_THAT(outcome.findings(), ElementsAre("critical peer-silent"));
  EXPECT_EQ(outcome.capture().flows.size(), 2U);
}

TEST(Flows, XrcIsTrackedAsRcIs) {
  constexpr std::uint8_t kXrc = 0xa0;
  Recording recording;
  recording.add({.opcode = kXrc + op::kSendOnly, .size = 10})
      .add({.src = 2, .dst = 1, .opcode = kXrc + op::kAck, .qp = 0x10});
  const Outcome outcome = recording.check();
  EXPECT_EQ(outcome.flow().transport, model::Transport::xrc);
  EXPECT_EQ(outcome.flow().packets(), 2U);
  EXPECT_EQ(outcome.flow().payload_bytes, 10U);
}

TEST(Flows, GapsInUdMeanNothing) {
  Recording recording;
  for (const std::uint32_t psn : {1U, 5U, 90U})
    recording.add({.opcode = op::kUdSendOnly, .psn = psn, .src_qp = 7});
  EXPECT_THAT(recording.check().findings(), IsEmpty());
}

class UcxFlows : public testing::Test {
 protected:
  void packet(std::uint32_t from, std::uint32_t endpoint, std::uint32_t psn, std::uint32_t ack_psn,
              bool has_data) {
    recording.add(
        {.src = from,
         .dst = 3 - from,
         .opcode = op::kUdSendOnly,
         .qp = 0x40 + (3 - from),
         .psn = ++datagrams_,
         .src_qp = 0x40 + from,
         .q_key = wire::kUcxQkey,
         .payload =
             header(wire::kUcx,
                    {{"dest_ep", endpoint}, {"am", has_data ? 1 : 0}, {"psn", psn}, {"ack_psn", ack_psn}})});
  }

  Recording recording;

 private:
  std::uint32_t datagrams_ = 0;
};

TEST_F(UcxFlows, SequenceNumbersWrapAtSixteenBits) {
  for (std::uint32_t psn = 65'530; psn < 65'545; ++psn) {
    packet(1, 7, psn, 99, true);
    packet(2, 8, 100, psn, false);
  }
  const Outcome outcome = recording.check();
  ASSERT_EQ(outcome.capture().flows.size(), 1U);
  EXPECT_EQ(outcome.flow().messages, 15U);
  EXPECT_EQ(outcome.flow().ucx_src.endpoint, 8U);
  EXPECT_THAT(outcome.findings(), IsEmpty());
}

TEST_F(UcxFlows, EndpointsOnOneQueuePairAreSeparateFlows) {
  for (std::uint32_t step = 0; step < 5; ++step) {
    packet(1, 1, 100 + step, 9, true);
    packet(1, 2, 20'000 + step, 9, true);
    packet(2, 5, 10, 100 + step, false);
    packet(2, 6, 10, 20'000 + step, false);
  }
  const Outcome outcome = recording.check();
  EXPECT_THAT(outcome.findings(), IsEmpty());
  EXPECT_EQ(outcome.flow(0).ucx_src.endpoint, 5U);
  EXPECT_EQ(outcome.flow(1).ucx_src.endpoint, 6U);
}

}  // namespace
}  // namespace fabscope::test
