#include "model/host_memory.h"

#include <algorithm>
#include <functional>

#include "model/counters/catalogue.h"
#include "model/counters/port_counters.h"

namespace fabscope::model {
namespace {

struct SeenPort {
  const HostAdapter* adapter;
  const HostPort* port;
  std::optional<PortMemory> memory;
};

using IsSamePort = bool (*)(const PortMemory&, const HostAdapter&);

bool has_same_guid(const PortMemory& known, const HostAdapter& adapter) {
  return known.guid && known.guid == adapter.guid;
}

bool has_same_pci_address(const PortMemory& known, const HostAdapter& adapter) {
  return !known.pci_address.empty() && known.pci_address == adapter.pci_address;
}

bool is_known_only_by_name(const PortMemory& known) { return !known.guid && known.pci_address.empty(); }

/// The surest first. Functions may share a GUID, and a card that replaces another inherits what was expected
/// of it.
constexpr auto kWaysToRecognise = std::to_array<IsSamePort>({
    [](const PortMemory& known, const HostAdapter& adapter) {
      return known.device == adapter.name && known.guid == adapter.guid &&
             known.pci_address == adapter.pci_address;
    },
    [](const PortMemory& known, const HostAdapter& adapter) {
      return has_same_guid(known, adapter) && has_same_pci_address(known, adapter);
    },
    has_same_guid,
    has_same_pci_address,
    [](const PortMemory& known, const HostAdapter& adapter) {
      return known.device == adapter.name &&
             (is_known_only_by_name(known) || (!adapter.guid && adapter.pci_address.empty()));
    },
});

void claim(std::vector<SeenPort>& seen, std::vector<PortMemory>& unclaimed, IsSamePort is_same) {
  for (SeenPort& now : seen) {
    if (now.memory) continue;
    const auto found = std::ranges::find_if(unclaimed, [&](const PortMemory& known) {
      return known.number == now.port->number && is_same(known, *now.adapter);
    });
    if (found == unclaimed.end()) continue;
    now.memory = std::move(*found);
    unclaimed.erase(found);
  }
}

void update_port(PortMemory& known, const HostAdapter& adapter, const HostPort& port) {
  if (known.guid && adapter.guid && known.guid != adapter.guid) {
    known.counters.clear();
    known.intervals.clear();
  }
  if (known.generation != 0 && adapter.generation != 0 && known.generation != adapter.generation)
    known.counters.clear();
  known.generation = adapter.generation;
  if (known.is_bond != port.is_bond()) known.best_bits_per_second.reset();
  known.device = adapter.name;
  known.number = port.number;
  known.guid = adapter.guid;
  known.pci_address = adapter.pci_address;
  known.is_present = true;
  known.is_bond = port.is_bond();
  known.was_in_use = adapter.is_physical() && !adapter.is_virtual && (known.was_in_use || shows_use(port));
  known.had_address = port.master.empty() && (known.had_address || port.has_address());
  known.best_bits_per_second = std::max(known.best_bits_per_second, port.link_bits_per_second());
  known.best_interface_mtu = std::max(known.best_interface_mtu, port.interface_mtu);
}

/// A bond takes the place of all the functions of its card, and an adapter may change its number of ports.
bool lives_on_in(const PortMemory& known, const HostAdapter& adapter, const Host& host) {
  if (adapter.ports.empty() || !host.is_chosen(adapter.name, known.number))
    return adapter.role != AdapterRole::physical && known.device == adapter.name &&
           is_known_only_by_name(known);
  const bool is_bond = std::ranges::any_of(adapter.ports, &HostPort::is_bond);
  return adapter.is_physical() && (has_same_pci_address(known, adapter) ||
                                   (is_bond && !known.pci_address.empty() &&
                                    pci_slot(known.pci_address) == pci_slot(adapter.pci_address)));
}

/// By a reboot, a reload of the driver or an operator. The first two take the link down, and what is in the
/// counters then may be from its training.
bool was_reset(const NamedCounters& before, const NamedCounters& after) {
  return std::ranges::any_of(before, [&](const auto& counter) {
    const auto now = after.find(counter.first);
    if (now == after.end() || now->second >= counter.second || counter.second == UINT32_MAX) return false;
    const Role role = role_of(counter.first);
    return role == Role::rdma_packets || is_physical_error(role) || counts_link_downs(role);
  });
}

bool is_still_needed(Role role, Duration age) {
  if (counts_link_downs(role)) return age <= kLinkDownWindow;
  return age <= (is_physical_error(role) ? kErrorWindow : kHoldTime);
}

void drop_old_increases(std::vector<CounterInterval>& intervals) {
  constexpr std::size_t kMaxIntervals = 200;
  for (CounterInterval& interval : intervals) {
    if (interval.age <= kHoldTime) continue;
    interval.increases.erase_if(
        [&](const auto& counter) { return !is_still_needed(role_of(counter.first), interval.age); });
  }
  std::erase_if(intervals, [](const CounterInterval& interval) {
    return interval.increases.empty() && (!interval.has_link_up || interval.age > kErrorWindow);
  });
  while (intervals.size() > kMaxIntervals) {
    const auto joint_span = [](auto one) { return one->span + one->age - std::next(one)->age; };
    auto shortest = intervals.begin();
    for (auto one = shortest; std::next(one) != intervals.end(); ++one) {
      if (joint_span(one) < joint_span(shortest)) shortest = one;
    }
    merge_into(*shortest, *std::next(shortest));
    intervals.erase(std::next(shortest));
  }
}

void compare_counters(PortMemory& known, const HostPort& port, Time now) {
  if (was_reset(known.counters, port.counters)) known.counters.clear();
  known.is_compared = !known.counters.empty();
  CounterInterval interval{
      .until = now, .span = known.age, .has_link_up = !known.was_active && port.is_active()};
  // A counter that cannot be read this time keeps its last value, so that its increase shows later.
  for (const auto& [name, value] : port.counters) {
    if (role_of(name) == Role::none) continue;
    const std::uint64_t before = std::exchange(known.counters.add(name, value), value);
    if (const std::uint64_t increase = delta(before, value)) interval.increases[name] = increase;
  }
  if (known.is_compared) known.intervals.push_back(std::move(interval));
  known.age = {};
  known.was_active = port.is_active();
}

}  // namespace

bool shows_use(const HostPort& port) {
  return (port.is_active() && !port.is_ethernet()) || (port.has_address() && port.master.empty()) ||
         port.has_carried_rdma();
}

void learn_ports(HostMemory& memory, const Host& host) {
  if (host.name) memory.host_name = host.name;
  std::vector<SeenPort> seen;
  for (const HostAdapter& adapter : host.adapters) {
    if (adapter.role == AdapterRole::planes) continue;
    for (const HostPort& port : adapter.ports) seen.push_back({&adapter, &port, std::nullopt});
  }
  std::vector<PortMemory> unclaimed = std::exchange(memory.ports, {});
  for (const IsSamePort is_same : kWaysToRecognise) claim(seen, unclaimed, is_same);
  // The first format of the state file has only names. One that is gone, beside a new one, was renamed.
  if (host.chosen.empty())
    claim(seen, unclaimed, [](const PortMemory& known, const HostAdapter& adapter) {
      return is_known_only_by_name(known) && adapter.is_physical() && adapter.guid;
    });
  for (SeenPort& now : seen)
    update_port(memory.ports.emplace_back(std::move(now.memory).value_or(PortMemory{})), *now.adapter,
                *now.port);

  for (PortMemory& known : unclaimed) {
    const bool was_looked_for = host.is_chosen(known.device, known.number);
    const auto has_taken_over = [&](const HostAdapter& adapter) {
      return lives_on_in(known, adapter, host) ||
             (adapter.role == AdapterRole::planes && adapter.name == known.device);
    };
    if (was_looked_for && (!known.was_in_use || std::ranges::any_of(host.adapters, has_taken_over))) continue;
    known.is_present = false;
    known.was_active = known.was_active && !was_looked_for;
    memory.ports.push_back(std::move(known));
  }
}

void give_memory(Host& host, HostMemory memory) {
  if (host.adapters.empty() && !host.name) host.name = memory.host_name;
  host.earlier = std::move(memory);
}

void learn_counters(HostMemory& memory, const Host& host) {
  for (const HostAdapter& adapter : host.adapters) {
    for (const HostPort& port : adapter.ports) {
      if (const auto place = place_of(memory, adapter, port.number))
        compare_counters(memory.ports[*place], port, host.at);
    }
  }
  for (PortMemory& known : memory.ports) drop_old_increases(known.intervals);
}

std::optional<std::size_t> place_of(const HostMemory& memory, const HostAdapter& adapter, unsigned port) {
  const auto found = std::ranges::find_if(memory.ports, [&](const PortMemory& known) {
    return known.is_present && known.number == port && known.device == adapter.name;
  });
  if (found == memory.ports.end()) return std::nullopt;
  return static_cast<std::size_t>(found - memory.ports.begin());
}

void merge_into(CounterInterval& earlier, const CounterInterval& later) {
  accumulate(earlier.span, std::max(earlier.age - later.age, Duration::zero()));
  earlier.until = later.until;
  earlier.age = later.age;
  earlier.has_link_up = earlier.has_link_up || later.has_link_up;
  for (const auto& [name, increase] : later.increases) {
    std::uint64_t& sum = earlier.increases[name];
    sum += std::min(increase, UINT64_MAX - sum);
  }
}

}  // namespace fabscope::model
