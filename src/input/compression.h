// Reading through gzip and zstd.
#pragma once

#include "input/stream.h"

namespace fabscope::packets {

/// What `input` decompresses to if it starts as gzip or zstd does, and otherwise `input` itself.
/// Streams that were joined end to end are read as one.
Input decompressed(Input input);

}  // namespace fabscope::packets
