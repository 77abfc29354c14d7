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

std::vector<PortEntry> entries_in(const Fabric& fabric) {
  const std::vector<model::PortRef> ports = fabric.ports();
  std::vector<PortEntry> entries;
  entries.reserve(ports.size());
  for (const model::PortRef port : ports) {
    model::NamedPort named = named_port(fabric, port);
    PortEntry entry{{named.guid, port.number},
                    fabric.nodes[port.node].is_switch(),
                    std::move(named.name),
                    std::move(named.description),
                    std::move(named.host),
                    std::move(named.label),
                    named.lid};
    if (const auto& peer = fabric[port].peer)
      entry.peer = static_cast<Slot>(std::ranges::lower_bound(ports, *peer) - ports.begin());
    if (fabric[port].has_link()) entry.bits_per_second = fabric.rate_of(port).bits_per_second();
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<PortEntry> entries_in(const Host& host) {
  std::vector<PortEntry> entries;
  for (const model::HostAdapter& adapter : host.adapters) {
    for (const model::HostPort& port : adapter.ports) {
      entries.push_back({id_of(host, adapter, port.number), false, adapter.name,
                         adapter.description.empty() ? adapter.name : adapter.description, host.name, "",
                         port.lid, std::nullopt, port.is_active() ? port.bits_per_second : std::nullopt});
    }
  }
  return entries;
}

Image image_in(const Fabric& fabric) {
  const std::vector<model::PortRef> ports = fabric.ports();
  std::vector<const model::PortCounters*> all;
  all.reserve(ports.size());
  for (const model::PortRef port : ports) all.push_back(&fabric.latest.at(port));
  Image image;
  std::vector<bool> is_present(model::all_counters().size());
  for (const model::PortCounters* counters : all) {
    for (const auto& entry : counters->entries()) is_present[static_cast<std::size_t>(entry.counter)] = true;
  }
  std::vector<model::Counter> present;
  for (const model::CounterInfo& info : model::all_counters()) {
    if (!is_present[static_cast<std::size_t>(info.counter)]) continue;
    present.push_back(info.counter);
    image.counters.emplace_back(info.key);
  }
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

Image image_in(const Host& host) {
  std::vector<std::pair<const model::HostPort*, model::NamedCounters>> ports;
  std::set<std::string> names;
  for (const model::HostAdapter& adapter : host.adapters) {
    for (const model::HostPort& port : adapter.ports) {
      for (const auto& [name, total] : ports.emplace_back(&port, in_bytes(port)).second) names.insert(name);
    }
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

void drop_counters(Fabric& fabric) {
  fabric.earlier = {};
  fabric.latest = {};
  std::erase_if(fabric.unanswered, [](const model::UnansweredQuery& silence) {
    return silence.subject == model::UnansweredQuery::Subject::counters;
  });
  for (auto& [port, health] : fabric.health)
    health = {health.quality, health.lanes_down, std::move(health.falls)};
}

void drop_counters(Host& host) {
  host.earlier.reset();
  for (model::HostAdapter& adapter : host.adapters) {
    for (model::HostPort& port : adapter.ports) port.counters.clear();
  }
}

}  // namespace

std::string kind_of(const InventorySnapshot& snapshot) {
  return std::holds_alternative<Fabric>(snapshot) ? "fabric" : "host";
}

std::vector<PortEntry> ports_of(const InventorySnapshot& snapshot) {
  return std::visit([](const auto& seen) { return entries_in(seen); }, snapshot);
}

Image image_of(const InventorySnapshot& snapshot) {
  return std::visit([](const auto& seen) { return image_in(seen); }, snapshot);
}

InventorySnapshot lasting_part(const InventorySnapshot& snapshot) {
  InventorySnapshot copy = snapshot;
  std::visit([](auto& seen) { drop_counters(seen); }, copy);
  return copy;
}

}  // namespace fabscope::store
