// What is typed and kept about a host.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// As the value of `--expect`.
void expected_ports(Bytes input);
/// As the file of `--state`, which is then taken through a check.
void host_state(Bytes input);
/// As the output of a host's tools, which is then taken through a check.
void host_tools(Bytes input);
/// As the output of `collect` on several hosts, which is then taken through a check.
void host_snapshots(Bytes input);

}  // namespace fabscope::fuzz
