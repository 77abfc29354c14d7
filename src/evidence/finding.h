// What `check` concludes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "evidence/capture.h"

namespace fabscope::evidence {

/// In the order in which findings of one severity are listed.
enum class Kind : std::uint8_t {
  peer_silent,
  mtu_mismatch,
  connection_refused,
  remote_error,
  pause_storm,
  corruption,
  packet_loss,
  receiver_not_ready,
  reordering,
  duplication,
  congestion,
  capture_gaps,
};

/// Critical: work failed. Warning: work is slowed. Info: worth knowing, and never changes the status.
enum class Severity : std::uint8_t { info, warning, critical };

enum class Certainty : std::uint8_t { one_of, likely, confirmed };

enum class Status : std::uint8_t { ok, warning, critical, unknown };

/// Named as JSON keys, with base units in the name.
using Values = std::vector<std::pair<std::string, std::variant<std::uint64_t, std::string>>>;

struct Observation {
  std::string source;
  std::string text;
  Values values;
};

struct Finding {
  std::string id;
  Kind kind = Kind::capture_gaps;
  Severity severity = Severity::info;
  Certainty certainty = Certainty::confirmed;
  std::string summary;
  std::string action;
  std::optional<Time> since;
  std::vector<std::string> hosts;  ///< a name where the evidence gives one, else the address
  std::vector<Address> addresses;  ///< of `hosts`, in the same order
  std::vector<const Flow*> flows;  ///< point into the Evidence that was diagnosed
  std::vector<Observation> evidence;
};

struct SkippedCheck {
  std::string check;
  std::string reason;
};

struct Coverage {
  std::map<std::string, std::uint64_t> examined;
  std::vector<SkippedCheck> skipped;
  /// Why a run without findings still cannot be called healthy.
  std::vector<std::string> doubts;
  /// Flaws of the input that cost no evidence.
  std::vector<std::string> warnings;
};

struct Verdict {
  Status status = Status::unknown;
  std::vector<Finding> findings;  ///< worst first
  Coverage coverage;
};

// The spellings that JSON and text share.
std::string_view name_of(Kind kind);
std::string_view name_of(Severity severity);
std::string_view name_of(Certainty certainty);
std::string_view name_of(Status status);

}  // namespace fabscope::evidence
