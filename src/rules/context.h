// What every rule is given.
#pragma once

#include "rules/symptom.h"

namespace fabscope::rules {

struct Context {
  [[nodiscard]] std::span<const model::Event> events_of(const model::History& history) const {
    return evidence.events[history.events];
  }

  /// Whether a mesh was running at some time in the period, or within `leeway` of it.
  [[nodiscard]] bool has_mesh_in(const Period& period, Duration leeway = {}) const {
    return std::ranges::any_of(evidence.meshes, [&](const model::Mesh& mesh) {
      return mesh.date() && elapsed(period.last, period_of(mesh).first) <= leeway &&
             elapsed(period_of(mesh).last, period.first) <= leeway;
    });
  }

  const model::Evidence& evidence;
  const model::Policy& policy;
  model::Inventory& inventory;
  /// Rules add what they did and did not examine.
  model::Coverage& coverage;
};

}  // namespace fabscope::rules
