// Reading through compression: gzip by ISA-L, zstd by its own library, and xz, bzip2 and lz4 by libarchive.
#pragma once

#include <string_view>

#include "input/budget.h"
#include "input/stream.h"

namespace fabscope::input {

struct Decompressed {
  Stream stream;
  /// The archives and compressions that it lies inside.
  unsigned layers = 0;
};

/// What `source` decompresses to, however often it was compressed, or else its own bytes. Streams that were
/// joined end to end are read as one. `source` itself lies inside so many `layers`.
Decompressed decompressed(std::unique_ptr<Source> source, Budget& budget, unsigned layers);
Stream decompressed(std::unique_ptr<Source> source);

/// "job.pcap" for "job.pcap.gz". It tells which files belong together, and never what a file holds.
std::string_view without_compression_suffix(std::string_view name);

}  // namespace fabscope::input
