#include "diagnose/capture_findings.h"

#include <algorithm>
#include <set>

#include "diagnose/effects.h"
#include "diagnose/rules.h"
#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

using evidence::Finding;

std::vector<Address> culprits_of(const Group& group) {
  if (group.culprit == Group::Culprit::host) return {group.host};
  if (group.culprit != Group::Culprit::pair) return {};
  // Silence points at the silent. Anything else on a path may lie at either end, or between them.
  const Symptom& lead = group.lead();
  if (lead.kind == Kind::peer_silent) return group.receivers();
  return lead.from == lead.to ? std::vector{lead.from} : std::vector{lead.from, lead.to};
}

/// Made of what stays the same when the fault is captured again: no counts, times or queue pairs.
std::string id_of(const Group& group) {
  const Symptom& lead = group.lead();
  std::string id(name_of(lead.kind));
  if (!lead.cause.empty()) id += '/' + lead.cause;
  if (group.culprit == Group::Culprit::host) id += '/' + group.host.text();
  if (group.culprit == Group::Culprit::pair)
    id += '/' + std::min(lead.from, lead.to).text() + '/' + std::max(lead.from, lead.to).text();
  if (group.culprit == Group::Culprit::fabric) id += "/fabric";
  return id;
}

evidence::Observation observation_of(const Symptom& symptom) {
  evidence::Observation observation{symptom.capture->name(), symptom.text, symptom.values};
  if (symptom.flow != nullptr) {
    observation.text = symptom.flow->id + ": " + observation.text;
    observation.values.emplace_back("flow", symptom.flow->id);
  }
  if (const std::uint64_t frame = symptom.events.first.frame; frame != 0) {
    observation.text += fmt::format(" (from frame {})", frame);
    observation.values.emplace_back("first_frame", frame);
  }
  return observation;
}

Finding finding_of(const Group& group) {
  const Symptom& lead = group.lead();
  Wording wording;
  for (const Rule* rule : kRules) {
    if (rule->kind == lead.kind) wording = rule->word(group);
  }
  Finding finding{id_of(group),
                  lead.kind,
                  lead.severity,
                  lead.certainty,
                  std::move(wording.summary),
                  std::move(wording.action),
                  lead.events.first.time};

  finding.addresses = culprits_of(group);
  for (const Address address : finding.addresses) finding.hosts.push_back(group.names->host(address));

  std::set<std::string_view> named;
  for (const Symptom* symptom : group.symptoms) {
    finding.severity = std::max(finding.severity, symptom->severity);
    finding.since = std::min(finding.since, std::optional(symptom->events.first.time));
    if (symptom->flow != nullptr && named.insert(symptom->flow->id).second)
      finding.flows.push_back(symptom->flow);
    const auto says_it_already = [&](const evidence::Observation& seen) {
      return symptom->supporting && seen.source == symptom->capture->name() &&
             seen.text.find(symptom->text) != std::string::npos;
    };
    if (finding.evidence.size() < kMostObservations &&
        std::ranges::none_of(finding.evidence, says_it_already))
      finding.evidence.push_back(observation_of(*symptom));
  }
  return finding;
}

}  // namespace

std::vector<Finding> capture_findings(const evidence::Evidence& evidence,
                                      const evidence::Thresholds& /*thresholds*/, const AddressMap& addresses,
                                      const Troubles& left_out) {
  Symptoms symptoms;
  for (const Capture& capture : evidence.captures) {
    for (const Rule* rule : kRules) rule->find(capture, symptoms);
  }
  fold_effects(symptoms);
  std::erase_if(symptoms, [&](const Symptom& symptom) {
    return left_out.contains({symptom.kind, std::minmax(symptom.from, symptom.to)});
  });

  std::vector<Finding> findings;
  const Names names(evidence, addresses);
  for (const Group& group : group_symptoms(symptoms, evidence, names)) findings.push_back(finding_of(group));
  return findings;
}

}  // namespace fabscope::diagnose
