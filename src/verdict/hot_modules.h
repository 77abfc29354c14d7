// Modules do not overheat together by chance.
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

/// Makes one finding, which drains no host, of many hot modules in one chassis or all over the fabric.
void join_hot_modules(Symptoms& symptoms, const Context& context);

}  // namespace fabscope::verdict
