// Hands batches of work to a second thread, in order.
#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>

#include "base/os/interrupt.h"

namespace fabscope {

/// A few batches go round and are reused, so memory stays flat and the slower side sets the pace.
template <typename Batch>
class Conveyor {
 public:
  /// `consume` runs on the second thread, and must leave the batch ready to be filled again.
  explicit Conveyor(std::function<void(Batch&)> consume)
      : consume_(std::move(consume)), worker_(std::async(std::launch::async, [this] { work(); })) {}

  Conveyor(const Conveyor&) = delete;
  Conveyor& operator=(const Conveyor&) = delete;
  ~Conveyor() { close(); }

  /// The batch that the caller may fill.
  Batch& current() { return batches_[sent_ % batches_.size()]; }

  /// Sends it, and waits until another is free.
  void send() {
    std::unique_lock lock(mutex_);
    ++sent_;
    changed_.notify_one();
    changed_.wait(lock, [&] { return sent_ - consumed_ < batches_.size() || closed_; });
    if (!closed_) return;
    lock.unlock();
    worker_.get();  // throws what `consume` threw
  }

  /// Waits until all that was sent has been consumed.
  void finish() {
    close();
    worker_.get();
  }

 private:
  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_one();
  }

  void work() try {
    leave_interrupts_to_other_threads();
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return consumed_ < sent_ || closed_; });
      if (consumed_ == sent_) return;
      lock.unlock();
      consume_(batches_[consumed_ % batches_.size()]);
      lock.lock();
      ++consumed_;
      changed_.notify_one();
    }
  } catch (...) {
    close();
    throw;
  }

  std::array<Batch, 4> batches_;
  std::function<void(Batch&)> consume_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t sent_ = 0;
  std::size_t consumed_ = 0;
  bool closed_ = false;
  std::future<void> worker_;  ///< last, so that it starts after the rest and is joined before it goes
};

}  // namespace fabscope
