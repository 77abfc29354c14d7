// A port that keeps its neighbour paused. Pauses short of a storm are reported as congestion.
#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

/// Bursts of pauses are how a lossless network works. Being paused most of the time is not, and switches' PFC
/// watchdogs take a queue that is paused for long to be stuck.
Severity severity_of(const model::PauseTimes& times, const Thresholds& thresholds) {
  if (in_seconds(times.longest) >= thresholds.pause_storm_seconds) return Severity::critical;
  const double paused_share = in_seconds(times.max_in_window) / in_seconds(model::PauseTimes::kWindow);
  return paused_share >= thresholds.pause_storm_share ? Severity::warning : Severity::info;
}

PacketSymptom symptom_of(const Capture& capture, const model::Pauses& pauses, const Thresholds& thresholds) {
  constexpr std::uint64_t kGigabit = 1'000'000'000;
  PacketSymptom symptom{
      .kind = Kind::pause_storm,
      .blame = Blame::receiver,
      .severity = severity_of(pauses.on_slowest_link, thresholds),
      .certainty = pauses.link_speed_known ? Certainty::confirmed : Certainty::likely,
      .from = pauses.sender,
      .to = pauses.sender,
      .capture = &capture,
      .events = pauses.frames,
      .detail = pauses.priority ? fmt::format("priority {}", *pauses.priority) : "the whole link",
  };
  const Severity on_usual_link = severity_of(pauses.on_usual_link, thresholds);
  const model::PauseTimes& times =
      symptom.severity == on_usual_link ? pauses.on_usual_link : pauses.on_slowest_link;
  const std::uint64_t speed = times.link_bits_per_second;
  if (symptom.severity != Severity::info && on_usual_link == Severity::info) {
    symptom.severity = Severity::warning;
    symptom.certainty = Certainty::one_of;
  }
  if (symptom.severity == Severity::info) {
    symptom.kind = Kind::congestion;
    symptom.cause = kPausesCause;
  } else if (elapsed(capture.first_seen, pauses.frames.first.time) >= model::PauseTimes::kWindow) {
    symptom.began = pauses.frames.first.time;
  }

  const Duration span = std::max(elapsed(pauses.frames.first.time, pauses.last_seen), times.paused);
  symptom.text = fmt::format("{} stopped {} for {} of {}, at most {} without a break",
                             counted(pauses.frames.count, "pause frame"), symptom.detail,
                             readable(times.paused), readable(span), readable(times.longest));
  if (!pauses.link_speed_known)
    symptom.text += fmt::format(", if the link runs at {} Gb/s", speed / kGigabit);
  symptom.values = {{"pause_frames", pauses.frames.count},
                    {"paused_ns", nanoseconds(times.paused)},
                    {"longest_pause_ns", nanoseconds(times.longest)},
                    {"link_bits_per_second", speed}};
  if (pauses.priority) symptom.values.emplace_back("priority", *pauses.priority);
  return symptom;
}

void find_pause_storm(const Capture& capture, const Thresholds& thresholds, PacketSymptoms& symptoms) {
  for (const model::Pauses& pauses : capture.pauses)
    symptoms.push_back(symptom_of(capture, pauses, thresholds));
}

Wording word_pause_storm(const Group& group) {
  const PacketSymptom& lead = group.lead();
  return {
      fmt::format("{} keeps {} paused {}, which stops every flow behind it{}", group.to(), lead.detail,
                  lead.severity == Severity::critical ? "without a break" : "for long stretches",
                  lead.certainty == Certainty::one_of
                      ? "; or else the link runs at 100 Gb/s or more, and these are brief pauses"
                      : ""),
      fmt::format("Find the port that has the MAC address {}. On a host, look for a stalled adapter or a "
                  "slow PCIe link; on a switch, follow the pauses downstream to where they start. Turn on "
                  "the switches' PFC watchdog.",
                  group.host.text())};
}

}  // namespace

const Rule kPauseStorm{Kind::pause_storm, find_pause_storm, word_pause_storm};

}  // namespace fabscope::rules
