#include "evidence/finding.h"

namespace fabscope::evidence {

std::string_view name_of(Kind kind) {
  switch (kind) {
    case Kind::peer_silent: return "peer-silent";
    case Kind::mtu_mismatch: return "mtu-mismatch";
    case Kind::connection_refused: return "connection-refused";
    case Kind::remote_error: return "remote-error";
    case Kind::pause_storm: return "pause-storm";
    case Kind::corruption: return "corruption";
    case Kind::packet_loss: return "packet-loss";
    case Kind::receiver_not_ready: return "receiver-not-ready";
    case Kind::reordering: return "reordering";
    case Kind::duplication: return "duplication";
    case Kind::congestion: return "congestion";
    case Kind::capture_gaps: return "capture-gaps";
  }
  return {};
}

std::string_view name_of(Severity severity) {
  constexpr std::array<std::string_view, 3> kNames{"info", "warning", "critical"};
  return kNames.at(static_cast<std::size_t>(severity));
}

std::string_view name_of(Certainty certainty) {
  constexpr std::array<std::string_view, 3> kNames{"one-of", "likely", "confirmed"};
  return kNames.at(static_cast<std::size_t>(certainty));
}

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 4> kNames{"ok", "warning", "critical", "unknown"};
  return kNames.at(static_cast<std::size_t>(status));
}

}  // namespace fabscope::evidence
