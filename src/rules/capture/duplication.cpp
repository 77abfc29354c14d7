// Packets that come twice although nobody retransmitted them.
#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

constexpr std::string_view kByCapture = "capture";

/// A fabric doubles some packets. When nearly all of a flow come twice, the tap has two views of one link.
bool is_doubled_throughout(const Flow& flow) {
  constexpr double kNearlyHalf = 0.45;
  return share(flow.sequence.duplicates.count, flow.request_packets) >= kNearlyHalf;
}

void find_duplication(const Capture& capture, const Thresholds& /*thresholds*/, PacketSymptoms& symptoms) {
  // A short flow proves nothing either way, so the capture is judged as a whole.
  std::uint64_t duplicates = 0;
  std::uint64_t in_doubled_flows = 0;
  for (const Flow& flow : capture.flows) {
    duplicates += flow.sequence.duplicates.count;
    if (is_doubled_throughout(flow)) in_doubled_flows += flow.sequence.duplicates.count;
  }
  const bool by_capture = in_doubled_flows >= 2 && 2 * in_doubled_flows > duplicates;

  const auto blame_capture = [](PacketSymptom& symptom) {
    symptom.cause = kByCapture;
    symptom.blame = Blame::capture;
    symptom.severity = Severity::info;
  };
  if (const std::uint64_t copies = capture.stats.copies; capture.stats.doubled) {
    blame_capture(symptoms.emplace_back(
        PacketSymptom{.kind = Kind::duplication,
                      .certainty = Certainty::likely,
                      .capture = &capture,
                      .events = {copies, {capture.first_seen}},
                      .text = grouped(copies) + " second copies were left out of the counts",
                      .values = {{"copies", copies}}}));
  }

  for (const Flow& flow : capture.flows) {
    for (const bool replies : {false, true}) {
      const model::Tally& twice = replies ? flow.sequence.duplicate_replies : flow.sequence.duplicates;
      if (!twice) continue;
      PacketSymptom& symptom = add_symptom(symptoms, Kind::duplication, capture, flow, twice);
      if (replies) std::swap(symptom.from, symptom.to);
      symptom.certainty = Certainty::likely;
      symptom.text = fmt::format(
          "{} of {} repeat an earlier one, with no NAK or time-out to explain it", grouped(twice.count),
          replies ? counted(flow.reply_packets, "reply packet") : counted(flow.request_packets, "packet"));
      symptom.values = {{"duplicates", twice.count}};
      if (by_capture) blame_capture(symptom);
    }
  }
}

Wording word_duplication(const Group& group) {
  if (group.lead().cause == kByCapture) {
    return {
        "The capture holds packets twice, as a mirror does that copies them on the way in and on the way out",
        "Capture on one interface rather than on 'any', or mirror one direction of each port."};
  }
  return {fmt::format("{} duplicated {}, before the tap", counted(group.events(), "packet"), group.where()),
          "Look for a bridging loop, a switch that floods these addresses, or a bond in broadcast mode. A "
          "mirror that copies some "
          "packets twice looks the same."};
}

}  // namespace

const Rule kDuplication{Kind::duplication, find_duplication, word_duplication};

}  // namespace fabscope::rules
