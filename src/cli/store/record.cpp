#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/text/moment.h"
#include "cli/check/expected_down.h"
#include "cli/check/policy_options.h"
#include "cli/console.h"
#include "cli/store/source_options.h"
#include "importers/topologies.h"
#include "monitor/recorder.h"

namespace fabscope::cli {
namespace {

Result<std::uint64_t> parse_store_size(std::string_view text) {
  Result<std::uint64_t> size = parse_size(text);
  if (size && *size < 1'000'000) return fail("'{}' is less than 1MB", text);
  return size;
}

class Record final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"record", "Keep the history of every port's counters, and serve it to Prometheus",
            "Examples:\n"
            "  fabscope record --store /var/lib/fabscope/fabric.db\n"
            "  fabscope record --store fabric.db --listen 9687 --quiet\n"
            "  fabscope record --local --textfile /var/lib/prometheus/node-exporter/fabscope.prom\n"
            "  fabscope record --store hosts.db --sysfs /mnt/gpu1/sys --sysfs /mnt/gpu2/sys\n"
            "  fabscope record --store burst.db --interval 0.2 --count 300\n\n"
            "A sweep is on the disk by the time that its line is printed.\n"
            "The store remembers --keep, --max-size and --merge-after until they are given again.\n"
            "Exits 0, 1 if any sweep was lost, or 2 on bad usage."};
  }

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"--store", "FILE", "The store, which is made if it is missing", &store_},
        {"--interval", "SECONDS", "Time from one sweep to the next (default 10)",
         into(schedule_.interval, parse_sweep_interval)},
        {"--count", "N", "Stop after so many sweeps",
         into(schedule_.count, count_from<std::uint64_t>(1, UINT64_MAX))},
        {"--keep", "AGE", "Drop sweeps older than this, such as 30d, 6mo or 1y (default: as before, or 90d)",
         into(retention_.keep, parse_age)},
        {"--max-size", "SIZE",
         "Merge and drop the oldest sweeps to stay under this (default: as before, or 10GB)",
         into(retention_.max_bytes, parse_store_size)},
        {"--merge-after", "AGE", "Merge each 32 sweeps older than this into one (default: as before, or 1d)",
         into(retention_.merge_after, parse_age)},
        {"--rediscover", "SECONDS",
         "Read the topology and routes this often, even with no sign of change (default 10m)",
         into(schedule_.rediscover, parse_sweep_interval)},
        {"--listen", "[ADDRESS:]PORT", "Serve /metrics, on loopback unless an address is given",
         into(listen_, monitor::ListenAddress::parse)},
        {"--textfile", "FILE", "Write the metrics there after each sweep", &textfile_},
        {"--baseline", "FILE",
         "For the metrics' findings: an earlier topology or a cabling plan; repeat it for more", &baselines_},
        {"-q,--quiet", "", "Print only what changed, and no line for each sweep", &quiet_}};
    policy_.add_to(options);
    expected_down_.add_to(options);
    format_.add_to(options);
    source_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    if (store_ == "-" || (!store_ && !listen_ && !textfile_))
      return refuse("give --store FILE, --listen PORT or --textfile FILE");
    const Result<bool> whole = record(console);
    if (whole) return *whole ? kSuccess : kFailure;
    Console::say(whole.error().message);
    replace_textfile_by_failure();
    return kFailure;
  }

 private:
  [[nodiscard]] store::Location store_place() const {
    return store_ ? store::Location{*store_} : store::Location::in_memory();
  }

  /// An earlier run's status must not stand for this one's. A recorder that is still at work keeps its file.
  void replace_textfile_by_failure() const {
    std::error_code missing;
    if (!textfile_ || *textfile_ == "-" || !std::filesystem::is_regular_file(*textfile_, missing) ||
        (store_ && store::is_being_recorded(*store_)))
      return;
    // It may be the textfile that is at fault, which has been said.
    std::ignore = monitor::Exporter(nullptr, textfile_, store_place(), {})
                      .publish_failure({.interval = schedule_.interval, .sweep_failures = 1});
  }

  Result<bool> record(Console& console) {
    // Past a limit on file size a write must fail, as on a full disk, and not end the process.
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    const store::Location place = store_place();
    const auto source = source_.make();
    auto exporter = source ? make_exporter(place, (*source)->kind()) : fail(source.error());
    if (!exporter) return fail(exporter.error());
    auto writer = store::Writer::open(place, (*source)->kind(), store_ ? retention_ : retention_in_memory());
    if (!writer) return fail("{}: {}", place.path, writer.error().message);
    if (const Result<> usable = *exporter ? (*exporter)->check_textfile() : Result<>(); !usable)
      return fail(usable.error());

    const auto stored = [&](const report::SweepNote& note) {
      if (textfile_ == "-" || (quiet_ && note.events.empty()) || !is_output_ready()) return;
      console.print(format_.json()
                        ? report::sweep_json(note)
                        : report::events_text(note.events) + (quiet_ ? "" : report::sweep_text(note)));
      console.flush();
    };
    const auto trouble = [](const std::string& text) { Console::say(text); };
    return monitor::Recorder(**source, std::move(*writer), place, exporter->get(), schedule_,
                             {stored, trouble})
        .run();
  }

  /// A reader that has left, or that waits for its user, must not hold up the sweeps.
  bool is_output_ready() {
    pollfd output{STDOUT_FILENO, POLLOUT, 0};
    // Only a signal makes it fail, and the line of a sweep that was stored is still wanted then.
    if (::poll(&output, 1, 0) < 0 || output.revents == POLLOUT) return true;
    if (!std::exchange(has_left_out_lines_, true))
      Console::say("nobody is reading standard output, so lines are left out; recording goes on");
    return false;
  }

  [[nodiscard]] Result<monitor::Expectations> read_expectations(const std::string& source_kind) const {
    Result<model::Policy> policy = policy_.read();
    const auto refresh = [this](model::Policy& stated) { return expected_down_.read_into(stated); };
    if (const Result<> read = policy ? refresh(*policy) : fail(policy.error()); !read)
      return fail(read.error());
    monitor::Expectations expected{std::move(*policy), std::nullopt, refresh};
    if (baselines_.empty()) return expected;
    if (source_kind != "fabric")
      return fail("--baseline is a fabric's; for this machine's ports, give --expect");
    topology::Contents& baseline = expected.baseline.emplace();
    std::vector<model::Problem> problems;
    importers::read_topologies(baselines_, baseline, problems, importers::Purpose::baseline);
    if (Console::say(problems)) return fail("a baseline that is read only in part would hide faults");
    if (baseline.fabrics.empty() && baseline.plan.empty())
      return fail("{}: holds no topology", baselines_.front());
    return expected;
  }

  /// Null if nobody wants metrics.
  [[nodiscard]] Result<std::unique_ptr<monitor::Exporter>> make_exporter(
      const store::Location& place, const std::string& source_kind) const {
    Result<monitor::Expectations> expected = read_expectations(source_kind);
    if (!expected) return fail(expected.error());
    if (!listen_ && !textfile_) return nullptr;
    auto server = listen_ ? monitor::MetricsServer::start(*listen_) : nullptr;
    if (!server) return fail(server.error());
    if (*server) Console::say(fmt::format("serving http://{}/metrics", (*server)->address().text()));
    return std::make_unique<monitor::Exporter>(std::move(*server), textfile_, place, std::move(*expected));
  }

  std::optional<std::string> store_;
  monitor::Schedule schedule_;
  store::RetentionChoice retention_;
  std::optional<monitor::ListenAddress> listen_;
  std::optional<std::string> textfile_;
  bool quiet_ = false;
  bool has_left_out_lines_ = false;
  std::vector<std::string> baselines_;
  PolicyOptions policy_;
  ExpectedDownOption expected_down_;
  FormatOptions format_;
  SourceOptions source_;
};

const Registered<Record> kRecord;

}  // namespace
}  // namespace fabscope::cli
