#include "support/rc_model.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

constexpr std::uint32_t kSeeds = 24;

/// Runs the model with many seeds, windows and places of the PSN wrap.
template <typename Expect>
void for_each_run(RcModel model, Expect expect) {
  for (model.seed = 0; model.seed < kSeeds; ++model.seed) {
    model.first_psn = 0xffffff - (model.seed * 20);
    model.window = 8U << (model.seed % 4);
    SCOPED_TRACE(testing::Message() << "seed " << model.seed);
    Recording recording;
    const RcModel::Truth truth = model.run(recording);
    const Outcome outcome = recording.check();
    ASSERT_EQ(outcome.capture().flows.size(), 1U);
    expect(outcome, outcome.flow().sequence, truth);
  }
}

/// A retransmission looks like an original if it is the first of its PSN, and of all later ones, to reach the
/// tap, and like a duplicate if it follows its original at once.
void expect_retransmissions(const model::SequenceStats& stats, const RcModel::Truth& truth) {
  EXPECT_LE(stats.retransmitted, truth.retransmissions_at_tap);
  EXPECT_GE(stats.retransmitted + stats.duplicates.count + truth.retransmissions_that_lead,
            truth.retransmissions_at_tap);
}

TEST(Model, AHealthyFlowHasNoFinding) {
  for_each_run({}, [](const Outcome& outcome, const auto& /*stats*/, const auto& /*truth*/) {
    EXPECT_THAT(outcome.findings(), IsEmpty());
    EXPECT_EQ(outcome.flow().messages, 150U);
    EXPECT_EQ(outcome.flow().goodput_bytes, 600U * 256);
  });
}

TEST(Model, LossBeforeTheTapIsPlacedThere) {
  for_each_run({.before_tap = {.loss = 0.02}},
               [](const Outcome& outcome, const auto& stats, const auto& truth) {
                 EXPECT_THAT(outcome.findings(), ElementsAre("warning packet-loss"));
                 expect_retransmissions(stats, truth);
                 EXPECT_EQ(stats.lost.after_tap.count, 0U);
                 EXPECT_LE(stats.lost.before_tap.count, truth.lost);
                 EXPECT_GE(stats.lost.before_tap.count, truth.naks);
               });
}

TEST(Model, LossAfterTheTapIsPlacedThere) {
  for_each_run({.after_tap = {.loss = 0.02}},
               [](const Outcome& outcome, const auto& stats, const auto& truth) {
                 EXPECT_THAT(outcome.findings(), ElementsAre("warning packet-loss"));
                 expect_retransmissions(stats, truth);
                 EXPECT_EQ(stats.lost.before_tap.count, 0U);
                 EXPECT_EQ(stats.lost.after_tap.count, truth.naks);
               });
}

TEST(Model, ReorderingIsNotLossOnEitherSideOfTheTap) {
  for (const RcModel& model :
       {RcModel{.before_tap = {.delay = 0.02}}, RcModel{.after_tap = {.delay = 0.02}}}) {
    for_each_run(model, [](const Outcome& outcome, const auto& stats, const auto& truth) {
      EXPECT_THAT(outcome.findings(), ElementsAre("warning reordering"));
      expect_retransmissions(stats, truth);
    });
  }
}

TEST(Model, DuplicatesAreNotRetransmissions) {
  for_each_run({.before_tap = {.duplication = 0.03}},
               [](const Outcome& outcome, const auto& stats, const auto& truth) {
                 EXPECT_THAT(outcome.findings(), ElementsAre("warning duplication"));
                 EXPECT_EQ(stats.duplicates.count, truth.duplicated);
                 EXPECT_EQ(stats.retransmitted, 0U);
               });
}

TEST(Model, WhatOnlyTheTapMissesIsNoFault) {
  for (const bool sees_replies : {true, false}) {
    for_each_run({.tap_misses = 0.2, .tap_sees_replies = sees_replies},
                 [](const Outcome& outcome, const auto& stats, const auto& truth) {
                   EXPECT_THAT(outcome.findings(), ElementsAre("info capture-gaps"));
                   EXPECT_EQ(stats.missed_by_capture.count + stats.unexplained_gaps.count,
                             truth.missed_by_tap);
                 });
  }
}

TEST(Model, LossShowsInTheRequestsAlone) {
  for (const RcModel& model : {RcModel{.before_tap = {.loss = 0.02}, .tap_sees_replies = false},
                               RcModel{.after_tap = {.loss = 0.02}, .tap_sees_replies = false}}) {
    for_each_run(model, [](const Outcome& outcome, const auto& stats, const auto& truth) {
      EXPECT_THAT(outcome.findings(), ElementsAre("warning packet-loss"));
      expect_retransmissions(stats, truth);
    });
  }
}

TEST(Model, LossIsStillFoundByALossyTap) {
  for_each_run({.after_tap = {.loss = 0.02}, .tap_misses = 0.05},
               [](const Outcome& outcome, const auto& /*stats*/, const auto& /*truth*/) {
                 EXPECT_THAT(outcome.findings(), ElementsAre("warning packet-loss", "info capture-gaps"));
               });
}

TEST(Sequence, DisorderThatDrawsNoNakIsOnlyANote) {
  const Outcome outcome = Recording().exchange(0, 3).send({4, 3, 5}).reply(5).check();
  EXPECT_THAT(outcome.findings(), ElementsAre("info reordering"));
  EXPECT_EQ(outcome.flow().sequence.retransmitted, 0U);
}

TEST(Sequence, AReceiverThatToleratesDisorderStillShowsLoss) {
  Recording recording;
  recording.exchange(0, 3)
      .send({4, 3, 5})
      .reply(5)
      .send({7, 6, 9, 10})
      .reply(8, syndrome::kSequenceError)
      .send({8, 9, 10})
      .reply(10);
  EXPECT_THAT(recording.check().findings(), ElementsAre("info packet-loss", "info reordering"));
}

TEST(Sequence, AnAckStampedBeforeItsRequestMeansNothing) {
  EXPECT_THAT(Recording().exchange(0, 3).reply(3).send({3}).exchange(4, 2).check().findings(), IsEmpty());
}

TEST(Sequence, ANakIsTrustedWhereTheSnifferMissesRetransmissions) {
  const Outcome outcome = Recording()
                              .exchange(0, 3)
                              .send({3, 4, 5})
                              .reply(3, syndrome::kSequenceError)
                              .reply(5)
                              .exchange(6, 2)
                              .check();
  EXPECT_THAT(outcome.findings(), ElementsAre("info packet-loss"));
  EXPECT_THAT(outcome.finding().evidence.at(0).text, HasSubstr("at least 0 retransmissions"));
}

TEST(Sequence, ACaptureThatEndsBeforeTheAckIsQuiet) {
  EXPECT_THAT(Recording().exchange(0, 3).send({3, 4}).check().findings(), IsEmpty());
}

TEST(Sequence, OneTimeoutThatEndsWellIsLossOfUnknownPlace) {
  const Outcome outcome = Recording().exchange(0, 3).send({3}).wait(67ms).exchange(3, 2).check();
  EXPECT_THAT(outcome.findings(), ElementsAre("warning packet-loss"));
  EXPECT_EQ(outcome.finding().certainty, model::Certainty::one_of);
  EXPECT_EQ(outcome.flow().sequence.timeout_wait, 67ms + 1us);
}

TEST(Sequence, ASenderThatKeepsSendingIntoSilenceStillTimesOut) {
  Recording recording;
  recording.exchange(0, 3);
  for (std::uint32_t highest = 500; highest <= 1500; highest += 500) {
    for (std::uint32_t psn = 3; psn < highest; ++psn) recording.wait(140us).send({psn});
  }
  EXPECT_THAT(recording.check().findings(), ElementsAre("critical peer-silent"));
}

TEST(Sequence, LatencyIsNotTakenFromRetransmittedPackets) {
  Recording recording;
  for (std::uint32_t psn = 0; psn < 99; ++psn) recording.send({psn}).wait(9us).reply(psn);
  recording.send({99}).wait(999us).reply(99).send({100}).wait(1s).send({100}).reply(100);
  const model::Latency latency = recording.check().flow().ack_latency.value_or(model::Latency());
  EXPECT_EQ(latency.samples, 100U);
  EXPECT_NEAR(in_seconds(latency.p99), 10e-6, 0.16e-6);
  EXPECT_EQ(latency.max, 1ms);
}

}  // namespace
}  // namespace fabscope::test
