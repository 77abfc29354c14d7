#include "base/os/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

namespace fabscope {

void expect_allocations(std::size_t bytes) {
  constexpr std::size_t kMinBytes = 16 << 20;
  constexpr std::size_t kMaxBytes = 512 << 20;
  if (bytes < kMinBytes) return;
  bytes = std::min(bytes, kMaxBytes);
  // One block makes the heap grow. The heap keeps that room, and the advice, when the block is freed.
  constexpr int kUsualMaxMappings = 65536;
  // NOLINTBEGIN(concurrency-mt-unsafe): glibc locks the heap in mallopt
  mallopt(M_TRIM_THRESHOLD, 2 * kMaxBytes);
  mallopt(M_MMAP_THRESHOLD, 2 * kMinBytes);
  mallopt(M_MMAP_MAX, 0);
  void* const block = ::pvalloc(bytes);
  mallopt(M_MMAP_MAX, kUsualMaxMappings);
  // NOLINTEND(concurrency-mt-unsafe)
  if (block != nullptr) ::madvise(block, bytes, MADV_HUGEPAGE);
  ::free(block);
}

}  // namespace fabscope
