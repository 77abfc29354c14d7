// One sign of trouble in one flow of one capture, before it is grouped with its like.
#pragma once

#include <fmt/core.h>

#include "base/text/units.h"
#include "rules/symptom.h"

namespace fabscope::rules {

using model::Capture;
using model::Flow;
using model::Thresholds;

/// Where the cause of a symptom may lie, which decides what it is grouped with.
enum class Blame : std::uint8_t {
  path,      ///< either host, or anything between them
  route,     ///< one of the ways between them, and neither host
  receiver,  ///< the host that `to` names
  capture,   ///< the way the packets were recorded
};

struct PacketSymptom {
  Kind kind = Kind::capture_gaps;
  /// Tells apart causes of one kind that need different action. It becomes part of the finding's id.
  std::string cause;
  Blame blame = Blame::path;
  Severity severity = Severity::warning;
  Certainty certainty = Certainty::confirmed;
  /// The way that the affected packets were going.
  Address from;
  Address to;
  const Capture* capture = nullptr;
  const Flow* flow = nullptr;
  model::Tally events;
  /// When the fault began, if the capture shows a time before that when all was well.
  std::optional<Time> began;
  std::string text;
  /// If not empty, it replaces `text` should another symptom turn out to be the cause.
  std::string text_as_effect;
  model::Values values;
  /// For the rule's own use in the summary.
  std::string detail;
  /// It is the effect of another symptom, whose kind it has taken.
  bool supporting = false;
};

using PacketSymptoms = std::vector<PacketSymptom>;

/// A symptom of the requests of `flow`, for the caller to fill in.
inline PacketSymptom& add_symptom(PacketSymptoms& symptoms, Kind kind, const Capture& capture,
                                  const Flow& flow, model::Tally events) {
  return symptoms.emplace_back(PacketSymptom{
      .kind = kind, .from = flow.src, .to = flow.dst, .capture = &capture, .flow = &flow, .events = events});
}

inline std::uint64_t nanoseconds(Duration duration) { return static_cast<std::uint64_t>(duration.count()); }

}  // namespace fabscope::rules
