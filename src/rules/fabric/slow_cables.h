// Puts cables that run below their due rate into words.
#pragma once

#include "rules/fabric/peers.h"

namespace fabscope::rules {

/// More cables than this at one rate have one cause, and are not that many faults.
inline constexpr std::size_t kMaxSingledOut = 10;

/// Cables that all run at one rate, below what is `due`.
struct SlowCables {
  std::vector<PortRef> cables;
  model::LinkRate due;
  /// `one_of` where they may have been built that way. No host is then drained.
  Certainty certainty = Certainty::confirmed;
  std::string measure;  ///< who says what is due: "the baseline has"
};

/// One warning for each cable, unless they are many or are all that one switch has of their tier.
void warn_of_slow_cables(Examination& exam, const Peers& peers, const SlowCables& slow);
/// One warning for them all.
void warn_of_slow_group(Examination& exam, const SlowCables& slow, std::string_view where = "");
/// One note for them all.
void note_slow_cables(Examination& exam, const SlowCables& slow, std::string action);

/// Whether the port says what it supports and has enabled, and can be believed. No real port has both 2X,
/// which came with HDR, and 12X, which had gone by then. Every port of ibsim claims both, and gives a planted
/// fault as a setting.
inline bool has_credible_rates(const model::Port& port) {
  return port.enabled.best() && port.supported.best() &&
         !(port.supported.has_width(2) && port.supported.has_width(12));
}

/// The ends of the cable whose settings allow less than the port supports.
std::vector<PortRef> capped_ends(const Examination& exam, PortRef link_end);

}  // namespace fabscope::rules
