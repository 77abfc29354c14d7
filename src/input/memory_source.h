// Input that is already in memory, such as what another program printed.
#pragma once

#include <algorithm>

#include "input/source.h"

namespace fabscope::input {

/// The bytes must outlive it.
class MemorySource final : public Source {
 public:
  explicit MemorySource(Bytes bytes) : rest_(bytes) {}

  Result<std::size_t> read(MutableBytes into) override {
    const Bytes part = up_to(rest_, into.size());
    std::ranges::copy(part, into.begin());
    rest_ = rest_.subspan(part.size());
    return part.size();
  }

 private:
  Bytes rest_;
};

}  // namespace fabscope::input
