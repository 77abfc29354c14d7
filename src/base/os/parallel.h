// Independent pieces of work at once, such as files to read.
#pragma once

#include <cstddef>
#include <functional>

namespace fabscope {

/// Calls `work` with each index below `count`, in any order, and at most 16 at once so that few files are
/// open. A count of one starts no thread, and no thread outlives the call.
void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace fabscope
