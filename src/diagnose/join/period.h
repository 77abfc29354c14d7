// What the stores say of the time in which a capture or a mesh saw trouble.
#pragma once

#include <span>

#include "model/finding.h"

namespace fabscope::diagnose {

struct Period {
  void include(Time start, Time end) {
    first = std::min(first, start);
    last = std::max(last, end);
  }

  Time first = Time::max();
  Time last = Time::min();
};

/// That of the captures and meshes that its evidence is from. Nothing if there are none.
std::optional<Period> period_of_sources(const model::Finding& finding, const model::Evidence& evidence);

/// A store of the fabric that recorded from before the period until after it, and did not stop since. Or
/// null.
const model::History* witness_of(const Period& period, std::span<const model::History> histories);

bool was_rerouted_since(Time time, std::span<const model::History> histories);

/// Whether the port counted something that loses or damages packets, in the period or near it.
bool counted_harm(const model::History& history, const model::PortId& port, const Period& period);

/// Whether a store shows that a fault of the fabric was not at work in the period.
bool was_dormant(const model::Finding& fault, const Period& period,
                 std::span<const model::History> histories);

}  // namespace fabscope::diagnose
