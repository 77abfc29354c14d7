// The parts of a capture that more than one report holds.
#pragma once

#include "base/text/json_writer.h"
#include "model/flow.h"

namespace fabscope::report {

/// Into an object that the caller has begun.
JsonWriter& write_flow_members(JsonWriter& json, const model::Flow& flow);

}  // namespace fabscope::report
