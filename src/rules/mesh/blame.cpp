#include "rules/mesh/blame.h"

#include "rules/fabric/examination.h"
#include "rules/mesh/retests.h"

namespace fabscope::rules {
namespace {

using Knowledge = topology::Paths::Knowledge;

std::string_view remedy(Kind kind, bool is_host) {
  if (kind == Kind::mtu_mismatch) return "Set the MTU of the ports at both ends to that of the rest.";
  if (kind == Kind::corruption)
    return "Take it out of service. Suspect memory, PCIe, the adapter or the switch, and not the cable.";
  if (kind == Kind::congestion)
    return "The link is sound, and was shared. Look at the routing and the oversubscription if jobs suffer.";
  if (kind == Kind::slow_host) {
    return "Run 'fabscope check --local' there, which shows a narrow link or PCIe slot. Then look for "
           "another job or a throttled processor, and reseat the cable.";
  }
  if (kind == Kind::slow_link)
    return "Check the width, speed and error counters of its ports. Reseat the cable, then replace it.";
  if (kind == Kind::packet_loss)
    return "Read the error and discard counters of its ports. Clean and reseat the cable, then replace it.";
  return is_host ? "Check the host's cable, its switch port, and its address, partition and firewall."
                 : "Check that its ports are up and forwarding, and for a filter on them. Reseat the cable.";
}

Symptom finding_for(const TrialSummary& symptoms, bool is_host) {
  Symptom symptom{{.kind = symptoms.kind,
                   .first_seen = symptoms.since,
                   .evidence = symptoms.observations(),
                   .meshes = symptoms.meshes()}};
  symptom.placing = Placing::one_of;
  const bool slows = symptom.kind == Kind::slow_link || symptom.kind == Kind::packet_loss;
  symptom.severity = slows ? Severity::warning : Severity::critical;
  if (symptom.kind == Kind::slow_link && is_host) symptom.kind = Kind::slow_host;
  if (symptoms.passes_alone()) {
    symptom.kind = Kind::congestion;
    symptom.severity = Severity::info;
  }
  return symptom;
}

std::string capitalised(std::string text) {
  if (text.starts_with("the ") || text.starts_with("one "))
    text[0] = static_cast<char>(std::toupper(text[0]));
  return text;
}

/// "the rail mlx5_3:1"
std::string rail_text(const Rails& rails, std::optional<std::uint32_t> rail) {
  if (!rail && rails.count() > 1) return "every rail";
  const std::string& name = rails.name(rail.value_or(0));
  return name.empty() ? "the network" : "the rail " + name;
}

constexpr std::string_view kCommonCauseAdvice =
    "So many hosts have one cause, and draining them would not cure it. Check what they share: the switches, "
    "the "
    "subnet manager or routing, and the settings of these ports. Given a topology, check can name a switch "
    "or cable.";

std::uint64_t fastest_line_rate(const Survey& survey) {
  return std::ranges::max_element(survey.ranks, {}, &model::MeshRank::line_bits_per_second)
      ->line_bits_per_second;
}

/// Whether the ports' own line rate, against that of the fastest port in the mesh, accounts for the slow
/// trials.
bool is_slow_by_line_rate(const Survey& survey, std::span<const Trial> trials) {
  constexpr double kSlack = 1.25;
  const auto fastest = static_cast<double>(fastest_line_rate(survey));
  std::uint64_t slow = 0;
  std::uint64_t accounted = 0;
  for (const Trial& trial : trials) {
    const auto line = static_cast<double>(std::min(survey.ranks[trial.visit->from].line_bits_per_second,
                                                   survey.ranks[trial.visit->to].line_bits_per_second));
    for (const Sample& sample : survey.samples_of(*trial.visit)) {
      if (!sample.is_slow) continue;
      ++slow;
      if (line > 0 && line < fastest && sample.cost * line <= sample.usual * fastest * kSlack) ++accounted;
    }
  }
  return 2 * accounted > slow;
}

}  // namespace

std::string as_id(std::string text) {
  std::ranges::replace(text, ' ', '/');
  return text;
}

std::string rail_key(const Rails& rails, std::optional<std::uint32_t> rail) {
  return rail && !rails.name(*rail).empty() ? "rail/" + as_id(rails.name(*rail)) : "mesh";
}

MeshFindingBuilder::MeshFindingBuilder(const Survey& survey) : survey_(survey) {
  if (survey.paths.knowledge() == Knowledge::routes) pairs_.emplace(*survey.fabric);
}

const model::MeshRank* MeshFindingBuilder::owner(std::uint32_t link) const {
  const auto& rank = survey_.paths.links()[link].rank;
  return rank ? &survey_.ranks[*rank] : nullptr;
}

const model::MeshRank* MeshFindingBuilder::sole_host(std::span<const Place> places) const {
  const model::MeshRank* first = nullptr;
  for (const Place& place : places) {
    const bool may_be_host = place.type == Place::Type::link || place.type == Place::Type::host;
    const model::MeshRank* rank = may_be_host ? owner(place.index) : nullptr;
    if (first == nullptr) first = rank;
    if (rank == nullptr || rank->host != first->host) return nullptr;
  }
  return first;
}

std::string MeshFindingBuilder::name(const Place& place) const {
  if (place.type == Place::Type::switch_node) return "the switch " + survey_.fabric->nodes[place.index].name;
  if (place.type == Place::Type::host) return owner(place.index)->host + ", on all of its ports,";
  if (place.type == Place::Type::pair)
    return fmt::format("the path between {} and {}", owner(place.index)->text(), owner(place.other)->text());
  if (const model::MeshRank* rank = owner(place.index)) return rank->text();
  const topology::Paths::Link& link = survey_.paths.links()[place.index];
  const std::string first = cable_at(*survey_.fabric, link.cables.front()).text();
  if (link.cables.size() == 1) return "the link " + first;
  if (link.switches.empty())
    return fmt::format("one of {} parallel links (such as {})", link.cables.size(), first);
  return fmt::format("one of {} parallel links of {}", link.cables.size(),
                     survey_.fabric->nodes[link.switches.front()].name);
}

std::string MeshFindingBuilder::key(const Place& place) const {
  if (place.type == Place::Type::switch_node)
    return key_of({{named_port(*survey_.fabric, {place.index, 0})}});
  if (place.type == Place::Type::host) return as_id(owner(place.index)->host);
  if (place.type == Place::Type::pair)
    return "pair/" + fingerprint({owner(place.index)->text(), owner(place.other)->text()});
  if (const model::MeshRank* rank = owner(place.index)) return as_id(rank->text());
  std::vector<std::string> keys;
  for (const PortRef port : survey_.paths.links()[place.index].cables) {
    const model::Cable each = cable_at(*survey_.fabric, port);
    keys.push_back(each.ends[0].number ? key_of(each) : as_id(each.ends[0].name + ' ' + each.ends[1].name));
  }
  return keys.size() == 1 ? keys.front() : std::ranges::min(keys) + '/' + fingerprint(keys);
}

void MeshFindingBuilder::add_cables(Symptom& symptom, std::span<const Place> places) const {
  std::vector<PortRef> ports;
  for (const Place& place : places) {
    if (place.type == Place::Type::switch_node)
      symptom.ports.push_back(named_port(*survey_.fabric, {place.index, 0}));
    if (place.type != Place::Type::link) continue;
    for (const PortRef port : survey_.paths.links()[place.index].cables) {
      if (std::ranges::count(ports, port) == 0) ports.push_back(port);
    }
  }
  for (const PortRef port : ports) symptom.cables.push_back(cable_at(*survey_.fabric, port));
  if (pairs_ && ports.size() == 1) symptom.host_pairs = pairs_->count_crossing(ports);
}

std::string MeshFindingBuilder::how_to_narrow(const Culprit& culprit) const {
  for (const Place& rival : std::span(culprit.places).subspan(1)) {
    for (const Separation& test : separations(survey_, culprit, rival, 1)) {
      return fmt::format("To tell them apart, test {} with {}: their path crosses {} and not {}. ",
                         survey_.ranks[test.pair.first].text(), survey_.ranks[test.pair.second].text(),
                         name(*test.crossed), name(test.crossed == &rival ? culprit.places.front() : rival));
    }
  }
  if (culprit.places.size() > 1)
    return "No pair of these hosts was found to tell them apart: add hosts to the mesh, or read the "
           "counters. ";
  return "Packets may take any of them. To tell which, give check the forwarding tables, or shut one at a "
         "time and run the mesh again. ";
}

Symptom MeshFindingBuilder::of_culprit(const Culprit& culprit, const TrialSummary& symptoms) const {
  const Place& best = culprit.places.front();
  const model::MeshRank* host = sole_host(culprit.places);
  Symptom symptom = finding_for(symptoms, host != nullptr);
  add_cables(symptom, culprit.places);
  if (host != nullptr) symptom.hosts = {host->host};
  if (symptom.kind == Kind::slow_host && host != nullptr) {
    const bool has_slow_port =
        host->line_bits_per_second > 0 && host->line_bits_per_second < fastest_line_rate(survey_);
    if (symptoms.delays_small_messages()) symptom.fault = Fault::delayed_host;
    if (has_slow_port) symptom.fault = Fault::slow_path;
  }
  if (host != nullptr && symptom.cables.empty() && best.type == Place::Type::link && !host->device.empty())
    symptom.places = {named_port(*host)};

  const auto places = std::span(culprit.places).first(host != nullptr ? 1 : culprit.places.size());
  std::vector<std::string> names;
  std::vector<std::string> keys;
  for (const Place& place : places) {
    names.push_back(name(place));
    keys.push_back(key(place));
  }
  const bool is_open = host == nullptr && (places.size() > 1 || symptom.cables.size() > 1);
  const bool is_sure =
      symptoms.bad_alone > 0 && symptoms.is_steady() && best.type != Place::Type::pair &&
      survey_.paths.knowledge() >= (host != nullptr ? Knowledge::topology : Knowledge::routes);
  symptom.certainty = is_sure ? Certainty::confirmed : Certainty::likely;
  if (is_open) symptom.certainty = Certainty::one_of;
  symptom.id = fmt::format("{}/{}", name_of(symptom.kind), std::ranges::min(keys));
  if (places.size() > 1) symptom.id += '/' + fingerprint(keys);

  const std::string effect =
      symptoms.effect + (symptoms.passes_alone() ? ", but only beside other traffic" : "");
  symptom.summary =
      places.size() > 1
          ? fmt::format("One place {}. The tests cannot tell which of these it is: {}", effect, listed(names))
          : capitalised(names.front()) + ' ' + effect;
  symptom.action =
      (is_open ? how_to_narrow(culprit) : "") + std::string(remedy(symptom.kind, host != nullptr));
  if (host != nullptr && std::ranges::any_of(symptom.meshes, &model::Mesh::is_from_logs))
    symptom.action += " Its GPUs may be the cause too: run nccl-tests on that host alone.";
  if (best.type == Place::Type::pair && !is_open)
    symptom.action =
        "Both reach other hosts well. Check for a route, partition or filter that only they meet.";
  if (best.type == Place::Type::switch_node && !is_open)
    symptom.action =
        "Its cables are all affected alike. Check the switch's log, settings, power and cooling.";
  return symptom;
}

Symptom MeshFindingBuilder::of_nobody(const TrialSummary& symptoms, const std::string& hint) const {
  Symptom symptom = finding_for(symptoms, false);
  symptom.id = fmt::format("{}/mesh", name_of(symptom.kind));
  symptom.certainty = Certainty::likely;
  symptom.summary = fmt::format("Something between the hosts, which no one host or cable accounts for, {}{}",
                                symptoms.effect, hint.empty() ? "" : "; it is worst for " + hint);
  symptom.action =
      survey_.paths.knowledge() == Knowledge::hosts
          ? "Give check a topology as well, so that it can name cables."
          : "Check that the topology is that of the time of the tests. Then look at what all ports "
            "have in common: MTU, flow control, filters and other traffic.";
  return symptom;
}

Symptom MeshFindingBuilder::of_common_fault(const CommonFault& fault, const Rails& rails,
                                            bool of_speed) const {
  const TrialSummary symptoms(survey_, fault.trials, of_speed);
  Symptom symptom = finding_for(symptoms, false);
  symptom.id = fmt::format("{}/{}", name_of(symptom.kind), rail_key(rails, fault.rail));
  symptom.certainty = Certainty::one_of;
  symptom.may_lie_elsewhere = true;
  symptom.action = kCommonCauseAdvice;
  if (of_speed && std::ranges::any_of(symptom.meshes, &model::Mesh::is_from_logs))
    symptom.action +=
        " Compare their drivers, GPUDirect and NCCL settings with those of the faster hosts too.";
  const std::string all = counted(fault.rail ? rails.ranks(*fault.rail).size() : rails.host_count(), "host");
  if (!fault.hosts.empty()) {
    symptom.id += '/' + fingerprint(fault.hosts);
    symptom.summary = fmt::format("On {} of {} alike, {} {}: {}", grouped(fault.hosts.size()), all,
                                  rail_text(rails, fault.rail), symptoms.effect, listed(fault.hosts));
    return symptom;
  }
  symptom.summary =
      fmt::format("In {} of the tests between {}, {} {}", percent(share(symptoms.bad, symptoms.trials)), all,
                  rail_text(rails, fault.rail), symptoms.effect);
  if (of_speed && is_slow_by_line_rate(survey_, fault.trials)) {
    symptom.severity = Severity::info;
    symptom.action =
        "Its ports have a lower line rate than the others. Nothing, if that is how it was built.";
  }
  return symptom;
}

void group_with_rail(Symptom& port_down, const Rails& rails, std::uint32_t rail) {
  port_down.group = fmt::format("{}/{}", name_of(Kind::port_down), rail_key(rails, rail));
  port_down.finish = [all = counted(rails.ranks(rail).size(), "host"), name = rail_text(rails, rail)](
                         Symptom& finding, Symptom::Members members) {
    // A switch may have explained the others.
    if (members.size() == 1) return;
    const std::vector<std::string> hosts = std::exchange(finding.hosts, {});
    finding.id = finding.group + '/' + fingerprint(hosts);
    finding.cables.clear();
    finding.host_pairs.reset();
    finding.certainty = Certainty::one_of;
    finding.may_lie_elsewhere = true;
    finding.summary = fmt::format("On {} of {} alike, {} could not be tested: {}", grouped(hosts.size()), all,
                                  name, listed(hosts));
    finding.action = kCommonCauseAdvice;
  };
}

Symptom MeshFindingBuilder::of_port(std::uint32_t rank, const model::Mesh& mesh) const {
  const model::MeshRank& port = survey_.ranks[rank];
  const Place place{.index = survey_.paths.link_of(rank)};
  Symptom symptom{{.id = fmt::format("{}/{}", name_of(Kind::port_down), key(place)),
                   .kind = Kind::port_down,
                   .severity = Severity::critical,
                   .summary = fmt::format("{} could not be tested: {}", port.text(), port.fault),
                   .action = "Check its cable and its switch port, and run 'fabscope check --local' there.",
                   .first_seen = mesh.started,
                   .hosts = {port.host},
                   .evidence = {{mesh.source,
                                 fmt::format("{} says so itself: {}", port.text(), port.fault),
                                 {{"fault", port.fault}}}},
                   .meshes = {&mesh}}};
  add_cables(symptom, {&place, 1});
  if (symptom.cables.empty() && !port.device.empty()) symptom.places = {named_port(port)};
  return symptom;
}

}  // namespace fabscope::rules
