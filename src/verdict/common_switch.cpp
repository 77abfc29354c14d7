#include "verdict/common_switch.h"

#include "rules/fabric/examination.h"
#include "topology/routes.h"
#include "verdict/places.h"

namespace fabscope::verdict {
namespace {

using model::Inventory;
using model::PortIndex;

struct SwitchState {
  /// The switch's port, and the symptom of the host on it.
  std::map<PortIndex, const Symptom*> down;
  Time first_down = Time::max();
  Time last_up = Time::min();
};

void note_ports_up(const Inventory& inventory, std::map<model::DeviceIndex, SwitchState>& switches) {
  const auto note = [&](PortIndex port) {
    const model::Sourced<bool>& is_up = inventory[port].is_up;
    for (const PortIndex far :
         is_up.value == true ? far_ends_of(port, inventory) : std::vector<PortIndex>()) {
      const auto state = switches.find(far.device);
      if (state != switches.end())
        state->second.last_up =
            std::max(state->second.last_up, is_up.provenance->seen_at.value_or(Time::min()));
    }
  };
  for (const Inventory::Host& host : inventory.hosts()) {
    for (const model::DeviceIndex device : host.devices) {
      for (const auto& [number, port] : inventory[device].ports) note({device, number});
    }
  }
}

Symptom symptom_of_switch(model::DeviceIndex device, const SwitchState& state, const Inventory& inventory) {
  constexpr std::size_t kMaxByChance = 2;
  const model::NamedPort whole = inventory.named({device, 0});
  Symptom symptom =
      rules::symptom_of(Kind::link_missing, Fault::switch_down, Severity::critical,
                        state.down.size() > kMaxByChance ? Certainty::likely : Certainty::one_of,
                        {{.id = rules::key_of({{whole}})}});
  symptom.ports = {whole};
  std::vector<model::NamedPort>& places = symptom.places.emplace(symptom.ports);
  std::set<std::string> hosts;
  for (const auto& [number, port] : inventory[device].ports) {
    places.push_back(inventory.named({device, number}));
    const auto host = port.peer.value ? inventory.named(*port.peer.value).host : std::nullopt;
    if (host) hosts.insert(*host);
  }
  for (const auto& [port, seen] : state.down) {
    hosts.insert(seen->hosts.begin(), seen->hosts.end());
    places.insert(places.end(), seen->ports.begin(), seen->ports.end());
    symptom.origin = std::min(symptom.origin, seen->origin);
  }
  const model::Provenance& cabling = *inventory[state.down.begin()->first].peer.provenance;
  symptom.hosts.assign(hosts.begin(), hosts.end());
  symptom.may_be_restart = symptom.may_lie_elsewhere = true;
  symptom.summary = fmt::format(
      "Switch {} seems to be down: {} of its {} lost their links, and no other is known to have one",
      whole.name, state.down.size(), counted(hosts.size(), "host"));
  symptom.action = "Check the switch's power and fans. If it is on, check those hosts' cables.";
  symptom.evidence = {
      {cabling.source, fmt::format("{} are cabled to {}", listed(symptom.hosts), whole.name)}};
  return symptom;
}

struct CableCounts {
  std::size_t all = 0;
  std::size_t to_hosts = 0;
};

CableCounts cables_of(model::DeviceIndex device, const Inventory& inventory) {
  CableCounts counts;
  for (const auto& [number, port] : inventory[device].ports) {
    counts.all += port.peer.value ? 1U : 0U;
    counts.to_hosts += port.peer.value && inventory[port.peer.value->device].is_adapter ? 1U : 0U;
  }
  return counts;
}

/// People collect files from the hosts that fail, so a few of a large switch's hosts prove nothing.
bool are_most_hosts(std::size_t down, CableCounts cables) {
  constexpr std::size_t kMaxByChance = 4;
  return down > kMaxByChance || (down > 1 && 3 * down >= cables.to_hosts);
}

void suspect_dead_switches(Symptoms& symptoms, const Context& context) {
  constexpr Duration kAboutTheSameTime = 5min;
  const Inventory& inventory = context.inventory;
  std::map<model::DeviceIndex, SwitchState> switches;
  for (const Symptom& symptom : symptoms) {
    if (symptom.fault != Fault::port_down || symptom.severity == Severity::info) continue;
    for (const PortIndex port : subjects_of(symptom, context.inventory)) {
      const auto far = inventory[port.device].is_adapter ? far_end_of(port, inventory) : std::nullopt;
      if (!far || inventory[far->device].is_adapter) continue;
      SwitchState& state = switches[far->device];
      state.down.emplace(*far, &symptom);
      state.first_down =
          std::min(state.first_down,
                   symptom.host != nullptr ? symptom.host->at : symptom.period.value_or(Period{}).first);
    }
  }
  if (switches.empty()) return;
  note_ports_up(inventory, switches);
  for (const auto& [device, state] : switches) {
    if (are_most_hosts(state.down.size(), cables_of(device, inventory)) &&
        state.last_up < state.first_down - kAboutTheSameTime)
      symptoms.push_back(symptom_of_switch(device, state, inventory));
  }
}

/// `members` has the switch's ports, each with the symptom of its cable.
Symptom symptom_of_errors(model::DeviceIndex device, const std::map<unsigned, const Symptom*>& members,
                          const model::Fabric& fabric, const Inventory& inventory,
                          const std::optional<topology::HostPairs>& pairs) {
  const model::NodeIndex node = inventory[device].node.value_or(0);
  const model::NamedPort whole = named_port(fabric, {node, 0});
  Symptom symptom = rules::symptom_of(Kind::link_errors, Fault::sick_switch, Severity::warning,
                                      Certainty::likely, {{.id = rules::key_of({{whole}})}});
  symptom.may_lie_elsewhere = true;
  symptom.also = {Fault::link_errors};
  symptom.summary =
      fmt::format("Errors rose on {} of the {} of {}: the fault is in the switch, or in a batch of cables",
                  members.size(), counted(cables_of(device, inventory).all, "cable"), whole.name);
  symptom.action =
      "Check the switch's temperature, fans and firmware. Then change one of the cables, and see whether its "
      "errors stop.";
  symptom.ports = {whole};
  std::vector<model::PortRef> ports;
  for (const auto& [number, member] : members) {
    for (const model::NamedPort& end :
         symptom.cables.emplace_back(cable_at(fabric, ports.emplace_back(model::PortRef{node, number})))
             .ends) {
      if (end.host) symptom.hosts.push_back(*end.host);
    }
    if (member->host != nullptr) continue;
    symptom.history = member->history;
    symptom.stores.insert(member->stores.begin(), member->stores.end());
  }
  symptom.origin = symptom.stores.empty() ? model::Origin::fabric : model::Origin::fabric_store;
  if (pairs) symptom.host_pairs = pairs->count_crossing(ports);
  return symptom;
}

/// Half of a switch's cables, or of those to its hosts, do not go bad by chance.
void suspect_faulty_switches(Symptoms& symptoms, const model::Fabric& fabric, Inventory& inventory) {
  constexpr std::size_t kMaxByChance = 4;
  std::map<model::DeviceIndex, std::map<unsigned, const Symptom*>> switches;
  for (const Symptom& symptom : symptoms) {
    if (symptom.fault != Fault::link_errors || symptom.severity == Severity::info) continue;
    for (const PortIndex port : places_of(symptom, inventory)) {
      const auto node = inventory[port.device].node;
      if (node && fabric.nodes[*node].is_switch() && fabric.has({*node, port.number}) &&
          fabric[{*node, port.number}].peer)
        switches[port.device].try_emplace(port.number, &symptom);
    }
  }
  std::optional<topology::HostPairs> pairs;
  for (const auto& [device, members] : switches) {
    const CableCounts cables = cables_of(device, inventory);
    if (members.size() <= kMaxByChance ||
        2 * members.size() < (cables.to_hosts > 0 ? cables.to_hosts : cables.all))
      continue;
    if (!pairs && fabric.has_routes()) pairs.emplace(fabric);
    symptoms.push_back(symptom_of_errors(device, members, fabric, inventory, pairs));
  }
}

}  // namespace

void suspect_common_switches(Symptoms& symptoms, const Context& context) {
  suspect_dead_switches(symptoms, context);
  if (const auto& fabric = context.evidence.fabric)
    suspect_faulty_switches(symptoms, *fabric, context.inventory);
}

}  // namespace fabscope::verdict
