// Packets that overtake each other.
#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

void find_reordering(const Capture& capture, const Thresholds& /*thresholds*/, PacketSymptoms& symptoms) {
  for (const Flow& flow : capture.flows) {
    const model::SequenceStats& stats = flow.sequence;
    model::Tally late = stats.reordered;
    late.add(stats.reordered_replies);
    if (!late && !stats.reordering_naks) continue;
    const bool replies = stats.reordered_replies.count > stats.reordered.count;
    model::Tally events = late;
    events.add(stats.reordering_naks);
    PacketSymptom& symptom = add_symptom(symptoms, Kind::reordering, capture, flow, events);
    if (replies) std::swap(symptom.from, symptom.to);
    symptom.values = {{"reordered", late.count},
                      {"sequence_naks", flow.sequence_naks.count},
                      {"retransmitted", stats.retransmitted},
                      {"time_lost_ns", nanoseconds(stats.time_lost())}};
    symptom.text = late ? fmt::format("{} of {} passed the tap late", grouped(late.count),
                                      replies ? counted(flow.reply_packets, "reply packet")
                                              : counted(flow.request_packets, "packet"))
                        : "the packets passed the tap in order, and the receiver asked for some that it then "
                          "proved to have";
    // To a tap that misses an original, its retransmission looks late.
    if (!late || flow.tap_miss_share > 0) symptom.certainty = Certainty::likely;

    if (stats.reordering_naks) {
      symptom.text += "; " + cost_of(flow);
    } else if (flow.is_reliable()) {
      symptom.text += "; nothing was retransmitted for it";
      symptom.severity = Severity::info;
      symptom.certainty = Certainty::one_of;
    } else {
      symptom.text += "; UC drops each message that this happens to";
      symptom.certainty = Certainty::likely;
    }
  }
}

Wording word_reordering(const Group& group) {
  if (group.lead().severity == Severity::info && group.lead().cause != kStrayCause) {
    return {fmt::format("Packets are out of order {} at no cost: the receiver tolerates it, or only the "
                        "capture reordered them",
                        group.where()),
            "Nothing."};
  }
  return {fmt::format("Packets arrive out of order {}, and the receiver throws the early ones away",
                      group.where()),
          "Keep each flow on one path: turn off per-packet load balancing or adaptive routing for this "
          "traffic, and check the hash "
          "policy of bonds and link aggregates."};
}

}  // namespace

const Rule kReordering{Kind::reordering, find_reordering, word_reordering};

}  // namespace fabscope::rules
