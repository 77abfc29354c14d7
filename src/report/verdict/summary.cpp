#include "report/verdict/summary.h"

#include <fmt/format.h>

#include "base/text/units.h"

namespace fabscope::report {

std::string tally(const std::vector<model::Finding>& findings, std::string_view calm) {
  std::vector<std::string> parts;
  const auto add = [&](model::Severity severity, std::string_view noun) {
    const auto count = std::ranges::count(findings, severity, &model::Finding::severity);
    if (count > 0) parts.push_back(counted(static_cast<std::uint64_t>(count), noun));
  };
  add(model::Severity::critical, "critical finding");
  add(model::Severity::warning, "warning");
  if (parts.empty()) parts.emplace_back(calm);
  add(model::Severity::info, "note");
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<Amount> scope_of(const model::Coverage& coverage) {
  struct ExaminedNoun {
    const char* key;
    std::string_view one, many;
  };
  constexpr auto kNouns =
      std::to_array<ExaminedNoun>({{"logs", "log", "logs"},
                                   {"host_snapshots", "host", "hosts"},
                                   {"surveyed_ports", "port", "ports"},
                                   {"adapters", "adapter", "adapters"},
                                   {"switches", "switch", "switches"},
                                   {"cables", "cable", "cables"},
                                   {"local_ports", "local port", "local ports"},
                                   {"sweeps", "sweep", "sweeps"},
                                   {"pair_results", "pair result", "pair results"},
                                   {"nccl_runs", "run of nccl-tests", "runs of nccl-tests"},
                                   {"flows", "flow", "flows"},
                                   {"rdma_packets", "RDMA packet", "RDMA packets"}});
  std::vector<Amount> amounts;
  for (const auto& [key, one, many] : kNouns) {
    const auto found = coverage.examined.find(key);
    // Two hosts back to back lack nothing.
    if (found == coverage.examined.end() || (found->second == 0 && one == "switch")) continue;
    // A survey of counters has looked at many nodes and cables that it does not name.
    if (coverage.examined.contains("surveyed_ports") &&
        (one == "adapter" || one == "switch" || one == "cable"))
      continue;
    amounts.push_back({found->second, found->second == 1 ? one : many});
  }
  // lspci shows cards, and none of their ports.
  if (const auto cards = coverage.examined.find("local_adapters");
      cards != coverage.examined.end() && !coverage.examined.contains("local_ports"))
    amounts.push_back({cards->second, cards->second == 1 ? "local adapter" : "local adapters"});
  return amounts;
}

std::string job_scope_of(const model::Coverage& coverage) {
  if (!coverage.examined.contains("job_hosts")) return {};
  return fmt::format("for a job on {}, with {} elsewhere", counted(coverage.examined.at("job_hosts"), "host"),
                     counted(coverage.examined.at("findings_elsewhere"), "finding"));
}

std::string_view calm_subject_of(const model::Coverage& coverage) {
  return coverage.examined.contains("logs") ? " with the network" : "";
}

std::vector<const model::JobVerdict*> jobs_to_show(const model::Verdict& verdict) {
  constexpr std::size_t kMaxShown = 10;
  std::vector<const model::JobVerdict*> jobs;
  jobs.reserve(verdict.jobs.size());
  for (const model::JobVerdict& job : verdict.jobs) jobs.push_back(&job);
  std::ranges::stable_partition(jobs, [](const model::JobVerdict* job) {
    return job->finding || job->outcome == model::JobOutcome::failed;
  });
  jobs.resize(std::min(jobs.size(), kMaxShown));
  return jobs;
}

std::string job_text(const model::JobVerdict& job, const model::Verdict& verdict) {
  using enum model::Answer;
  std::string name = verdict.jobs.size() == 1 && job.id.empty() ? "the job" : job.name();
  name.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(name.front())));
  const auto finding = std::ranges::find(verdict.findings, job.finding, &model::Finding::id);
  const std::string cause =
      finding == verdict.findings.end() ? "" : ". " + finding->summary.substr(0, finding->summary.find(". "));
  if (job.outcome == model::JobOutcome::failed) {
    if (job.network == unknown) return name + " failed, and its log does not show whether it was the network";
    return fmt::format("{} failed, and it was {}the network{}", name, job.network == yes ? "" : "not ",
                       cause);
  }
  const bool has_finished = job.outcome == model::JobOutcome::finished;
  if (job.network == yes)
    return fmt::format("{} {} the network{}", name, has_finished ? "finished, but was hurt by" : "is hurt by",
                       cause);
  return name + (has_finished ? " finished" : " shows no failure, and its log does not say that it ended");
}

std::string period_text(const model::Finding& finding, std::string (*time_text)(Time)) {
  if (finding.since && finding.since == finding.until) return "at " + time_text(*finding.since);
  const std::string end = finding.until ? "until " + time_text(*finding.until) : "";
  if (finding.since)
    return end.empty() ? "since " + time_text(*finding.since)
                       : fmt::format("from {} {}", time_text(*finding.since), end);
  if (!finding.first_seen) return end;
  return fmt::format("already there at {}{}{}", time_text(*finding.first_seen), end.empty() ? "" : ", ", end);
}

}  // namespace fabscope::report
