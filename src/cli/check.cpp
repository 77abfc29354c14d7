#include "cli/console.h"
#include "cli/fabric_input.h"
#include "cli/local_host.h"
#include "cli/mesh/input.h"
#include "cli/page/page.h"
#include "diagnose/diagnose.h"
#include "diagnose/policy_files.h"
#include "packets/flow/analysis.h"
#include "report/json.h"
#include "report/text.h"

namespace fabscope::cli {
namespace {

/// A status is its own exit code, as monitoring systems expect.
constexpr int exit_code(evidence::Status status) { return static_cast<int>(status); }
constexpr int kCouldNotTell = exit_code(evidence::Status::unknown);
static_assert(exit_code(evidence::Status::critical) == 2 && kCouldNotTell == 3);

/// Every capture format has a zero byte in its header, or is compressed. UTF-16 has them too.
bool starts_as_text(std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) return true;
  const bool has_magic = start.starts_with("\x1f\x8b") || start.starts_with("\x28\xb5\x2f\xfd");
  return start.size() >= 16 && !has_magic && start.find('\0') == std::string_view::npos;
}

template <typename Policy>
Result<Policy> read_policy_file(const std::string& path, Result<Policy> (*read)(Lines&)) {
  Result<File> file = File::open(path);
  if (!file) return fail("{}: {}", path, file.error().message);
  Lines lines(std::move(*file));  // NOLINT(misc-const-correctness): `read` changes it
  Result<Policy> result = read(lines);
  if (!result) return fail("{}: {}", path, result.error().message);
  return result;
}

class Check final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"check", "Say what is wrong, name the cable, host or flow, and say what to do",
            "Examples:\n"
            "  fabscope check                             the live fabric\n"
            "  fabscope check --baseline plan.csv         and whether it is cabled as planned\n"
            "  fabscope check --local --state /run/fabscope.state\n"
            "  fabscope check fabric.txt tables.txt       from ibnetdiscover and dump_fts\n"
            "  fabscope check job.pcap*                   the rotated parts of one capture\n"
            "  fabscope check sender.pcap receiver.pcap   two taps place a loss between them\n"
            "  tcpdump -i eth0 -s 128 -w - | fabscope check -\n\n"
            "Exits 2 for a critical finding, 1 for a warning, 3 if it could not tell, else 0.",
            kCouldNotTell, kCouldNotTell};
  }

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"FILE", "",
         "Captures, snapshots, topologies, forwarding tables and name maps; - is standard input (default: "
         "the live fabric)",
         &files_},
        {"--baseline", "FILE", "An earlier topology, or a cabling plan as CSV; repeat it for more",
         &baselines_},
        {"--interval", "SECONDS", "Time between the two sweeps of the counters (default 5; 0 sweeps once)",
         into(interval_, parse_interval)},
        {"--ignore", "FILE", "Known faults, as lines of: ID EXPIRY REASON", &ignore_},
        {"--thresholds", "FILE", "Limits, as lines of: NAME = NUMBER", &thresholds_},
        {"--html", "FILE", "Also write the verdict as one page that works offline", &page_},
        {"--local", "", "Check this machine's adapters, and send nothing", &local_},
        {"--sysfs", "DIR", "As --local, from a saved copy of /sys", &sysfs_},
        {"--state", "FILE", "With --local, compare counters with the last run's, and keep these for the next",
         &state_}};
    format_.add_to(options);
    input_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    const Result<evidence::Policy> policy = read_policy();
    if (!policy) {
      Console::say(policy.error().message);
      return kCouldNotTell;
    }
    const evidence::Evidence evidence = gather();
    evidence::Verdict verdict = diagnose::diagnose(evidence, *policy);
    if (LiveFabric* live = input_.live()) live->identify(cables_to_pull(verdict));
    Console::say(evidence.problems);
    for (const std::string& lapse : verdict.lapsed) Console::say(lapse);
    const Result<> page = page_ ? write_page(*page_, evidence, verdict, captures_) : Result<>{};
    if (!page) Console::say(page.error().message);
    if (page_ == "-") return page ? exit_code(verdict.status) : kCouldNotTell;
    if (format_.json()) {
      report::write_verdict_json(verdict, [&](std::string_view text) { console.print(text); });
    } else if (!verdict.coverage.examined.empty()) {
      console.print(report::verdict_text(verdict, console.style()));
    } else if (evidence.problems.empty()) {
      Console::say(verdict.coverage.doubts.front());
    }
    const bool delivered = console.flush() && page;
    return delivered || verdict.status != evidence::Status::ok ? exit_code(verdict.status) : kCouldNotTell;
  }

 private:
  [[nodiscard]] Result<evidence::Policy> read_policy() const {
    if (state_ && !local_ && !sysfs_) return fail("--state goes with --local; see 'fabscope check --help'");
    evidence::Policy policy{.now = std::chrono::system_clock::now()};
    if (thresholds_) {
      const auto thresholds = read_policy_file(*thresholds_, diagnose::read_thresholds);
      if (!thresholds) return fail(thresholds.error());
      policy.thresholds = *thresholds;
    }
    if (ignore_) {
      auto acknowledged = read_policy_file(*ignore_, diagnose::read_acknowledgements);
      if (!acknowledged) return fail(acknowledged.error());
      policy.acknowledged = std::move(*acknowledged);
    }
    return policy;
  }

  evidence::Evidence gather() {
    constexpr std::size_t kEnoughToTell = 512;
    std::vector<std::string>& captures = captures_;
    std::vector<std::string> texts;
    std::vector<std::string> meshes;
    // A named pipe loses its writer once nobody has it open.
    std::vector<File> pipes;
    for (const std::string& path : files_) {
      Result<File> file = File::open(path);
      const std::string_view start = file ? file->peek(kEnoughToTell) : "";
      if (starts_as_mesh_results(start)) {
        meshes.push_back(path);
      } else {
        (starts_as_text(start) ? texts : captures).push_back(path);
      }
      if (file && !file->is_regular()) pipes.push_back(std::move(*file));
    }
    evidence::Evidence evidence =
        captures.empty() ? evidence::Evidence{} : packets::analyse_captures(captures);
    for (const std::string& path : meshes) read_mesh_results(path, evidence);
    input_.read(texts);
    topology::Contents baseline;
    for (const std::string& path : baselines_) topology::read_file(path, baseline, evidence.problems);

    if (local_ || sysfs_) {
      evidence.host = examine_host(sysfs_, state_, evidence.problems);
    } else if (captures.empty() && meshes.empty() && input_.lacks_fabric()) {
      ask_fabric();
    }
    evidence.fabric = input_.take();
    if (baselines_.empty() && !input_.earlier.empty())
      baseline.fabrics = oldest_views(std::move(input_.earlier));
    if (evidence.fabric)
      evidence.baseline = topology::join_baseline(std::move(baseline), *evidence.fabric, evidence.problems);
    evidence.problems.insert(evidence.problems.begin(), input_.problems.begin(), input_.problems.end());
    if (!baselines_.empty() && !evidence.baseline && evidence.problems.empty())
      evidence.problems.push_back({baselines_.front(), evidence.fabric
                                                           ? "holds no topology"
                                                           : "there is no fabric to compare it with"});
    return evidence;
  }

  static std::vector<evidence::Fabric> oldest_views(std::vector<evidence::Fabric> views) {
    std::ranges::stable_sort(views, {},
                             [](const evidence::Fabric& view) { return view.subnets.front().seen_at; });
    std::vector<evidence::Fabric> oldest;
    for (evidence::Fabric& view : views) {
      if (std::ranges::none_of(oldest,
                               [&](const evidence::Fabric& kept) { return topology::overlap(kept, view); }))
        oldest.push_back(std::move(view));
    }
    return oldest;
  }

  void ask_fabric() {
    if (input_.go_live()) return input_.live()->watch(interval_);
    input_.problems.back().text +=
        ". 'fabscope check --local' checks this host's adapters, and 'fabscope check FILE' a capture or a "
        "saved fabric";
  }

  /// A cable's memory is slow to read, so only those that someone may go and look for are asked.
  static std::vector<evidence::Cable*> cables_to_pull(evidence::Verdict& verdict) {
    constexpr std::size_t kMost = 256;
    std::vector<evidence::Cable*> cables;
    for (evidence::Finding& finding : verdict.findings) {
      for (evidence::Cable& cable : finding.cables) {
        if (finding.severity != evidence::Severity::info && cables.size() < kMost) cables.push_back(&cable);
      }
    }
    return cables;
  }

  std::vector<std::string> files_;
  std::vector<std::string> baselines_;
  Duration interval_ = 5s;
  std::vector<std::string> captures_;
  std::optional<std::string> page_;
  std::optional<std::string> ignore_;
  std::optional<std::string> thresholds_;
  bool local_ = false;
  std::optional<std::string> sysfs_;
  std::optional<std::string> state_;
  FormatOptions format_;
  FabricInput input_;
};

const Registered<Check> kCheck;

}  // namespace
}  // namespace fabscope::cli
