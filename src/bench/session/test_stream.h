// One end of one stream of a test: a socket or a queue pair, and the loop that drives it on its own thread.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "bench/protocol/net.h"
#include "bench/protocol/plan.h"
#include "bench/session/abort.h"
#include "bench/session/payload.h"
#include "bench/session/samples.h"

namespace fabscope::bench {

/// A number that one thread changes and another watches. It costs no more than a plain one.
template <typename T>
class RelaxedAtomic {
 public:
  [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
  void set(T value) { value_.store(value, std::memory_order_relaxed); }
  void add(T more) { set(get() + more); }

 private:
  std::atomic<T> value_{};
};

struct Meter {
  void add(std::uint64_t more_messages, std::uint64_t more_bytes) {
    messages.add(more_messages);
    bytes.add(more_bytes);
  }

  RelaxedAtomic<std::uint64_t> messages, bytes, errors;
  RelaxedAtomic<Instant> last;
};

/// The plan as one end carries it out.
struct Job {
  Plan plan;
  bool is_client = false;
  bool peer_is_fabscope = false;
  /// Of each message, as agreed.
  std::uint32_t size = 0;

  [[nodiscard]] const Side& side() const { return is_client ? plan.client : plan.server; }
  /// Whether this end sends of its own accord.
  [[nodiscard]] bool initiates() const { return is_client || plan.test().shape == Shape::both_ways; }
  [[nodiscard]] std::uint64_t limit() const { return plan.count == 0 ? UINT64_MAX : plan.count; }
};

/// A loop never looks at the time to learn when to end. It is given an order, and a signal if it may be
/// asleep.
class alignas(64) TestStream {
 public:
  enum class Order : std::uint8_t {
    run,
    finish,  ///< start nothing new, but complete what has begun and go on receiving
    stop,
  };

  explicit TestStream(const Job& job) : initiating(job.initiates()), job_(job), test_(job.plan.test()) {}
  TestStream(const TestStream&) = delete;
  TestStream& operator=(const TestStream&) = delete;
  virtual ~TestStream() = default;

  /// Returns when it has nothing more to do, or is stopped. May throw Abort.
  virtual void run() = 0;
  /// Called once the results have been exchanged.
  virtual void close() {}

  RelaxedAtomic<Order> order;
  Meter sent, received;
  /// Cleared when all that it had to send is complete.
  std::atomic<bool> initiating;

  // For others to read only once the thread has ended.
  Instant started;
  Samples samples;
  std::uint64_t corrupt_messages = 0;
  std::uint32_t max_completions = 0;

 protected:
  [[nodiscard]] bool running() const { return order.get() == Order::run; }
  [[nodiscard]] bool stopped() const { return order.get() == Order::stop; }

  /// Checks or reads the message that came `index`th, if the plan says so.
  void inspect(Bytes message, std::uint64_t index, const Payload& payload) {
    if (job_.plan.verify) {
      const auto number =
          test_.is_lossy() && !message.empty() ? message[0] : static_cast<std::uint8_t>(index);
      corrupt_messages += std::ranges::equal(message, payload.message(number)) ? 0U : 1U;
    } else if (job_.plan.touch) {
      touch(message);
    }
  }

  // The two halves of a latency test. `send(number)` sends that message of the payload, and is false if the
  // test stream was stopped. `receive()` gives the first byte of the next message, or nothing if it was
  // woken. `settle()` does whatever can wait until the clock has been read or the reply has left.
  void ping(auto&& send, auto&& receive, auto&& settle);
  void pong(auto&& send, auto&& receive, auto&& settle);

  const Job job_;
  const Test& test_;

 private:
  /// So that one that is only late does not count as lost.
  void await_late_replies(auto&& receive, auto&& settle) {
    initiating = false;
    while (!stopped() && received.messages.get() < sent.messages.get()) {
      if (receive()) settle();
    }
  }
};

using TestStreams = std::vector<std::unique_ptr<TestStream>>;

void TestStream::ping(auto&& send, auto&& receive, auto&& settle) {
  // A reply that starts with its request's number shows whether it is late. Without that, a late one would be
  // taken for the next, so wait much longer before calling a message lost.
  const bool lossy = test_.is_lossy();
  const bool numbered = lossy && job_.size > 0 && test_.operation != Operation::bare_write &&
                        (job_.peer_is_fabscope || !test_.is_rdma());
  Duration patience = numbered ? 100ms : 1s;
  const Instant warm = started + job_.plan.warm_up;

  std::uint8_t number = 0;
  for (std::uint64_t counted = 0; running() && counted < job_.limit(); ++number) {
    const Instant before = Clock::now();
    if (!send(number)) return;
    sent.last.set(before);
    counted += before >= warm ? 1U : 0U;
    while (!stopped()) {
      const std::optional<std::uint8_t> reply = receive();
      const Instant after = Clock::now();
      if (!reply) {
        if (lossy && after - before > patience) break;
        continue;
      }
      received.last.set(after);
      settle();
      if (!numbered || *reply == number) {
        if (before >= warm) samples.add(after - before);
        break;
      }
      patience = std::min<Duration>(patience * 2, 2s);
    }
  }
  await_late_replies(receive, settle);
}

void TestStream::pong(auto&& send, auto&& receive, auto&& settle) {
  for (std::uint8_t number = 0; !stopped();) {
    const std::optional<std::uint8_t> request = receive();
    if (!request) continue;
    if (!send(test_.is_lossy() ? *request : number++)) return;
    settle();
    received.last.set(Clock::now());
    sent.last.set(received.last.get());
  }
}

}  // namespace fabscope::bench
