// A verdict and its evidence as one HTML file, which runs no script and fetches nothing.
#pragma once

#include <span>

#include "model/finding.h"
#include "model/flow_trace.h"

namespace fabscope::page {

inline constexpr std::string_view kDoctype = "<!doctype html>";

struct Contents {
  const model::Evidence& evidence;
  const model::Verdict& verdict;
  /// Of `flows_to_draw`.
  std::span<const model::FlowTrace> traces;
  Time made;
  std::string_view version;
  /// Those that gave the verdict.
  model::Thresholds thresholds;
};

/// A few, from the worst findings first.
std::vector<const model::Flow*> flows_to_draw(const model::Evidence& evidence, const model::Verdict& verdict);

std::string render(const Contents& contents);

}  // namespace fabscope::page
