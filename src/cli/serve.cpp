#include "bench/server/server.h"
#include "bench/server/unprivileged.h"
#include "cli/command.h"
#include "cli/console.h"

namespace fabscope::cli {
namespace {

class Serve final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"serve", "Answer the tests of 'fabscope bench' and of qperf",
            "Tests run one at a time, in order of arrival. Each is logged on standard error.\n\n"
            "Examples:\n"
            "  fabscope serve --allow 10.0.0.0/16\n"
            "  fabscope serve --allow default,203.0.113.0/24\n"
            "  fabscope serve --bind 10.0.3.7 --port 4000 --max-time 1m\n\n"
            "Exits 0 when stopped, 1 if it cannot listen or change user, or 2 on bad usage."};
  }

  std::vector<Option> options() override {
    const ValueParser allow = [this](const std::string& list) {
      if (!std::exchange(has_list_, true)) rules_.allowed = {};
      return rules_.allowed.add(list);
    };
    return {
        {"-p,--port", "PORT", "The control port (19765); 0 takes any that is free",
         into(port_, count_from<std::uint16_t>(0, UINT16_MAX))},
        {"--bind", "ADDRESS", "Listen only there, and not on every address", &address_},
        {"--allow", "NETWORK,...",
         "Serve only these addresses or networks; 'default' is loopback, private ranges and this host's "
         "subnets, and 'any' is everyone",
         allow},
        {"--user", "NAME", "The user that root switches to once it listens (who ran sudo, or nobody)",
         &user_},
        {"--allow-quit", "", "Stop when a client runs the test 'quit'", &rules_.obey_quit},
        {"-d,--device", "NAME[:PORT]", "The RDMA port for a client that names none",
         into(device_, parse_device)},
        {"--max-size", "SIZE", "The largest message, times the streams and rails (256MiB; at most 1GiB)",
         into(rules_.largest_size, parse_size)},
        {"--max-time", "TIME", "The longest test (1h; at most 7d)",
         into(rules_.longest_test, parse_duration)},
        {"--max-clients", "N", "How many may run or wait at once (64)",
         into(rules_.max_clients, count_from<std::size_t>(1, 512))},
    };
  }

  int run(Console& /*console*/) override {
    auto listener = bench::Acceptor::listen_on(address_.value_or(""), port_);
    if (!listener) {
      Console::say(listener.error().message);
      return kFailure;
    }
    const auto say = [](const std::string& line) { Console::say(line); };
    if (const Result<> dropped = bench::give_up_root(user_, say); !dropped) {
      say(dropped.error().message);
      return kFailure;
    }
    const auto local = bench::SocketAddress::local_of(*listener);
    Console::say(
        fmt::format("listening on {} port {}", address_ ? local.text() : "every address,", local.port()));
    rules_.device = device_.name;
    rules_.device_port = device_.port.value_or(0);
    bench::serve(std::move(*listener), rules_, say);
    return kSuccess;
  }

 private:
  std::uint16_t port_ = wire::qperf::kPort;
  std::optional<std::string> address_;
  std::optional<std::string> user_;
  bool has_list_ = false;
  DeviceChoice device_;
  bench::ServerRules rules_;
};

const Registered<Serve> kServe;

}  // namespace
}  // namespace fabscope::cli
