// The shapes that several JSON reports share.
#pragma once

#include "base/text/json_writer.h"
#include "model/naming.h"

namespace fabscope::report {

/// Into an object that the caller has begun.
void write_port_members(JsonWriter& json, const model::NamedPort& port);
void write_port(JsonWriter& json, const model::NamedPort& port);
void write_cable(JsonWriter& json, const model::Cable& cable);

}  // namespace fabscope::report
