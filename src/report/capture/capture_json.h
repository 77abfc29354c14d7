// The parts of a capture that more than one report holds.
#pragma once

#include "model/flow.h"
#include "report/json_builder.h"

namespace fabscope::report {

Json flow_json(const model::Flow& flow);

}  // namespace fabscope::report
