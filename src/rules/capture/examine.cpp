// From what each flow shows to a symptom for each culprit.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "rules/capture/effects.h"
#include "rules/capture/rules.h"
#include "rules/wording.h"

namespace fabscope::rules {
namespace {

std::vector<Address> culprits_of(const Group& group) {
  if (group.culprit == Group::Culprit::host) return {group.host};
  if (group.culprit != Group::Culprit::pair) return {};
  // Silence points at the silent. Anything else on a path may lie at either end, or between them.
  const PacketSymptom& lead = group.lead();
  if (lead.kind == Kind::peer_silent && lead.cause != kOnePathCause) return group.receivers();
  return lead.from == lead.to ? std::vector{lead.from} : std::vector{lead.from, lead.to};
}

/// Made of what stays the same when the fault is captured again: no counts, times or queue pairs.
std::string id_of(const Group& group) {
  const PacketSymptom& lead = group.lead();
  std::string id(name_of(lead.kind));
  if (!lead.cause.empty()) id += '/' + lead.cause;
  if (group.culprit == Group::Culprit::host) id += '/' + group.host.text();
  if (group.culprit == Group::Culprit::pair)
    id += '/' + std::min(lead.from, lead.to).text() + '/' + std::max(lead.from, lead.to).text();
  if (group.culprit == Group::Culprit::fabric) id += "/fabric";
  return id;
}

model::Observation observation_of(const PacketSymptom& symptom) {
  model::Observation observation{symptom.capture->name(), symptom.text, symptom.values, symptom.flow};
  std::vector<std::string> details;
  if (const Flow* flow = symptom.flow) {
    observation.text = flow->id + ": " + observation.text;
    observation.values.emplace_back("flow", flow->id);
    if (flow->udp_src_port) {
      details.push_back(fmt::format("UDP source port {}", *flow->udp_src_port));
      observation.values.emplace_back("udp_src_port", *flow->udp_src_port);
    }
    if (flow->dscp) {
      details.push_back(fmt::format("DSCP {}", *flow->dscp));
      observation.values.emplace_back("dscp", *flow->dscp);
    }
  }
  if (symptom.events.first.frame != 0) {
    const auto [file, frame] = symptom.capture->locate(symptom.events.first.frame);
    observation.source = file;
    details.push_back(fmt::format("from frame {}", frame));
    observation.values.emplace_back("first_frame", frame);
  }
  if (!details.empty()) observation.text += fmt::format(" ({})", fmt::join(details, ", "));
  return observation;
}

/// Events that recur had a start if the flow ran for much longer without one than it ever did afterwards.
std::optional<Time> start_of(const PacketSymptom& symptom) {
  constexpr std::uint64_t kMinEvents = 5;
  constexpr double kQuietIntervals = 10;
  const Flow* flow = symptom.flow;
  if (symptom.began || flow == nullptr || flow->sequence.stall || symptom.events.count < kMinEvents ||
      symptom.blame == Blame::capture)
    return symptom.began;
  const Time first = symptom.events.first.time;
  const double interval =
      in_seconds(elapsed(first, flow->last_seen)) / static_cast<double>(symptom.events.count);
  const bool was_quiet = in_seconds(elapsed(flow->first_seen, first)) > kQuietIntervals * interval;
  return was_quiet ? std::optional(first) : std::nullopt;
}

void date(Symptom& finding, const Group& group) {
  const PacketSymptom& earliest = **std::ranges::min_element(
      group.symptoms, {}, [](const PacketSymptom* symptom) { return symptom->events.first.time; });
  finding.since = start_of(earliest);
  finding.first_seen = finding.since.value_or(earliest.events.first.time);
}

Symptom symptom_of_group(const Group& group) {
  const PacketSymptom& lead = group.lead();
  Wording wording;
  for (const Rule* rule : kRules) {
    if (rule->kind == lead.kind) wording = rule->word(group);
  }
  if (lead.cause == kStrayCause) {
    wording.summary += "; that cost next to nothing";
    wording.action = "Nothing, unless it becomes frequent: every busy fabric has the odd one.";
  }
  Symptom finding{{id_of(group), lead.kind, lead.severity, lead.certainty, std::move(wording.summary),
                   std::move(wording.action)},
                  fault_in_traffic(lead.kind)};
  // Pauses come from a neighbour, and take no route.
  finding.placing = lead.kind == Kind::pause_storm ? Placing::exact : Placing::on_path;
  Period& period = finding.period.emplace();
  date(finding, group);

  finding.addresses = culprits_of(group);
  for (const Address address : finding.addresses) finding.hosts.push_back(group.names->host(address));

  // Silence may be a process that ended, and a pause may be from a switch in front of the host.
  finding.may_lie_elsewhere = lead.kind != Kind::packet_loss && lead.kind != Kind::corruption;

  std::set<std::string_view> named;
  for (const PacketSymptom* symptom : group.symptoms) {
    period.include(symptom->capture->first_seen, symptom->capture->last_seen);
    finding.severity = std::max(finding.severity, symptom->severity);
    if (symptom->flow != nullptr && named.insert(symptom->flow->id).second)
      finding.flows.push_back(symptom->flow);
    if (finding.evidence.size() == kMaxObservations) continue;
    model::Observation observation = observation_of(*symptom);
    const auto says_it_already = [&](const model::Observation& seen) {
      return symptom->supporting && seen.source == observation.source &&
             seen.text.find(symptom->text) != std::string::npos;
    };
    if (std::ranges::none_of(finding.evidence, says_it_already))
      finding.evidence.push_back(std::move(observation));
  }
  return finding;
}

/// Any busy receiver sends the odd pause frame. One that cannot keep up sends them all the time.
std::set<Address> pausing_hosts(const PacketSymptoms& seen, const model::Inventory& inventory) {
  constexpr std::uint64_t kMinPauseFrames = 10;
  std::set<Address> hosts;
  for (const PacketSymptom& each : seen) {
    if (each.kind == Kind::pause_storm ||
        (each.cause == kPausesCause && each.events.count >= kMinPauseFrames))
      hosts.insert(inventory.sender_behind(each.to));
  }
  return hosts;
}

/// Congestion toward a host that sends no pauses may be why a mesh finds that host slow.
Fault congestion_at_host(const Group& group, const Period& period, const Context& context) {
  // A job's pattern of traffic outlasts a capture.
  constexpr Duration kSameJob = 10min;
  if (group.senders().size() > 1 && context.has_mesh_in(period)) return Fault::incast;
  return context.has_mesh_in(period, kSameJob) ? Fault::queue_at_host : Fault::congestion;
}

/// Each shares the packets' symptoms, so that it can be grouped afresh.
std::vector<Symptom> symptoms_of_groups(const std::shared_ptr<const PacketSymptoms>& seen,
                                        const Context& context) {
  std::vector<Symptom> symptoms;
  const Names names(context.inventory);
  const std::set<Address> pausing = pausing_hosts(*seen, context.inventory);
  for (const Group& group : group_symptoms(*seen, context.evidence, names)) {
    Symptom& symptom = symptoms.emplace_back(symptom_of_group(group));
    for (const Address address :
         symptom.placing == Placing::exact ? symptom.addresses : std::vector<Address>()) {
      for (const model::PortIndex port :
           context.inventory.owner_of(context.inventory.sender_behind(address)).ports)
        symptom.places = {context.inventory.named(port)};
    }
    if (symptom.fault == Fault::congestion && group.culprit == Group::Culprit::host &&
        !pausing.contains(group.host))
      symptom.fault = congestion_at_host(group, symptom.period.value_or(Period{}), context);
    symptom.without = [seen, members = group.symptoms, &context](const std::set<AddressPair>& explained) {
      auto rest = std::make_shared<PacketSymptoms>();
      for (const PacketSymptom* member : members) {
        if (!explained.contains(std::minmax(member->from, member->to))) rest->push_back(*member);
      }
      return symptoms_of_groups(rest, context);
    };
  }
  return symptoms;
}

}  // namespace

Symptoms examine_captures(const Context& context) {
  note_capture_coverage(context.evidence.captures, context.coverage);
  auto seen = std::make_shared<PacketSymptoms>();
  for (const Capture& capture : context.evidence.captures) {
    for (const Rule* rule : kRules) rule->find(capture, context.policy.thresholds, *seen);
  }
  fold_effects(*seen);
  demote_strays(*seen, context.policy.thresholds);
  std::vector<Symptom> symptoms = symptoms_of_groups(seen, context);
  return {std::move_iterator(symptoms.begin()), std::move_iterator(symptoms.end())};
}

}  // namespace fabscope::rules
