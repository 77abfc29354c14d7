#include "store/write/host_events.h"

#include <fmt/format.h>

#include "base/text/units.h"

namespace fabscope::store {
namespace {

using model::Event;
using model::PortId;
namespace change = model::change;

struct LocalState {
  std::string name;
  bool is_active = false;
  std::string rate;
  std::string settings;
  /// Virtual functions come and go, up and down, as they are handed out.
  bool is_virtual = false;
  std::uint64_t generation = 0;
};

std::string settings_of(const model::HostAdapter& adapter, const model::HostPort& port) {
  std::string settings = fmt::format("{} ({}), LID {}", port.state, port.physical_state, port.lid.value);
  if (port.manager_lid) settings += fmt::format(", manager at LID {}", port.manager_lid.value);
  if (port.interface_mtu) settings += fmt::format(", MTU {}", *port.interface_mtu);
  if (port.is_enabled == false) settings += ", interface set down";
  if (!port.master.empty()) settings += ", enslaved to " + port.master;
  for (const model::BondMember& member : port.members) {
    settings += fmt::format(", member {} {}", member.interface, member.is_up ? "up" : "down");
    if (member.bits_per_second) settings += fmt::format(" at {} Mb/s", *member.bits_per_second / 1'000'000);
  }
  if (!port.unreadable_counters.empty())
    settings += ", " + counted(port.unreadable_counters.size(), "unreadable counter");
  if (adapter.verbs > model::VerbsAccess::present) settings += ", closed to programs";
  if (const auto& pcie = adapter.pcie)
    settings += fmt::format(", PCIe x{} at {} GT/s", pcie->lanes, pcie->gigatransfers);
  for (const model::PcieLink& bridge : adapter.bridges)
    settings += fmt::format(" behind x{} at {} GT/s", bridge.lanes, bridge.gigatransfers);
  for (const model::GidEntry& gid : port.gids.value_or(std::vector<model::GidEntry>()))
    settings += fmt::format(", GID {} {}", gid.index, gid.address.text());
  return settings;
}

std::map<PortId, LocalState> states_of(const model::Host& host) {
  std::map<PortId, LocalState> states;
  for (const model::HostAdapter& adapter : host.adapters) {
    const bool is_virtual = adapter.role == model::AdapterRole::virtual_function;
    if (adapter.ports.empty())
      states[id_of(host, adapter, 0)] = {adapter.name + " without ports", false, "", "", is_virtual};
    for (const model::HostPort& port : adapter.ports)
      states[id_of(host, adapter, port.number)] = {DeviceChoice{adapter.name, port.number}.text(),
                                                   port.is_active(),
                                                   port.rate.text(),
                                                   settings_of(adapter, port),
                                                   is_virtual,
                                                   adapter.generation};
  }
  return states;
}

}  // namespace

std::vector<Event> host_changes(const model::Host& before, const model::Host& after) {
  std::vector<Event> events;
  std::map<PortId, LocalState> earlier = states_of(before);
  const auto add = [&](const char* kind, const PortId& id, const LocalState& state, const std::string& what) {
    events.push_back(
        {{}, state.is_virtual ? change::kLinkState : kind, id, std::nullopt, state.name + ' ' + what});
  };
  for (const auto& [id, now] : states_of(after)) {
    const auto was = earlier.extract(id);
    if (!was) {
      add(change::kNodeJoined, id, now, "appeared");
      continue;
    }
    if (was.mapped().generation != 0 && now.generation != 0 && was.mapped().generation != now.generation)
      add(change::kNodeJoined, id, now, "was set up anew by its driver");
    if (was.mapped().is_active != now.is_active) {
      add(now.is_active ? change::kLinkUp : change::kLinkDown, id, now,
          now.is_active ? "came up at " + now.rate : "went down");
    } else if (was.mapped().rate != now.rate) {
      add(change::kLinkRate, id, now, fmt::format("went from {} to {}", was.mapped().rate, now.rate));
    } else if (was.mapped().settings != now.settings) {
      add(change::kLinkState, id, now, "is now " + now.settings);
    } else if (was.mapped().name != now.name) {
      add(change::kNodeRenamed, id, was.mapped(), "is now called " + now.name);
    }
  }
  for (const auto& [id, was] : earlier) add(change::kNodeGone, id, was, "is gone");
  return events;
}

}  // namespace fabscope::store
