#include "bench/rdma/rdma_stream.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sched.h>

#include "bench/rdma/work_queues.h"

namespace fabscope::bench {
namespace {

/// How many requests may be in flight. It starts small and doubles while the link turns it over quickly, so
/// that a fast link is kept full and a slow one is not left with seconds of work when the time is up.
class Window {
 public:
  Window(const Job& job, std::uint32_t most)
      : max_(most),
        largest_batch_(job.plan.batch),
        size_(job.plan.depth != 0 ? most : std::min(std::clamp((1U << 20) / (job.size + 1), 2U, 16U), most)) {
  }

  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] std::uint32_t batch() const { return std::clamp(size_ / 4, 1U, largest_batch_); }

  void note(std::uint64_t completed, Instant now) {
    if (size_ == max_ || completed < mark_) return;
    if (now - marked_ < 50ms) size_ = std::min(2 * size_, max_);
    mark_ = completed + size_;
    marked_ = now;
  }

 private:
  std::uint32_t max_, largest_batch_, size_;
  std::uint64_t mark_ = 0;
  Instant marked_;
};

class RdmaStream final : public TestStream {
 public:
  RdmaStream(const Job& job, Endpoint end)
      : TestStream(job), end_(std::move(end)), payload_(end_.source.bytes()), queues_(job, end_) {
    if (test_.operation == Operation::bare_write)
      end_.source.bytes()[0] = end_.source.bytes()[job.size - 1] = own_mark();
    end_.source.upload();
  }

  void run() override {
    if (test_.operation == Operation::bare_write) return exchange_marks();
    if (test_.is_one_sided() && !job_.is_client) return;
    test_.shape == Shape::latency ? exchange() : stream();
  }

  /// Stock qperf waits for the client to disconnect, and fails if the server does so first.
  void close() override {
    if (!end_.cm) return;
    if (job_.is_client) end_.cm->disconnect();
    wait_until(end_.cm->descriptor(), POLLIN, Clock::now() + 1s);
    if (!job_.is_client) end_.cm->disconnect();
  }

 private:
  /// In a latency test. Only the send queue's room depends on it.
  static constexpr std::uint64_t kSignalEvery = 16;
  /// Immediate data has a write's slot below this bit, and may have the message's number from it up.
  static constexpr unsigned kNumberShift = 24;

  [[nodiscard]] std::uint64_t in_flight() const { return queues_.posted() - completed_; }
  [[nodiscard]] std::uint8_t own_mark() const {
    return job_.is_client ? wire::qperf::kClientMark : wire::qperf::kServerMark;
  }

  /// What the target of the atomics holds before the `index`th.
  [[nodiscard]] std::uint64_t atomic_value(std::uint64_t index) const {
    return test_.operation == Operation::fetch_add ? index : index * 0x9e37'79b9'7f4a'7c15;
  }

  /// Makes the `index`th request differ from the others, so that what it moves can be checked.
  void personalise(ibv_send_wr& request, std::uint64_t index, std::uint8_t number) const {
    const auto slot = static_cast<std::uint32_t>(index % end_.geometry.slots);
    if (!test_.is_one_sided()) {
      request.sg_list->addr = end_.source.address() + Payload::offset_of(number);
      const std::uint32_t label = has_number_in_immediate_ ? std::uint32_t{number} << kNumberShift : 0;
      request.imm_data = htonl(label | slot);
      if (test_.operation == Operation::send) {
        if (has_number_in_immediate_) request.opcode = IBV_WR_SEND_WITH_IMM;
        return;
      }
      request.wr.rdma.remote_addr = end_.peer.address + (std::uint64_t{slot} * job_.size);
      return;
    }
    request.sg_list->addr = end_.sink.address() + (std::uint64_t{slot} * job_.size);
    if (test_.operation == Operation::read) {
      request.wr.rdma.remote_addr = end_.peer.address + Payload::offset_of(number);
    } else {
      request.wr.atomic.compare_add = test_.operation == Operation::fetch_add ? 1 : atomic_value(index);
      request.wr.atomic.swap = atomic_value(index + 1);
    }
  }

  /// What a receive completion, which was the `index`th, delivered.
  [[nodiscard]] Bytes delivered(const ibv_wc& completion, std::uint64_t index) const {
    if (test_.operation == Operation::write)
      return queues_.slot(ntohl(completion.imm_data) % (1U << kNumberShift));
    return up_to(queues_.slot(index), completion.byte_len - end_.geometry.headroom);
  }

  /// Reads and atomics up to `completed` have brought their data.
  void take_answers(std::uint64_t completed) {
    for (std::uint64_t index = completed_; checks_ && index < completed; ++index) {
      if (!test_.is_atomic()) {
        inspect(end_.sink.download(queues_.slot(index)), index, payload_);
        continue;
      }
      const auto seen =
          load<std::uint64_t>(end_.sink.download(queues_.slot(index)).data(), std::endian::native);
      if (seen == atomic_value(index)) continue;
      ++corrupt_messages;
      give_up(
          Failure::Kind::corrupt, "verifying atomics",
          fmt::format("mismatch, sequence {}, expected {:x}, got {:x}", index + 1, atomic_value(index), seen),
          "An operation was lost, repeated or reordered, or the adapters differ in byte order.");
    }
    received.add(completed - completed_, (completed - completed_) * job_.size);
  }

  void fill(const Window& window) {
    while (running() && queues_.posted() < job_.limit() && in_flight() + window.batch() <= window.size()) {
      const std::size_t count = std::min<std::uint64_t>(window.batch(), job_.limit() - queues_.posted());
      if (verifies_) {
        // Nothing holds back a UC write, so a slot must get the same message each time or be caught half
        // written.
        const bool by_slot = test_.is_lossy() && test_.operation == Operation::write;
        for (std::uint64_t index = queues_.posted(); ibv_send_wr & request : queues_.next(count)) {
          personalise(request, index,
                      static_cast<std::uint8_t>(by_slot ? index % end_.geometry.slots : index));
          ++index;
        }
      }
      queues_.post(count, true);
      if (test_.operation != Operation::read) sent.add(count, count * job_.size);
    }
  }

  void reap(std::span<const ibv_wc> completions, Window& window) {
    max_completions = std::max(max_completions, static_cast<std::uint32_t>(completions.size()));
    const Instant now = Clock::now();
    std::uint64_t completed = completed_;
    std::size_t arrivals = 0;
    for (const ibv_wc& completion : completions) {
      if (completion.wr_id != WorkQueues::kReceive) {
        completed = completion.wr_id;
        continue;
      }
      if (checks_) {
        const std::uint64_t index = received.messages.get() + arrivals;
        inspect(end_.sink.download(delivered(completion, index)), index, payload_);
      }
      ++arrivals;
    }
    if (arrivals > 0) {
      queues_.post_receives(arrivals);
      received.add(arrivals, arrivals * job_.size);
      received.last.set(now);
    }
    if (completed == completed_) return;
    if (test_.is_one_sided()) {
      take_answers(completed);
      received.last.set(now);
    }
    completed_ = completed;
    sent.last.set(now);
    window.note(completed, now);
  }

  void stream() {
    Window window(job_, end_.geometry.send_depth);
    for (bool sending = end_.geometry.sends; !stopped();) {
      if (sending) fill(window);
      if (sending && in_flight() == 0) {
        initiating = sending = false;
        if (!end_.geometry.receives) return;
      }
      if (const auto completions = queues_.wait(); !completions.empty()) reap(completions, window);
    }
  }

  /// Takes completions until there is room for one more request.
  [[gnu::always_inline]] bool post_one(std::uint8_t number) {
    while (in_flight() >= end_.geometry.send_depth) {
      if (stopped()) return false;
      sort_completions(queues_.wait());
    }
    if (numbered_) personalise(queues_.next(1).front(), queues_.posted(), number);
    queues_.post(1, (queues_.posted() & signal_mask_) == signal_mask_);
    if (test_.operation != Operation::read) sent.add(1, job_.size);
    return true;
  }

  /// Of several arrivals, all but the last are late, and are only counted.
  [[gnu::always_inline]] void sort_completions(std::span<const ibv_wc> completions) {
    for (const ibv_wc& completion : completions) {
      if (completion.wr_id != WorkQueues::kReceive) {
        completed_ = completion.wr_id;
        if (!test_.is_one_sided()) continue;
      }
      const std::uint64_t index = received.messages.get();
      latest_ = test_.is_one_sided() ? queues_.slot(index) : delivered(completion, index);
      latest_immediate_ = completion.imm_data;
      received.add(1, job_.size);
      ++unsettled_;
    }
  }

  void exchange() {
    const auto send = [&](std::uint8_t number) { return post_one(number); };
    const auto receive = [&]() -> std::optional<std::uint8_t> {
      if (unsettled_ == 0) sort_completions(queues_.wait());
      if (unsettled_ == 0) return std::nullopt;
      to_repost_ += std::exchange(unsettled_, 0);
      if (has_number_in_immediate_)
        return static_cast<std::uint8_t>(ntohl(latest_immediate_) >> kNumberShift);
      return latest_.empty() ? 0 : latest_[0];
    };
    const auto settle = [&] {
      if (checks_) inspect(end_.sink.download(latest_), received.messages.get() - 1, payload_);
      if (end_.geometry.receives) queues_.post_receives(std::exchange(to_repost_, 0));
    };
    job_.is_client ? ping(send, receive, settle) : pong(send, receive, settle);
  }

  /// A message has landed when its first and last bytes hold the peer's mark.
  void exchange_marks() {
    const MutableBytes inbox = queues_.slot(0);
    const std::atomic_ref first(inbox.front());
    const std::atomic_ref last(inbox.back());
    const auto theirs = static_cast<std::uint8_t>(~own_mark());
    const auto send = [&](std::uint8_t number) { return post_one(number); };
    const auto receive = [&]() -> std::optional<std::uint8_t> {
      for (unsigned looks = 0; last.load(std::memory_order_acquire) != theirs || first.load() != theirs;
           ++looks) {
        if (looks < (1U << 16)) continue;
        sort_completions(queues_.poll());
        sched_yield();
        return std::nullopt;
      }
      // The next message may land as soon as this one is answered, so none of this can wait.
      if (verifies_ && inbox.size() > 2) {
        const MutableBytes middle = inbox.subspan(1, inbox.size() - 2);
        corrupt_messages +=
            std::ranges::equal(middle, payload_.message(0).subspan(1, middle.size())) ? 0U : 1U;
      }
      first.store(0, std::memory_order_relaxed);
      last.store(0, std::memory_order_relaxed);
      received.add(1, job_.size);
      return 0;
    };
    const auto settle = [&] {
      if (in_flight() >= kSignalEvery) sort_completions(queues_.poll());
    };
    job_.is_client ? ping(send, receive, settle) : pong(send, receive, settle);
  }

  Endpoint end_;
  Payload payload_;
  WorkQueues queues_;
  const bool verifies_ = job_.plan.verify || test_.always_verifies();
  const bool checks_ = verifies_ || (job_.plan.touch && !test_.is_atomic());
  std::uint64_t completed_ = 0;

  // Of a latency test.
  const bool numbered_ =
      test_.operation != Operation::bare_write && (verifies_ || (test_.is_lossy() && job_.peer_is_fabscope));
  /// Reading a message's first byte from a GPU would take longer than the round trip.
  const bool has_number_in_immediate_ =
      test_.shape == Shape::latency && test_.is_lossy() && job_.plan.uses_gpu();
  const std::uint64_t signal_mask_ = test_.is_one_sided() ? 0 : kSignalEvery - 1;
  std::size_t unsettled_ = 0, to_repost_ = 0;
  Bytes latest_;
  std::uint32_t latest_immediate_ = 0;
};

}  // namespace

std::unique_ptr<TestStream> rdma_stream(const Job& job, Endpoint end) {
  return std::make_unique<RdmaStream>(job, std::move(end));
}

}  // namespace fabscope::bench
