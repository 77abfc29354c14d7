// Devices of one kind, in the fabric or in any host, that run different firmware.
#pragma once

#include "rules/context.h"

namespace fabscope::rules {

Symptoms examine_firmware(const Context& context);

}  // namespace fabscope::rules
