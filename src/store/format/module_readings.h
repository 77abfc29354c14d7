// The newest reading of each port's module. Each replaces the last, so the store does not grow with them.
#pragma once

#include "model/events.h"
#include "model/fabric.h"
#include "store/format/database.h"

namespace fabscope::store {

/// Keeps those that `fabric` has. Those of other ports stay.
void write_module_readings(Database& database, const model::Fabric& fabric);

/// Forgets those of the link that the event is about, if it went down or came up: it may have a new cable.
void forget_module_readings(Database& database, const model::Event& event);

/// Gives `fabric` those that were taken in the day up to `until`. Returns how many are damaged.
std::size_t read_module_readings(Database& database, Time until, model::Fabric& fabric);

}  // namespace fabscope::store
