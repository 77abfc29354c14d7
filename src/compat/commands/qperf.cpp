// The drop-in for qperf. Like qperf, it writes its own errors to standard output, and the server's to
// standard error.
#include <unistd.h>

#include <cstdio>

#include "base/text/text.h"
#include "bench/client.h"
#include "bench/server/server.h"
#include "bench/server/unprivileged.h"
#include "cli/command.h"
#include "cli/console.h"
#include "compat/qperf/help.h"
#include "compat/qperf/options.h"
#include "compat/qperf/text.h"

namespace fabscope::cli {
namespace {

class Qperf {
 public:
  explicit Qperf(Console& console) : console_(console) {}

  int run(std::span<const std::string> words) {
    bool named_test = false;
    while (!words.empty() && !ended_) {
      const std::string& word = words.front();
      if (word.starts_with('-')) {
        take_option(words);
        continue;
      }
      words = words.subspan(1);
      options_.for_client = true;
      const bench::Test* test = bench::find_test(word);
      if (options_.host.empty()) {
        options_.host = word;
      } else if (test == nullptr) {
        give_up(word + ": bad test; try: qperf --help tests");
      } else {
        named_test = true;
        loop(*test);
      }
    }
    if (!ended_ && !options_.for_client) serve();
    if (!ended_ && !named_test) say_what_is_missing();
    return console_.flush() && !failed_ ? kSuccess : kFailure;
  }

 private:
  using Kind = model::TestFailure::Kind;

  static std::string safe_for(int descriptor, const std::string& line) {
    return isatty(descriptor) != 0 ? printable(line) : line;
  }

  void print_line(const std::string& line) {
    console_.print(safe_for(STDOUT_FILENO, line) + '\n');
    console_.flush();
  }

  void give_up(const std::string& line) {
    print_line(line);
    failed_ = ended_ = true;
  }

  void say_what_is_missing() {
    if (options_.host.empty()) {
      print_line("you used a client-only option but did not specify the server name.");
      return give_up("Do you want to be a client or server?");
    }
    give_up(bench::find_test(options_.host) != nullptr ? "must specify host name first; try: qperf --help"
                                                       : "must specify a test type; try: qperf --help");
  }

  void take_option(std::span<const std::string>& words) {
    if (const auto current = compat::QperfOptions::renamed(words[0]))
      print_line(fmt::format("warning: obsolete option: {}; use {} instead", words[0], *current));
    if (const Result<> taken = options_.take(words); !taken) return give_up(taken.error().message);
    ended_ = options_.wants_version || options_.help_topic;
    if (options_.wants_version) print_line("qperf 0.4.11");
    if (!options_.help_topic) return;
    const std::string topic = *options_.help_topic;
    if (const auto help = compat::qperf_help(topic)) return console_.print(*help);
    give_up(fmt::format("cannot find help category {}; try: qperf --help categories", topic));
  }

  /// The last loop turns fastest.
  void loop(const bench::Test& test) {
    const std::vector<compat::QperfOptions::Loop> loops = options_.loops;
    std::vector<std::uint64_t> values;
    for (const auto& each : loops) {
      if (each.first > each.last) return;
      values.push_back(each.first);
    }
    for (std::size_t turning = 1; turning > 0 && !ended_;) {
      for (std::size_t index = 0; index < loops.size() && !ended_; ++index) {
        const std::array option{loops[index].option, std::to_string(values[index])};
        std::span<const std::string> words = option;
        take_option(words);
      }
      if (ended_ || !run_one(test)) return;
      for (turning = loops.size(); turning > 0; --turning) {
        const auto& each = loops[turning - 1];
        std::uint64_t& value = values[turning - 1];
        value = each.multiplies ? value * each.step : value + each.step;
        if (value <= each.last) break;
        value = each.first;
      }
    }
  }

  /// False if the transport is lacking.
  bool run_one(const bench::Test& test) {
    print_line(std::string(test.name) + ':');
    for (const std::string& option : options_.unused_after(test)) {
      if (test.shape != bench::Shape::conf)
        print_line(fmt::format("warning: {} set but not used in test {}", option, test.name));
    }
    const bench::Target target{options_.host, options_.listen_port,
                               std::chrono::seconds(options_.wait_seconds)};
    const model::TestResult result = bench::run_test(target, options_.plan_for(test));
    const compat::QperfStyle style{options_.precision,   options_.bits,      options_.unify_units,
                                   options_.unify_nodes, options_.debug,     options_.statistics,
                                   options_.times,       options_.parameters};
    for (const std::string& line :
         compat::qperf_lines(result, test.is_lossy(), parameters_of(test, result), style))
      print_line(line);
    ended_ = test.shape == bench::Shape::quit;
    if (!result.failure) return true;
    explain(result, *result.failure);
    return result.failure->kind != Kind::unsupported;
  }

  void explain(const model::TestResult& result, const model::TestFailure& failure) {
    // qperf takes a test in which nothing arrived for a success, with figures of zero.
    const bool only_zeros = result.measured && failure.kind == Kind::silent;
    failed_ |= !only_zeros;
    ended_ |= !only_zeros && failure.kind != Kind::unsupported;
    if (failure.on_server) {
      const std::string line = "server: " + safe_for(STDERR_FILENO, failure.cause) + '\n';
      static_cast<void>(std::fputs(line.c_str(), stderr));
    } else if (failure.kind == Kind::unreachable || only_zeros) {
      if (!only_zeros) print_line(options_.host + ": failed to connect");
      Console::say(failure.cause);
    } else {
      print_line(failure.cause);
    }
    if (result.client.port) Console::say("from " + result.client.text() + " to " + result.server.text());
    if (!failure.advice.empty()) Console::say(failure.advice);
  }

  [[nodiscard]] std::vector<compat::QperfParameter> parameters_of(const bench::Test& test,
                                                                  const model::TestResult& result) const {
    std::array ends = options_.settings_for(test);
    for (wire::qperf::Settings& end : ends) {
      if (test.transport != bench::Transport::ud) end.mtu_size = result.path_mtu.value_or(end.mtu_size);
      if (!test.is_atomic()) end.msg_size = static_cast<std::uint32_t>(result.message_bytes);
    }
    std::vector<compat::QperfParameter> parameters;
    for (const compat::QperfSetting& setting : compat::qperf_settings()) {
      const unsigned needed = options_.is_set(setting) ? 1 : 2;
      if (options_.parameters < needed || setting.shown_as.empty() || !options_.uses(test, setting)) continue;
      const auto of = [&](std::string_view prefix, const wire::qperf::Settings& end) {
        return compat::QperfParameter{fmt::format("{}{}", prefix, setting.shown_as),
                                      static_cast<compat::QperfParameter::Unit>(setting.value),
                                      setting.number != nullptr ? end.*setting.number : 0,
                                      setting.text != nullptr ? end.*setting.text : ""};
      };
      const compat::QperfParameter local = of("loc_", ends[0]);
      const compat::QperfParameter remote = of("rem_", ends[1]);
      if (local.number == remote.number && local.text == remote.text) {
        parameters.push_back(of("", ends[0]));
      } else {
        parameters.insert(parameters.end(), {local, remote});
      }
    }
    return parameters;
  }

  void serve() {
    auto listener = bench::Acceptor::listen_on("", options_.listen_port);
    if (!listener) {
      Console::say(listener.error().message);
      return give_up("unable to bind to listen port");
    }
    const auto warn = [](const std::string& line) { Console::say(line); };
    if (const Result<> dropped = bench::give_up_root(options_.user, warn); !dropped)
      return give_up(dropped.error().message);
    const bench::ServerRules rules{
        .allowed = options_.allowed.value_or(bench::AllowList::by_default()),
        .obey_quit = true,
        .largest_size = bench::kLargestSize,
        .longest_test = std::chrono::days(1),
        .wait_for_request = options_.plan_for(bench::all_tests().front()).client.timeout};
    bench::serve(std::move(*listener), rules, [debug = options_.debug](const std::string& line) {
      if (debug) Console::say(line);
    });
    ended_ = true;
  }

  Console& console_;
  compat::QperfOptions options_;
  bool failed_ = false;
  bool ended_ = false;
};

int run_qperf(const std::vector<std::string>& arguments, Console& console) {
  return Qperf(console).run(arguments);
}

const RegisteredDropIn kQperf({"qperf", "Stand in for qperf, as client or server", run_qperf});

}  // namespace
}  // namespace fabscope::cli
