// What the stores say of the time in which a capture or a mesh saw trouble.
#pragma once

#include <span>

#include "evidence/finding.h"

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
std::optional<Period> period_of_sources(const evidence::Finding& finding, const evidence::Evidence& evidence);

/// A store of the fabric that recorded from before the period until after it, and did not stop since. Or
/// null.
const evidence::History* witness_of(const Period& period, std::span<const evidence::History> histories);

bool was_rerouted_since(Time time, std::span<const evidence::History> histories);

/// Whether the port counted something that loses or damages packets, in the period or near it.
bool counted_harm(const evidence::History& history, const evidence::PortId& port, const Period& period);

/// Whether a store shows that a fault of the fabric was not at work in the period.
bool was_dormant(const evidence::Finding& fault, const Period& period,
                 std::span<const evidence::History> histories);

/// The counters in which a packet that the fabric lost or damaged would show.
std::span<const evidence::Counter> counters_of_harm();

}  // namespace fabscope::diagnose
