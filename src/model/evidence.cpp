// What each sort of evidence tells the inventory.
#include "model/evidence.h"

namespace fabscope::model {
namespace {

Address address_of(Lid lid, unsigned path = 0) {
  return Address::lid(static_cast<std::uint16_t>(lid.value + path));
}

/// The nodes whose LIDs may have been others when the packets were captured.
std::set<Guid> renumbered_since_capture(const Evidence& evidence) {
  std::set<Guid> nodes;
  if (evidence.captures.empty()) return nodes;
  const Time start = std::ranges::min(evidence.captures, {}, &Capture::first_seen).first_seen;
  for (const Event& event : evidence.events.all()) {
    if (event.kind == change::kLid && event.at >= start && event.port) nodes.insert(event.port->guid);
  }
  return nodes;
}

void add_lids(Lid first, unsigned lmc, PortIndex port, bool is_baseline, Inventory& inventory) {
  for (unsigned path = 0; path < 1U << lmc; ++path) {
    if (!is_baseline || !inventory.has_address(address_of(first, path)))
      inventory.add_address(address_of(first, path), inventory[port.device].host, port);
  }
}

/// Gives the device of each node. A baseline says how things should be, so it only fills in what the fabric
/// lacks, such as the cable and the LID of a host that is gone.
std::vector<DeviceIndex> describe(const Fabric& fabric, bool is_baseline, const std::set<Guid>& renumbered,
                                  Inventory& inventory) {
  std::vector<DeviceIndex> devices;
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    devices.push_back(inventory.add_device(named_port(fabric, {node, 0})));
    if (!is_baseline) inventory[devices.back()].node = node;
  }
  std::vector<const Provenance*> sources;
  sources.reserve(fabric.subnets.size());
  for (const Subnet& subnet : fabric.subnets)
    sources.push_back(&inventory.add_source(subnet.source, is_baseline ? std::nullopt : subnet.seen_at));
  for (const PortRef at : fabric.ports()) {
    const Port& port = fabric[at];
    const PortIndex index{devices[at.node], at.number};
    if (!port.peer || (is_baseline && inventory[index].peer.value)) continue;
    Inventory::Port& known = inventory[index];
    const Provenance& source = *sources.at(port.subnet);
    known.peer.merge(PortIndex{devices[port.peer->node], port.peer->number}, source);
    known.bits_per_second.merge(fabric.rate_of(at).bits_per_second(), source);
    if (port.has_made_up_number) inventory[index.device].has_made_up_numbers = true;
    if (!port.label.empty()) known.name.merge(port.label, source);
    if (!is_baseline && source.seen_at) known.is_up.merge(true, source);
    if (fabric.nodes[at.node].is_switch()) continue;
    if (port.guid) inventory.add_port_guid(port.guid, index);
    const Lid lid = renumbered.contains(fabric.nodes[at.node].guid) ? Lid{} : fabric.lid_of(at);
    if (lid) add_lids(lid, port.lmc, index, is_baseline, inventory);
  }
  return devices;
}

void describe(const Host& host, Inventory& inventory) {
  const Provenance& source =
      inventory.add_source(host.source, host.is_dated ? std::optional(host.at) : std::nullopt);
  const auto index = host.name ? std::optional(inventory.add_host(*host.name)) : std::nullopt;
  for (const HostAdapter& adapter : host.adapters) {
    for (const HostPort& port : adapter.ports) {
      const PortIndex at = inventory.add_port(named_port(host, adapter, port.number));
      if (!port.state.empty()) inventory[at].is_up.merge(port.state != "DOWN", source);
      inventory[at].bits_per_second.merge(port.link_bits_per_second(), source);
      if (!port.gids) continue;
      for (const GidEntry& gid : *port.gids) inventory.add_address(gid.address, index, at);
    }
  }
}

/// With no fabric, nothing else can say whose a LID is.
void describe(const Mesh& mesh, bool with_lids, Inventory& inventory) {
  const Provenance& source = inventory.add_source(mesh.source, mesh.date());
  for (const MeshRank& rank : mesh.ranks) {
    const HostIndex host = inventory.add_host(rank.host);
    const PortIndex at = inventory.add_port(named_port(rank));
    inventory[at].is_up.merge(rank.fault.empty(), source);
    for (const Address address : rank.addresses) inventory.add_address(address, host, at);
    if (rank.lid && with_lids) inventory.add_address(address_of(rank.lid), host, at);
  }
}

void describe(const Capture& capture, Inventory& inventory) {
  for (const auto& [address, name] : capture.host_names)
    inventory.add_address(address, inventory.add_host(name), std::nullopt);
  for (const Path& path : capture.paths) {
    if (path.src_mac.is_set()) inventory.add_mac(path.src_mac, path.src);
  }
}

/// LIDs may have changed since, so a fabric's own come first.
void describe(const Log& log, bool with_lids, Inventory& inventory) {
  for (const LogRun& run : log.runs) {
    for (const LogEntry& entry : run.entries) {
      if (entry.host.empty()) continue;
      const HostIndex host = inventory.add_host(entry.host);
      const std::optional<Address> address = own_address_in(entry);
      if (address && (with_lids || !address->is_lid())) inventory.add_address(*address, host, std::nullopt);
    }
  }
}

/// Of "node7-ib node7", the name is the one that another source or the job knows.
void describe(const HostNames& given, std::span<const std::string> job, Inventory& inventory) {
  for (const std::string& host : job) inventory.add_host(host);
  const std::size_t known_hosts = inventory.hosts().size();
  for (const auto& [address, names] : given) {
    const auto known = std::ranges::find_if(names, [&](const std::string& name) {
      return inventory.find_host(name).value_or(known_hosts) < known_hosts;
    });
    inventory.assign_address(address, inventory.add_host(known == names.end() ? names.at(0) : *known));
  }
}

}  // namespace

std::size_t Evidence::add_history(History history, std::vector<Event> its_events) {
  for (Event& event : its_events) event.source = history.source;
  history.events = events.add(std::move(its_events));
  histories.push_back(std::move(history));
  return histories.size() - 1;
}

void Evidence::set_fabric(std::optional<Fabric> seen) {
  fabric = std::move(seen);
  if (fabric) events.add(link_down_log(*fabric));
}

void Evidence::name_hosts() {
  if (std::ranges::all_of(hosts, [](const Host& host) { return host.name.has_value(); })) return;
  Inventory inventory = inventory_of(*this);
  for (Host& host : hosts) {
    for (const HostAdapter& adapter : host.adapters) {
      if (host.name || !adapter.guid) continue;
      host.name = inventory.named(inventory.add_port(named_port(host, adapter, 1))).host;
    }
    if (!host.name) host.name = host.presumed_name;
  }
}

NamedPort named_port(const Host& host, const HostAdapter& adapter, unsigned port) {
  const bool needs_label = !host.name && !adapter.guid && !host.label.empty() && !host.is_remote;
  return {.name = needs_label ? adapter.name + " of " + host.label : adapter.name,
          .description = adapter.description.empty() ? adapter.name : adapter.description,
          .guid = adapter.guid,
          .number = port,
          .host = host.name,
          .is_adapter = true};
}

NamedPort named_port(const MeshRank& rank) {
  return {.name = rank.device.empty() ? rank.interface : rank.device,
          .guid = rank.guid,
          .number = rank.port,
          .host = rank.host,
          .is_adapter = true};
}

Inventory inventory_of(const Evidence& evidence) {
  Inventory inventory;
  const std::set<Guid> renumbered = renumbered_since_capture(evidence);
  if (evidence.fabric) inventory.reserve(evidence.fabric->nodes.size());
  if (evidence.fabric) inventory.of_fabric = describe(*evidence.fabric, false, renumbered, inventory);
  if (evidence.baseline) inventory.of_baseline = describe(*evidence.baseline, true, renumbered, inventory);
  for (const Host& host : evidence.hosts) describe(host, inventory);
  for (const Mesh& mesh : evidence.meshes) describe(mesh, !evidence.fabric, inventory);
  inventory.examined_hosts = inventory.hosts().size();
  for (const Capture& capture : evidence.captures) describe(capture, inventory);
  for (const Log& log : evidence.logs) describe(log, !evidence.fabric, inventory);
  describe(evidence.host_names, evidence.job, inventory);
  return inventory;
}

}  // namespace fabscope::model
