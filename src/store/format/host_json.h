// A host's adapters and their settings as one line of JSON, without counters. It needs nothing of the store.
#pragma once

#include "base/result.h"
#include "model/host.h"

namespace fabscope::store {

std::string host_json(const model::Host& host);

/// Also reads what earlier releases wrote. Reports call the host `source`.
Result<model::Host> parse_host_json(std::string_view text, const std::string& source);

}  // namespace fabscope::store
