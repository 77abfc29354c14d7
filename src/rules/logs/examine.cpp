// Runs the rules about logs.
#include "rules/logs/rules.h"

namespace fabscope::rules {
namespace {

using logs::Seen;
using model::Answer;
using model::JobOutcome;
using model::Sign;

/// A later run that got by on the same hosts shows that the fault is gone.
void note_recoveries(LogFindings& findings) {
  const auto note = [&](Symptom& symptom) {
    if (symptom.jobs.empty()) return;
    const model::JobVerdict& failed = findings.jobs[symptom.jobs.front()];
    for (const model::JobVerdict& later : std::span(findings.jobs).subspan(symptom.jobs.front() + 1)) {
      if (later.run <= failed.run || later.sources != failed.sources) return;
      const auto took_part = [&](const std::string& host) {
        return std::ranges::binary_search(later.hosts, host);
      };
      symptom.may_have_ended |= later.network == Answer::no && std::ranges::all_of(symptom.hosts, took_part);
    }
  };
  std::ranges::for_each(findings.symptoms, note);
  for (JobTimeout& timeout : findings.timeouts) note(timeout.symptom);
}

/// Several jobs may meet one fault, and a job and a kernel may both tell of it.
void join_repeats(Symptoms& symptoms) {
  std::map<std::string, Symptom*> by_id;
  Symptoms joined;
  for (Symptom& symptom : symptoms) {
    Symptom*& first = by_id[symptom.id];
    if (first == nullptr) {
      first = &joined.emplace_back(std::move(symptom));
      continue;
    }
    if (symptom.severity > first->severity) std::swap(symptom, *first);
    first->jobs.insert(first->jobs.end(), symptom.jobs.begin(), symptom.jobs.end());
    first->spells.insert(first->spells.end(), symptom.spells.begin(), symptom.spells.end());
    for (model::Observation& seen : symptom.evidence) {
      if (first->evidence.size() < kMaxObservations &&
          std::ranges::count(first->evidence, seen.text, &model::Observation::text) == 0)
        first->evidence.push_back(std::move(seen));
    }
  }
  symptoms = std::move(joined);
}

void note_coverage(std::span<const Seen> system, const Context& context) {
  model::Coverage& coverage = context.coverage;
  std::set<std::string> stems;
  for (const model::Log& log : context.evidence.logs) {
    if (!log.runs.empty()) stems.insert(logs::stem_of(log.source));
  }
  for (const model::Log& log : context.evidence.logs) {
    if (log.is_of_scheduler) continue;
    const bool is_known =
        log.form || !log.runs.empty() || !log.system.empty() || stems.contains(logs::stem_of(log.source));
    if (!is_known) {
      coverage.doubts.push_back(fmt::format("{}: {}", log.source,
                                            log.last_line.line == 0
                                                ? "the file is empty"
                                                : "it has no message of a library, launcher or kernel that "
                                                  "fabscope knows, and is of no other format that it reads"));
      continue;
    }
    ++coverage.examined["logs"];
    coverage.examined["log_lines"] += log.last_line.line;
  }
  const auto outside = std::ranges::count_if(system, [&](const Seen& seen) {
    const bool is_routine = seen->sign == Sign::address || seen->sign == Sign::boot ||
                            seen->sign == Sign::carrier_gained || seen->sign == Sign::driver_start ||
                            seen->writer == model::LogWriter::manager;
    return (!is_routine || seen->sign == Sign::trap) && !logs::is_within(seen, context.evidence.asked);
  });
  if (outside > 0)
    coverage.skipped.push_back(
        {"time",
         fmt::format("{} of kernels or subnet managers lie outside the time that was asked about, or that of "
                     "the job; "
                     "check those logs alone for them. A time with no zone is taken as local, which TZ sets",
                     counted(static_cast<std::uint64_t>(outside), "message"))});
}

}  // namespace

LogFindings examine_logs(const Context& context) {
  LogFindings findings;
  if (context.evidence.logs.empty()) return findings;
  const std::vector<Seen> system = logs::system_entries(context);
  std::vector<Seen> of_programs;
  std::ranges::copy_if(system, std::back_inserter(of_programs),
                       [](const Seen& seen) { return logs::program_fault({&seen}).has_value(); });
  for (std::vector<logs::RunInLog>& parts : logs::runs_by_job(context.evidence))
    logs::examine_job(std::move(parts), system, of_programs, context, findings);
  note_recoveries(findings);
  logs::find_kernel_faults(system, context, findings.symptoms);
  logs::find_manager_faults(system, context, findings.symptoms);
  join_repeats(findings.symptoms);
  note_coverage(system, context);
  // Slurm's word that a job ended well says nothing of the network.
  const bool has_failure =
      std::ranges::count(findings.jobs, JobOutcome::failed, &model::JobVerdict::outcome) > 0;
  if (!findings.jobs.empty() && (has_failure || context.coverage.examined.contains("logs")))
    context.coverage.examined["jobs"] = findings.jobs.size();
  return findings;
}

}  // namespace fabscope::rules
