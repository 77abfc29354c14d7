// One end of one test, from the agreed plan to the last message. Client and server run the same code.
#pragma once

#include "bench/protocol/control.h"
#include "bench/server/allow_list.h"
#include "bench/session/placement.h"
#include "bench/session/test_stream.h"

namespace fabscope::bench {

/// How a test is going, four times a second.
struct Progress {
  /// Above zero while the server is busy with others.
  std::uint64_t tests_ahead = 0;
  Duration elapsed{};
  /// Sent and received by this end.
  std::uint64_t bytes = 0, messages = 0;
};
using Watcher = std::function<void(const Progress&)>;
/// Called when a test is ready to start, which it may hold up.
using BeforeStart = std::function<void(model::TestResult&)>;

struct Session {
  [[nodiscard]] const Plan& plan() const { return job.plan; }
  [[nodiscard]] const Test& test() const { return job.plan.test(); }
  [[nodiscard]] model::TestEnd& me() const { return job.is_client ? result.client : result.server; }
  [[nodiscard]] model::TestEnd& peer() const { return job.is_client ? result.server : result.client; }

  Control& control;
  Job job;
  /// Gains this end's part as the test goes, so that a failure leaves all that was learnt.
  model::TestResult& result;
  /// The server's limit on a test that ends by count.
  Duration longest = kLongestTest;
  /// Only a server has it.
  const AllowList* allowed = nullptr;
  // Only a client has these.
  std::string server_name;
  Watcher watcher;
  std::function<bool()> interrupted;
  BeforeStart before_start;

  /// Of the control connection once the test runs. Setting up may have a longer one.
  Duration timeout{};
  /// Kept until the results have been exchanged, since the peer may still be using them.
  TestStreams test_streams;
  bool started = false;
  bool ended_early = false;
  std::unique_ptr<NumaPlacement> near_adapter;
};

// The steps, each of which may throw Abort.

/// These refuse a transport that this host lacks.
void check_transport(const Test& test);
void check_sockets(Transport transport);
void check_rdma();
/// These fill `test_streams`, ready to run.
void connect_sockets(Session& session);
void connect_rdma(Session& session);
/// Runs the test streams until the test is over, and counts what they did.
void supervise(Session& session);

/// Connects and supervises.
void measure(Session& session);

/// For a test in which nothing arrived for that long.
Failure silent_peer_failure(const Session& session, Duration length);

}  // namespace fabscope::bench
