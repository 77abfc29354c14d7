// A receiver that runs out of buffers.
#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

/// An RNR NAK now and then, as at start-up, costs nothing that anyone would notice.
constexpr double kNoticeableShare = 0.01;
constexpr Duration kNoticeableWait = 1s;

/// The sender's silence has outlasted the wait that it was asked for, several times over.
bool gave_up(const Capture& capture, const Flow& flow) {
  const auto& stall = flow.sequence.stall;
  return stall && stall->cause == model::Stall::Cause::not_ready &&
         elapsed(stall->last_try, capture.last_seen) > 2 * flow.rnr_timer + 50ms;
}

/// A capture often ends with the job, and so with the last refusal. That is taken for the end if the
/// receiver has never yet come round.
bool never_came_round(const Flow& flow) {
  constexpr std::uint64_t kEnoughRefusals = 3;
  const auto& stall = flow.sequence.stall;
  return stall && stall->cause == model::Stall::Cause::not_ready && stall->tries >= kEnoughRefusals &&
         stall->tries == flow.rnr_naks.count;
}

void find_receiver_not_ready(const Capture& capture, const Thresholds& /*thresholds*/,
                             PacketSymptoms& symptoms) {
  for (const Flow& flow : capture.flows) {
    if (!flow.rnr_naks) continue;
    const auto& stall = flow.sequence.stall;
    const bool stuck = stall && stall->cause == model::Stall::Cause::not_ready;
    const Duration asked_for = flow.rnr_timer * std::min<std::uint64_t>(flow.rnr_naks.count, INT32_MAX);
    const Duration waited = flow.request_packets > 0 ? flow.sequence.rnr_wait : asked_for;
    const bool noticeable = waited >= kNoticeableWait ||
                            share(nanoseconds(waited), nanoseconds(flow.duration())) >= kNoticeableShare ||
                            share(flow.rnr_naks.count, flow.reply_packets) >= kNoticeableShare;

    PacketSymptom& symptom = add_symptom(symptoms, Kind::receiver_not_ready, capture, flow, flow.rnr_naks);
    symptom.blame = Blame::receiver;
    symptom.severity = noticeable ? Severity::warning : Severity::info;
    if (gave_up(capture, flow) || never_came_round(flow)) {
      symptom.severity = Severity::critical;
      if (!gave_up(capture, flow)) symptom.certainty = Certainty::likely;
    }
    symptom.text = fmt::format("{}, each asking for {}; the sender waited {} of the flow's {}",
                               counted(flow.rnr_naks.count, "RNR NAK"), readable(flow.rnr_timer),
                               readable(waited), readable(flow.duration()));
    if (stuck) symptom.text += fmt::format(", and PSN {} was never accepted", stall->psn);
    symptom.values = {{"rnr_naks", flow.rnr_naks.count},
                      {"rnr_wait_ns", nanoseconds(waited)},
                      {"rnr_timer_ns", nanoseconds(flow.rnr_timer)}};
  }
}

Wording word_receiver_not_ready(const Group& group) {
  const bool fatal = group.lead().severity == Severity::critical;
  return {
      fmt::format("{} had no receive posted for {} ({}){}", group.to(), group.from(),
                  counted(group.events(), "RNR NAK"),
                  fatal ? ", and never took the message; a sender that runs out of retries ends with "
                          "completion status 13 (RNR retry counter exceeded)"
                        : ""),
      fmt::format("The fabric is not at fault. Have the application on {} post receives earlier or keep more "
                  "posted, and check "
                  "that it is not starved of CPU. {}",
                  group.names->host(group.host),
                  fatal ? "An rnr_retry of 7 makes the sender wait for ever."
                        : "A smaller min_rnr_timer shortens each wait.")};
}

}  // namespace

const Rule kReceiverNotReady{Kind::receiver_not_ready, find_receiver_not_ready, word_receiver_not_ready};

}  // namespace fabscope::rules
