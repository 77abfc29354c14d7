#include "bench/server/server.h"

#include <list>
#include <thread>

#include "base/text/units.h"
#include "bench/protocol/statistics.h"
#include "bench/rdma/ports.h"
#include "bench/server/queue_ticket.h"
#include "bench/session/machine.h"
#include "bench/session/session.h"

namespace fabscope::bench {
namespace {

struct ServerState {
  const ServerRules& rules;
  const Acceptor::Log& log;
  std::function<bool()> stop;
  std::atomic<bool> told_to_quit = false;
  QueueTicket::Queue queue;

  [[nodiscard]] bool closing() const { return told_to_quit || stop(); }
};

/// One client's connection, on a thread of its own.
class ClientSession {
 public:
  ClientSession(ServerState& state, Acceptor::Caller caller)
      : state_(state),
        request_(std::move(caller.request)),
        control_(std::move(caller.socket), "client", state.rules.wait_for_request) {
    control_.cancel_when([this] { return state_.closing(); });
    if (!caller.plan.empty()) control_.use_frames(caller.plan);
    result_.client.address = caller.address.text();
  }

  void run() {
    std::string outcome;
    try {
      outcome = converse();
    } catch (const Abort& abort) {
      outcome = (abort.from_peer ? "the client gave up: " : "") + abort.failure.cause;
      apologise(abort);
    } catch (const std::bad_alloc&) {
      outcome = "out of memory";
      apologise({{Failure::Kind::error, "serving the request", outcome}});
    }
    state_.log(fmt::format("{}: {}: {}", result_.client.address, result_.test, outcome));
  }

 private:
  Plan agree() {
    if (!control_.extended()) return from_request(request_);
    Plan plan = control_.receive<Plan>(Tag::plan, "the plan");
    control_.send(Tag::identity,
                  Identity{.end = result_.server,
                           .knows_gpus = true,
                           .knows_rails = true,
                           .ports = plan.wants_ports ? list_ports() : std::vector<ListedPort>()});
    return plan;
  }

  /// Stock qperf cannot be told to wait, so it learns why just before it would give up.
  void wait_for(const QueueTicket& ticket, Duration patience) {
    const Instant deadline = Clock::now() + (control_.extended() ? kLongestTest : patience - 300ms);
    for (std::uint64_t ahead = 1; ahead > 0;) {
      ahead = ticket.wait(100ms);
      control_.listen(Clock::now());
      control_.check_open("waiting for a turn");
      if (control_.extended()) control_.send(Tag::turn, ahead);
      if (ahead == 0 || Clock::now() < deadline) continue;
      give_up(Failure::Kind::refused, "waiting for a turn",
              fmt::format("refused: busy, with {} ahead", counted(ahead, "test")),
              "Wait longer with --timeout.");
    }
  }

  std::string converse() {
    Plan plan = agree();
    if (plan.test_number < all_tests().size()) result_.test = plan.test().name;
    if (auto permitted = permit(state_.rules, plan); !permitted)
      give_up(Failure::Kind::refused, "checking the request", std::move(permitted.error().message));
    const Shape shape = plan.test().shape;
    if (shape == Shape::conf) {
      control_.send(describe_host());
      return "answered";
    }
    if (plan.server.device.empty() && plan.server.port == 0) {
      plan.server.device = state_.rules.device;
      plan.server.port = state_.rules.device_port;
    }
    check_transport(plan.test());
    control_.set_timeout(std::min(plan.server.timeout, state_.rules.longest_timeout));
    const std::size_t together = shape == Shape::quit ? 1 : plan.group_size();
    const std::string group =
        fmt::format("{} {} {}", result_.client.address, plan.group.value_or(0), together);
    wait_for(ticket_.emplace(state_.queue, group, together), plan.server.timeout);
    if (shape == Shape::quit) {
      control_.send_bytes(as_bytes(wire::qperf::kBeforeTest));
      control_.expect(wire::qperf::kBeforeTest);
      state_.told_to_quit = true;
      control_.linger();
      return "obeyed";
    }

    Session& session = session_.emplace(Session{.control = control_,
                                                .job = {plan, false},
                                                .result = result_,
                                                .longest = state_.rules.longest_test,
                                                .allowed = &state_.rules.allowed});
    measure(session);
    report();
    control_.expect(wire::qperf::kAfterTest);
    for (const auto& test_stream : session.test_streams) test_stream->close();
    const model::TestEnd& me = result_.server;
    return fmt::format("received {} and sent {} in {}{}{}", counted(me.received.messages, "message"),
                       grouped(me.sent.messages), readable(me.cpu.real),
                       plan.group && me.port ? " on " + me.port->name() : "",
                       me.gpu ? ", with " + me.gpu->brief() : "");
  }

  void report() {
    if (!control_.extended()) return control_.send(to_statistics(result_.server));
    control_.send(Tag::report, Report{result_.server, result_.intervals});
  }

  void apologise(Abort abort) {
    if (abort.failure.kind == Failure::Kind::interrupted && !abort.from_peer)
      abort.failure = {Failure::Kind::error, abort.failure.step, "the server is stopping"};
    if (!abort.from_peer) control_.report(abort.failure);
    const bool has_report = session_ && session_->started && control_.extended();
    session_.reset();
    ticket_.reset();
    try {
      if (has_report) report();
    } catch (const Abort&) {
      return;  // The client has gone.
    }
    control_.linger();
  }

  ServerState& state_;
  wire::qperf::Request request_;
  Control control_;
  model::TestResult result_{.test = "request", .server = identify_host()};
  std::optional<QueueTicket> ticket_;
  /// Its sockets and buffers must go before the next test's turn comes.
  std::optional<Session> session_;
};

struct ClientThread {
  std::atomic<bool> gone = false;
  std::jthread thread;
};

}  // namespace

Result<> permit(const ServerRules& rules, const Plan& plan) {
  if (auto valid = validate(plan); !valid) return valid;
  if (plan.test().shape == Shape::quit && !rules.obey_quit)
    return fail("refused: this server obeys quit only if it was started with --allow-quit");
  if (plan.test().transport == Transport::none) return {};
  if (const std::uint64_t size = std::uint64_t{plan.wanted_size()} * plan.streams * plan.group_size();
      size > rules.largest_size) {
    return fail("refused: messages of {} bytes are over this server's limit of {} (--max-size)",
                grouped(size), grouped(rules.largest_size));
  }
  if (plan.duration > rules.longest_test) {
    return fail("refused: a test of {} is over this server's limit of {} (--max-time)",
                readable(plan.duration), readable(rules.longest_test));
  }
  return {};
}

void serve(Descriptor listener, const ServerRules& rules, const Acceptor::Log& log,
           const std::function<bool()>& stop) {
  ServerState state{rules, log, stop};
  std::list<ClientThread> clients;
  Acceptor acceptor(std::move(listener), rules.allowed, rules.wait_for_request, log);
  while (!state.closing()) {
    for (Acceptor::Caller& caller : acceptor.next()) {
      clients.remove_if([](const ClientThread& client) { return client.gone.load(); });
      if (clients.size() >= rules.max_clients) {
        acceptor.refuse(std::move(caller.socket), caller.address,
                        fmt::format("refused: the server already has {}", counted(clients.size(), "client")));
        continue;
      }
      ClientThread& client = clients.emplace_back();
      try {
        client.thread = std::jthread([&state, &client, taken = std::move(caller)]() mutable {
          leave_interrupts_to_other_threads();
          ClientSession(state, std::move(taken)).run();
          client.gone = true;
        });
      } catch (const std::system_error& error) {
        log("cannot start a thread: " + error.code().message());
        clients.pop_back();
      }
    }
  }
}

}  // namespace fabscope::bench
