// IP over InfiniBand.
#pragma once

#include "wire/field.h"

namespace fabscope::wire {

/// Starts the payload. `type` is an EtherType.
inline constexpr std::array kIpoibFields{hex("type", 0, 16)};
inline constexpr Layout kIpoib{"IP over InfiniBand", "ipoib", 4, kIpoibFields};

}  // namespace fabscope::wire
