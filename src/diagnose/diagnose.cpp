#include "diagnose/diagnose.h"

#include <algorithm>

#include "base/text.h"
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

namespace fabscope::diagnose {
namespace {

evidence::Status status_of(const evidence::Verdict& verdict) {
  const Severity worst = verdict.findings.empty() ? Severity::info : verdict.findings.front().severity;
  if (worst == Severity::critical) return evidence::Status::critical;
  if (worst == Severity::warning) return evidence::Status::warning;
  return verdict.coverage.doubts.empty() ? evidence::Status::ok : evidence::Status::unknown;
}

/// Letter case does not count, nor do the zeros at the start of a GUID, which ibnetdiscover leaves out.
std::string comparable_id(std::string_view id) {
  std::string text = lower_case(id);
  for (std::size_t at = text.find("/0x"); at != std::string::npos; at = text.find("/0x", at)) {
    at += 3;
    text.erase(at, text.find_first_not_of('0', at) - at);
  }
  return text;
}

void set_aside_acknowledged(evidence::Verdict& verdict, const evidence::Policy& policy) {
  std::map<std::string, const evidence::Acknowledgement*> by_id;
  for (const evidence::Acknowledgement& known : policy.acknowledged) {
    const auto*& latest = by_id[comparable_id(known.id)];
    if (latest == nullptr || latest->expires < known.expires) latest = &known;
  }
  std::vector<Finding> counting;
  for (Finding& finding : verdict.findings) {
    const auto known = by_id.find(comparable_id(finding.id));
    if (known != by_id.end() && policy.now < known->second->expires) {
      verdict.ignored.emplace_back(std::move(finding), *known->second);
      continue;
    }
    if (known != by_id.end())
      verdict.lapsed.push_back(fmt::format("{} counts again: its acknowledgement expired at {}", finding.id,
                                           readable(known->second->expires)));
    counting.push_back(std::move(finding));
  }
  verdict.findings = std::move(counting);
  std::ranges::copy(verdict.lapsed, std::back_inserter(verdict.coverage.warnings));
}

}  // namespace

evidence::Verdict diagnose(const evidence::Evidence& evidence, const evidence::Policy& policy) {
  evidence::Verdict verdict{.coverage = coverage_of(evidence)};
  evidence::Coverage& coverage = verdict.coverage;
  const Past past(evidence.histories);
  const AddressMap addresses(evidence);
  SourcedFindings found{.of_captures = capture_findings(evidence, policy.thresholds, addresses),
                        .of_captures_without = [&](const Troubles& explained) {
                          return capture_findings(evidence, policy.thresholds, addresses, explained);
                        }};
  if (evidence.fabric)
    found.of_fabric = fabric_findings(*evidence.fabric, evidence.baseline ? &*evidence.baseline : nullptr,
                                      policy, coverage, past);
  for (const evidence::Host& host : evidence.hosts)
    std::ranges::move(host_findings(host, policy, coverage, past), std::back_inserter(found.of_hosts));
  if (!evidence.meshes.empty()) found.of_meshes = mesh_findings(evidence, policy.thresholds, coverage);
  date_findings(found.of_fabric, past);
  date_findings(found.of_hosts, past);
  doubt_straddling_findings(found.of_fabric, past);
  doubt_straddling_findings(found.of_hosts, past);
  add_ended_faults(found, evidence, policy);
  note_time_coverage(evidence, policy.now, coverage);
  verdict.findings = join_findings(std::move(found), evidence, addresses, coverage);
  for (Finding& finding : verdict.findings) {
    if (!finding.first_seen) finding.first_seen = finding.since;
    // One part of the evidence shows it before the start that another part gives.
    if (finding.first_seen < finding.since) finding.since.reset();
  }
  if (!evidence.job.empty() && !coverage.examined.empty())
    keep_those_of_job(verdict.findings, evidence.job, evidence, addresses, coverage);
  if (!coverage.silent.empty())
    coverage.doubts.push_back(fmt::format("{} went unanswered", counted(coverage.silent.size(), "request")));
  if (coverage.examined.empty() && coverage.doubts.empty())
    coverage.doubts.emplace_back("the input holds nothing to check");

  std::ranges::sort(verdict.findings, [](const Finding& one, const Finding& other) {
    return std::forward_as_tuple(other.severity, one.kind, other.host_pairs, other.flows.size(), one.id) <
           std::forward_as_tuple(one.severity, other.kind, one.host_pairs, one.flows.size(), other.id);
  });
  set_aside_acknowledged(verdict, policy);
  verdict.status = status_of(verdict);
  return verdict;
}

}  // namespace fabscope::diagnose
