// Two stages of work that run side by side, on oneTBB.
#pragma once

#include <array>
#include <cstddef>
#include <functional>

namespace fabscope {

inline constexpr std::size_t kPipelineSlots = 4;
/// So many batches are done by the calling thread alone, so that a small input starts no thread.
inline constexpr std::size_t kBatchesBeforeThreads = 16;

/// `run_pipeline` for batches that the caller keeps, in slots numbered below `kPipelineSlots`.
void run_pipeline_on_slots(const std::function<bool(std::size_t)>& produce,
                           const std::function<void(std::size_t)>& consume);

/// `produce(batch)` fills a batch and says whether more will follow; `consume(batch)` gets each in order, the
/// last too. A few batches are reused, so memory stays flat and the slower stage sets the pace.
///
/// Each stage runs on one thread at a time, but not always on the same one. `produce` may block in a read,
/// which Ctrl-C ends. With one core, or if no thread can be started, the caller does all the work. What
/// either stage throws is thrown here.
template <typename Batch>
void run_pipeline(const auto& produce, const auto& consume) {
  std::array<Batch, kPipelineSlots> batches{};
  run_pipeline_on_slots([&](std::size_t slot) { return produce(batches.at(slot)); },
                        [&](std::size_t slot) { consume(batches.at(slot)); });
}

}  // namespace fabscope
