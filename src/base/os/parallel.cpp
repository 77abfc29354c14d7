#include "base/os/parallel.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

#include "base/os/race_annotations.h"

namespace fabscope {

void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  constexpr std::size_t kMaxAtOnce = 16;
  if (count == 1) work(0);
  if (count <= 1) return;
  tbb::task_scheduler_handle scheduler{tbb::attach{}};
  const int threads =
      std::min(static_cast<int>(std::min(count, kMaxAtOnce)), tbb::this_task_arena::max_concurrency());
  int started = 0;
  int ended = 0;
  const auto task = [&](std::size_t index) FABSCOPE_TASK_ENTRY {
    happens_after(&started);
    work(index);
    happens_before(&ended);
  };
  happens_before(&started);
  // One at a time, since one file may take longer than all the others.
  tbb::task_arena(threads).execute(
      [&] { tbb::parallel_for(std::size_t{0}, count, task, tbb::simple_partitioner()); });
  happens_after(&ended);
  // A command may go on to hold signals back or to give up rights, which idle threads would not follow.
  tbb::finalize(scheduler, std::nothrow);
}

}  // namespace fabscope
