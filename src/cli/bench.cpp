#include <unistd.h>

#include <cstdio>

#include "base/text/units.h"
#include "bench/acceptance.h"
#include "bench/client.h"
#include "bench/rails.h"
#include "bench/session/machine.h"
#include "cli/console.h"
#include "cli/test_options.h"
#include "report/link_test/link_test.h"
#include "verbs/scatter.h"

namespace fabscope::cli {
namespace {

/// On a terminal, one line of standard error that is written over and then rubbed out.
class TestProgress {
 public:
  TestProgress(const bench::Plan& plan, bool forced) : plan_(plan), forced_(forced) {}
  TestProgress(const TestProgress&) = delete;
  TestProgress& operator=(const TestProgress&) = delete;
  ~TestProgress() {
    if (drawn_) draw("");
  }

  void show(const bench::Progress& now) {
    std::string line = fmt::format("{}: ", plan_.test().name);
    if (now.tests_ahead > 0) {
      line += fmt::format("waiting for the server, which has {} ahead", counted(now.tests_ahead, "test"));
      if (terminal_ || !std::exchange(said_waiting_, true)) write(line);
      return;
    }
    if (!terminal_ && (!forced_ || now.elapsed - before_.elapsed < plan_.interval * 0.9)) return;
    const double seconds = in_seconds(now.elapsed - before_.elapsed);
    line += fmt::format("{:.1f} s", in_seconds(now.elapsed));
    if (plan_.duration > 0s) line += " of " + readable(plan_.duration);
    line +=
        ", " + (plan_.test().is_bandwidth()
                    ? report::bandwidth_text(
                          static_cast<double>(std::max(now.bytes, before_.bytes) - before_.bytes) / seconds)
                    : counted(now.messages, "message"));
    before_ = now;
    write(line);
  }

 private:
  void write(const std::string& line) { terminal_ ? draw(line) : Console::say(line); }
  void draw(const std::string& line) {
    drawn_ = true;
    static_cast<void>(std::fputs(("\r" + line + "\x1b[K").c_str(), stderr));
  }

  const bench::Plan& plan_;
  bool forced_;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool drawn_ = false, said_waiting_ = false;
  bench::Progress before_;
};

class Bench final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    std::string tests = "Tests:\n ";
    for (std::size_t column = 0; const bench::Test& test : bench::all_tests()) {
      if ((column += test.name.size() + 1) > 90) column = test.name.size() + 1, tests += "\n ";
      tests.append(" ").append(test.name);
    }
    return {"bench", "Measure bandwidth, latency and message rate to a host that runs 'serve' or qperf",
            tests +
                "\n\nExamples:\n"
                "  fabscope bench node7 rc_bw rc_lat\n"
                "  fabscope bench node7 rc_rdma_write_bw --size 1:1MiB --time 0.5\n"
                "  fabscope bench node7 rc_rdma_write_bw --device all --memory cuda --min-bandwidth 90%\n"
                "  fabscope bench node7 rc_bw rc_lat --min-bandwidth 93% --max-latency p99=5us --json\n\n"
                "Exits 0, 1 if a test failed or could not run, 2 on bad usage, or 4 if a limit was missed."};
  }

  std::vector<Option> options() override {
    std::vector<Option> options{{"HOST", "", "The server", &host_},
                                {"TEST", "", "One or more of those below", &tests_, {}, test_names()},
                                {"-p,--port", "PORT", "The server's control port (19765)",
                                 into(target_.port, count_from<std::uint16_t>(1, UINT16_MAX))}};
    test_options_.add_to(options);
    const ValueParser add_latency_limit = [this](const std::string& text) {
      return into(latency_limits_.emplace_back(), bench::LatencyLimit::parse)(text);
    };
    options.insert(
        options.end(),
        {{"--min-bandwidth", "RATE", "Exit 4 below this, on any rail: 90Gb/s, 11GB/s, or 95% of line rate",
          into(bandwidth_limit_, bench::BandwidthLimit::parse)},
         {"--max-latency", "[STAT=]TIME",
          "Exit 4 above this: 2us for the median, or p99=5us; may be repeated", add_latency_limit},
         {"--wait-server", "TIME", "For the server to start (1s)",
          into(target_.wait_to_connect, parse_duration)},
         {"--wait-turn", "TIME", "For a busy server (5m)", into(target_.wait_for_turn, parse_duration)},
         {"--progress", "", "Show progress even if standard error is not a terminal", &progress_}});
    format_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    const auto sweeps = plan();
    if (!sweeps) return refuse(sweeps.error().message);
    target_.host = host_.value_or("");
    verbs::ScatterToCompletion::prepare();
    for (const Sweep& sweep : *sweeps) {
      const bool is_on_rails = test_options_.has_rails() && sweep.front().test().is_rdma();
      if (!(is_on_rails ? measure_rails(sweep, console) : measure(sweep, console))) break;
    }
    if (format_.json()) report::write_bench_json(results_, rail_runs_, console.sink());
    return console.flush() ? conclude() : kFailure;
  }

 private:
  using Sweep = std::vector<bench::Plan>;
  using Kind = model::TestFailure::Kind;

  [[nodiscard]] Result<std::vector<Sweep>> plan() const {
    if (tests_.empty()) return fail("name a host, and then a test such as tcp_bw or rc_lat");
    std::vector<Sweep> sweeps;
    bool has_bandwidth = false;
    bool has_latency = false;
    for (const std::string& name : tests_) {
      auto sweep = test_options_.plans_for(name);
      if (!sweep) return fail(sweep.error());
      has_bandwidth |= sweep->front().test().is_bandwidth();
      has_latency |= sweep->front().test().shape == bench::Shape::latency;
      sweeps.push_back(std::move(*sweep));
    }
    if (bandwidth_limit_ && !has_bandwidth) return fail("--min-bandwidth needs a bandwidth test");
    if (!latency_limits_.empty() && !has_latency) return fail("--max-latency needs a latency test");
    return sweeps;
  }

  // These two are false if there is no point in further tests.
  bool measure(const Sweep& sweep, Console& console) {
    const std::size_t first = results_.size();
    for (const bench::Plan& plan : sweep) {
      TestProgress progress(plan, progress_);
      keep(bench::run_test(target_, plan, [&](const bench::Progress& now) { progress.show(now); }), plan,
           sweep);
      if (interrupted() || all_failed(1, Kind::unreachable) || all_failed(1, Kind::unsupported)) break;
    }
    const auto latest = std::span(results_).subspan(first);
    show(latest.size() == 1 ? report::test_text(latest[0], console.style())
                            : report::sweep_text(latest, console.style()),
         console);
    return !interrupted() && !all_failed(1, Kind::unreachable);
  }

  bool measure_rails(const Sweep& sweep, Console& console) {
    if (rails_.empty() && !find_rails(sweep.front(), console)) return false;
    for (const bench::Plan& plan : sweep) {
      const report::RailRun run{results_.size(), rails_.size()};
      {
        TestProgress progress(plan, progress_);
        const auto watcher = [&](const bench::Progress& now) { progress.show(now); };
        for (model::TestResult& result : bench::run_on_rails(target_, plan, rails_, watcher))
          keep(std::move(result), plan, sweep);
      }
      rail_runs_.push_back(run);
      show(report::rails_text(std::span(results_).subspan(run.first), console.style()), console);
      if (interrupted() || all_failed(run.count, Kind::unreachable)) return false;
      if (all_failed(run.count, Kind::unsupported)) break;
    }
    return true;
  }

  /// If they cannot be found, that is the result of the plan's test.
  bool find_rails(const bench::Plan& plan, Console& console) {
    const auto ours = test_options_.rails();
    const auto theirs = test_options_.remote_rails();
    for (std::size_t rail = 0; rail < theirs.size(); ++rail) rails_.push_back({ours[rail], theirs[rail]});
    if (!rails_.empty()) return true;
    auto found = bench::find_rails(target_, ours, plan.client.timeout);
    if (found) {
      rails_ = std::move(*found);
      return true;
    }
    keep({.test = std::string(plan.test().name),
          .started = std::chrono::system_clock::now(),
          .failure = found.error(),
          .client = bench::identify_host(),
          .server = {.host = target_.host}},
         plan, {plan});
    show(report::test_text(results_.back(), console.style()), console);
    return false;
  }

  void keep(model::TestResult result, const bench::Plan& plan, const Sweep& sweep) {
    if (bandwidth_limit_) bandwidth_limit_->apply(result);
    for (const bench::LatencyLimit& limit : latency_limits_) limit.apply(result);
    std::string title = result.test;
    if (sweep.size() > 1) title += fmt::format(" at {} B", grouped(plan.size.value_or(0)));
    if (!result.rail.empty()) title += " on " + result.rail;
    titles_.push_back(std::move(title));
    results_.push_back(std::move(result));
  }

  /// Of the latest `count` results.
  [[nodiscard]] bool all_failed(std::size_t count, Kind kind) const {
    return std::ranges::all_of(std::span(results_).last(count), [&](const model::TestResult& result) {
      return result.failure && result.failure->kind == kind;
    });
  }

  void show(const std::string& text, Console& console) {
    if (format_.json()) return;
    console.print((std::exchange(has_shown_, true) ? "\n" : "") + text);
    console.flush();
  }

  /// Standard output may be going to a file, so what went wrong is said once more in brief.
  [[nodiscard]] int conclude() const {
    int status = interrupted() ? kFailure : kSuccess;
    const bool repeat = format_.json() || isatty(STDOUT_FILENO) == 0;
    for (std::size_t index = 0; index < results_.size(); ++index) {
      const model::TestResult& result = results_[index];
      if (result.failure && repeat) Console::say(titles_[index] + ": " + result.failure->cause);
      for (const std::string& miss : result.missed) {
        if (repeat) Console::say(titles_[index] + ": " + miss);
      }
      if (result.failure) status = kFailure;
      if (!result.missed.empty() && status == kSuccess) status = kMissedThreshold;
    }
    return status;
  }

  std::optional<std::string> host_;
  std::vector<std::string> tests_;
  bench::Target target_{.wait_to_connect = 1s};
  TestOptions test_options_;
  std::optional<bench::BandwidthLimit> bandwidth_limit_;
  std::vector<bench::LatencyLimit> latency_limits_;
  bool progress_ = false;
  FormatOptions format_;
  bool has_shown_ = false;
  std::vector<bench::Rail> rails_;
  std::vector<report::RailRun> rail_runs_;
  std::vector<model::TestResult> results_;
  std::vector<std::string> titles_;  ///< of each result
};

const Registered<Bench> kBench;

}  // namespace
}  // namespace fabscope::cli
