// Ports that are down or gone, and whether anything shows that they should be up.
#include <algorithm>
#include <bit>
#include <set>

#include "rules/host/rules.h"

namespace fabscope::rules {
namespace {

bool waits_for_manager(const model::HostPort& port) { return port.state == "INIT" || port.state == "ARMED"; }

bool is_down(const model::HostPort& port) {
  return !port.is_active() && !port.state.empty() && !waits_for_manager(port);
}

bool is_first_of_card(const LocalPort& local) { return local.port->number <= 1 && local.function() == 0; }

/// It looks for a link, which a port that was switched off does not.
bool is_seeking_link(const model::HostPort& port) {
  // In sysfs, an Ethernet port without a link nearly always says "Disabled".
  return port.is_ethernet() ? port.is_enabled.value_or(port.physical_state == "Polling")
                            : port.physical_state != "Disabled";
}

/// Whoever names a port means to use it. A whole card may have a spare one.
bool is_asked_about(const model::Host& host, const LocalPort& local) {
  return !host.chosen.empty() &&
         (local.adapter->ports.size() == 1 || !host.is_chosen(local.adapter->name, UINT32_MAX));
}

void find_vanished_ports(HostExamination& exam) {
  std::vector<std::string> gone;
  std::vector<std::string> details;
  bool is_certain = true;
  const std::vector<const model::PortMemory*> vanished = exam.vanished_ports();
  for (const model::PortMemory* port : vanished) {
    gone.push_back(port->name());
    // Another card may have the name by now.
    details.push_back(port->pci_address.empty()
                          ? port->name()
                          : fmt::format("{} (last seen as {})", port->pci_address, port->name()));
    is_certain = is_certain && (port->guid || !port->pci_address.empty());
  }
  if (gone.empty()) return;
  // With no adapter left, the driver may be being reloaded.
  Symptom& symptom = exam.add(Kind::port_down, Fault::port_down, Severity::critical,
                              is_certain && !exam.ports.empty() ? Certainty::confirmed : Certainty::likely,
                              "gone/" + fingerprint(gone),
                              "an earlier run saw them in use: " + listed(details, details.size()));
  symptom.corroborates = true;
  // The first format of the state file does not tell a virtual function from a card.
  symptom.may_lie_elsewhere =
      !is_certain && std::ranges::any_of(exam.host.adapters, &model::HostAdapter::is_virtual);
  for (const model::PortMemory* port : vanished) {
    symptom.ports.push_back({port->device, port->device, port->guid, port->number, exam.host.name});
    symptom.ports.back().is_adapter = true;
  }
  symptom.summary = fmt::format("{} no longer {}", listed(details), gone.size() == 1 ? "exists" : "exist");
  if (!vanished.front()->pci_address.empty())
    symptom.summary.insert(0, gone.size() == 1 ? "The port at PCI address " : "The ports at PCI addresses ");
  symptom.action = fmt::format(
      "Read dmesg: the driver is not loaded, or the card has fallen off the PCIe bus. If it was removed on "
      "purpose, {}.",
      exam.history == nullptr && !exam.host.is_from_tools ? "delete the state file"
                                                          : "list this id in --ignore");
}

void find_unmanaged_ports(HostExamination& exam) {
  std::vector<std::string> waiting;
  for (const LocalPort& local : exam.ports) {
    if (waits_for_manager(*local.port)) waiting.push_back(local.name());
  }
  if (waiting.empty()) return;
  Symptom& symptom =
      exam.add(Kind::subnet_manager, Fault::unconfigured_port, Severity::critical, Certainty::likely,
               fingerprint(waiting), "with a link and not active: " + listed(waiting, waiting.size()));
  symptom.summary = "No subnet manager has set up " + listed(waiting);
  symptom.action = "Check that the subnet's manager runs: 'fabscope check' asks the fabric.";
}

/// What the rest of the host suggests of a port that has never been seen in use.
enum class Suspicion : std::uint8_t { spare, undecided, odd_one_out, nothing_is_up };

/// ibstatus names no model. Among the InfiniBand ports in the same place on their cards, most are up.
bool may_be_odd_one_out(const HostExamination& exam, const LocalPort& local) {
  if (!exam.host.is_from_tools || !local.adapter->model.empty() || local.adapter->may_be_duplicate)
    return false;
  std::ptrdiff_t balance = 0;
  for (const LocalPort& other : exam.ports) {
    if (other.port->link_layer == local.port->link_layer && other.port->number == local.port->number &&
        other.function() == local.function())
      balance += other.port->is_active() ? 1 : -1;
  }
  return balance > 0;
}

Suspicion suspicion_of(const HostExamination& exam, const LocalPort& local) {
  if (exam.meets_expectation || exam.host.is_remote) return Suspicion::spare;
  std::size_t down = 1;
  std::size_t active = 0;
  bool has_fabric = false;
  for (const LocalPort& other : exam.ports) {
    down += is_down(*other.port) && !other.is_in_use() && other.is_peer_of(local) ? 1U : 0U;
    if (is_down(*other.port) || (exam.host.is_from_tools && other.port->state.empty())) continue;
    ++active;
    has_fabric = has_fabric || !other.port->is_ethernet() || other.port->has_carried_rdma();
  }
  const std::size_t peers = exam.active_peers_of(local).size();
  if (active == 0) {
    // mlxlink on a port that is switched off says nothing of the host's others.
    if (!exam.host.lists_all_adapters && local.port->physical) return Suspicion::spare;
    const bool any_in_use = std::ranges::any_of(exam.ports, &LocalPort::is_in_use);
    return is_first_of_card(local) && !any_in_use ? Suspicion::nothing_is_up : Suspicion::spare;
  }
  // A dead leaf takes the same port down on every host too, and leaves an odd number of rails.
  if (exam.is_usual(local, Property::state) &&
      (exam.norm->is_baseline() || peers <= down || std::has_single_bit(peers)))
    return Suspicion::spare;
  if (local.port->is_ethernet()) {
    if (peers < kMinRails) return Suspicion::spare;
    return peers > down ? Suspicion::odd_one_out : Suspicion::undecided;
  }
  if (peers > down) return Suspicion::odd_one_out;
  const bool is_only_fabric = !has_fabric && active <= kMinRails && is_first_of_card(local);
  return peers > 0 || is_only_fabric || may_be_odd_one_out(exam, local) ? Suspicion::undecided
                                                                        : Suspicion::spare;
}

std::string state_of(const LocalPort& local) {
  const model::HostPort& port = *local.port;
  return fmt::format("{} is {}, physically {}{}", local.name(), port.state,
                     port.physical_state.empty() ? "unknown" : port.physical_state,
                     port.is_enabled == false ? ", and its network interface is set down" : "");
}

Symptom& report_down(HostExamination& exam, const LocalPort& local, Severity severity, Certainty certainty) {
  Symptom& symptom =
      exam.add(Kind::port_down, Fault::port_down, severity, certainty, local, "", state_of(local));
  // A host that reports its own port is not off.
  symptom.corroborates = severity != Severity::info;
  symptom.summary = local.name() + " is down";
  symptom.action = local.port->is_ethernet()
                       ? "Check that its network interface is up, then the cable and the switch's port."
                       : "Reseat the cable at both ends, and check that the switch's port is enabled.";
  return symptom;
}

void report_unused(HostExamination& exam, const LocalPort& local, Suspicion suspicion) {
  const bool is_fault = suspicion != Suspicion::undecided && is_seeking_link(*local.port);
  Symptom& symptom = report_down(
      exam, local, is_fault || suspicion == Suspicion::nothing_is_up ? Severity::critical : Severity::warning,
      suspicion == Suspicion::undecided ? Certainty::one_of : Certainty::likely);
  const std::size_t peers = exam.active_peers_of(local).size();
  if (!exam.host.is_from_tools) symptom.summary += " and has carried nothing";
  if (peers > 0)
    symptom.summary += fmt::format(", while the same port is up on {}", counted(peers, "identical adapter"));
  symptom.action += " If it is spare, state the host's ports with --expect, or list this id in --ignore.";
  symptom.may_lie_elsewhere = !is_fault;
}

/// Tools do not show which of the ports should be up, so a host with none up has one finding about them all.
void report_none_up(HostExamination& exam, const std::vector<const LocalPort*>& spare) {
  std::vector<std::string> names;
  names.reserve(exam.ports.size());
  for (const LocalPort& local : exam.ports) names.push_back(local.name());
  const std::string group = exam.blank_for("none-up").id + '\n' + exam.host.source;
  for (Symptom& symptom : exam.symptoms) {
    if (symptom.fault != Fault::port_down || symptom.adapter == nullptr) continue;
    symptom.group = group;
    symptom.summary = fmt::format("No port is up: {} are down", listed(names));
    for (const LocalPort* local : spare) symptom.evidence.push_back({exam.host.source, state_of(*local)});
    symptom.finish = [](Symptom& finding, Symptom::Members members) {
      if (members.size() > 1) finding.adapter = nullptr;
      std::set<std::string> said;
      std::erase_if(finding.evidence, [&](const auto& seen) { return !said.insert(seen.text).second; });
    };
  }
}

void note_spare_ports(HostExamination& exam, const std::vector<const LocalPort*>& spare) {
  if (spare.empty()) return;
  std::vector<std::string> names;
  names.reserve(spare.size());
  for (const LocalPort* local : spare) names.push_back(local->name());
  const bool is_one = spare.size() == 1;
  Symptom& symptom =
      is_one ? report_down(exam, *spare.front(), Severity::info, Certainty::one_of)
             : exam.add(Kind::port_down, Fault::port_down, Severity::info, Certainty::one_of,
                        "spare/" + fingerprint(names), "down: " + listed(names, kMaxObservations));
  // Tools do not show what a port has carried.
  const char* unused = is_one ? " and has carried nothing" : " and have carried nothing";
  symptom.summary = fmt::format("{} {} down{}: {} never came up", listed(names), is_one ? "is" : "are",
                                exam.host.is_from_tools ? "" : unused,
                                is_one ? "it is spare, or its cable" : "they are spare, or their cables");
  symptom.action = "Nothing, if there is no cable. --expect states how many ports must be up.";
}

}  // namespace

void find_down_ports(HostExamination& exam) {
  find_vanished_ports(exam);
  find_unmanaged_ports(exam);
  std::vector<const LocalPort*> spare;
  bool is_nothing_up = false;
  for (const LocalPort& local : exam.ports) {
    if (!is_down(*local.port)) continue;
    if (local.expected_bits_per_second || local.is_in_use() || is_asked_about(exam.host, local)) {
      report_down(exam, local, Severity::critical, Certainty::confirmed);
    } else if (local.port->was_singled_out && !exam.meets_expectation) {
      report_down(exam, local, Severity::critical, Certainty::likely);
    } else if (const Suspicion suspicion = suspicion_of(exam, local); suspicion != Suspicion::spare) {
      report_unused(exam, local, suspicion);
      is_nothing_up = is_nothing_up || suspicion == Suspicion::nothing_is_up;
    } else if (local.position == nullptr ||
               (!local.position->is_in_use && !exam.is_usual(local, Property::state))) {
      spare.push_back(&local);
    }
  }
  const auto is_port_down = [](const LocalPort& local) { return is_down(*local.port); };
  if (is_nothing_up && exam.host.is_from_tools && exam.ports.size() > 1 &&
      std::ranges::all_of(exam.ports, is_port_down))
    return report_none_up(exam, spare);
  note_spare_ports(exam, spare);
}

}  // namespace fabscope::rules
