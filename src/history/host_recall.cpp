#include "history/host_recall.h"

#include <set>

#include "history/scene_table.h"

namespace fabscope::history {

void give_counters(evidence::Host& host, const Comparison& compared, std::span<const Column> columns,
                   Time at) {
  host.at = at;
  evidence::HostSample earlier{at - compared.length()};
  for (evidence::HostAdapter& adapter : host.adapters) {
    for (evidence::HostPort& port : adapter.ports) {
      const std::span<const Cell> cells = compared.at(id_of(host, adapter, port.number));
      evidence::NamedCounters& before =
          earlier.ports[DeviceChoice{adapter.name, port.number}.text()].counters;
      for (std::size_t column = 1; column < cells.size(); ++column) {
        if (cells[column].has(Cell::kPresent))
          std::tie(before[columns[column].name], port.counters[columns[column].name]) =
              Comparison::totals(cells[column]);
      }
      to_words(before, port.link_layer);
      to_words(port.counters, port.link_layer);
    }
  }
  if (compared.length() > Duration::zero()) host.earlier = std::move(earlier);
}

void note_best_rates(Reader& reader, evidence::Host& host, std::span<const StoredEvent> events) {
  std::set<SweepId> changes;
  for (const StoredEvent& stored : events) {
    if (stored.event.port && stored.event.kind != evidence::change::kCleared && changes.size() < kMostScenes)
      changes.insert(stored.sweep);
  }
  for (const SweepId sweep : changes) {
    const Result<Scene> then = read_scene(reader.database, sweep - 1, "");
    if (!then || !host.earlier) continue;
    for (const PortEntry& port : ports_of(*then)) {
      auto& best = host.earlier->ports[DeviceChoice{port.name, port.id.number}.text()].best_bits_per_second;
      best = std::max(best, port.bits_per_second);
    }
  }
}

}  // namespace fabscope::history
