#include "cli/check/evidence_options.h"

#include "base/text/host_list.h"
#include "base/text/moment.h"
#include "cli/time_range.h"

namespace fabscope::cli {

void EvidenceOptions::add_to(std::vector<Option>& options) {
  const ValueParser add_hosts = [this](const std::string& text) -> Result<> {
    Result<std::vector<std::string>> hosts = expand_host_list(text);
    if (!hosts || hosts->empty()) return hosts ? fail("it names no host") : fail(hosts.error());
    std::ranges::move(*hosts, std::back_inserter(job));
    return {};
  };
  const TimeRangeParsers times = into_time_range(range.since, range.until);
  options.insert(
      options.end(),
      {{"PATH", "",
        "Logs, captures, stores, mesh results, snapshots of hosts or fabrics, topologies, forwarding tables "
        "and name maps, or "
        "directories and archives of them; - is standard input (default: the live fabric)",
        &paths},
       {"--baseline", "PATH",
        "An earlier topology, a cabling plan as CSV, or a good host's snapshot; repeat it for more",
        &baselines},
       {"--interval", "SECONDS", "Time between the two sweeps of the counters (default 5; 0 sweeps once)",
        into(interval, parse_interval)},
       {"--cables", "",
        "Read the light and heat of every cable of the live fabric (default: for two seconds, suspects "
        "first)",
        &reads_every_module},
       {"--since", "TIME",
        "Judge all that happened from this time, such as 2026-12-22T03:00, yesterday or 6h", times.since},
       {"--at,--until", "TIME", "Judge things as they were at this time or age", times.until},
       {"--nodelist", "HOSTS", "Only what can have touched a job on these hosts, such as 'gpu[01-16]'",
        add_hosts},
       {"--hosts", "FILE", "Names for the addresses in captures, as in /etc/hosts", &hosts_files}});
  slurm_job.add_to(options);
  host.add_to(options);
  fabric.add_to(options);
}

Result<> EvidenceOptions::check_usage() const {
  if (Result<> usage = host.check_usage(); !usage) return usage;
  if (range.since && range.until && *range.since > *range.until) return fail("--since is later than --until");
  if (is_about_past() && paths.empty() && !slurm_job.is_given())
    return fail("only a store knows of the past; give one that 'fabscope record' made");
  return {};
}

void EvidenceOptions::take_times_of_logs(const std::vector<model::Log>& logs) {
  if (is_of_present || is_about_past() || slurm_job.is_given()) return;
  const model::TimeRange times = time_of_jobs(logs);
  job_range = {times.since, times.until};
}

Result<> EvidenceOptions::ask_slurm() {
  if (Result<> asked = slurm_job.look_up(paths); !asked) return asked;
  const std::optional<slurm::Job>& found = slurm_job.job();
  if (!found) return {};
  const model::ScheduledJob& scheduled = found->scheduled;
  const std::set<std::string> given(paths.begin(), paths.end());
  std::ranges::copy_if(scheduled.output_files, std::back_inserter(paths),
                       [&](const std::string& file) { return !given.contains(file); });
  if (job.empty()) job = found->hosts;
  if (is_of_present) return {};
  job_range.since = scheduled.start;
  // Slurm drops the fraction of the last second.
  if (scheduled.end) job_range.until = *scheduled.end + 1s;
  const store::Range asked = range_of_stores();
  if (asked.since && asked.until && *asked.since > *asked.until) {
    return range.since ? fail("--since is later than the job's end, {}", moment_text(*asked.until - 1s))
                       : fail("--until is earlier than the job's start, {}", moment_text(*asked.since));
  }
  return {};
}

}  // namespace fabscope::cli
