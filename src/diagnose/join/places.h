// How a port is known across a fabric, its baseline and the findings about them.
#pragma once

#include <set>

#include "model/finding.h"

namespace fabscope::diagnose {

/// A node of a cabling plan has no GUID, and goes by its name. A cable whose ports have no numbers goes by
/// the names of both its nodes.
using PortKey = std::tuple<Guid, std::string, unsigned>;

/// Of those ports, and of their cables.
std::set<PortKey> keys_of(const model::Fabric& fabric, const std::set<model::PortRef>& ports);

/// The ends of its cables, and its ports.
std::set<PortKey> keys_blamed(const model::Finding& finding);

/// Those, and the ports that congestion holds up behind them.
std::set<PortKey> keys_affected(const model::Finding& finding);

/// Null unless the observation has that value, of that type.
template <typename Value>
const Value* value_in(const model::Observation& seen, std::string_view key) {
  const auto found = std::ranges::find_if(seen.values, [&](const auto& value) { return value.first == key; });
  return found == seen.values.end() ? nullptr : std::get_if<Value>(&found->second);
}

}  // namespace fabscope::diagnose
