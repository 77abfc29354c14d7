// The packed device address that ends a UCX connection request.
#pragma once

#include <string>

#include "base/bytes.h"

namespace fabscope::wire {

/// The address as UCX's trace prints it, or "<invalid address>" if it is short or contradicts itself.
std::string ucx_address_text(Bytes packed);

}  // namespace fabscope::wire
