// The shapes that several JSON reports share.
#pragma once

#include "model/naming.h"
#include "report/json_builder.h"

namespace fabscope::report {

Json port_json(const model::NamedPort& port);
Json cable_json(const model::Cable& cable);

}  // namespace fabscope::report
