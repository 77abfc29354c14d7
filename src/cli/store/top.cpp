#include <unistd.h>

#include <atomic>
#include <clocale>
#include <csignal>
#include <thread>

#include "base/os/interrupt.h"
#include "cli/console.h"
#include "cli/store/source_options.h"
#include "cli/store/store_path.h"
#include "monitor/recorder.h"
#include "monitor/top/screen.h"

namespace fabscope::cli {
namespace {

class Top final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"top", "Watch the ports with the most traffic, errors or congestion",
            "Examples:\n"
            "  fabscope top                               the live fabric\n"
            "  fabscope top --local --interval 0.5\n"
            "  fabscope top fabric.db --sort errors --at '2026-12-22 03:10'\n\n"
            "Keys: u, e and c sort by utilisation, errors and congestion. Up and Down choose a port, Enter "
            "shows its\n"
            "cable, and Esc goes back. Left and Right step in time, < and > leap, and n returns to the "
            "newest. q quits.\n\n"
            "Exits 0, 1 on failure, or 2 on bad usage."};
  }

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"PATH", "", "Follow a store, or the one in a directory or archive, and send nothing", &paths_},
        {"--store", "PATH", "The same as PATH", &store_},
        {"--at", "TIME", "Begin at this time of the store, or age such as 6h", into(at_, parse_past)},
        {"--sort",
         "WHAT",
         "utilisation (the default), errors or congestion",
         &sort_,
         {"utilisation", "utilization", "errors", "congestion"}},
        {"--interval", "SECONDS", "Time from one sweep to the next (default 2)",
         into(schedule_.interval, parse_sweep_interval)}};
    source_.add_to(options);
    return options;
  }

  int run(Console& /*console*/) override {
    const bool has_terminal = ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0;
    if (!has_terminal)
      return refuse("top needs a terminal; 'fabscope history --store FILE --top 20' prints a ranking");
    if (store_) paths_.push_back(*store_);
    if (at_ && paths_.empty()) return refuse("--at goes with --store");
    std::ignore = std::setlocale(LC_CTYPE, "");  // NOLINT(concurrency-mt-unsafe): there is one thread so far
    const Result<> shown = paths_.empty() ? show_live() : show_store();
    if (!shown) Console::say(shown.error().message);
    return shown ? kSuccess : kFailure;
  }

 private:
  [[nodiscard]] monitor::Viewer viewer_of(store::Location place) const {
    const monitor::Order other = sort_ == "errors" ? monitor::Order::errors : monitor::Order::utilisation;
    return {std::move(place), sort_ == "congestion" ? monitor::Order::congestion : other, at_};
  }

  Result<> show_store() const {
    const Result<importers::Stores> stores = find_one_store(paths_);
    if (!stores) return fail(stores.error());
    const std::string& name = stores->files.front().file.name;
    const Result<importers::StorePath> placed = stores->place(stores->files.front());
    if (!placed) return fail("{}: {}", name, placed.error().message);
    // A temporary copy is removed when the terminal is closed, too.
    if (placed->copy) std::ignore = std::signal(SIGHUP, [](int /*signal*/) { interrupt(); });
    monitor::Viewer viewer = viewer_of({placed->path});
    if (const Result<> read = viewer.refresh(); !read) return fail("{}: {}", name, read.error().message);
    return show_on_terminal(viewer, [] { return std::string(); }, [] { return false; });
  }

  /// Records into memory on another thread, so that keys work during a sweep.
  Result<> show_live() const {
    monitor::Viewer viewer = viewer_of(store::Location::in_memory());
    const auto source = source_.make();
    auto writer =
        source ? store::Writer::open(store::Location::in_memory(), (*source)->kind(), retention_in_memory())
               : fail(source.error());
    if (!writer) return fail(writer.error());
    std::mutex mutex;
    std::string trouble;
    std::atomic<bool> gave_up = false;
    const auto set_trouble = [&](const std::string& text) {
      const std::scoped_lock lock(mutex);
      trouble = text;
    };
    const auto notice = [&] {
      const std::scoped_lock lock(mutex);
      return trouble;
    };
    std::thread recording([&] {
      leave_interrupts_to_other_threads();
      monitor::Recorder(**source, std::move(*writer), store::Location::in_memory(), nullptr, schedule_,
                        {[&](const auto& /*note*/) { set_trouble(""); }, set_trouble, true})
          .run();
      gave_up = !interrupted();
    });
    const Result<> shown = show_on_terminal(viewer, notice, [&] { return gave_up.load(); });
    interrupt();
    recording.join();
    return gave_up ? fail(Error{trouble}) : shown;
  }

  std::vector<std::string> paths_;
  std::optional<std::string> store_;
  std::optional<Time> at_;
  std::optional<std::string> sort_;
  monitor::Schedule schedule_{.interval = 2s};
  SourceOptions source_;
};

const Registered<Top> kTop;

}  // namespace
}  // namespace fabscope::cli
