// Where a symptom is, in the inventory's terms.
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

using Places = std::set<model::PortIndex>;

/// Where its cable may lead. A plan may name only the host, so a port that the inventory has no cable for may
/// have any of its host's.
std::vector<model::PortIndex> far_ends_of(model::PortIndex port, const model::Inventory& inventory);
/// Nothing unless there is just one.
std::optional<model::PortIndex> far_end_of(model::PortIndex port, const model::Inventory& inventory);

/// The ports at which it explains other symptoms, each with the far end of its cable.
Places places_of(const Symptom& symptom, model::Inventory& inventory);

/// The ports at which its own cause is looked for.
Places subjects_of(const Symptom& symptom, model::Inventory& inventory);

/// Gives the finding what other sources know of its culprits: the host of an adapter with a factory
/// description, and the switch's port at the far end of a host's cable.
void complete_culprits(Symptom& finding, model::Inventory& inventory);

}  // namespace fabscope::verdict
