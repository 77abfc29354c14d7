// Work that may block in the kernel for ever, and that no signal would end.
#pragma once

#include <future>
#include <optional>
#include <thread>

#include "base/time.h"

namespace fabscope::host {

/// Runs `work` on a thread that may outlive the caller, so it must own all that it uses.
template <typename Work>
auto start_detached(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

/// Nothing if it is not ready by then.
template <typename Value>
std::optional<Value> result_by(std::future<Value>& result, std::chrono::steady_clock::time_point deadline) {
  if (result.wait_until(deadline) == std::future_status::timeout) return std::nullopt;
  return result.get();
}

}  // namespace fabscope::host
