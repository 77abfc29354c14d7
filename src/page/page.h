// A verdict and its evidence as one HTML file, which runs no script and fetches nothing.
#pragma once

#include <span>

#include "evidence/finding.h"
#include "evidence/flow_trace.h"

namespace fabscope::page {

inline constexpr std::string_view kDoctype = "<!doctype html>";

struct Contents {
  const evidence::Evidence& evidence;
  const evidence::Verdict& verdict;
  /// Of `flows_to_draw`.
  std::span<const evidence::FlowTrace> traces;
  Time made;
  std::string_view version;
  /// Those that gave the verdict.
  evidence::Thresholds thresholds;
};

/// A few, from the worst findings first.
std::vector<const evidence::Flow*> flows_to_draw(const evidence::Evidence& evidence,
                                                 const evidence::Verdict& verdict);

std::string render(const Contents& contents);

}  // namespace fabscope::page
