#include "store/recall/host_recall.h"

#include <ranges>
#include <set>

#include "model/host_memory.h"
#include "store/format/snapshot_table.h"

namespace fabscope::store {

namespace {

/// The sweeps before which a port may have been better off than it is now. Changes of virtual functions and
/// of settings are many, so they get only the room that losses leave.
std::set<SweepId> sweeps_with_losses(std::span<const StoredEvent> events) {
  namespace change = model::change;
  constexpr int kMaxForEachPort = 3;
  std::set<SweepId> sweeps;
  for (const std::string_view kind :
       {change::kNodeGone, change::kLinkRate, change::kLinkDown, change::kLinkState}) {
    std::map<model::PortId, int> taken;
    for (const auto& [sweep, event, host_id] : std::views::reverse(events)) {
      if (event.port && event.kind == kind && sweeps.size() < kMaxSnapshots &&
          ++taken[*event.port] <= kMaxForEachPort)
        sweeps.insert(sweep);
    }
  }
  return sweeps;
}

}  // namespace

void give_counters(model::Host& host, const Subject& subject, const Comparison& compared,
                   std::span<const Column> columns, Time at) {
  host.at = at;
  model::HostMemory memory;
  for (model::HostAdapter& adapter : host.adapters) {
    for (model::HostPort& port : adapter.ports) {
      const std::span<const Cell> cells = compared.at(subject.slot_of(id_of(host, adapter, port.number)));
      model::CounterInterval interval{.until = at, .span = compared.length()};
      for (std::size_t column = 1; column < cells.size(); ++column) {
        if (!cells[column].has(Cell::kPresent)) continue;
        port.counters[columns[column].name] = Comparison::totals(cells[column]).second;
        if (cells[column].delta > 0) interval.increases[columns[column].name] = cells[column].delta;
      }
      memory.ports.push_back({.device = adapter.name,
                              .number = port.number,
                              .is_present = true,
                              .intervals = {std::move(interval)}});
    }
  }
  if (compared.length() > Duration::zero()) host.earlier = std::move(memory);
}

void note_best_rates(Reader& reader, HostId id, model::Host& host, std::span<const StoredEvent> events) {
  if (!host.earlier) return;
  model::HostMemory memory;
  for (const SweepId sweep : sweeps_with_losses(events)) {
    if (const Result<model::Host> then = read_host_snapshot(reader.database, id, sweep - 1, ""))
      learn_ports(memory, *then);
  }
  learn_ports(memory, host);
  for (const model::HostAdapter& adapter : host.adapters) {
    for (const model::HostPort& port : adapter.ports) {
      const auto from = place_of(*host.earlier, adapter, port.number);
      const auto to = place_of(memory, adapter, port.number);
      if (!from || !to) continue;
      memory.ports[*to].intervals = std::move(host.earlier->ports[*from].intervals);
      memory.ports[*to].is_compared = true;
    }
  }
  for (const auto& [sweep, event, host_id] : events) {
    if (event.kind == model::change::kReboot) memory.since_reboot = elapsed(event.at, host.at);
  }
  give_memory(host, std::move(memory));
}

}  // namespace fabscope::store
