#include "diagnose/diagnose.h"

#include <algorithm>

#include "diagnose/capture_findings.h"
#include "diagnose/coverage.h"
#include "diagnose/fabric/rules.h"
#include "diagnose/host/rules.h"
#include "diagnose/join/join.h"
#include "diagnose/mesh/findings.h"
#include "diagnose/past/dating.h"
#include "diagnose/past/ended_faults.h"
#include "diagnose/past/straddling.h"
#include "diagnose/past/time_coverage.h"
#include "diagnose/policy/acknowledge.h"

namespace fabscope::diagnose {
namespace {

model::Status status_of(const model::Verdict& verdict) {
  const Severity worst = verdict.findings.empty() ? Severity::info : verdict.findings.front().severity;
  if (worst == Severity::critical) return model::Status::critical;
  if (worst == Severity::warning) return model::Status::warning;
  return verdict.coverage.doubts.empty() ? model::Status::ok : model::Status::unknown;
}

void mark_origin(std::vector<Finding>& findings, model::Origin origin, model::Origin if_stored,
                 const model::Evidence& evidence) {
  for (Finding& finding : findings) {
    const bool is_of_store = std::ranges::any_of(evidence.histories, [&](const model::History& history) {
      return std::ranges::count(finding.evidence, history.source, &model::Observation::source) > 0;
    });
    finding.origin = is_of_store ? if_stored : origin;
  }
}

}  // namespace

model::Verdict diagnose(const model::Evidence& evidence, const model::Policy& policy) {
  model::Verdict verdict{.coverage = coverage_of(evidence)};
  model::Coverage& coverage = verdict.coverage;
  const Past past(evidence.histories);
  const AddressMap addresses(evidence);
  SourcedFindings found{.of_captures = capture_findings(evidence, policy.thresholds, addresses),
                        .of_captures_without = [&](const Troubles& explained) {
                          return capture_findings(evidence, policy.thresholds, addresses, explained);
                        }};
  if (evidence.fabric)
    found.of_fabric = fabric_findings(*evidence.fabric, evidence.baseline ? &*evidence.baseline : nullptr,
                                      policy, coverage, past, evidence.job);
  for (const model::Host& host : evidence.hosts)
    std::ranges::move(host_findings(host, policy, coverage, past), std::back_inserter(found.of_hosts));
  if (!policy.expected_ports.empty() && evidence.hosts.empty())
    coverage.doubts.emplace_back("--expect found no host to check; give --local, --sysfs or a host's store");
  if (!evidence.meshes.empty()) found.of_meshes = mesh_findings(evidence, policy.thresholds, coverage);
  date_findings(found.of_fabric, past);
  date_findings(found.of_hosts, past);
  doubt_straddling_findings(found.of_fabric, past);
  doubt_straddling_findings(found.of_hosts, past);
  add_ended_faults(found, evidence, policy);
  mark_origin(found.of_fabric, model::Origin::fabric, model::Origin::fabric_store, evidence);
  mark_origin(found.of_hosts, model::Origin::host, model::Origin::host_store, evidence);
  for (Finding& finding : found.of_meshes) finding.origin = model::Origin::mesh;
  note_time_coverage(evidence, policy.now, coverage);
  verdict.findings = join_findings(std::move(found), evidence, addresses, coverage);
  for (Finding& finding : verdict.findings) {
    if (!finding.first_seen) finding.first_seen = finding.since;
    // One part of the evidence shows it before the start that another part gives.
    if (finding.first_seen < finding.since) finding.since.reset();
  }
  std::vector<Finding> elsewhere;
  if (!evidence.job.empty() && !coverage.examined.empty())
    elsewhere = keep_those_of_job(verdict.findings, evidence.job, evidence, addresses, coverage);
  if (!coverage.silent.empty())
    coverage.doubts.push_back(fmt::format("{} went unanswered", counted(coverage.silent.size(), "request")));
  if (coverage.examined.empty() && coverage.doubts.empty())
    coverage.doubts.emplace_back("the input holds nothing to check");

  std::ranges::sort(verdict.findings, [](const Finding& one, const Finding& other) {
    return std::forward_as_tuple(other.severity, one.kind, other.host_pairs, other.flows.size(), one.id) <
           std::forward_as_tuple(one.severity, other.kind, one.host_pairs, one.flows.size(), other.id);
  });
  set_aside_acknowledged(verdict, elsewhere, policy);
  std::ranges::copy(verdict.policy_remarks, std::back_inserter(coverage.warnings));
  verdict.status = status_of(verdict);
  return verdict;
}

}  // namespace fabscope::diagnose
