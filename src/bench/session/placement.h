// Puts a test on its adapter's NUMA node.
#pragma once

#include "bench/session/machine.h"
#include "verbs/device.h"

namespace fabscope::bench {

/// For as long as it lives, the calling thread and those that it starts run on the node's processors, and
/// take new pages from its memory. It never leaves the processors that the thread was bound to, nor
/// overrides a memory policy that was set for it.
class NumaPlacement {
 public:
  /// Threads move only if the node has a processor for each. With `may_move` false it only looks.
  NumaPlacement(const verbs::Device& adapter, unsigned threads, bool may_move);
  NumaPlacement(const NumaPlacement&) = delete;
  NumaPlacement& operator=(const NumaPlacement&) = delete;
  ~NumaPlacement();

  /// Absent if the machine does not say where the adapter is.
  [[nodiscard]] const std::optional<model::TestPlacement>& outcome() const { return outcome_; }

 private:
  std::optional<CpuPinning> pinning_;
  bool has_set_policy_ = false;
  std::optional<model::TestPlacement> outcome_;
};

}  // namespace fabscope::bench
