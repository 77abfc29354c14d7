#include "base/text/units.h"
#include "bench/session/machine.h"
#include "capture/process/held_output.h"
#include "cli/console.h"
#include "cli/mesh/options.h"
#include "importers/topologies.h"
#include "mesh/job/job.h"
#include "mesh/job/messenger.h"
#include "mesh/results_file.h"
#include "report/link_test/link_test.h"
#include "report/mesh/mesh.h"
#include "report/text.h"
#include "rules/mesh/retests.h"
#include "topology/load.h"
#include "verdict/diagnose.h"
#include "verdict/policy/files.h"

namespace fabscope::cli {
namespace {

constexpr OutputKind kResultsOutput{"a file of mesh results", [](File file) {
                                      constexpr std::size_t kEnoughToTell = 512;
                                      return mesh::starts_as_results(file.peek(kEnoughToTell));
                                    }};

/// What rank 0 does with the results as they come.
class MeshRecord {
 public:
  MeshRecord(const model::Mesh& mesh, Console& console, bool as_json) : mesh_(mesh), console_(console) {
    if (as_json) json_.emplace(mesh, console.sink());
  }

  /// Earlier results stay until these are whole. Without any, the file can be read as it grows.
  void save_in(capture::HeldOutput output) {
    if (!output.output().would_replace()) note(output.publish());
    output_.emplace(std::move(output));
    save(mesh::file_head(mesh_));
  }

  void after_step(const std::vector<std::string>& descriptions) {
    const auto results = std::span(mesh_.results).subspan(std::exchange(recorded_, mesh_.results.size()));
    save(mesh::file_results(results, mesh_.started));
    for (std::size_t index = 0; json_ && index < descriptions.size(); ++index)
      json_->add(results[index], descriptions[index]);
  }

  /// A launcher puts a pipe between us and the terminal, so progress comes as whole lines, and few.
  void after_round(const mesh::Progress& now) {
    progress = now;
    if (json_) json_->end_round();
    console_.flush();
    const bool is_last = now.retest_rounds == 0 && now.rounds == now.planned_rounds;
    if (!is_last && bench::Clock::now() < next_word_) return;
    next_word_ = bench::Clock::now() + 2s;
    Console::say(fmt::format("{}: {}, {} failed",
                             now.retest_rounds > 0 ? fmt::format("retest round {}", now.retest_rounds)
                                                   : fmt::format("round {} of {}", grouped(now.rounds),
                                                                 grouped(now.planned_rounds)),
                             counted(now.results, "result"), grouped(now.failures)));
  }

  /// False if anything could not be saved.
  bool finish() {
    save(mesh::file_stopped_ranks(mesh_));
    if (mesh_.is_complete) save(mesh::kFileEnd);
    if (output_ && output_->output().would_replace()) {
      if (mesh_.is_complete && is_saved_) note(output_->publish());
      if (!mesh_.is_complete || !is_saved_) Console::say(output_->keep_unfinished());
    }
    if (json_) json_->finish(progress.rounds, progress.retest_rounds);
    return is_saved_;
  }

  mesh::Progress progress;

 private:
  /// A full disk does not stop the mesh, whose verdict is still printed.
  void save(std::string_view text) {
    if (output_ && is_saved_) note(output_->output().write(as_bytes(text)));
  }

  void note(const Result<>& saved) {
    is_saved_ = saved.has_value();
    if (!saved) Console::say(saved.error().message);
  }

  const model::Mesh& mesh_;
  Console& console_;
  std::optional<report::MeshJson> json_;
  std::optional<capture::HeldOutput> output_;
  bool is_saved_ = true;
  std::size_t recorded_ = 0;
  bench::Instant next_word_;
};

class MeshCommand final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {
        "mesh", "Test all the hosts of a job against each other, under mpirun or srun",
        "Examples:\n"
        "  srun --ntasks-per-node 1 fabscope mesh --device mlx5_0 --save mesh.jsonl\n"
        "  srun fabscope mesh --device mlx5_0 --cover --fabric today.fabric --save mesh.jsonl\n"
        "  srun --ntasks-per-node 2 fabscope mesh --device mlx5_0,mlx5_1 --pattern rails\n"
        "  srun fabscope mesh --device mlx5_0 --memory cuda --saturate --min-bandwidth 90%\n"
        "  mpirun --map-by node fabscope mesh tcp_bw --interface eth1 --saturate\n"
        "  fabscope check mesh.jsonl today.fabric\n\n"
        "Exits 0, 1 if a test failed or could not run, 2 on bad usage, or 4 if something is slow or loses "
        "packets."};
  }

  std::vector<Option> options() override {
    std::vector<Option> options;
    options_.add_to(options);
    options.insert(
        options.end(),
        {{"-w,--save", "FILE", "Write the results as they come, for check; - is standard output", &save_},
         {"--fabric", "FILE",
          "A snapshot, topology, tables, cabling plan or topology.conf; repeat it for more", &fabrics_},
         {"--thresholds", "FILE", "Limits, as for check", &thresholds_}});
    format_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    Result<mesh::MeshPlan> mesh_plan = options_.mesh_plan();
    if (save_ == "-" && format_.json()) mesh_plan = fail("--save - and --json would share standard output");
    Result<mesh::Settings> settings = mesh_plan ? options_.settings() : fail(mesh_plan.error());
    if (!settings) return refuse(settings.error().message);
    if (format_.json()) settings->describe = report::test_json;
    for (mesh::Settings::Probe& probe : settings->probes) probe.plan.counters = format_.json();

    settings->warn = [](const std::string& line) { Console::say(bench::identify_host().host + ": " + line); };

    const auto team = mesh::Team::join(settings->timeout());
    if (!team) return report_failure(team.error());
    if ((*team)->rank() != 0) {
      const Result<> followed = mesh::follow(**team, *settings);
      return followed ? kSuccess : report_failure(followed.error());
    }
    mesh::Leader leader(**team, *settings);
    const Result<int> led = lead(**team, leader, *mesh_plan, console);
    const int status = led ? *led : report_failure(led.error());
    const Result<> dismissed = leader.dismiss();
    return dismissed ? status : report_failure(dismissed.error());
  }

 private:
  static int report_failure(const Error& error) {
    Console::say(error.message);
    return kFailure;
  }

  Result<> read_files() {
    topology::Contents contents;
    std::vector<model::Problem> problems;
    importers::read_topologies(fabrics_, contents, problems);
    evidence_.fabric = topology::join(std::move(contents), problems);
    Console::say(problems);
    if (!fabrics_.empty() && !evidence_.fabric) return fail("--fabric gave no topology");
    policy_.now = std::chrono::system_clock::now();
    if (!thresholds_) return {};
    const Result<model::Thresholds> thresholds = read_text_file(*thresholds_, verdict::read_thresholds);
    if (!thresholds) return fail(thresholds.error());
    policy_.thresholds = *thresholds;
    return {};
  }

  /// Rank 0 gives up root while it writes, and may then have no right to the file's folder.
  [[nodiscard]] Result<capture::HeldOutput> open_results() const {
    std::vector<std::string> inputs = fabrics_;
    if (thresholds_) inputs.push_back(*thresholds_);
    Result<Output> output = Output::open(save_.value_or("-"), kResultsOutput, inputs);
    if (!output) return fail(output.error());
    return capture::HeldOutput::hold(std::move(*output));
  }

  Result<int> lead(const mesh::Team& team, mesh::Leader& leader, const mesh::MeshPlan& mesh_plan,
                   Console& console) {
    if (team.hosts().size() > mesh::kMaxRanks) return fail("more than {} ranks", grouped(mesh::kMaxRanks));
    if (const Result<> read = read_files(); !read) return fail(read.error());
    std::optional<Result<capture::HeldOutput>> output;
    if (save_) team.messenger().without_thread([&] { output.emplace(open_results()); });
    if (output && !*output) return fail(output->error());
    Result<model::Mesh> mustered = leader.open_ports();
    if (!mustered) return fail(mustered.error());
    model::Mesh& mesh = evidence_.meshes.emplace_back(std::move(*mustered));
    mesh.source = save_.value_or("the mesh");
    mesh.pattern = mesh_plan.pattern;
    const model::Fabric* fabric = evidence_.fabric ? &*evidence_.fabric : nullptr;
    const topology::Paths paths(fabric, mesh.ranks);
    const Result<mesh::Schedule> schedule = plan_rounds(mesh, paths, mesh_plan);
    if (!schedule) return fail(schedule.error());
    mesh.planned_rounds = static_cast<std::uint32_t>(schedule->size());

    MeshRecord record(mesh, console, format_.json());
    if (output) record.save_in(std::move(**output));
    const auto run_step = [&](const mesh::Step& step) -> Result<> {
      if (interrupted()) return fail("interrupted");
      std::vector<std::string> descriptions;
      Result<> stepped = leader.run(step, mesh, descriptions);
      record.after_step(descriptions);
      return stepped;
    };
    const Result<> ran =
        conduct(mesh, paths, mesh_plan, *schedule,
                {run_step, [&] { return rules::pairs_to_retest(mesh, fabric, policy_.thresholds); },
                 [&](const mesh::Progress& now) { record.after_round(now); }});
    if (!ran) Console::say(ran.error().message);
    mesh.is_complete = ran.has_value();
    const bool is_saved = record.finish();
    const int status = conclude(record.progress, console);
    return is_saved && console.flush() ? status : kFailure;
  }

  int conclude(const mesh::Progress& progress, Console& console) const {
    const model::Mesh& mesh = evidence_.meshes.front();
    const model::Verdict verdict = verdict::diagnose(evidence_, policy_);
    // With no colour: mpirun gives a rank a terminal even when its own output goes to a file.
    if (!format_.json() && save_ != "-") {
      console.print(fmt::format("{}, {} and {} of retests\n\n{}\n{}", counted(mesh.ranks.size(), "rank"),
                                counted(progress.rounds, "round"), progress.retest_rounds,
                                report::mesh_text(mesh, {}), report::verdict_text(verdict, {})));
    }
    console.flush();
    const auto has_fault = [](const model::MeshRank& rank) { return !rank.fault.empty(); };
    if (!mesh.is_complete || progress.failures > 0 || std::ranges::any_of(mesh.ranks, has_fault))
      return kFailure;
    const bool warns = verdict.status == model::Status::warning || verdict.status == model::Status::critical;
    // As in bench, a limit that could not be judged is not met.
    const bool is_unproven = mesh.ranks.front().floor && verdict.status == model::Status::unknown;
    return warns || is_unproven ? kMissedThreshold : kSuccess;
  }

  MeshOptions options_;
  std::optional<std::string> save_;
  std::vector<std::string> fabrics_;
  std::optional<std::string> thresholds_;
  FormatOptions format_;
  model::Evidence evidence_;
  model::Policy policy_;
};

const Registered<MeshCommand> kMesh;

}  // namespace
}  // namespace fabscope::cli
