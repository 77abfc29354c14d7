// The hosts and cables that explain the results of a mesh.
#pragma once

#include "rules/context.h"

namespace fabscope::rules {

Symptoms examine_meshes(const Context& context);

}  // namespace fabscope::rules
