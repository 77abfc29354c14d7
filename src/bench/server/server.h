// Serves fabscope and stock qperf alike.
#pragma once

#include "base/os/interrupt.h"
#include "bench/protocol/plan.h"
#include "bench/server/acceptor.h"

namespace fabscope::bench {

struct ServerRules {
  AllowList allowed = AllowList::by_default();
  /// For a client that names none.
  std::string device;
  std::uint32_t device_port = 0;
  bool obey_quit = false;
  /// Of one message from each stream of each rail together.
  std::uint64_t largest_size = std::uint64_t{256} << 20;
  Duration longest_test = 1h;
  /// With a request made: one running, and the rest waiting.
  std::size_t max_clients = 64;
  Duration wait_for_request = 5s;
  /// A client chooses the timeout of its own test, up to this.
  Duration longest_timeout = 30s;
};

/// Refuses a plan that is not valid, or that the rules forbid.
Result<> permit(const ServerRules& rules, const Plan& plan);

/// Serves on a socket from `Acceptor::listen_on` until `stop` is true or an obeyed `quit` comes. Tests run
/// one at a time, in order of arrival, so that none spoils another's figures; the rails of one test run
/// together. `stop` and `log` are called from several threads.
void serve(Descriptor listener, const ServerRules& rules, const Acceptor::Log& log,
           const std::function<bool()>& stop = interrupted);

}  // namespace fabscope::bench
