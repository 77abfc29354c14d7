#include <algorithm>

#include "diagnose/host/rules.h"
#include "model/counters/catalogue.h"
#include "model/host_memory.h"

namespace fabscope::diagnose {

using model::Finding;

namespace {

/// What follows the kind and the host in the id of a finding.
std::string subject_of(const LocalPort& local) {
  return local.member == nullptr ? local.name() : fmt::format("{}/{}", local.name(), local.member->interface);
}

}  // namespace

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
  const auto function = [](const std::string& address) {
    return address.substr(model::pci_slot(address).size());
  };
  return is_like(other) && port->number == other.port->number &&
         function(adapter->pci_address) == function(other.adapter->pci_address);
}

bool LocalPort::is_in_use() const { return (earlier != nullptr && earlier->was_in_use) || shows_use(*port); }

Finding& HostExamination::add(model::Kind kind, model::Severity severity, model::Certainty certainty,
                              const std::string& subject, std::string text, model::Values values) {
  Finding& finding = findings.emplace_back(
      Finding{fmt::format("{}/{}/{}", name_of(kind), host.name.value_or("host"), subject), kind, severity,
              certainty});
  if (host.name) finding.hosts.push_back(*host.name);
  finding.evidence.push_back({host.source, std::move(text), std::move(values)});
  return finding;
}

Finding& HostExamination::add(model::Kind kind, model::Severity severity, model::Certainty certainty,
                              const LocalPort& port, std::string_view topic, std::string text,
                              model::Values values) {
  values.insert(values.begin(), {{"device", port.adapter->name}, {"port", std::uint64_t{port.port->number}}});
  Finding& finding = add(kind, severity, certainty,
                         topic.empty() ? subject_of(port) : fmt::format("{}/{}", subject_of(port), topic),
                         std::move(text), std::move(values));
  const std::string& description =
      port.adapter->description.empty() ? port.adapter->name : port.adapter->description;
  finding.ports.push_back(
      {port.adapter->name, description, port.adapter->guid, port.port->number, host.name});
  finding.ports.back().is_adapter = true;
  return finding;
}

Finding* HostExamination::link_fault_of(const LocalPort& port) {
  using enum model::Kind;
  const auto found = std::ranges::find_if(findings, [&](const Finding& finding) {
    const bool is_of_link = finding.kind == port_down || finding.kind == link_degraded ||
                            finding.kind == link_flapping || finding.kind == link_errors;
    if (!is_of_link || finding.severity == model::Severity::info) return false;
    const auto is_of = [&](const LocalPort& link) { return finding.id.ends_with('/' + subject_of(link)); };
    if (port.member == nullptr) return std::ranges::any_of(port.links(), is_of);
    const bool is_at_rate =
        port.member->is_up && port.member->bits_per_second == port.port->link_bits_per_second();
    return is_of(port) || (!is_at_rate && finding.id.ends_with('/' + port.name()));
  });
  return found == findings.end() ? nullptr : &*found;
}

const model::History* HostExamination::history() const {
  const auto found = std::ranges::find(past.histories(), host.source, &model::History::source);
  return found == past.histories().end() ? nullptr : &*found;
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

}  // namespace fabscope::diagnose
