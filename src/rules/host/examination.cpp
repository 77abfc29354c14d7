#include <algorithm>

#include "base/text/parse.h"
#include "model/counters/catalogue.h"
#include "model/host_memory.h"
#include "rules/host/rules.h"

namespace fabscope::rules {

std::string LocalPort::link_name() const {
  return member == nullptr ? name() : fmt::format("{} of the bond {}", member->interface, name());
}

std::vector<LocalPort> LocalPort::links() const {
  std::vector<LocalPort> all(port->members.size() + 1, *this);
  for (std::size_t index = 0; index < port->members.size(); ++index)
    all[index].member = &port->members[index];
  return all;
}

bool LocalPort::owns(std::string_view counter) const {
  const std::string_view plain = model::without_member(counter);
  return member == nullptr ? counter == plain : counter == model::member_counter(member->interface, plain);
}

bool LocalPort::is_like(const LocalPort& other) const {
  const auto card = [](const model::HostAdapter& one) { return std::tie(one.model, one.board, one.pci_id); };
  const bool is_known = !adapter->model.empty() || !adapter->board.empty() || !adapter->pci_id.empty();
  return is_known && port != other.port && card(*adapter) == card(*other.adapter) &&
         port->link_layer == other.port->link_layer;
}

bool LocalPort::is_peer_of(const LocalPort& other) const {
  return is_like(other) && port->number == other.port->number && function() == other.function();
}

bool LocalPort::is_other_half_of(const LocalPort& other) const {
  return adapter->system_guid && adapter->system_guid == other.adapter->system_guid && is_peer_of(other);
}

std::uint64_t LocalPort::function() const {
  constexpr std::uint64_t kMaxFunctions = 8;
  const std::string& address = adapter->pci_address;
  if (!address.empty()) return whole_number(address.substr(address.rfind('.') + 1)).value_or(0);
  // Mellanox counts up from the card's own GUID.
  const std::uint64_t offset = adapter->guid.value - adapter->system_guid.value;
  return adapter->system_guid && offset < kMaxFunctions ? offset : 0;
}

bool LocalPort::is_in_use() const { return (earlier != nullptr && earlier->was_in_use) || shows_use(*port); }

Symptom HostExamination::blank_for(const std::string& subject) const {
  // Hosts with no name must not share an id, which --ignore would take for one.
  const bool needs_guid =
      context.evidence.hosts.size() > 1 && !host.adapters.empty() && host.adapters.front().guid;
  std::string unnamed = host.is_remote ? "remote" : "host";
  if (!host.label.empty()) unnamed = host.label;
  if (needs_guid) unnamed = host.adapters.front().guid.text();
  Symptom symptom{{.id = fmt::format("{}/{}", host.name.value_or(unnamed), subject),
                   .origin = history != nullptr ? model::Origin::host_store : model::Origin::host,
                   .host = &host}};
  if (host.name) symptom.hosts.push_back(*host.name);
  if (history != nullptr) symptom.stores = {symptom.history = history};
  return symptom;
}

Symptom HostExamination::blank_for(const LocalPort& port) const {
  Symptom symptom = blank_for(
      port.member == nullptr ? port.name() : fmt::format("{}/{}", port.name(), port.member->interface));
  symptom.adapter = port.adapter;
  symptom.ports = {named_port(host, *port.adapter, port.port->number)};
  if (!port.port->is_bond()) return symptom;
  // A member's fault explains what the bond shows, and not what another member does. The bond's own explains
  // those members that are down or slow.
  std::vector<model::NamedPort>& places = symptom.places.emplace(symptom.ports);
  symptom.subjects = symptom.ports;
  for (const model::BondMember& member : port.port->members) {
    const model::NamedPort own{.name = member.interface, .host = host.name};
    const bool is_at_rate = member.is_up && member.bits_per_second == port.port->link_bits_per_second();
    if (port.member == nullptr ? !is_at_rate : port.member == &member) places.push_back(own);
    if (port.member == &member) symptom.subjects = {own};
  }
  return symptom;
}

model::Observation HostExamination::blank_observation(const LocalPort& port) const {
  return {host.source, "", {{"device", port.adapter->name}, {"port", std::uint64_t{port.port->number}}}};
}

Symptom& HostExamination::add(Kind kind, Fault fault, Severity severity, Certainty certainty,
                              const std::string& subject, std::string text, model::Values values) {
  Symptom& symptom = symptoms.emplace_back(symptom_of(kind, fault, severity, certainty, blank_for(subject)));
  symptom.evidence.push_back({host.source, std::move(text), std::move(values)});
  return symptom;
}

Symptom& HostExamination::add(Kind kind, Fault fault, Severity severity, Certainty certainty,
                              const LocalPort& port, std::string_view topic, std::string text,
                              const model::Values& values) {
  Symptom& symptom = symptoms.emplace_back(symptom_of(kind, fault, severity, certainty, blank_for(port)));
  if (!topic.empty()) symptom.id.append("/").append(topic);
  add_observation(symptom, blank_observation(port), std::move(text), values);
  return symptom;
}

Symptom& HostExamination::add_to_list(Kind kind, Fault fault, Severity severity, Certainty certainty,
                                      const LocalPort& port, const std::string& topic, std::string text,
                                      ListWording word) {
  Symptom& symptom = add(kind, fault, severity, certainty, topic, std::move(text));
  const std::string id = std::exchange(symptom.id, symptom.id + '/' + port.name());
  symptom.group = id + '\n' + host.source;
  symptom.subjects = {named_port(host, *port.adapter, port.port->number)};
  symptom.summary = port.name();
  symptom.finish = [id, word](Symptom& finding, Symptom::Members members) {
    std::vector<std::string> names;
    names.reserve(members.size());
    for (const Symptom* member : members) names.push_back(member->summary);
    finding.id = id + '/' + fingerprint(names);
    finding.summary = word(names, finding.severity);
  };
  return symptom;
}

void HostExamination::skip(const std::string& check, const std::string& reason) const {
  skipped[{check, reason}].push_back(host.name.value_or(host.source));
}

void HostExamination::doubt(const std::string& reason) const {
  if (host.is_collected) return skip("", reason);
  coverage.doubts.push_back(fmt::format("{}: {}", host.source, reason));
}

bool HostExamination::is_usual(const LocalPort& local, Property property) const {
  constexpr std::size_t kMinWitnesses = 3;
  if (local.position == nullptr) return false;
  const Tally& tally = (*local.position)[property];
  return tally.usual() != nullptr &&
         (norm->is_baseline() || tally.count_of(*tally.usual()) >= kMinWitnesses) &&
         all_properties()[static_cast<std::size_t>(property)].read({&host, local.adapter, local.port}) ==
             *tally.usual();
}

void HostExamination::complete_or_keep_last(model::Trait trait) {
  Symptom& last = symptoms.back();
  last.summary = trait.text;
  if (last.summary.starts_with("the")) last.summary.front() = 'T';
  last.trait = std::move(trait);
  Symptom& first = *std::ranges::find(symptoms, last.id, &Symptom::id);
  if (&first == &last) return;
  std::vector<model::Observation> evidence = std::move(first.evidence);
  std::ranges::copy(last.evidence, std::back_inserter(evidence));
  // What is wrong now says more than a total.
  if (std::pair(last.severity, first.may_have_ended) > std::pair(first.severity, last.may_have_ended)) {
    first = last;
  } else if (last.severity == first.severity) {
    first.certainty = std::max(first.certainty, last.certainty);
    first.may_lie_elsewhere = first.may_lie_elsewhere && last.may_lie_elsewhere;
    if (!first.trait && !last.may_have_ended) first.trait = last.trait;
  }
  first.evidence = std::move(evidence);
  symptoms.pop_back();
}

std::vector<const model::PortMemory*> HostExamination::vanished_ports() const {
  std::vector<const model::PortMemory*> gone;
  if (!host.earlier) return gone;
  for (const model::PortMemory& known : host.earlier->ports) {
    // An adapter that cannot be read has a finding of its own.
    const bool is_unread = std::ranges::any_of(host.adapters, [&](const model::HostAdapter& adapter) {
      return adapter.ports.empty() && adapter.is_physical() &&
             (known.pci_address.empty() ? adapter.name == known.device
                                        : adapter.pci_address == known.pci_address);
    });
    const bool is_lent = std::ranges::count(host.lent_functions, known.pci_address) > 0;
    if (!known.is_present && known.was_in_use && !is_unread && !is_lent &&
        host.is_chosen(known.device, known.number))
      gone.push_back(&known);
  }
  return gone;
}

std::vector<const LocalPort*> HostExamination::active_peers_of(const LocalPort& port) const {
  std::vector<const LocalPort*> peers;
  for (const LocalPort& other : ports) {
    if (other.port->is_active() && other.is_peer_of(port)) peers.push_back(&other);
  }
  return peers;
}

std::string gigabits(std::uint64_t bits_per_second) {
  return fmt::format("{:g} Gb/s", static_cast<double>(bits_per_second) / 1e9);
}

}  // namespace fabscope::rules
