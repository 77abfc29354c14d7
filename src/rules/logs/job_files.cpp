// Which files belong to one job. A job may write one, two for output and errors, or one for each host or
// rank.
#include "base/disjoint_sets.h"
#include "base/text/host_list.h"
#include "base/text/text.h"
#include "rules/logs/job.h"

namespace fabscope::rules::logs {
namespace {

/// What one file says of its job.
struct JobFile {
  explicit JobFile(const model::Log& of) : log(&of) {
    for (const model::LogRun& run : of.runs) {
      for (const model::LogProcess& process : run.processes) {
        hosts.insert(process.host);
        size = std::max(size, process.ranks);
      }
      if (!run.job_id.empty()) job_id = run.job_id;
    }
    for (const model::LogEntry& entry : of.runs.back().entries) {
      // srun writes its word of every host into one of the files.
      if (!entry.host.empty() && (of.runs.back().processes.empty() || !entry.quote.starts_with("srun")))
        hosts.insert(entry.host);
      if (entry.rank && (entry.sign != Sign::rank || entry.number == size)) ranks.insert(*entry.rank);
    }
    for (const model::LogProcess& process : of.runs.back().processes) {
      if (process.rank && process.ranks == size) ranks.insert(*process.rank);
    }
  }

  /// It is the output of one host, and not of a whole job.
  [[nodiscard]] bool may_be_part() const {
    const std::string_view name = std::string_view(log->source).substr(log->source.find_last_of("/:") + 1);
    const bool has_slurms_name =
        name.starts_with("slurm-") && name.find_first_not_of("0123456789_", 6) == name.find('.');
    return hosts.size() <= 1 && (size == 0 || ranks.size() < size) && !has_slurms_name;
  }

  /// Its name without its host's, and with '#' for each number.
  [[nodiscard]] std::string pattern() const {
    std::string name = lower_case(stem_of(log->source));
    if (const std::size_t at = hosts.empty() ? std::string::npos : name.rfind(lower_case(*hosts.begin()));
        at != std::string::npos)
      name.replace(at, hosts.begin()->size(), "\n");
    std::string text;
    for (const char letter : name) {
      const bool is_digit = letter >= '0' && letter <= '9';
      if (!is_digit || !text.ends_with('#')) text += is_digit ? '#' : letter;
    }
    return text;
  }

  const model::Log* log;
  std::set<std::string> hosts;
  std::set<std::uint32_t> ranks;
  std::uint32_t size = 0;
  std::string job_id;
};

class JobFiles {
 public:
  explicit JobFiles(const model::Evidence& evidence) {
    for (const model::Log& log : evidence.logs) {
      if (!log.runs.empty()) files.emplace_back(log);
    }
    jobs = DisjointSets(files.size());
    const std::vector<std::string> scheduled =
        evidence.scheduled_job ? evidence.scheduled_job->output_files : std::vector<std::string>();
    for (std::size_t index = 0; index < files.size(); ++index) {
      const JobFile& file = files[index];
      unite_by("stem " + stem_of(file.log->source), index);
      if (!file.job_id.empty()) unite_by("job " + file.job_id, index);
      if (file.log->is_of_scheduler || std::ranges::count(scheduled, file.log->source) > 0)
        unite_by("scheduled", index);
    }
    unite_parts_by_name();
    unite_parts_by_content();
  }

  std::vector<JobFile> files;
  DisjointSets jobs;

 private:
  void unite_by(const std::string& key, std::size_t index) {
    jobs.unite(index, first_with_.try_emplace(key, index).first->second);
  }

  /// No rank runs twice in one job, and a job has one id.
  [[nodiscard]] bool may_be_one_job(std::span<const std::size_t> group) {
    std::map<std::uint32_t, std::size_t> by_rank;
    std::set<std::string_view> ids{""};
    for (const std::size_t index : group) {
      ids.insert(files[index].job_id);
      for (const std::uint32_t rank : files[index].ranks) {
        if (jobs.find(by_rank.try_emplace(rank, index).first->second) != jobs.find(index)) return false;
      }
    }
    return ids.size() <= 2;
  }

  /// "rank3.log", "gpu07.out", or "attempt_0/3/stderr.log" among others from 0.
  void unite_parts_by_name() {
    std::map<std::string, std::vector<std::size_t>> groups;
    for (std::size_t index = 0; index < files.size(); ++index) {
      if (files[index].may_be_part()) groups[files[index].pattern()].push_back(index);
    }
    for (const auto& [pattern, group] : groups) {
      const auto has = [&](std::string_view word) {
        return pattern.find(word, pattern.find_last_of("/:") + 1) != std::string::npos;
      };
      const bool is_of_parts =
          pattern.find('\n') != std::string::npos ||
          std::ranges::any_of(std::array{"rank", "node", "host", "worker", "task"}, has) ||
          std::ranges::all_of(group, [&](std::size_t index) { return !files[index].ranks.empty(); });
      if (!is_of_parts || !may_be_one_job(group)) continue;
      for (const std::size_t index : group) jobs.unite(index, group.front());
    }
  }

  /// Files that share a communicator, or of which one names the other's host as its peer.
  void unite_parts_by_content() {
    std::map<std::string, std::set<std::size_t>> by_name;
    for (std::size_t index = 0; index < files.size(); ++index) {
      if (!files[index].may_be_part()) continue;
      for (const model::LogEntry& entry : files[index].log->runs.back().entries) {
        if (entry.sign == Sign::rank && !entry.group.empty()) unite_by("communicator " + entry.group, index);
        if (own_address_in(entry)) by_name[entry.peer].insert(jobs.find(index));
        if (!entry.host.empty()) by_name[plain_host_name(entry.host)].insert(jobs.find(index));
      }
    }
    for (std::size_t index = 0; index < files.size(); ++index) {
      if (!files[index].may_be_part()) continue;
      for (const model::LogEntry& entry : files[index].log->runs.back().entries) {
        const auto peer =
            entry.sign >= Sign::connect_failed ? by_name.find(plain_host_name(entry.peer)) : by_name.end();
        if (peer != by_name.end() && peer->second.size() == 1 &&
            may_be_one_job(std::array{index, *peer->second.begin()}))
          jobs.unite(index, *peer->second.begin());
      }
    }
  }

  std::map<std::string, std::size_t> first_with_;
};

}  // namespace

std::string stem_of(std::string name) {
  for (const std::string_view suffix : {".gz", ".xz", ".zst", ".bz2", ".lz4", ".log", ".txt"}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  for (const std::string_view suffix : {"stdout", "stderr", "output", "error", "out", "err"}) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  const std::size_t last = name.find_last_not_of("0123456789");
  if (last != std::string::npos && last > 0 && name[last - 1] == '.' &&
      (name[last] == 'o' || name[last] == 'e'))
    name.erase(last, 1);
  return name;
}

std::vector<std::vector<RunInLog>> runs_by_job(const model::Evidence& evidence) {
  JobFiles all(evidence);
  std::vector<std::vector<RunInLog>> jobs;
  for (const std::vector<std::size_t>& group : all.jobs.sets()) {
    // A file may have missed the first runs, so they are counted from the last.
    std::size_t runs = 0;
    for (const std::size_t index : group) runs = std::max(runs, all.files[index].log->runs.size());
    jobs.resize(jobs.size() + runs);
    for (const std::size_t index : group) {
      const model::Log* log = all.files[index].log;
      for (std::size_t next = jobs.size() - log->runs.size(); const model::LogRun& run : log->runs)
        jobs[next++].push_back({log, &run});
    }
  }
  return jobs;
}

}  // namespace fabscope::rules::logs
