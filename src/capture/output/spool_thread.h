// Writes, and compresses, the chunks of a capture file on a second thread.
#pragma once

#include <atomic>
#include <future>
#include <memory>

#include "capture/output/spool.h"

namespace fabscope::capture {

/// It has a thread of its own rather than a stage of a pipeline: even on one core, a write that blocks must
/// not keep the sniffer waiting. A few chunks are reused, so memory stays flat.
class SpoolThread {
 public:
  /// `spool` must outlive it.
  explicit SpoolThread(Spool& spool);
  SpoolThread(const SpoolThread&) = delete;
  SpoolThread& operator=(const SpoolThread&) = delete;
  ~SpoolThread();

  /// Sends off `chunk`, and waits for a spare one to put in its place. Throws what writing has thrown.
  void exchange(Chunk& chunk);
  /// Waits until all has been written. Throws likewise.
  void finish();

  [[nodiscard]] bool is_busy() const { return unwritten_ > 0; }

 private:
  struct Queues;

  void write_chunks(Spool& spool);

  std::unique_ptr<Queues> queues_;
  std::atomic<unsigned> unwritten_ = 0;
  std::future<void> thread_;  ///< last, so that it is joined before the rest goes
};

}  // namespace fabscope::capture
