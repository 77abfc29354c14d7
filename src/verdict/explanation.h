// From a cause and its effects to a finding.
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

struct Explanation {
  Symptom cause;
  /// References stay valid as more are added.
  Symptoms effects;
  /// Another that has `cause` among its effects, on no more than a guess.
  const Explanation* possible_cause = nullptr;
};

/// Joins the causes of each group, dates them, and gives them the evidence of their effects.
std::vector<Symptom> findings_of(std::deque<Explanation> explanations, const Context& context);

/// The first of each source comes first, so that it is among the few that text shows.
void add_evidence(model::Finding& finding, const std::vector<model::Observation>& more);

/// Says whether the packets must have met the fault, or only may have.
void mark_route(std::vector<model::Observation>& evidence, bool is_sure);

}  // namespace fabscope::verdict
