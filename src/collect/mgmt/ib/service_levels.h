// The service level on which each LID must be reached. Routings such as LASH and torus-2QoS are free of
// credit loops only if every packet keeps to it.
#pragma once

#include <map>

#include "collect/mgmt/sa/administrator.h"

namespace fabscope::mgmt {

/// By LID, and only where it is not 0. What the SA does not tell within three seconds is left out.
std::map<Lid, std::uint8_t> service_levels_from(Lid source, const Administrator& administrator);

}  // namespace fabscope::mgmt
