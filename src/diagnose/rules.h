// The rules, one topic a file under rules/.
#pragma once

#include "diagnose/group.h"

namespace fabscope::diagnose {

struct Wording {
  std::string summary;
  std::string action;
};

struct Rule {
  Kind kind;
  /// Appends the symptoms of this kind that a capture shows.
  void (*find)(const Capture&, Symptoms&);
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

/// The cause of the congestion that pause frames show.
inline constexpr std::string_view kPausesCause = "pauses";

/// "5 NAKs, 0 time-outs and 26 resends cost 7.66 ms"
std::string cost_of(const Flow& flow);

/// Whether the capture is known to lack packets, so that a gap in it proves nothing.
bool lacks_packets(const Capture& capture);

/// A symptom of connection requests that failed, for the caller to fill in.
Symptom& add_symptom(Symptoms& symptoms, Kind kind, const Capture& capture,
                     const evidence::FailedConnection& failure);

/// "port 7174", or "service 0x...".
std::string service_of(const evidence::FailedConnection& failure);

}  // namespace fabscope::diagnose
