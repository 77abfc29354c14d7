#include "unit/expect.h"
#include "wire/cm.h"
#include "wire/link.h"

namespace fabscope::test {
namespace {

using model::Certainty;
using model::Status;

void add_flow(Recording& recording, std::uint32_t src, std::uint32_t dst, bool loses) {
  const auto request = [&](std::uint32_t psn) {
    return Roce{.src = src, .dst = dst, .qp = 0x1000 + (src * 0x40), .psn = psn};
  };
  recording.add(request(0)).add(answer_to(request(0))).add(request(1)).add(request(2));
  if (loses) recording.add(answer_to(request(1), syndrome::kSequenceError)).add(request(1)).add(request(2));
  recording.add(answer_to(request(2)));
}

TEST(Grouping, ManyFlowsFailingTowardOneHostAreOneFinding) {
  Recording recording;
  for (std::uint32_t src = 1; src <= 30; ++src) {
    add_flow(recording, src, 100, true);
    add_flow(recording, src, 101, false);
  }
  const Outcome outcome = recording.check();
  ASSERT_THAT(outcome.findings(), ElementsAre("warning packet-loss"));
  EXPECT_EQ(outcome.finding().id, "packet-loss/10.0.0.100");
  EXPECT_THAT(outcome.finding().hosts, ElementsAre("10.0.0.100"));
  EXPECT_EQ(outcome.finding().flows.size(), 30U);
  EXPECT_THAT(outcome.finding().summary,
              HasSubstr("30 packets lost to 10.0.0.100 from all 30 of its peers, after the tap"));
}

TEST(Grouping, TheTappedHostIsBlamedOnlyIfMostOfItsPeersSuffer) {
  for (const auto& [lossy_peers, findings] : {std::pair{2U, 2U}, {9U, 1U}}) {
    Recording recording;
    for (std::uint32_t peer = 0; peer < 10; ++peer) add_flow(recording, 1, 10 + peer, peer < lossy_peers);
    EXPECT_EQ(recording.check().verdict.findings.size(), findings);
  }
}

TEST(Grouping, LossEverywhereIsOneFindingAboutTheFabric) {
  Recording recording;
  for (std::uint32_t pair = 1; pair <= 12; ++pair) add_flow(recording, pair, 100 + pair, true);
  const Outcome outcome = recording.check();
  ASSERT_THAT(outcome.findings(), ElementsAre("warning packet-loss"));
  EXPECT_EQ(outcome.finding().id, "packet-loss/fabric");
  EXPECT_THAT(outcome.finding().hosts, IsEmpty());
}

TEST(Grouping, TwoTapsFenceALossIn) {
  const Buffer upstream =
      Recording().exchange(0, 2).send({2, 3}).reply(2, syndrome::kSequenceError).send({2, 3}).reply(3).file();
  const Buffer downstream =
      Recording().exchange(0, 2).send({3}).reply(2, syndrome::kSequenceError).send({2, 3}).reply(3).file();
  const Outcome outcome = check({upstream, downstream});
  ASSERT_THAT(outcome.findings(), ElementsAre("info packet-loss"));
  EXPECT_THAT(
      outcome.finding().summary,
      HasSubstr("1 packet lost from 10.0.0.1 to 10.0.0.2, after the tap of tap1 and before that of tap2"));
}

Recording with_checksums(std::uint32_t spoil_every, std::optional<std::uint8_t> fill) {
  Recording recording;
  for (std::uint32_t psn = 0; psn < 10; ++psn) {
    Buffer frame = frame_of({.psn = psn, .size = 64});
    if (psn % spoil_every == spoil_every - 1) std::fill(frame.end() - 4, frame.end(), fill.value_or(0));
    recording.add_frame(frame).reply(psn);
  }
  return recording;
}

TEST(Corruption, SomeBadChecksumsAreCorruption) {
  const Outcome outcome = with_checksums(5, 0x5a).check();
  EXPECT_THAT(outcome.findings(), ElementsAre("warning corruption"));
  EXPECT_EQ(outcome.flow().bad_icrc(), 2U);
}

TEST(Corruption, ChecksumsThatWereNeverFilledInAreNot) {
  for (const Recording& recording :
       {with_checksums(1, 0x5a), with_checksums(1, std::nullopt), with_checksums(3, std::nullopt)}) {
    const Outcome outcome = recording.check();
    EXPECT_THAT(outcome.findings(), IsEmpty());
    EXPECT_EQ(outcome.flow().bad_icrc(), 0U);
    EXPECT_EQ(outcome.verdict.coverage.skipped.at(0).check, "corruption");
  }
}

TEST(Corruption, AllBadAndNeverAnsweredIsCorruptionAndNotSilence) {
  Recording recording;
  Buffer frame = frame_of({.size = 64});
  frame.back() ^= 1;
  for (int attempt = 0; attempt < 7; ++attempt) recording.add_frame(frame).wait(1s);
  EXPECT_THAT(recording.check().findings(), ElementsAre("critical corruption"));
}

TEST(Duplication, ACaptureThatDoublesEverythingIsOnlyANote) {
  Recording recording;
  for (std::uint32_t psn = 0; psn < 20; ++psn) recording.send({psn, psn}).reply(psn).reply(psn);
  EXPECT_THAT(recording.check().findings(), ElementsAre("info duplication"));
}

TEST(Duplication, CopiesThatLagBehindAreNotRetransmissions) {
  Recording recording;
  for (std::uint32_t psn = 0; psn < 50; psn += 5) {
    for (int copy = 0; copy < 2; ++copy) recording.send({psn, psn + 1, psn + 2, psn + 3, psn + 4});
    recording.reply(psn + 4).reply(psn + 4);
  }
  const Outcome outcome = recording.check();
  EXPECT_THAT(outcome.findings(), ElementsAre("info duplication"));
  EXPECT_EQ(outcome.flow().packets(), 60U);
}

TEST(Corruption, ADamagedAddressMakesUpNoHost) {
  Buffer frame = frame_of({.psn = 3, .size = 64});
  frame.at(33) ^= 8;
  const Outcome outcome = Recording().exchange(0, 3).add_frame(frame).exchange(3, 2).check();
  ASSERT_THAT(outcome.findings(), ElementsAre("warning corruption"));
  EXPECT_EQ(outcome.finding().id, "corruption/10.0.0.1/10.0.0.2");
}

TEST(Corruption, AnAddressDamagedIntoAnotherHostsDoesNotBlameThatHost) {
  Recording recording;
  for (std::uint32_t psn = 0; psn < 20; ++psn) {
    const Roce innocent{.src = 5, .dst = 6, .psn = psn, .size = 64, .ack_request = true};
    recording.add(innocent).add(answer_to(innocent));
  }
  Buffer in_payload = frame_of({.psn = 3, .size = 64});
  Buffer in_source = in_payload;
  in_payload.at(70) ^= 1;
  in_source.at(29) ^= 4;
  const Outcome outcome =
      recording.exchange(0, 3).add_frame(in_payload).add_frame(in_source).wait(70ms).exchange(3, 2).check();
  ASSERT_THAT(outcome.findings(), ElementsAre("warning corruption"));
  EXPECT_EQ(outcome.finding().id, "corruption/10.0.0.1/10.0.0.2");
}

TEST(UnansweredQuery, OneDirectionAloneCannotTellASlowReceiverFromADeadOne) {
  Recording requests;
  Recording replies;
  for (int attempt = 0; attempt < 5; ++attempt) {
    requests.send({0}).wait(2ms);
    replies.reply(0, syndrome::kNotReady).wait(2ms);
  }
  EXPECT_EQ(requests.check().finding().certainty, Certainty::one_of);
  EXPECT_THAT(check({requests.file(), replies.file()}).findings(),
              ElementsAre("critical receiver-not-ready"));
}

TEST(UnansweredQuery, ALastRequestWithNoAnswerAndNoRetransmissionIsANote) {
  EXPECT_THAT(Recording().exchange(0, 3).send({3}).wait(30s).add({.qp = 0x99}).check().findings(),
              ElementsAre("info peer-silent"));
}

TEST(UnansweredQuery, ADeadHostIsNotAlsoAnMtuFault) {
  Recording recording;
  const auto large = [](std::uint32_t src, std::uint32_t psn) {
    return Roce{.src = src, .dst = 9, .qp = 0x20 + src, .psn = psn, .size = 4096};
  };
  const Roce small{.src = 2, .dst = 9, .qp = 0x22, .size = 8};
  recording.add(large(1, 0)).add(answer_to(large(1, 0))).add(small).add(answer_to(small));
  for (int attempt = 0; attempt < 4; ++attempt) recording.add(large(1, 1)).add(large(2, 1)).wait(1s);
  EXPECT_THAT(recording.check().findings(), ElementsAre("critical peer-silent"));
}

Recording congested(std::uint32_t senders, std::uint32_t mark_every) {
  Recording recording;
  for (std::uint32_t psn = 1; psn <= 500; ++psn) {
    for (std::uint32_t src = 1; src <= senders; ++src) {
      const bool marked = psn % mark_every == 0;
      const Roce request{.src = src,
                         .dst = 100,
                         .qp = 0x20 + src,
                         .psn = psn,
                         .ecn = static_cast<std::uint8_t>(marked ? 3 : 2)};
      recording.add(request).add(answer_to(request));
      if (marked)
        recording.add({.src = 100, .dst = src, .opcode = op::kCnp, .qp = 0x10 + src, .size = 16, .port = 0});
    }
  }
  return recording;
}

TEST(Congestion, AnIncastIsOneFindingAboutItsReceiver) {
  const Outcome outcome = congested(4, 1).check();
  ASSERT_THAT(outcome.findings(), ElementsAre("warning congestion"));
  EXPECT_THAT(outcome.finding().hosts, ElementsAre("10.0.0.100"));
  EXPECT_EQ(outcome.flow().cnps.count, 500U);
  EXPECT_EQ(outcome.flow().ecn_marks.count, 500U);
}

TEST(Congestion, AFewMarksAreOnlyANote) {
  const Outcome outcome = congested(4, 10).check();
  EXPECT_THAT(outcome.findings(), ElementsAre("info congestion"));
  EXPECT_EQ(outcome.verdict.status, Status::ok);
}

Buffer pause_frame(std::uint16_t quanta) {
  return joined(
      {header(wire::kEthernet,
              {{"dst", 0x0180c2000001}, {"src", 0x020000000002}, {"type", wire::ether_type::kMacControl}}),
       header(
           wire::kPriorityPause,
           {{"opcode", wire::kPriorityPauseOpcode}, {"cbfc.enbv", 1 << 3}, {"cbfc.pause_time.c3", quanta}})});
}

Outcome paused(Duration pause, std::optional<Duration> resume, int times) {
  Recording recording;
  recording.exchange(0, 2);
  for (int count = 0; count < times; ++count) {
    recording.add_frame(pause_frame(0xffff)).wait(pause);
    if (resume) recording.add_frame(pause_frame(0)).wait(*resume);
  }
  return recording.check();
}

TEST(Pauses, AreJudgedByHowLongTheyLast) {
  const Outcome stuck = paused(300us, std::nullopt, 1000);
  ASSERT_THAT(stuck.findings(), ElementsAre("critical pause-storm"));
  EXPECT_THAT(stuck.finding().summary, HasSubstr("10.0.0.2 (02:00:00:00:00:02) keeps priority 3 paused"));
  EXPECT_THAT(paused(300us, 100us, 1000).findings(), ElementsAre("warning pause-storm"));
  EXPECT_THAT(paused(10us, 1ms, 1000).findings(), ElementsAre("info congestion"));
  EXPECT_THAT(paused(1s, std::nullopt, 100).findings(), ElementsAre("info congestion"));
}

TEST(Pauses, AQuietSpellDoesNotDiluteAStorm) {
  Recording recording;
  recording.add_frame(pause_frame(10)).wait(60s);
  for (int count = 0; count < 200; ++count)
    recording.add_frame(pause_frame(0xffff)).wait(300us).add_frame(pause_frame(0)).wait(30us);
  EXPECT_THAT(recording.check().findings(), ElementsAre("warning pause-storm"));
}

TEST(ReceiverNotReady, ASenderThatStaysSilentHasGivenUp) {
  Recording recording;
  recording.exchange(0, 2).send({2}).reply(2, syndrome::kNotReady);
  EXPECT_THAT(recording.check().findings(), ElementsAre("warning receiver-not-ready"));
  const Outcome later = recording.wait(1s).add({.qp = 0x99}).check();
  ASSERT_THAT(later.findings(), ElementsAre("critical receiver-not-ready"));
  EXPECT_EQ(later.finding().certainty, Certainty::confirmed);
}

TEST(ReceiverNotReady, OneShortWaitInALongFlowIsOnlyANote) {
  Recording recording;
  recording.send({0}).reply(0, syndrome::kNotReady).wait(1300us).exchange(0, 300).wait(1s).exchange(300, 1);
  EXPECT_THAT(recording.check().findings(), ElementsAre("info receiver-not-ready"));
}

TEST(Mtu, TwoDirectionsThatDifferAreAMismatch) {
  Recording recording;
  recording.exchange(0, 1).add(
      {.src = 2, .dst = 1, .opcode = op::kSendFirst, .qp = 0x10, .psn = 70, .size = 1024});
  const Outcome outcome = recording.add({.opcode = op::kSendFirst, .psn = 1, .size = 4096})
                              .reply(1, syndrome::kInvalidRequest)
                              .check();
  ASSERT_THAT(outcome.findings(), ElementsAre("critical mtu-mismatch"));
  EXPECT_EQ(outcome.finding().certainty, Certainty::confirmed);
}

TEST(Mtu, AnInvalidRequestAfterFullPacketsGotThroughIsARemoteError) {
  Recording recording;
  recording.add({.opcode = op::kSendFirst, .size = 1024})
      .add({.opcode = op::kSendLast, .psn = 1, .size = 8})
      .reply(1);
  recording.add({.opcode = op::kSendFirst, .psn = 2, .size = 1024}).reply(2, syndrome::kInvalidRequest);
  EXPECT_THAT(recording.check().findings(), ElementsAre("critical remote-error"));
}

TEST(Mtu, SilenceAfterLargePacketsGotThroughIsADeadPeer) {
  Recording recording;
  recording.add({.psn = 0, .size = 4096}).reply(0);
  for (int attempt = 0; attempt < 4; ++attempt) recording.add({.psn = 1, .size = 4096}).wait(1s);
  EXPECT_THAT(recording.check().findings(), ElementsAre("critical peer-silent"));
}

class Handshake : public testing::Test {
 protected:
  void message(std::uint32_t from, std::uint16_t attribute, const Buffer& body) {
    Buffer mad =
        joined({header(wire::kMad, {{"mgmtclass", wire::mad_class::kConnection}, {"attributeid", attribute}}),
                body});
    mad.resize(wire::kMadSize);
    recording.add({.src = from,
                   .dst = 3 - from,
                   .opcode = op::kUdSendOnly,
                   .qp = 1,
                   .psn = ++datagrams_,
                   .src_qp = 1,
                   .payload = mad});
  }
  void request(std::uint32_t id) {
    message(1, wire::cm_message::kRequest,
            header(wire::kCmRequest,
                   {{"localcommid", id}, {"serviceid", 0x01061c07}, {"localqpn", 0x10}, {"pppmtu", 5}}));
  }
  void accept(std::uint32_t id) {
    message(2, wire::cm_message::kReply, header(wire::kCmReply, {{"remotecommid", id}, {"localqpn", 0x20}}));
  }
  void reject(std::uint32_t id, std::uint16_t reason) {
    message(2, wire::cm_message::kReject,
            header(wire::kCmReject, {{"remotecommid", id}, {"reason", reason}}));
  }

  Recording recording;

 private:
  std::uint32_t datagrams_ = 0;
};

TEST_F(Handshake, PairsAFlowThatIsNeverAnsweredEvenUnderAShortSnapLength) {
  recording.snap(128);
  request(5);
  accept(5);
  EXPECT_EQ(recording.send({77}).check().flow(2).src_qp, 0x10U);
}

TEST_F(Handshake, AClientThatGoesOnAskingHasNotHeardTheAnswer) {
  for (int round = 0; round < 3; ++round) {
    EXPECT_THAT(recording.wait(1s).check().capture().failed_connections, IsEmpty());
    request(5);
    accept(5);
  }
  const Outcome outcome = recording.check();
  ASSERT_THAT(outcome.findings(), ElementsAre("critical peer-silent"));
  EXPECT_THAT(outcome.finding().summary, HasSubstr("answers of 10.0.0.2 do not reach 10.0.0.1"));
  message(1, wire::cm_message::kReadyToUse, header(wire::kCmReadyToUse, {{"localcommid", 5}}));
  EXPECT_THAT(recording.check().findings(), IsEmpty());
}

TEST_F(Handshake, ANewOneEndsTheOldFlowAndARepeatedReplyDoesNot) {
  request(5);
  accept(5);
  recording.exchange(0, 3);
  accept(5);
  recording.exchange(3, 3);
  request(6);
  accept(6);
  const Outcome outcome = recording.exchange(0, 2).check();
  EXPECT_THAT(outcome.findings(), IsEmpty());
  EXPECT_EQ(outcome.flow(2).packets(), 12U);
  EXPECT_EQ(outcome.flow(3).packets(), 4U);
}

TEST_F(Handshake, ARefusalThatALaterRequestMakesGoodIsOnlyANote) {
  request(5);
  reject(5, wire::cm_reject::kInvalidServiceId);
  EXPECT_THAT(recording.check().findings(), ElementsAre("critical connection-refused"));
  request(6);
  accept(6);
  EXPECT_THAT(recording.check().findings(), ElementsAre("info connection-refused"));
}

TEST_F(Handshake, ARefusedMtuIsAMismatch) {
  request(5);
  reject(5, wire::cm_reject::kInvalidMtu);
  const Outcome outcome = recording.check();
  ASSERT_THAT(outcome.findings(), ElementsAre("critical mtu-mismatch"));
  EXPECT_THAT(outcome.finding().evidence.at(0).text, HasSubstr("path MTU of 4096 bytes"));
}

TEST_F(Handshake, AServerThatAsksForMoreTimeIsNotSilent) {
  for (int attempt = 0; attempt < 3; ++attempt) request(5);
  EXPECT_THAT(recording.check().findings(), ElementsAre("critical peer-silent"));
  message(2, wire::cm_message::kReceipt, header(wire::kCmReceipt, {{"remotecommid", 5}}));
  EXPECT_THAT(recording.check().findings(), IsEmpty());
}

TEST(Coverage, ASnapLengthThatHidesNaksIsNeverOk) {
  const Outcome outcome = Recording().snap(54).exchange(0, 5).check();
  EXPECT_EQ(outcome.verdict.status, Status::unknown);
  EXPECT_EQ(outcome.flow().request_packets, 5U);
  EXPECT_EQ(outcome.flow().bad_icrc(), std::nullopt);
}

}  // namespace
}  // namespace fabscope::test
