// Packets that only the capture missed.
#include <algorithm>

#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

void find_capture_gaps(const Capture& capture, const Thresholds& /*thresholds*/, PacketSymptoms& symptoms) {
  const auto add = [&](const Flow* flow, model::Tally events, Certainty certainty, std::string text,
                       const char* key) {
    symptoms.push_back({.kind = Kind::capture_gaps,
                        .blame = Blame::capture,
                        .severity = Severity::info,
                        .certainty = certainty,
                        .capture = &capture,
                        .flow = flow,
                        .events = events,
                        .text = std::move(text),
                        .values = {{key, events.count}}});
  };
  if (const std::uint64_t dropped = capture.stats.dropped.value_or(0); dropped > 0) {
    add(nullptr, {dropped, {capture.first_seen}}, Certainty::confirmed,
        "the capture says that it dropped " + counted(dropped, "packet"), "dropped");
  }

  const bool capture_is_whole = !lacks_packets(capture);
  for (const Flow& flow : capture.flows) {
    if (const model::Tally& missed = flow.sequence.missed_by_capture) {
      add(&flow, missed, Certainty::confirmed,
          counted(missed.count, "packet") + " that the capture lacks got through all the same",
          "missed_by_capture");
    }
    // An RC sender that goes on past a gap has had it acknowledged.
    const model::Tally& gaps = flow.sequence.unexplained_gaps;
    if (gaps && (flow.is_reliable() || !capture_is_whole)) {
      add(&flow, gaps, flow.is_reliable() ? Certainty::likely : Certainty::one_of,
          "the capture lacks " + counted(gaps.count, "packet") + " that nobody asked for again",
          "unexplained_gaps");
    }
  }
}

Wording word_capture_gaps(const Group& group) {
  // The file's own count and the gaps in the flows are the same packets.
  const std::uint64_t in_flows = group.total(
      [](const PacketSymptom& symptom) { return symptom.flow != nullptr ? symptom.events.count : 0; });
  const std::uint64_t admitted = group.total(
      [](const PacketSymptom& symptom) { return symptom.flow == nullptr ? symptom.events.count : 0; });
  const Capture& capture = *group.lead().capture;
  const double miss_share = miss_share_of(capture);
  const bool is_sampled =
      std::ranges::any_of(capture.paths, [](const model::Path& path) { return path.sampling_rate > 0; });
  return {
      fmt::format("The capture missed {}{}; that is no fault of the fabric",
                  counted(std::max(in_flows, admitted), "packet"),
                  miss_share >= kNoticeableMissShare ? fmt::format(", or {}", percent(miss_share)) : ""),
      is_sampled
          ? "Nothing: sFlow gives only samples. For exact counts, mirror the port."
          : "For exact counts, capture again with a larger buffer or a shorter snap length, such as fabscope "
            "capture --buffer 256M --headers-only. If a switch mirrors the packets, have it truncate them."};
}

}  // namespace

const Rule kCaptureGaps{Kind::capture_gaps, find_capture_gaps, word_capture_gaps};

double miss_share_of(const Capture& capture) {
  std::uint64_t missed = 0;
  std::uint64_t psns = 0;
  for (const Flow& flow : capture.flows) {
    if (!flow.is_reliable()) continue;
    missed += flow.sequence.missed();
    psns += flow.sequence.psns;
  }
  return std::min(1.0, share(missed, psns));
}

bool lacks_packets(const Capture& capture) {
  return capture.stats.dropped > 0U || std::ranges::any_of(capture.flows, [](const Flow& flow) {
           return flow.sequence.missed_by_capture.count > 0;
         });
}

}  // namespace fabscope::rules
