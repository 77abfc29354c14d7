// What every rule is given.
#pragma once

#include "rules/symptom.h"

namespace fabscope::rules {

struct Context {
  [[nodiscard]] std::span<const model::Event> events_of(const model::History& history) const {
    return evidence.events[history.events];
  }

  /// Whether a mesh was running at some time in the period.
  [[nodiscard]] bool has_mesh_in(const Period& period) const {
    return std::ranges::any_of(evidence.meshes, [&](const model::Mesh& mesh) {
      return period_of(mesh).first <= period.last && period.first <= period_of(mesh).last;
    });
  }

  const model::Evidence& evidence;
  const model::Policy& policy;
  model::Inventory& inventory;
  /// Rules add what they did and did not examine.
  model::Coverage& coverage;
};

}  // namespace fabscope::rules
