// The shapes that several JSON reports share.
#pragma once

#include "evidence/naming.h"
#include "report/json_builder.h"

namespace fabscope::report {

Json port_json(const evidence::NamedPort& port);
Json cable_json(const evidence::Cable& cable);

}  // namespace fabscope::report
