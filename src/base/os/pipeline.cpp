#include "base/os/pipeline.h"

#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cstdint>
#include <exception>

#include "base/os/interrupt.h"
#include "base/os/race_annotations.h"

namespace fabscope {
namespace {

/// Both stages keep the order, and no more batches are in flight than there are slots, so the slots are taken
/// in rotation.
class PipelineStages {
 public:
  PipelineStages(const std::function<bool(std::size_t)>& produce,
                 const std::function<void(std::size_t)>& consume)
      : produce_(produce), consume_(consume) {}

  [[nodiscard]] bool is_done() const { return !has_more_ && second_.finished == first_.finished; }

  /// On this thread: first the batches that are in flight, and then new ones, all in one slot.
  void run_alone(std::size_t max_batches) {
    while (second_.finished < first_.finished) consume();
    for (std::size_t count = 0; has_more_ && count < max_batches; ++count) {
      has_more_ = produce_(0);
      consume_(0);
    }
  }

  /// Returns early if the system grants no thread.
  void run_in_parallel() {
    constexpr auto kInOrder = tbb::filter_mode::serial_in_order;
    const auto first = [this](tbb::flow_control& control) FABSCOPE_TASK_ENTRY {
      if (!produce()) control.stop();
      return true;
    };
    const auto second = [this](bool /*token*/) FABSCOPE_TASK_ENTRY { consume(); };
    // A signal must reach the thread that is blocked in a read, so only the first stage takes signals. The
    // workers that oneTBB starts from here inherit this mask.
    const InterruptMask mask(InterruptMask::Mode::leave);
    happens_before(&first_);
    happens_before(&second_);
    std::exception_ptr error;
    try {
      // More threads than stages would only spin.
      tbb::task_arena(std::min(2, tbb::this_task_arena::max_concurrency())).execute([&] {
        tbb::parallel_pipeline(kPipelineSlots, tbb::make_filter<void, bool>(kInOrder, first) &
                                                   tbb::make_filter<bool, void>(kInOrder, second));
      });
    } catch (...) {
      error = std::current_exception();
    }
    happens_after(&first_);
    happens_after(&second_);
    const bool stage_threw = first_.begun != first_.finished || second_.begun != second_.finished;
    if (stage_threw) std::rethrow_exception(error);
  }

 private:
  /// Counts batches.
  struct Stage {
    std::size_t begun = 0;
    std::size_t finished = 0;
  };

  /// False if there was nothing left to produce.
  bool produce() {
    const SerialSection stage(&first_);
    if (!has_more_) return false;
    const std::size_t slot = first_.begun++ % kPipelineSlots;
    const SerialSection batch(&slot_tags_.at(slot));
    const InterruptMask mask(InterruptMask::Mode::take);
    has_more_ = produce_(slot);
    ++first_.finished;
    return true;
  }

  void consume() {
    const SerialSection stage(&second_);
    const std::size_t slot = second_.begun++ % kPipelineSlots;
    const SerialSection batch(&slot_tags_.at(slot));
    consume_(slot);
    ++second_.finished;
  }

  const std::function<bool(std::size_t)>& produce_;
  const std::function<void(std::size_t)>& consume_;
  bool has_more_ = true;
  Stage first_;
  Stage second_;
  std::array<std::size_t, kPipelineSlots> slot_tags_{};  ///< only their addresses are used
};

}  // namespace

void run_pipeline_on_slots(const std::function<bool(std::size_t)>& produce,
                           const std::function<void(std::size_t)>& consume) {
  PipelineStages stages(produce, consume);
  stages.run_alone(kBatchesBeforeThreads);
  if (!stages.is_done()) stages.run_in_parallel();
  stages.run_alone(SIZE_MAX);
}

}  // namespace fabscope
