#include "cli/check/job_option.h"

#include <filesystem>

#include "cli/store/store_path.h"
#include "store/recall/range_ends.h"

namespace fabscope::cli {
namespace {

/// Where packaging/fabscope-record.service records.
constexpr const char* kRecordersStore = "/var/lib/fabscope/fabric.db";

/// An error names the path.
Result<importers::Stores> store_with_sweeps(const std::string& path, const store::Range& range) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    return fail("{}: {}", path, error ? error.message() : "is not a regular file");
  Result<importers::Stores> stores = find_one_store({path});
  if (!stores) return stores;
  Result<store::Reader> reader = stores->open(stores->files.front());
  if (!reader) return fail("{}: {}", path, reader.error().message);
  if (const auto sweeps = store::sweeps_to_judge(*reader, range); !sweeps)
    return fail("{}: {}", path, sweeps.error().message);
  return stores;
}

/// The user did not ask for it, so the verdict is whole without it.
void add_recorders_store(importers::Imported& imported, const store::Range& range) {
  const char* chosen = secure_getenv("FABSCOPE_STORE");
  const std::string path = chosen != nullptr ? chosen : kRecordersStore;
  std::error_code error;
  const bool is_absent = !std::filesystem::exists(path, error) && !error;
  if (path.empty() || (is_absent && chosen == nullptr)) return;
  Result<importers::Stores> stores = store_with_sweeps(path, range);
  if (!stores)
    return imported.evidence.problems.push_back(
        {"the recorder's store is not used", stores.error().message, false});
  imported.stores = std::move(*stores);
  imported.paths.push_back(path);
}

bool holds_job_output(const model::Evidence& evidence) {
  return std::ranges::any_of(evidence.meshes, &model::Mesh::is_from_logs) ||
         std::ranges::any_of(evidence.logs, [](const model::Log& log) { return !log.runs.empty(); });
}

}  // namespace

void JobOption::add_to(std::vector<Option>& options) {
  const ValueParser set_id = [this](const std::string& text) -> Result<> {
    return id_ ? fail("it takes one job") : into(id_, slurm::parse_job_id)(text);
  };
  options.push_back(
      {"--job", "ID",
       "Take the hosts, times and output files of this job from Slurm, and use the recorder's store if "
       "there is one",
       set_id});
  options.push_back({"--slurm-timeout", "SECONDS",
                     "How long --job waits for each of Slurm's commands (default 20)",
                     into(time_limit_, parse_duration)});
}

Result<> JobOption::look_up(std::span<const std::string> paths) {
  if (!id_) return {};
  Result<slurm::Job> found = slurm::look_up_job(*id_, time_limit_, paths);
  if (!found) return fail(found.error());
  job_ = std::move(*found);
  return {};
}

void JobOption::complete(importers::Imported& imported, const store::Range& range) const {
  if (!job_) return;
  model::Evidence& evidence = imported.evidence;
  evidence.scheduled_job = job_->scheduled;
  evidence.problems.insert(evidence.problems.begin(), job_->problems.begin(), job_->problems.end());
  if (job_->wrong_guess && !holds_job_output(evidence)) evidence.problems.push_back(*job_->wrong_guess);
  // Where Slurm no longer knows the files, the user has named them.
  for (const model::Log& log : job_->wrong_guess ? evidence.logs : std::vector<model::Log>())
    evidence.scheduled_job->output_files.push_back(log.source);
  evidence.logs.push_back(log_of(job_->scheduled));
  if (imported.stores.files.empty()) add_recorders_store(imported, range);
}

}  // namespace fabscope::cli
