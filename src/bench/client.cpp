#include "bench/client.h"

#include <thread>

#include "base/text/units.h"
#include "bench/protocol/statistics.h"
#include "bench/rdma/gpu_choice.h"
#include "bench/session/machine.h"

namespace fabscope::bench {
namespace {

constexpr std::string_view kReaching = "connecting to the server";

Descriptor reach(const Target& target, Duration timeout, const std::function<bool()>& stop) {
  const auto addresses = SocketAddress::resolve(target.host);
  if (!addresses) give_up(Failure::Kind::unreachable, kReaching, addresses.error().message);
  const Instant deadline = Clock::now() + target.wait_to_connect;
  for (;; std::this_thread::sleep_for(50ms)) {
    std::string cause;
    for (const SocketAddress& address : *addresses) {
      Descriptor socket(::socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
      if (socket && connect_by(socket, address.with_port(target.port), Clock::now() + timeout)) return socket;
      // An address of a family that this host lacks says least.
      if (cause.empty() || (errno != EAFNOSUPPORT && errno != EADDRNOTAVAIL)) cause = errno_text();
    }
    if (stop()) give_up(Failure::Kind::interrupted, kReaching, "interrupted");
    if (Clock::now() >= deadline) {
      give_up(Failure::Kind::unreachable, kReaching,
              fmt::format("{} port {}: {}", target.host, target.port, cause),
              "Start 'fabscope serve' or qperf there, and check for a firewall.");
    }
  }
}

/// Makes the request, and refuses a server that would quietly run another test. Stock qperf has an empty
/// identity.
Identity greet(Control& control, const Plan& plan, model::TestEnd& server) {
  wire::qperf::Request request = to_request(plan);
  request.version.patch = kOffer;
  control.send(request);
  control.learn_answer();
  Identity identity;
  if (control.extended()) {
    control.send(Tag::plan, plan);
    identity = control.receive<Identity>(Tag::identity, "the server's name");
    server.host = identity.end.host;
    server.version = identity.end.version;
  }
  const auto refuse = [&](std::string_view feature) {
    give_up(Failure::Kind::unsupported, "agreeing on the test",
            fmt::format("the server is {}, which cannot do {}",
                        control.extended() ? "an older fabscope" : "stock qperf", feature),
            "Run 'fabscope serve' of this version there.");
  };
  if (plan.uses_gpu() && plan.test().is_rdma() && !identity.knows_gpus) refuse("tests with GPU memory");
  if ((plan.group || plan.wants_ports) && !identity.knows_rails) refuse("several rails at once");
  return identity;
}

void wait_for_turn(Session& session, Duration limit) {
  const Instant start = Clock::now();
  while (const auto ahead = session.control.receive<std::uint64_t>(Tag::turn, "a turn")) {
    const Duration waited = Clock::now() - start;
    if (session.watcher) session.watcher({.tests_ahead = ahead, .elapsed = waited});
    if (waited < limit) continue;
    give_up(Failure::Kind::refused, "waiting for a turn",
            fmt::format("the server still had {} ahead after {}", counted(ahead, "test"), readable(limit)));
  }
}

/// The request has gone, and qperf is already following it.
void adapt_to_qperf(Session& session) {
  Plan& plan = session.job.plan;
  const Test& test = session.test();
  const auto needs_fabscope = [](std::string_view feature) {
    give_up(Failure::Kind::unsupported, "agreeing on the test",
            fmt::format("the server is stock qperf, which cannot do {}", feature),
            "Run 'fabscope serve' there.");
  };
  if (plan.streams > 1) needs_fabscope("several streams");
  if (plan.verify && !test.is_atomic()) needs_fabscope("payload verification");
  if (plan.server.gid_index) needs_fabscope("GIDs");
  if (plan.pkey && test.is_rdma()) needs_fabscope("--pkey");
  // Elsewhere only the server knows when the last message has arrived, and qperf does not look.
  const bool can_count = test.counted_by_qperf() || test.shape == Shape::latency || test.is_one_sided();
  if (plan.count != 0 && !can_count) {
    if (plan.duration == 0s) needs_fabscope(fmt::format("{} by count", test.name));
    plan.count = 0;
    session.result.notes.emplace_back(
        "Stock qperf cannot end this test by count, so it ran for its whole time.");
  }
  if (const Duration whole = std::chrono::ceil<std::chrono::seconds>(plan.duration); whole != plan.duration) {
    plan.duration = whole;
    session.result.notes.push_back(
        fmt::format("Stock qperf counts whole seconds, so the test took {}.", readable(whole)));
  }
}

void take_report(Session& session) {
  Report report = session.control.receive<Report>(Tag::report, "the results");
  report.end.address = session.peer().address;
  session.peer() = std::move(report.end);
  merge_intervals(session.result.intervals, report.intervals);
}

void take_statistics(Session& session) {
  Control& control = session.control;
  const Plan& plan = session.plan();
  // The urgent byte must not come when qperf has already finished: it would take that for an error.
  const Duration left = plan.duration == 0s ? Duration::max() : plan.duration - session.me().cpu.real;
  if (left > 500ms) {
    const bool ends_by_itself = plan.test().counted_by_qperf() && !session.ended_early;
    const Instant due = Clock::now() + (ends_by_itself ? 300ms : 2ms);
    while (!control.has_message() && Clock::now() < due) control.listen(due);
    if (!control.has_message()) control.send_finished();
  }
  if (!read_statistics(control.receive<wire::qperf::Statistics>("the results"), session.peer()))
    give_up("reading the results", "the server's times are nonsense");
  // Its clock ticks every 10 ms, and it may have waited for messages that were lost.
  if (plan.count != 0) session.peer().sent.time = session.peer().received.time = 0s;
}

void judge(Session& session) {
  model::TestResult& result = session.result;
  add_figures(session.test(), result, session.plan().warm_up);
  result.measured = true;
  result.verified = session.plan().verify || session.test().always_verifies();
  const std::uint64_t corrupt = result.client.corrupt_messages + result.server.corrupt_messages;
  const bool latency = session.test().shape == Shape::latency;
  if (corrupt > 0) {
    result.failure = {Failure::Kind::corrupt, "verifying the payload",
                      fmt::format("{} of {} arrived damaged", grouped(corrupt),
                                  counted(result.received_messages(), "message")),
                      "The link's checksums did not catch it: suspect memory, PCIe, an adapter or a switch.",
                      result.client.corrupt_messages == 0};
  } else if (session.ended_early) {
    result.failure = {Failure::Kind::interrupted, "running the test", "interrupted"};
  } else if ((latency ? result.client.received.bytes + result.client.received.messages
                      : result.client.received.bytes + result.server.received.bytes +
                            result.received_messages()) == 0) {
    result.failure = silent_peer_failure(session, result.client.cpu.real);
  } else if (latency && !result.latency) {
    result.failure = {Failure::Kind::error, "running the test",
                      "no round trip was completed after the warm-up",
                      "Run for longer, or with a shorter --warm-up."};
  }
}

model::HostSummary to_summary(const wire::qperf::Configuration& configuration) {
  return {configuration.node, configuration.cpu, configuration.os, configuration.qperf};
}

void converse(Session& session, const Target& target) {
  Control& control = session.control;
  greet(control, session.plan(), session.peer());
  const Shape shape = session.test().shape;
  if (shape == Shape::conf) {
    session.peer().summary = to_summary(control.receive<wire::qperf::Configuration>("the configuration"));
    session.me().summary = to_summary(describe_host());
    return;
  }
  if (control.extended()) wait_for_turn(session, target.wait_for_turn);
  if (shape == Shape::quit) {
    control.send_bytes(as_bytes(wire::qperf::kBeforeTest));
    return control.expect(wire::qperf::kBeforeTest);
  }

  if (!control.extended()) adapt_to_qperf(session);
  measure(session);
  control.extended() ? take_report(session) : take_statistics(session);
  control.send_bytes(as_bytes(wire::qperf::kAfterTest));
  for (const auto& test_stream : session.test_streams) test_stream->close();
  judge(session);
}

/// A fabscope still reports on a test that failed, and its counters may hold the reason.
void salvage_report(Session& session) {
  session.control.set_timeout(1s);
  const Instant deadline = Clock::now() + 1s;
  for (int frames = 0; frames < 3 && Clock::now() < deadline; ++frames) {
    try {
      return take_report(session);
    } catch (const Abort&) {
      // Its own failure and its last word on the traffic may come first.
      continue;
    }
  }
}

}  // namespace

model::TestResult run_test(const Target& target, const Plan& plan, const Watcher& watcher,
                           const std::function<bool()>& stop, const BeforeStart& before_start) {
  model::TestResult result{.started = std::chrono::system_clock::now(),
                           .streams = plan.streams,
                           .client = identify_host(),
                           .server = {.host = target.host}};
  std::optional<Control> control;
  std::optional<Session> session;
  try {
    need(validate(plan), "checking the plan");
    result.test = plan.test().name;
    result.message_bytes = plan.test().is_atomic() ? 8 : plan.wanted_size();
    check_transport(plan.test());
    if (plan.client.memory.is_gpu() && plan.test().is_rdma()) check_gpus(plan.client.memory);
    control.emplace(reach(target, plan.client.timeout, stop), "server", plan.client.timeout)
        .cancel_when(stop);
    result.client.address = control->local().text();
    result.server.address = control->remote().text();
    converse(session.emplace(Session{.control = *control,
                                     .job = {plan, true},
                                     .result = result,
                                     .server_name = target.host,
                                     .watcher = watcher,
                                     .interrupted = stop,
                                     .before_start = before_start}),
             target);
  } catch (const Abort& abort) {
    result.failure = abort.failure;
    result.failure->on_server = abort.from_peer;
    if (!session) return result;
    if (!abort.from_peer) session->control.report(abort.failure);
    if (session->started && session->control.extended()) salvage_report(*session);
    if (!abort.from_peer) session->control.linger();
  }
  return result;
}

tl::expected<std::vector<ListedPort>, Failure> ask_for_ports(const Target& target, Duration timeout) {
  try {
    Control control(reach(target, timeout, interrupted), "server", timeout);
    control.cancel_when(interrupted);
    model::TestEnd server;
    Identity identity =
        greet(control, {.test_number = find_test("conf")->number(), .wants_ports = true}, server);
    control.receive<wire::qperf::Configuration>("the configuration");
    return std::move(identity.ports);
  } catch (Abort& abort) {
    abort.failure.on_server = abort.from_peer;
    return tl::unexpected(std::move(abort.failure));
  }
}

}  // namespace fabscope::bench
