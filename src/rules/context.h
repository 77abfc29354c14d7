// What every rule is given.
#pragma once

#include "rules/symptom.h"

namespace fabscope::rules {

struct Context {
  [[nodiscard]] std::span<const model::Event> events_of(const model::History& history) const {
    return evidence.events[history.events];
  }

  const model::Evidence& evidence;
  const model::Policy& policy;
  model::Inventory& inventory;
  /// Rules add what they did and did not examine.
  model::Coverage& coverage;
};

}  // namespace fabscope::rules
