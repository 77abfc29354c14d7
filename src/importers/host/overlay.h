// How what one tool shows of an adapter adds to what others have shown. What it does not show stays.
#pragma once

#include "importers/host/report.h"

namespace fabscope::importers::host_tools {

/// All but the ports.
void overlay(model::HostAdapter& known, const model::HostAdapter& seen, Scope scope);

void overlay(model::HostPort& known, model::HostPort seen, Scope scope);

}  // namespace fabscope::importers::host_tools
