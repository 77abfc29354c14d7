#include "importers/nccl_tests/log.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "base/text/text.h"
#include "base/text/units.h"
#include "importers/nccl_tests/table.h"

namespace fabscope::importers::nccl {
namespace {

using Outcome = model::PairResult::Outcome;

constexpr std::size_t kMaxRunsInAFile = 1'000'000;

/// What has been read of a run that has not ended.
struct OpenRun {
  struct Host {
    unsigned gpus = 0;
    std::string model;
  };

  void add(Rank rank) {
    Host& host = hosts[std::string(rank.host)];
    if (host.gpus++ == 0) host.model = std::move(rank.gpu);
    if (first_host_of_group.try_emplace(rank.group, rank.host).first->second != rank.host) leaves_host = true;
  }

  /// One failure makes the other ranks fail, so the first counts. A GPU's is never the effect of another.
  void add(Failure seen, std::uint64_t line) {
    if (failure && (failure->type == Failure::Type::gpu || seen.type != Failure::Type::gpu)) return;
    // In the middle of a row, the host's name is joined to the last cell.
    seen.host.erase(0, start_of_host(seen.host).value_or(0));
    failure = std::move(seen);
    failure_line = line;
  }

  /// Where the name of one of its hosts starts, in a word that ends with it.
  [[nodiscard]] std::optional<std::size_t> start_of_host(std::string_view word) const {
    constexpr std::size_t kLongestCell = 12;
    for (std::size_t start = 0; start < std::min(word.size(), kLongestCell + 1); ++start) {
      if (hosts.contains(word.substr(start))) return start;
    }
    return std::nullopt;
  }

  /// What comes before a message such as "node1:4711:4720 [0] NCCL INFO ...", which may start in mid-row.
  [[nodiscard]] std::vector<std::string_view> before_message(std::vector<std::string_view> words) const {
    auto end = std::ranges::find_if(words, [](std::string_view word) { return word.ends_with("NCCL"); });
    if (end == words.end()) return words;
    const auto origin = std::find_if(std::reverse_iterator(end), words.rend(), [](std::string_view word) {
      return std::ranges::count(word, ':') == 2;
    });
    std::string_view cell = end->substr(0, end->find("NCCL"));
    if (origin != words.rend()) {
      end = origin.base() - 1;
      cell = end->substr(0, start_of_host(end->substr(0, end->find(':'))).value_or(0));
    }
    words.erase(end, words.end());
    if (!cell.empty()) words.push_back(cell);
    return words;
  }

  /// "8 x NVIDIA H100"
  [[nodiscard]] std::string gpus() const {
    std::set<std::string> kinds;
    for (const auto& [name, host] : hosts)
      kinds.insert(fmt::format("{} x {}", host.gpus, host.model.empty() ? "GPU" : host.model));
    const std::size_t groups = first_host_of_group.size();
    return fmt::format("{}{}", fmt::join(kinds, " or "),
                       groups > 1 ? fmt::format(" in {} groups", groups) : "");
  }

  std::uint64_t first_line = 0;
  std::uint64_t last_line = 0;
  std::string collective;
  std::optional<Sweep> sweep;
  std::map<std::string, Host, std::less<>> hosts;
  /// `NCCL_TESTS_SPLIT` divides the ranks into groups, which exchange nothing with each other.
  std::map<std::uint64_t, std::string> first_host_of_group;
  bool leaves_host = false;
  std::optional<Table> table;
  std::optional<Failure> failure;
  std::uint64_t failure_line = 0;
  std::string_view path_error;
  std::uint64_t path_error_line = 0;
  /// From its closing lines, and nothing until then.
  std::optional<std::uint64_t> failed_checks;
};

void set_outcome(model::CollectiveRun& run, Outcome outcome, std::uint64_t line, std::string cause) {
  run.outcome = outcome;
  run.line = line;
  run.cause = std::move(cause);
}

void judge_unfinished(const OpenRun& open, std::optional<std::uint64_t> largest, model::CollectiveRun& run) {
  const Failure failure = open.failure.value_or(Failure());
  const bool is_local = failure.type == Failure::Type::gpu ||
                        (failure.type == Failure::Type::crash && open.failure_line < open.path_error_line);
  const std::string reported =
      fmt::format("{} reports {}", failure.host.empty() ? "the launcher" : failure.host, failure.text);
  if (!open.path_error.empty() && !is_local) {
    set_outcome(run, Outcome::silent, open.path_error_line,
                fmt::format("NCCL reports '{}'", open.path_error));
  } else if (!open.failure) {
    set_outcome(run, Outcome::stopped, open.last_line,
                largest ? "the output stops after the row of " + readable_bytes(static_cast<double>(*largest))
                        : "the output stops before the first row");
  } else if (failure.type == Failure::Type::timeout) {
    set_outcome(run, Outcome::stopped, open.failure_line, reported);
  } else {
    set_outcome(run, failure.type == Failure::Type::network ? Outcome::silent : Outcome::error,
                open.failure_line, reported);
  }
}

/// pdsh's or clush's "node1:", which tells apart the runs of several hosts. Empty if there is none.
std::string_view label_of(Words words) {
  const std::string_view word = words.front();
  const bool is_label =
      word.find(':') == word.size() - 1 && std::isalpha(static_cast<unsigned char>(word[0])) != 0;
  return is_label ? word : std::string_view();
}

class RunReader {
 public:
  explicit RunReader(topology::Reading& reading) : reading_(reading) {}

  /// False at the end.
  bool read_line() {
    // A job may test its hosts first, and then print a gigabyte of its own.
    // All the headings of a run have that mark.
    constexpr std::uint64_t kLinesBeforeSkipping = 1000;
    idle_lines_ = open_.empty() ? idle_lines_ + 1 : 0;
    if (idle_lines_ > kLinesBeforeSkipping) reading_.lines().skip_to("# ");
    const auto line = reading_.next();
    if (!line) return false;
    if (is_only_chatter(*line)) return true;
    std::vector<std::string_view> words = words_of(*line);
    if (words.empty()) return true;
    label_ = label_of(words);
    const auto own = open_.find(label_);
    current_ = own != open_.end() ? own : open_.find(latest_label_);
    if (!take_heading(words)) take_output(*line, std::move(words));
    return true;
  }

  Log finish() {
    while (!open_.empty()) close(open_.begin());
    if (is_mixed_) runs_.clear();
    std::ranges::stable_sort(runs_, {}, [](const auto& entry) { return entry.first; });
    std::vector<model::CollectiveRun> runs;
    runs.reserve(runs_.size());
    for (auto& [first_line, run] : runs_) runs.push_back(std::move(run));
    return {std::move(runs), std::move(missing_runs_)};
  }

 private:
  using OpenRuns = std::map<std::string, OpenRun, std::less<>>;

  /// The parts that come before the rows, in their order. Each of them may be missing.
  enum class Part : std::uint8_t { name, sweep, ranks, header };

  [[nodiscard]] std::uint64_t line_number() const { return reading_.lines().number(); }

  /// NCCL prints thousands of lines while it starts. Later ones may lie in the middle of a row.
  bool is_only_chatter(std::string_view line) {
    if (open_.size() != 1 || contains(line, "#") || !contains(line, "NCCL INFO")) return false;
    OpenRun& run = open_.begin()->second;
    if (run.table) return false;
    run.last_line = line_number();
    return true;
  }

  /// The run that this line is a part of: a new one, if the open one is past that part.
  OpenRun& run_for(Part part) {
    const auto is_past = [&](const OpenRun& run) {
      return part == Part::name || run.table || (part == Part::sweep && (run.sweep || !run.hosts.empty()));
    };
    const bool is_another_hosts = part <= Part::sweep && current_ != open_.end() && current_->first != label_;
    if (current_ == open_.end() || is_another_hosts || is_past(current_->second)) {
      if (const auto before = open_.find(label_); before != open_.end()) close(before);
      latest_label_ = label_;
      follows_ssh_ = false;
      current_ = open_.emplace(label_, OpenRun{line_number()}).first;
      if (++started_ == kMaxRunsInAFile)
        reading_.give_up(fmt::format("has {} runs, which is too many", grouped(started_)));
    }
    current_->second.last_line = line_number();
    return current_->second;
  }

  bool take_heading(Words words) {
    if (const auto name = collective_in(words)) {
      run_for(Part::name).collective = *name;
    } else if (const auto sweep = sweep_in(words)) {
      run_for(Part::sweep).sweep = sweep;
    } else if (auto rank = rank_in(words)) {
      run_for(Part::ranks).add(std::move(*rank));
    } else if (auto table = Table::with_header(words)) {
      run_for(Part::header).table = std::move(table);
    } else if (const auto failed_checks = failed_checks_in(words)) {
      take_end(*failed_checks);
    } else {
      return false;
    }
    return true;
  }

  void take_end(std::uint64_t failed_checks) {
    if (current_ != open_.end()) {
      current_->second.failed_checks = failed_checks;
      current_->second.last_line = line_number();
      return close(current_);
    }
    if (!has_stopped_run_) return reading_.reject("ends a run whose start is missing");
    // The run that seemed to stop went on, among the lines of another.
    is_mixed_ = true;
    reading_.give_up("the lines of several runs are mixed, so none is used; give each run a file of its own");
  }

  void take_launch_error(LaunchError error) {
    // mpirun's own message follows that of ssh.
    const bool is_same_launch = std::exchange(follows_ssh_, !error.host.empty()) && error.host.empty();
    if (is_same_launch || missing_runs_.size() == kMaxRunsInAFile) return;
    missing_runs_.push_back({reading_.source(), line_number(), std::move(error.text), std::move(error.host)});
  }

  void take_output(std::string_view line, std::vector<std::string_view> words) {
    if (auto error = launch_error_in(line)) return take_launch_error(std::move(*error));
    std::optional<Failure> failure = failure_in(line);
    if (current_ == open_.end() && (!failure || failure->type == Failure::Type::crash)) return;
    OpenRun& run = current_ == open_.end() ? run_for(Part::name) : current_->second;
    if (const auto error = path_error_in(line); error && run.path_error.empty())
      std::tie(run.path_error, run.path_error_line) = std::pair(*error, line_number());
    if (failure) return run.add(std::move(*failure), line_number());
    if (const auto bytes = reduced_size_in(words); bytes && run.sweep) run.sweep->max_bytes = *bytes;
    run.last_line = line_number();
    if (run.table) run.table->add(run.before_message(std::move(words)), reading_);
  }

  void close(OpenRuns::iterator entry) {
    OpenRun open = std::move(entry->second);
    open_.erase(entry);
    current_ = open_.end();
    Table table = std::exchange(open.table, {}).value_or(Table());
    table.end(open.failed_checks.has_value(), reading_);

    model::CollectiveRun run = outline(open, table);
    const auto largest = table.largest_bytes();
    const bool has_all_rows = largest && open.sweep && open.sweep->ends_at(*largest);
    if (table.wrong_line() || open.failed_checks > 0U) {
      set_outcome(run, Outcome::corrupt, table.wrong_line().value_or(open.last_line), "wrong values arrived");
    } else if (!open.failed_checks && (open.failure || !has_all_rows)) {
      judge_unfinished(open, largest, run);
    } else if (!largest) {
      return reading_.reject(open.first_line, "starts a run that has no rows");
    } else {
      if (!open.failed_checks)
        reading_.reject(open.last_line, "the output is cut short after a run's last row");
      run.probe.message_bytes = *largest;
      run.bus_bytes_per_second = table.bus_bytes_per_second();
    }
    has_stopped_run_ = has_stopped_run_ || run.outcome == Outcome::stopped;
    if (run.hosts.empty() && (run.outcome == Outcome::measured || run.outcome == Outcome::stopped))
      return reading_.reject(open.first_line, "starts a run that lacks the lines that name its hosts");
    runs_.emplace_back(open.first_line, std::move(run));
  }

  [[nodiscard]] model::CollectiveRun outline(const OpenRun& open, const Table& table) const {
    model::CollectiveRun run{.source = reading_.source(),
                             .line = open.first_line,
                             .probe = {open.collective, open.sweep.value_or(Sweep()).max_bytes, open.gpus()},
                             .leaves_host = open.leaves_host,
                             .has_checked_values = table.has_checked_values()};
    if (run.probe.test.empty())
      run.probe.test = table.collective().empty() ? "a collective" : table.collective();
    for (const auto& [name, host] : open.hosts) run.hosts.push_back(name);
    return run;
  }

  topology::Reading& reading_;
  /// By label.
  OpenRuns open_;
  /// The label of the line at hand, and its run. A line whose label has no run is the latest run's.
  std::string label_;
  OpenRuns::iterator current_ = open_.end();
  std::string latest_label_;
  /// Each with its first line.
  std::vector<std::pair<std::uint64_t, model::CollectiveRun>> runs_;
  std::vector<model::MissingRun> missing_runs_;
  bool follows_ssh_ = false;
  std::size_t started_ = 0;
  /// Since a run was last open.
  std::uint64_t idle_lines_ = 0;
  bool has_stopped_run_ = false;
  bool is_mixed_ = false;
};

}  // namespace

Log read_log(topology::Reading& reading, logs::LogReader& as_job) {
  RunReader runs(reading);
  as_job.read_while([&] { return runs.read_line(); });
  return runs.finish();
}

}  // namespace fabscope::importers::nccl
