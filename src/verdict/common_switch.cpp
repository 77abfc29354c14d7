#include "verdict/common_switch.h"

#include "rules/fabric/examination.h"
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
  symptom.summary =
      fmt::format("Switch {} seems to be down: {} on it have lost their links, and none has one", whole.name,
                  counted(state.down.size(), "host"));
  symptom.action = "Check the switch's power and fans. If it is on, check those hosts' cables.";
  symptom.evidence = {
      {cabling.source, fmt::format("{} are cabled to {}", listed(symptom.hosts), whole.name)}};
  return symptom;
}

}  // namespace

void suspect_common_switches(Symptoms& symptoms, const Context& context) {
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
    if (state.down.size() > 1 && state.last_up < state.first_down - kAboutTheSameTime)
      symptoms.push_back(symptom_of_switch(device, state, inventory));
  }
}

}  // namespace fabscope::verdict
