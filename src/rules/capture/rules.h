// The rules about captures, one topic a file.
#pragma once

#include "rules/capture/group.h"
#include "rules/context.h"

namespace fabscope::rules {

struct Wording {
  std::string summary;
  std::string action;
};

struct Rule {
  Kind kind;
  /// Appends the symptoms of this kind that a capture shows.
  void (*find)(const Capture&, const Thresholds&, PacketSymptoms&);
  /// Words the finding for a group of them.
  Wording (*word)(const Group&);
};

extern const Rule kPeerSilent;
extern const Rule kMtuMismatch;
extern const Rule kConnectionRefused;
extern const Rule kRemoteError;
extern const Rule kPauseStorm;
extern const Rule kCorruption;
extern const Rule kPacketLoss;
extern const Rule kReceiverNotReady;
extern const Rule kReordering;
extern const Rule kDuplication;
extern const Rule kCongestion;
extern const Rule kCaptureGaps;

inline constexpr std::array kRules{
    &kPeerSilent, &kMtuMismatch,      &kConnectionRefused, &kRemoteError, &kPauseStorm, &kCorruption,
    &kPacketLoss, &kReceiverNotReady, &kReordering,        &kDuplication, &kCongestion, &kCaptureGaps,
};

Symptoms examine_captures(const Context& context);

/// What the captures hold, and what they cannot show.
void note_capture_coverage(std::span<const Capture> captures, model::Coverage& coverage);

/// The cause of the congestion that pause frames show.
inline constexpr std::string_view kPausesCause = "pauses";

/// The cause of a silence that other flows between the same hosts do not share.
inline constexpr std::string_view kOnePathCause = "one-path";
/// The cause of loss, reordering or duplication that is too rare and too cheap to matter.
inline constexpr std::string_view kStrayCause = "stray";

/// Makes notes of the symptoms that have that cause.
void demote_strays(PacketSymptoms& symptoms, const Thresholds& thresholds);

/// "5 NAKs, 0 time-outs and 26 retransmissions cost 7.66 ms"
std::string cost_of(const Flow& flow);

/// A tap that misses this share of packets, or more, is worth a word.
inline constexpr double kNoticeableMissShare = 0.005;

/// The share of the PSNs of reliable flows that the capture lacks.
double miss_share_of(const Capture& capture);

/// Whether the capture is known to lack packets, so that a gap in it proves nothing.
bool lacks_packets(const Capture& capture);

/// A symptom of connection requests that failed, for the caller to fill in.
PacketSymptom& add_symptom(PacketSymptoms& symptoms, Kind kind, const Capture& capture,
                           const model::FailedConnection& failure);

/// "port 7174", or "service 0x...".
std::string service_of(const model::FailedConnection& failure);

}  // namespace fabscope::rules
