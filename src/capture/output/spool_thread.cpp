#include "capture/output/spool_thread.h"

#include <oneapi/tbb/concurrent_queue.h>

#include "base/os/interrupt.h"

namespace fabscope::capture {

/// An empty element says that its sender has ended.
struct SpoolThread::Queues {
  tbb::concurrent_bounded_queue<std::optional<Chunk>> full, spare;
};

SpoolThread::SpoolThread(Spool& spool) : queues_(std::make_unique<Queues>()) {
  constexpr int kSpareChunks = 3;
  for (int count = 0; count < kSpareChunks; ++count) queues_->spare.push(Chunk());
  thread_ = std::async(std::launch::async, [this, &spool] { write_chunks(spool); });
}

SpoolThread::~SpoolThread() {
  if (thread_.valid()) queues_->full.push(std::nullopt);
}

void SpoolThread::exchange(Chunk& chunk) {
  ++unwritten_;
  queues_->full.push(std::move(chunk));
  std::optional<Chunk> spare;
  queues_->spare.pop(spare);
  if (!spare) return thread_.get();
  chunk = std::move(*spare);
}

void SpoolThread::finish() {
  queues_->full.push(std::nullopt);
  thread_.get();
}

void SpoolThread::write_chunks(Spool& spool) try {
  leave_interrupts_to_other_threads();
  while (true) {
    std::optional<Chunk> chunk;
    queues_->full.pop(chunk);
    if (!chunk) return;
    spool.write(*chunk);
    --unwritten_;
    queues_->spare.push(std::move(chunk));
  }
} catch (...) {
  queues_->spare.push(std::nullopt);
  throw;
}

}  // namespace fabscope::capture
