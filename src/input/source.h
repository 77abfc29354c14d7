// Streams of bytes: a file, a member of an archive, or what another stream decompresses to.
#pragma once

#include <memory>

#include "base/bytes.h"
#include "base/os/file.h"
#include "base/result.h"

namespace fabscope::input {

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Gives at least one byte, or none at the end. It waits only if it has nothing to give.
  virtual Result<std::size_t> read(MutableBytes into) = 0;

  /// At the end: whether a compressed stream stopped before its own end mark.
  [[nodiscard]] virtual bool was_cut() const { return false; }
};

std::unique_ptr<Source> file_source(File file);
/// Its first read gives `error`.
std::unique_ptr<Source> failed_source(Error error);

}  // namespace fabscope::input
