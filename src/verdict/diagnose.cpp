#include "verdict/diagnose.h"

#include <algorithm>

#include "base/os/parallel.h"
#include "rules/capture/rules.h"
#include "rules/fabric/rules.h"
#include "rules/host/rules.h"
#include "rules/mesh/examine.h"
#include "rules/mixed_firmware.h"
#include "rules/past/time_coverage.h"
#include "verdict/alike_findings.h"
#include "verdict/common_switch.h"
#include "verdict/correlator.h"
#include "verdict/ended_faults.h"
#include "verdict/hot_modules.h"
#include "verdict/job.h"
#include "verdict/job_causes.h"
#include "verdict/outdated_faults.h"
#include "verdict/policy/acknowledge.h"

namespace fabscope::verdict {
namespace {

/// Each runs the rules about one part of the model.
constexpr std::array kExaminers{rules::examine_captures, rules::examine_fabric, rules::examine_hosts,
                                rules::examine_meshes, rules::examine_firmware};

/// Fills the context's inventory too. The rules about a fabric do not use that, so for a large one they run
/// meanwhile.
Symptoms examine_all(const Context& context) {
  constexpr std::size_t kLargeFabric = 4096;
  const bool is_large = context.evidence.fabric && context.evidence.fabric->nodes.size() >= kLargeFabric;
  Symptoms symptoms;
  for_each_in_parallel(is_large ? 2 : 1, [&](std::size_t task) {
    if (task == 0) context.inventory = inventory_of(context.evidence);
    if (task == 1) symptoms = rules::examine_fabric(context);
  });
  for (const auto examine : kExaminers) {
    if (!is_large || examine != rules::examine_fabric)
      std::ranges::move(examine(context), std::back_inserter(symptoms));
  }
  return symptoms;
}

model::Status status_of(const model::Verdict& verdict) {
  const Severity worst = verdict.findings.empty() ? Severity::info : verdict.findings.front().severity;
  if (worst == Severity::critical) return model::Status::critical;
  if (worst == Severity::warning) return model::Status::warning;
  return verdict.coverage.doubts.empty() ? model::Status::ok : model::Status::unknown;
}

/// Worst first.
std::vector<model::Finding> as_findings(std::vector<Symptom> symptoms) {
  std::vector<model::Finding> findings;
  findings.reserve(symptoms.size());
  for (model::Finding& finding : symptoms) {
    if (!finding.first_seen) finding.first_seen = finding.since;
    // One part of the evidence shows it before the start that another part gives.
    if (finding.first_seen < finding.since) finding.since.reset();
    findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(findings, [](const model::Finding& one, const model::Finding& other) {
    return std::forward_as_tuple(other.severity, one.may_have_ended, one.kind, other.weight, other.host_pairs,
                                 other.flows.size(), one.id) <
           std::forward_as_tuple(one.severity, other.may_have_ended, other.kind, one.weight, one.host_pairs,
                                 one.flows.size(), other.id);
  });
  return findings;
}

/// A guess must hide nothing, so these stay if their possible cause is ignored or is not the job's.
void drop_possible_effects(model::Verdict& verdict) {
  std::set<std::string> reported;
  for (const model::Finding& finding : verdict.findings) reported.insert(finding.id);
  std::erase_if(verdict.findings,
                [&](const auto& finding) { return reported.contains(finding.possible_cause); });
  std::erase_if(verdict.ignored,
                [&](const auto& known) { return reported.contains(known.first.possible_cause); });
}

}  // namespace

model::Verdict diagnose(const model::Evidence& evidence, const model::Policy& policy) {
  model::Inventory inventory;
  return diagnose(evidence, policy, inventory);
}

model::Verdict diagnose(const model::Evidence& evidence, const model::Policy& policy,
                        model::Inventory& inventory) {
  model::Verdict verdict;
  model::Coverage& coverage = verdict.coverage;
  const Context context{evidence, policy, inventory, coverage};
  for (const model::Problem& problem : evidence.problems)
    (problem.loses_evidence ? coverage.doubts : coverage.warnings)
        .push_back(problem.source + ": " + problem.text);

  Symptoms symptoms = examine_all(context);
  rules::LogFindings of_logs = rules::examine_logs(context);
  std::ranges::move(of_logs.symptoms, std::back_inserter(symptoms));
  verdict.jobs = std::move(of_logs.jobs);
  end_outdated_faults(symptoms, context);
  join_hot_modules(symptoms, context);
  suspect_common_switches(symptoms, context);
  add_ended_faults(symptoms, context);
  rules::note_time_coverage(evidence, policy.now, coverage);
  std::vector<Symptom> findings = correlate(std::move(symptoms), context);
  join_recurrences(findings);
  explain_timeouts(findings, std::move(of_logs.timeouts), verdict.jobs, context);
  mark_alike_findings(findings);
  std::vector<Symptom> elsewhere;
  if (!evidence.job.empty() && !coverage.examined.empty()) elsewhere = keep_those_of_job(findings, context);
  verdict.findings = as_findings(std::move(findings));

  if (!coverage.silent.empty())
    coverage.doubts.push_back(fmt::format("{} went unanswered", counted(coverage.silent.size(), "request")));
  if (coverage.examined.empty() && coverage.doubts.empty())
    coverage.doubts.emplace_back("the input holds nothing to check");
  set_aside_acknowledged(verdict, as_findings(std::move(elsewhere)), policy);
  drop_possible_effects(verdict);
  conclude_jobs(verdict);
  std::ranges::copy(verdict.policy_remarks, std::back_inserter(coverage.warnings));
  verdict.status = status_of(verdict);
  return verdict;
}

}  // namespace fabscope::verdict
