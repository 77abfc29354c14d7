// Watches the test streams and the control connection while a test runs, and decides when it is over.
#include "bench/counters.h"
#include "bench/session/machine.h"
#include "bench/session/session.h"
#include "bench/session/worker_pool.h"

namespace fabscope::bench {
namespace {

constexpr std::string_view kRunning = "running the test";
constexpr Duration kTick = 50ms;
constexpr Duration kHeartbeat = 250ms;
constexpr std::size_t kMaxIntervals = 10'000;

/// All the test streams of one direction together.
struct DirectionTotals {
  DirectionTotals(const TestStreams& test_streams, Meter TestStream::* meter) {
    for (const auto& test_stream : test_streams) {
      const Meter& one = (*test_stream).*meter;
      tally.bytes += one.bytes.get();
      tally.messages += one.messages.get();
      tally.errors += one.errors.get();
      last = std::max(last, one.last.get());
    }
  }

  model::Traffic tally;
  Instant last;
};

class Supervisor {
 public:
  explicit Supervisor(Session& session)
      : session_(session), control_(session.control), plan_(session.plan()), test_(session.test()) {}

  void run() {
    WorkerPool workers(session_.test_streams, session_.job.side().cpu);
    for (;; control_.listen(next_look(), workers.descriptor())) {
      now_ = Clock::now();
      if (auto failure = workers.take_failure()) {
        // The peer's reason is the better one, if it has failed too.
        if (!control_.has_message()) control_.listen(now_ + kTick);
        throw Abort(std::move(*failure));
      }
      const DirectionTotals sent(session_.test_streams, &TestStream::sent);
      const DirectionTotals received(session_.test_streams, &TestStream::received);
      note_progress(sent, received);
      if (control_.extended() ? settled(workers, sent, received) : over_for_qperf(received)) return;
      control_.check_open(kRunning);
      check_alive(std::max({start_, sent.last, received.last}));
      if (test_.is_lossy() && test_.shape == Shape::latency && session_.job.is_client) wake_waiting(workers);
    }
  }

  /// After the test streams have stopped.
  void count() {
    model::TestEnd& me = session_.me();
    me.cpu = cpu_spent_.value_or(read_cpu_times() - cpu_at_start_);
    Instant first = Instant::max();
    Samples samples;
    for (const auto& test_stream : session_.test_streams) {
      if (test_stream->started != Instant()) first = std::min(first, test_stream->started);
      me.corrupt_messages += test_stream->corrupt_messages;
      me.max_completions = std::max(me.max_completions, test_stream->max_completions);
      samples.add(test_stream->samples);
      me.received_by_stream.push_back(
          {test_stream->received.bytes.get(), test_stream->received.messages.get()});
    }
    for (const auto& [meter, tally] :
         {std::pair(&TestStream::sent, &me.sent), {&TestStream::received, &me.received}}) {
      const DirectionTotals sum(session_.test_streams, meter);
      *tally = sum.tally;
      tally->time = sum.last > first ? sum.last - first : 0s;
    }
    session_.result.latency = samples.summary(test_.is_one_sided());
    close_intervals(counted_direction(me.sent, me.received));
  }

 private:
  /// Stock qperf says nothing of intervals, so what was sent to it must do.
  [[nodiscard]] const model::Traffic& counted_direction(const model::Traffic& sent,
                                                        const model::Traffic& received) const {
    const bool only_sends = session_.job.is_client && test_.shape == Shape::one_way && !test_.is_one_sided();
    return only_sends && !control_.extended() ? sent : received;
  }

  [[nodiscard]] Instant deadline() const {
    return plan_.duration == 0s ? Instant::max() : start_ + plan_.duration;
  }

  [[nodiscard]] Instant next_look() const {
    const bool ending = finishing_ || peer_done_ || (!control_.extended() && plan_.count != 0);
    const Instant soon = std::min(now_ + (ending ? 2ms : kTick), next_interval_);
    return now_ < deadline() ? std::min(soon, deadline()) : soon;
  }

  [[nodiscard]] bool initiating() const {
    return std::ranges::any_of(session_.test_streams,
                               [](const auto& test_stream) { return test_stream->initiating.load(); });
  }

  [[nodiscard]] bool cut_short() {
    session_.ended_early |= session_.job.is_client && session_.interrupted();
    return session_.ended_early || now_ >= deadline();
  }

  void note_progress(const DirectionTotals& sent, const DirectionTotals& received) {
    if (now_ >= next_interval_) {
      if (test_.is_bandwidth() && session_.result.intervals.size() < kMaxIntervals)
        add_interval(now_ - start_, counted_direction(sent.tally, received.tally).bytes);
      while (next_interval_ <= now_) next_interval_ += plan_.interval;
    }
    if (now_ < next_beat_) return;
    next_beat_ = now_ + kHeartbeat;
    if (control_.extended()) control_.send(Tag::alive, Done{});
    if (session_.watcher) {
      session_.watcher({.elapsed = now_ - start_,
                        .bytes = sent.tally.bytes + received.tally.bytes,
                        .messages = sent.tally.messages + received.tally.messages});
    }
  }

  void add_interval(Duration end, std::uint64_t total) {
    auto& intervals = session_.result.intervals;
    const Duration start = intervals.empty() ? 0s : intervals.back().start + intervals.back().length;
    intervals.push_back({start, end - start, total - std::exchange(in_intervals_, total)});
  }

  /// The last one takes in a tail that is too short to mean much.
  void close_intervals(const model::Traffic& tally) {
    if (!test_.is_bandwidth()) return;
    auto& intervals = session_.result.intervals;
    const Duration end = std::max(tally.time, session_.ended_early || plan_.count != 0 ? 0s : plan_.duration);
    while (!intervals.empty() &&
           intervals.back().start + intervals.back().length > end - (plan_.interval / 2)) {
      in_intervals_ -= intervals.back().bytes;
      intervals.pop_back();
    }
    if (end > 0s) add_interval(end, tally.bytes);
  }

  /// Between two fabscopes, each says when it has sent its last message, and waits for the other's to arrive.
  bool settled(const WorkerPool& workers, const DirectionTotals& sent, const DirectionTotals& received) {
    if (!peer_done_ && control_.has_message()) {
      peer_done_ = control_.receive<Done>(Tag::done, "the end of the test");
      heard_done_ = now_;
      session_.ended_early |= peer_done_->early;
    }
    // One that only answers must go on until the other is done.
    if (!finishing_ && session_.job.initiates() && cut_short()) {
      finishing_ = true;
      workers.order(TestStream::Order::finish);
    }
    const bool initiates = session_.job.initiates();
    if (initiates && !said_done_ && !initiating()) say_done();
    if (initiates ? said_done_ && (peer_done_ || test_.shape != Shape::both_ways) : peer_done_.has_value())
      stop_cpu_clock();
    if (!peer_done_ || (initiates && !said_done_)) return false;
    const Duration for_stragglers = control_.timeout() / 10;
    const bool drained =
        test_.is_one_sided() || received.tally.messages >= peer_done_->messages ||
        (test_.is_lossy() && now_ - std::max({heard_done_, received.last, sent.last}) > for_stragglers);
    if (drained && !said_done_) say_done();
    return drained;
  }

  void say_done() {
    said_done_ = true;
    control_.send(Tag::done, Done{DirectionTotals(session_.test_streams, &TestStream::sent).tally.messages,
                                  session_.ended_early});
  }

  /// The wait for stragglers is idle, and would dilute the figures.
  void stop_cpu_clock() {
    if (!cpu_spent_) cpu_spent_ = read_cpu_times() - cpu_at_start_;
  }

  /// With stock qperf each end stops by its own clock or count, whatever is still on its way.
  bool over_for_qperf(const DirectionTotals& received) {
    if (cut_short() || control_.told_to_finish()) return true;
    if (session_.job.is_client) return !initiating();
    const std::uint64_t arrived = received.tally.messages;
    return plan_.count != 0 && arrived > 0 &&
           (arrived >= plan_.count || (test_.is_lossy() && now_ - received.last > 1s));
  }

  void check_alive(Instant moved) const {
    const Duration timeout = control_.timeout();
    const std::string_view peer = session_.job.is_client ? "server" : "client";
    if (control_.extended() && now_ - std::max({start_, moved, control_.last_heard()}) > timeout)
      give_up(kRunning, fmt::format("the {} said nothing for {}", peer, readable(timeout)));
    // A few large messages may be in flight, and show no progress until one is whole.
    const Duration patience = timeout + std::chrono::microseconds(session_.job.size);
    const bool sees_traffic = session_.job.is_client || !test_.is_one_sided();
    // Once it has sent everything, the rest is the receiver's to watch.
    const bool waits_for_traffic = !said_done_ || peer_done_ || test_.shape == Shape::both_ways;
    if (sees_traffic && waits_for_traffic && now_ - moved > patience)
      throw Abort{silent_peer_failure(session_, patience)};

    const Duration allowed = plan_.duration != 0s ? plan_.duration + 60s + timeout : session_.longest;
    if (now_ - start_ > allowed)
      give_up(Failure::Kind::refused, kRunning,
              fmt::format("the test did not end within {}", readable(allowed)));
  }

  /// So that a test stream can send again when a datagram is lost.
  void wake_waiting(WorkerPool& workers) const {
    for (std::size_t index = 0; index < session_.test_streams.size(); ++index) {
      if (now_ - session_.test_streams[index]->sent.last.get() > kTick) workers.wake(index);
    }
  }

  Session& session_;
  Control& control_;
  const Plan& plan_;
  const Test& test_;
  const model::CpuTimes cpu_at_start_ = read_cpu_times();
  std::optional<model::CpuTimes> cpu_spent_;
  const Instant start_ = Clock::now();
  Instant now_ = start_;
  Instant next_beat_ = start_ + kHeartbeat;
  Instant next_interval_ = start_ + plan_.interval;
  Instant heard_done_;
  std::uint64_t in_intervals_ = 0;
  bool finishing_ = false;
  bool said_done_ = false;
  std::optional<Done> peer_done_;
};

}  // namespace

void supervise(Session& session) {
  const auto sample = [&] {
    return session.plan().counters ? sample_counters(session.me(), session.test().transport)
                                   : CounterSample();
  };
  if (session.before_start) session.before_start(session.result);
  const CounterSample counters = sample();
  session.control.send_bytes(as_bytes(wire::qperf::kBeforeTest));
  session.control.expect(wire::qperf::kBeforeTest);
  session.started = true;
  session.control.set_timeout(session.timeout);
  // From here an interrupt ends the test in good order, with its results.
  if (session.job.is_client) session.control.cancel_when([] { return false; });

  Supervisor supervisor(session);
  std::optional<Abort> failure;
  try {
    supervisor.run();
  } catch (Abort& abort) {
    failure = std::move(abort);
  }
  supervisor.count();
  session.me().counters = changes_between(counters, sample());
  if (failure) throw Abort(std::move(*failure));
}

}  // namespace fabscope::bench
