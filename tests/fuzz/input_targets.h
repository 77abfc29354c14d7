// Whatever a path may hold.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// As a pipe with any file, compression or archive.
void any_input(Bytes input);
/// As the only member of a tar, where a file must show its format more plainly.
void found_file(Bytes input);

}  // namespace fabscope::fuzz
