// The parsers of what a mesh writes and is told.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// A results file, and after a form feed any topology, such as a topology.conf or a cabling plan.
void mesh_results(Bytes input);
/// A log of nccl-tests, and after a form feed any topology.
void nccl_tests(Bytes input);
void host_lists(Bytes input);

}  // namespace fabscope::fuzz
