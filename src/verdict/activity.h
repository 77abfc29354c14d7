// What the fabric's stores say of the time in which a capture or a mesh saw trouble.
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

class Activity {
 public:
  explicit Activity(const Context& context);

  /// A store that recorded from before the period until after it, and did not stop since. Or null.
  [[nodiscard]] const model::History* store_covering(const Period& period) const;
  [[nodiscard]] bool was_rerouted_since(Time time) const { return last_rerouting_ > time; }
  /// Whether a store shows that a fault of the fabric was not at work in the period.
  bool was_dormant(const Symptom& fault, const Period& period);

 private:
  const Context& context_;
  /// Each with the time at which its recorder last started.
  std::vector<std::pair<const model::History*, Time>> stores_;
  Time last_rerouting_ = Time::min();
  std::map<const Symptom*, Symptom> dated_;
};

/// Whether the port counted something that loses or damages packets, in the period or near it.
bool counted_harm(const model::History& history, const model::PortId& port, const Period& period);

}  // namespace fabscope::verdict
