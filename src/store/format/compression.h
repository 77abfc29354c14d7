// zstd frames with checksums, which is how damage to a blob is noticed.
#pragma once

#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace fabscope::store {

using Blob = std::vector<std::uint8_t>;

enum class Effort : std::uint8_t { least, usual };

Blob compressed(Bytes bytes, Effort effort);

/// Fails on a damaged frame, and on one that holds more than `most` bytes.
/// The result can grow by `spare` bytes without moving.
Result<Blob> decompressed(Bytes frame, std::size_t most, std::size_t spare = 0);

}  // namespace fabscope::store
