// What every JSON report starts with.
#pragma once

#include "base/text/json_writer.h"

namespace fabscope::report {

/// Opens a document's object, and writes the version of its schema.
inline JsonWriter& begin_document(JsonWriter& json) { return json.begin_object().member("schema", 1); }

}  // namespace fabscope::report
