#include "store/format/inventory_snapshot.h"

#include <set>

#include "model/counters/catalogue.h"
#include "model/naming.h"

namespace fabscope::store {
namespace {

using model::Fabric;
using model::Host;

Reading reading_of(std::uint64_t total, bool saturated) {
  return {total, saturated ? std::uint8_t{Cell::kPresent | Cell::kSaturated} : Cell::kPresent};
}

Image image_in(const Fabric& fabric) {
  const std::vector<model::PortRef> ports = fabric.ports();
  std::vector<const model::PortCounters*> all;
  all.reserve(ports.size());
  for (const model::PortRef port : ports) all.push_back(&fabric.latest.at(port));
  Image image;
  const std::vector<model::Counter> present = counters_in(all);
  for (const model::Counter counter : present) image.counters.emplace_back(info_of(counter).key);
  image.readings.reserve(ports.size() * present.size());
  for (const model::PortCounters* counters : all) {
    for (const model::Counter counter : present) {
      const auto total = counters->get(counter);
      image.readings.push_back(total ? reading_of(*total, counters->is_saturated(counter)) : Reading{});
    }
  }
  return image;
}

bool is_stuck(const model::HostPort& port, std::string_view name, std::uint64_t total) {
  const model::CounterInfo* info = model::find_counter(name);
  return info != nullptr && is_at_maximum(*info, total, port.link_layer);
}

/// sysfs counts data in words or flits, and a store in bytes.
model::NamedCounters in_bytes(const model::HostPort& port) {
  model::NamedCounters counters;
  for (const auto& [name, total] : port.counters) {
    const model::CounterInfo* info = model::find_counter(name);
    if (info != nullptr && info->unit == model::Unit::words) {
      counters[std::string(info->role == model::Role::sent_data ? model::kSentBytes
                                                                : model::kReceivedBytes)] =
          total * scale_of(*info, port.link_layer);
      continue;
    }
    std::string key = name;
    std::ranges::replace_if(
        key, [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) == 0; }, '_');
    counters[key] = total;
  }
  return counters;
}

Image image_in(const Hosts& hosts) {
  std::vector<std::pair<const model::HostPort*, model::NamedCounters>> ports;
  std::set<std::string> names;
  for (const Host& host : hosts.read) {
    for (const model::HostAdapter& adapter : host.adapters) {
      for (const model::HostPort& port : adapter.ports) ports.emplace_back(&port, in_bytes(port));
    }
  }
  for (const auto& [port, counters] : ports) {
    for (const auto& [name, total] : counters) names.insert(name);
  }
  Image image{{names.begin(), names.end()}};
  for (const auto& [port, counters] : ports) {
    for (const std::string& name : names) {
      const auto found = counters.find(name);
      image.readings.push_back(found == counters.end()
                                   ? Reading{}
                                   : reading_of(found->second, is_stuck(*port, name, found->second)));
    }
  }
  return image;
}

}  // namespace

std::string kind_of(const InventorySnapshot& snapshot) {
  return std::holds_alternative<Fabric>(snapshot) ? "fabric" : "host";
}

std::vector<PortEntry> ports_of(const Fabric& fabric) {
  const std::vector<model::PortRef> ports = fabric.ports();
  std::vector<PortEntry> entries;
  entries.reserve(ports.size());
  for (const model::PortRef port : ports) {
    PortEntry entry{named_port(fabric, port), id_of(fabric, port), kNoHost,
                    fabric.nodes[port.node].is_switch()};
    // Reports hide the number of a port that topology.conf gives, but a row of counters needs one.
    entry.guid = entry.id.guid;
    entry.number = port.number;
    if (!entry.guid) entry.label = entry.id.port_name;
    if (const auto& peer = fabric[port].peer)
      entry.peer = static_cast<Slot>(std::ranges::lower_bound(ports, *peer) - ports.begin());
    if (fabric[port].has_link()) entry.bits_per_second = fabric.rate_of(port).bits_per_second();
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<PortEntry> ports_of(const Host& host, HostId id) {
  std::vector<PortEntry> entries;
  for (const model::HostAdapter& adapter : host.adapters) {
    for (const model::HostPort& port : adapter.ports) {
      PortEntry entry{{.name = adapter.name,
                       .description = adapter.description.empty() ? adapter.name : adapter.description,
                       .guid = adapter.guid,
                       .number = port.number,
                       .host = host.name,
                       .lid = port.lid},
                      id_of(host, adapter, port.number),
                      id};
      if (port.is_active()) entry.bits_per_second = port.bits_per_second;
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

Image image_of(const InventorySnapshot& snapshot) {
  return std::visit([](const auto& seen) { return image_in(seen); }, snapshot);
}

Fabric without_counters(Fabric fabric) {
  fabric.earlier = {};
  fabric.latest = {};
  fabric.physical.clear();
  std::erase_if(fabric.unanswered, [](const model::UnansweredQuery& query) {
    return query.subject == model::UnansweredQuery::Subject::counters;
  });
  for (auto& [port, health] : fabric.health)
    health = {health.quality, health.lanes_down, std::move(health.link_downs)};
  return fabric;
}

Host without_counters(Host host) {
  host.earlier.reset();
  for (model::HostAdapter& adapter : host.adapters) {
    for (model::HostPort& port : adapter.ports) port.counters.clear();
  }
  return host;
}

}  // namespace fabscope::store
