// The hosts and cables that explain the results of a mesh.
#pragma once

#include "diagnose/context.h"

namespace fabscope::diagnose {

Symptoms examine_meshes(const Context& context);

}  // namespace fabscope::diagnose
