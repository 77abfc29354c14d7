// Packets that the fabric lost.
#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

using model::Losses;

constexpr std::string_view kLostReplies = "replies";

/// Of the packets that the symptom is about: the flow's requests, or its replies.
const Losses& losses_of(const PacketSymptom& symptom) {
  return symptom.detail == kLostReplies ? symptom.flow->sequence.lost_replies : symptom.flow->sequence.lost;
}

std::string sides(const Losses& losses) {
  std::string text;
  const auto add = [&](const model::Tally& tally, std::string_view where) {
    if (tally) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", grouped(tally.count), where);
  };
  add(losses.before_tap, "lost before the tap");
  add(losses.after_tap, "lost after the tap");
  add(losses.unplaced, "lost on an unknown side of the tap");
  return text;
}

void add_losses(const Capture& capture, const Flow& flow, bool replies, PacketSymptoms& symptoms) {
  const model::SequenceStats& stats = flow.sequence;
  const Losses& losses = replies ? stats.lost_replies : stats.lost;
  if (!losses.total()) return;
  PacketSymptom& symptom = add_symptom(symptoms, Kind::packet_loss, capture, flow, losses.total());
  if (replies) {
    std::swap(symptom.from, symptom.to);
    symptom.detail = kLostReplies;
  }
  // A time-out alone may be a peer that is slow to answer, and a NAK alone may be reordering.
  if (!losses.before_tap && !losses.after_tap) symptom.certainty = Certainty::one_of;
  // A tap that misses packets may put a loss on its wrong side, or make one of an RNR NAK that it missed.
  const bool may_be_tap =
      !flow.replies_seen() || flow.tap_miss_share > 0 || (flow.rnr_naks && !losses.before_tap);
  if (symptom.certainty == Certainty::confirmed && may_be_tap) symptom.certainty = Certainty::likely;

  symptom.text_as_effect = cost_of(flow);
  symptom.text = fmt::format(
      "of {}, {}; {}",
      replies ? counted(flow.reply_packets, "reply packet") : counted(flow.request_packets, "packet"),
      sides(losses), cost_of(flow));
  if (flow.request_packets == 0)
    symptom.text = counted(flow.sequence_naks.count, "NAK") + ", whose requests the capture does not hold";
  if (flow.tap_miss_share >= kNoticeableMissShare)
    symptom.text += fmt::format("; the tap misses {}", percent(flow.tap_miss_share));
  symptom.values = {{"lost_before_tap", losses.before_tap.count},
                    {"lost_after_tap", losses.after_tap.count},
                    {"lost_unplaced", losses.unplaced.count},
                    {"sequence_naks", flow.sequence_naks.count},
                    {"timeouts", stats.timeouts.count},
                    {"retransmitted", stats.retransmitted},
                    {"time_lost_ns", nanoseconds(stats.time_lost())},
                    {"tap_miss_share", flow.tap_miss_share}};
}

void find_packet_loss(const Capture& capture, const Thresholds& /*thresholds*/, PacketSymptoms& symptoms) {
  const bool capture_is_whole = !lacks_packets(capture);
  for (const Flow& flow : capture.flows) {
    add_losses(capture, flow, false, symptoms);
    add_losses(capture, flow, true, symptoms);

    const model::Tally& gaps = flow.sequence.unexplained_gaps;
    if (flow.is_reliable() || !gaps || !capture_is_whole) continue;
    PacketSymptom& symptom = add_symptom(symptoms, Kind::packet_loss, capture, flow, gaps);
    symptom.certainty = capture.stats.dropped ? Certainty::likely : Certainty::one_of;
    symptom.text = fmt::format(
        "{} of {} never reached the tap; UC retransmits nothing, and drops each message that has a gap",
        grouped(gaps.count), counted(flow.request_packets + gaps.count, "packet"));
    symptom.values = {{"lost_before_tap", gaps.count}};
  }
}

/// A tap that saw the lost packets, and one that did not, fence the fault in.
std::optional<std::string> between_taps(const Group& group) {
  const PacketSymptom* upstream = nullptr;
  const PacketSymptom* downstream = nullptr;
  for (const PacketSymptom* symptom : group.symptoms) {
    if (symptom->from != group.lead().from || symptom->to != group.lead().to) continue;
    if (losses_of(*symptom).after_tap && !losses_of(*symptom).before_tap) upstream = symptom;
    if (losses_of(*symptom).before_tap && !losses_of(*symptom).after_tap) downstream = symptom;
  }
  if (upstream == nullptr || downstream == nullptr || upstream->capture == downstream->capture)
    return std::nullopt;
  return fmt::format("after the tap of {} and before that of {}", upstream->capture->name(),
                     downstream->capture->name());
}

std::string side_of_tap(const Group& group) {
  if (const auto between = between_taps(group)) return ", " + *between;
  const bool before = group.total([](const PacketSymptom& symptom) {
    return losses_of(symptom).before_tap.count + (symptom.flow->is_reliable() ? 0 : symptom.events.count);
  }) > 0;
  const bool after =
      group.total([](const PacketSymptom& symptom) { return losses_of(symptom).after_tap.count; }) > 0;
  const bool one_pair = group.senders().size() == 1 && group.receivers().size() == 1;
  if (before && after) return ", on both sides of the tap";
  if (before)
    return fmt::format(", before the tap (on the side of {})",
                       one_pair ? group.names->host(group.lead().from) : "the senders");
  if (after)
    return fmt::format(", after the tap (on the side of {})",
                       one_pair ? group.names->host(group.lead().to) : "the receivers");
  return {};
}

std::string_view other_explanation(const PacketSymptom& lead) {
  if (lead.certainty != Certainty::one_of) return "";
  if (!lead.flow->is_reliable()) return ", or else missed by the capture";
  return lead.flow->request_packets == 0 || !lead.flow->sequence.timeouts
             ? ", or else reordered"
             : ", or else the answers were lost or came too late";
}

Wording word_packet_loss(const Group& group) {
  const PacketSymptom& lead = group.lead();
  return {
      fmt::format("{} lost {}{}{}", counted(group.events(), "packet"), group.where(), side_of_tap(group),
                  other_explanation(lead)),
      fmt::format("Read the discard and error counters of {}. Errors mean a bad cable or transceiver; "
                  "discards mean {}.",
                  group.suspect(),
                  lead.to.is_lid() ? "a blocked port"
                                   : "a full buffer, so check that PFC or ECN covers this traffic class")};
}

}  // namespace

const Rule kPacketLoss{Kind::packet_loss, find_packet_loss, word_packet_loss};

std::string cost_of(const Flow& flow) {
  const model::SequenceStats& stats = flow.sequence;
  return fmt::format("{}, {} and {}{} cost {}", counted(flow.sequence_naks.count, "NAK"),
                     counted(stats.timeouts.count, "time-out"),
                     stats.unseen_retransmissions > 0 ? "at least " : "",
                     counted(stats.retransmitted, "retransmission"), readable(stats.time_lost()));
}

}  // namespace fabscope::rules
