// What `check` reads beside its evidence, and what it writes for a shell or a browser.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// As a file of host names, each of which is then found at fault, drained and shown on a page.
void hosts_file(Bytes input);

/// As sinfo's output, as the file of `--expect-down`, and as the words of a reason for draining.
void slurm_files(Bytes input);

}  // namespace fabscope::fuzz
