// A port that keeps its neighbour paused. Pauses short of a storm are reported as congestion.
#include "diagnose/rules.h"

namespace fabscope::diagnose {
namespace {

/// Switches' PFC watchdogs take a queue that is paused for about this long to be stuck.
constexpr Duration kStuck = 100ms;
/// Bursts of pauses are how a lossless network works. Being paused half the time is not.
constexpr Duration kMostlyPaused = evidence::Pauses::kWindow / 2;

void find_pause_storm(const Capture& capture, Symptoms& symptoms) {
  for (const evidence::Pauses& pauses : capture.pauses) {
    const Duration span = std::max(elapsed(pauses.frames.first.time, pauses.last_seen), pauses.paused);

    const bool stuck = pauses.longest >= kStuck;
    const bool storm = stuck || pauses.most_in_window >= kMostlyPaused;

    Symptom& symptom = symptoms.emplace_back(Symptom{
        .kind = storm ? Kind::pause_storm : Kind::congestion,
        .cause = storm ? "" : std::string(kPausesCause),
        .blame = Blame::receiver,
        .severity = storm ? Severity::warning : Severity::info,
        .certainty = pauses.link_speed_known ? Certainty::confirmed : Certainty::likely,
        .from = pauses.sender,
        .to = pauses.sender,
        .capture = &capture,
        .events = pauses.frames,
        .values = {{"pause_frames", pauses.frames.count},
                   {"paused_ns", nanoseconds(pauses.paused)},
                   {"longest_pause_ns", nanoseconds(pauses.longest)}},
        .detail = pauses.priority ? fmt::format("priority {}", *pauses.priority) : "the whole link",
    });
    if (stuck) symptom.severity = Severity::critical;
    if (pauses.priority) symptom.values.emplace_back("priority", *pauses.priority);
    symptom.text = fmt::format("{} stopped {} for {} of {}, at most {} without a break",
                               counted(pauses.frames.count, "pause frame"), symptom.detail,
                               readable(pauses.paused), readable(span), readable(pauses.longest));
  }
}

Wording word_pause_storm(const Group& group) {
  const Symptom& lead = group.lead();
  return {fmt::format("{} keeps {} paused {}, which stops every flow behind it", group.to(), lead.detail,
                      lead.severity == Severity::critical ? "without a break" : "for long stretches"),
          fmt::format(
              "Find the port that has the MAC address {}. On a host, look for a stalled adapter or a slow "
              "PCIe link; on a "
              "switch, follow the pauses downstream to where they start. Turn on the switches' PFC watchdog.",
              group.host.text())};
}

}  // namespace

const Rule kPauseStorm{Kind::pause_storm, find_pause_storm, word_pause_storm};

}  // namespace fabscope::diagnose
