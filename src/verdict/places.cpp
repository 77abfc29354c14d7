#include "verdict/places.h"

#include "verdict/symptoms.h"

namespace fabscope::verdict {
namespace {

using model::Inventory;
using model::NamedPort;
using model::PortIndex;

/// A cable whose ports have no numbers stands for all those between its two devices.
void add_ends(const model::Cable& cable, Inventory& inventory, Places& places) {
  for (const NamedPort& end : cable.ends) {
    if (end.number) places.insert(inventory.add_port(end));
  }
  if (cable.ends[0].number || cable.ends[1].number) return;
  const model::DeviceIndex near = inventory.add_device(cable.ends[0]);
  const model::DeviceIndex far = inventory.add_device(cable.ends[1]);
  for (const auto& [number, port] : inventory[near].ports) {
    if (port.peer.value && port.peer.value->device == far) places.insert({near, number});
  }
}

Places ports_named(std::span<const NamedPort> ports, Inventory& inventory) {
  Places places;
  for (const NamedPort& port : ports) places.insert(inventory.add_port(port));
  return places;
}

Places own_places(const Symptom& symptom, Inventory& inventory) {
  if (symptom.places) return ports_named(*symptom.places, inventory);
  Places places = ports_named(symptom.ports, inventory);
  for (const model::Cable& cable : symptom.cables) add_ends(cable, inventory, places);
  return places;
}

void name_host(NamedPort& port, Symptom& finding, Inventory& inventory) {
  if (!port.is_adapter || port.host) return;
  port.host = inventory.named(inventory.add_port(port)).host;
  if (port.host && std::ranges::count(finding.hosts, *port.host) == 0) finding.hosts.push_back(*port.host);
}

void tell_far_end(Symptom& finding, const NamedPort& port, Inventory& inventory) {
  const Inventory::Port& known = std::as_const(inventory)[inventory.add_port(port)];
  if (!known.peer.value) return;
  const NamedPort far = inventory.named(*known.peer.value);
  const model::Provenance& said = *known.peer.provenance;
  model::Observation seen{said.source,
                          fmt::format("the cable of {} leads to {}{}", port.text(), far.text(),
                                      said.seen_at ? ", as seen at " + readable(*said.seen_at) : ""),
                          {{"peer", far.name}, {"peer_port", std::uint64_t{known.peer.value->number}}}};
  if (const auto rate = known.bits_per_second.value) seen.values.emplace_back("link_bits_per_second", *rate);
  finding.evidence.push_back(std::move(seen));
}

/// A log names a port or a host. The topology knows the cable, where there is just one that it can be.
void add_cable_of_log(Symptom& finding, Inventory& inventory) {
  if (!finding.cables.empty() || finding.certainty == Certainty::one_of || finding.ports.size() > 1 ||
      finding.places ||
      (finding.kind != Kind::peer_silent && finding.kind != Kind::port_down &&
       finding.kind != Kind::link_flapping && finding.kind != Kind::link_errors) ||
      (finding.ports.empty() && finding.hosts.size() != 1))
    return;
  const NamedPort port = finding.ports.empty() ? NamedPort{.host = finding.hosts.front(), .is_adapter = true}
                                               : finding.ports.front();
  // An Ethernet interface may be on another network than the fabric.
  if (finding.origin == model::Origin::kernel_log && port.name.starts_with('e')) return;
  const std::optional<PortIndex> far = far_end_of(inventory.add_port(port), inventory);
  const std::optional<PortIndex> near = far ? std::as_const(inventory)[*far].peer.value : std::nullopt;
  if (!far || !near) return;
  model::Cable cable{{inventory.named(*near), inventory.named(*far)}};
  if (cable.ends[0].is_adapter) std::swap(cable.ends[0], cable.ends[1]);
  finding.cables = {std::move(cable)};
  finding.ports.clear();
}

}  // namespace

std::vector<PortIndex> far_ends_of(PortIndex port, const Inventory& inventory) {
  if (const auto& peer = inventory[port].peer.value) return {*peer};
  const auto host = inventory[port.device].host;
  if (!host) return {};
  std::vector<PortIndex> ends;
  for (const model::DeviceIndex device : inventory.hosts()[*host].devices) {
    // An adapter with a GUID of its own is another one.
    if (inventory[device].guid && inventory[port.device].guid) continue;
    for (const auto& [number, known] : inventory[device].ports) {
      if (known.peer.value) ends.push_back(*known.peer.value);
    }
  }
  return ends;
}

std::optional<PortIndex> far_end_of(PortIndex port, const Inventory& inventory) {
  const std::vector<PortIndex> ends = far_ends_of(port, inventory);
  return ends.size() == 1 ? std::optional(ends.front()) : std::nullopt;
}

Places places_of(const Symptom& symptom, Inventory& inventory) {
  Places places = own_places(symptom, inventory);
  for (const PortIndex port : Places(places)) {
    const auto& peer = std::as_const(inventory)[port].peer.value;
    // The baseline's far end may have another cable by now.
    if (peer && std::as_const(inventory)[*peer].peer.value == port) places.insert(*peer);
  }
  return places;
}

Places subjects_of(const Symptom& symptom, Inventory& inventory) {
  return symptom.subjects.empty() ? own_places(symptom, inventory) : ports_named(symptom.subjects, inventory);
}

void complete_culprits(Symptom& finding, Inventory& inventory) {
  if (finding.host != nullptr) {
    if (finding.severity != Severity::info && finding.ports.size() == 1 && finding.placing == Placing::exact)
      tell_far_end(finding, finding.ports.front(), inventory);
    return;
  }
  if (is_of_log(finding.origin)) add_cable_of_log(finding, inventory);
  // Of several cables that a mesh cannot tell apart, none makes its host a culprit.
  if (finding.placing != Placing::exact && finding.cables.size() > 1) return;
  for (model::Cable& cable : finding.cables) {
    for (NamedPort& end : cable.ends) name_host(end, finding, inventory);
  }
  for (NamedPort& port : finding.ports) name_host(port, finding, inventory);
}

}  // namespace fabscope::verdict
