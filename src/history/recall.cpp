#include "history/recall.h"

#include <set>

#include "history/cursor.h"
#include "history/events.h"
#include "history/former_state.h"
#include "history/ranking.h"
#include "history/scene_table.h"

namespace fabscope::history {
namespace {

using evidence::Spell;

/// A host's rules look at one span, which must be long enough for a rate of errors.
constexpr Duration kHostWindow = 12min;

/// The totals of the last sweep, with the rises of all the sweeps that are compared.
class Comparison {
 public:
  Comparison(Reader& reader, std::span<const SweepEntry> sweeps, const std::vector<PortEntry>& ports)
      : columns_(reader.columns.size()), length_(length_of(sweeps)) {
    for (Slot slot = 0; slot < ports.size(); ++slot) slots_.emplace(ports[slot].id, slot);
    for (Group group = 0; group < groups_for(ports.size()); ++group) {
      Cursor cursor(reader.database, group, columns_, reader.damage);
      cursor.move_to(sweeps.back());
      cells_.insert(cells_.end(), cursor.cells().begin(), cursor.cells().end());
    }
    reader.scan(sweeps.first(sweeps.size() - 1), Reader::Need::sums, [&](const Slice& slice) {
      for (const Block::Track& track : slice.block.tracks()) {
        if (slice.slot(track) < ports.size())
          cells_[(slice.slot(track) * columns_) + track.column].rise += slice.sum(track);
      }
    });
  }

  /// Empty for a port that the last sweep did not read.
  [[nodiscard]] std::span<const Cell> at(const evidence::PortId& id) const {
    const auto found = slots_.find(id);
    if (found == slots_.end()) return {};
    const std::span<const Cell> cells = std::span(cells_).subspan(found->second * columns_, columns_);
    return cells[kPortColumn].has(Cell::kPresent) ? cells : std::span<const Cell>();
  }
  [[nodiscard]] Duration length() const { return length_; }

  /// Two totals that differ by the rise, even if the counter was cleared on the way.
  static std::pair<std::uint64_t, std::uint64_t> totals(const Cell& cell) {
    const std::uint64_t last = std::max(cell.total, cell.rise);
    return {last - cell.rise, last};
  }

 private:
  std::size_t columns_;
  Duration length_;
  std::map<evidence::PortId, Slot> slots_;
  std::vector<Cell> cells_;
};

void give_counters(evidence::Fabric& fabric, const Comparison& compared, std::span<const Column> columns,
                   Time at) {
  std::vector<std::pair<std::size_t, evidence::Counter>> known;
  for (const evidence::CounterInfo& info : evidence::kCounters) {
    if (const auto found = std::ranges::find(columns, info.key, &Column::name); found != columns.end())
      known.emplace_back(found - columns.begin(), info.counter);
  }
  std::set<evidence::PortRef> unread;
  for (const evidence::PortRef port : fabric.ports()) {
    const std::span<const Cell> cells = compared.at({fabric.nodes[port.node].guid, port.number});
    if (cells.empty() && fabric[port].state == evidence::PortState::active && fabric.lid_of(port))
      unread.insert(fabric.addressed(port));
    if (cells.empty()) continue;
    evidence::PortCounters earlier;
    evidence::PortCounters& latest = fabric.latest.add(port);
    for (const auto& [column, counter] : known) {
      if (!cells[column].has(Cell::kPresent)) continue;
      const auto [before, now] = Comparison::totals(cells[column]);
      latest.set(counter, now, cells[column].has(Cell::kSaturated));
      earlier.set(counter, before, cells[column].has(Cell::kSaturated) && before == now);
    }
    latest.at = at;
    if (const auto span = span_of(cells, compared.length())) {
      earlier.at = at - *span;
      fabric.earlier.add(port) = earlier;
    }
  }
  for (evidence::Subnet& subnet : fabric.subnets) subnet.seen_at = at;
  if (fabric.latest.empty()) return;
  for (const evidence::PortRef port : unread)
    fabric.silences.push_back(
        {port, evidence::Silence::Subject::counters, "the last sweep has no reading of it"});
}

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

/// Sweeps become one spell while they are close for their age, so that a port's spells stay few.
void add_rise(std::vector<Spell>& spells, Time time, Duration age, std::uint64_t amount) {
  constexpr int kPartsOfAge = 50;
  if (spells.empty() || spells.back().first_age - age > age / kPartsOfAge)
    spells.push_back({time, time, age, age});
  Spell& spell = spells.back();
  spell.last = time;
  spell.last_age = age;
  spell.amount += amount;
}

void read_spells(Reader& reader, std::span<const SweepEntry> sweeps, const std::vector<PortEntry>& ports,
                 evidence::History& history) {
  reader.scan(sweeps, Reader::Need::rises_of_errors, [&](const Slice& slice) {
    for (const Block::Track& track : slice.block.tracks()) {
      if (track.sum == 0 || !reader.columns[track.column].is_error || slice.slot(track) >= ports.size())
        continue;
      std::vector<Spell>& spells =
          history.spells[ports[slice.slot(track)].id][reader.columns[track.column].name];
      for (std::size_t index = 0; index < slice.sweeps.size(); ++index) {
        const SweepEntry& sweep = slice.sweeps[index];
        if (const std::uint64_t rise = slice.block.rise(track, slice.first_entry + index))
          add_rise(spells, sweep.time, std::max(sweeps.back().clock - sweep.clock, Duration::zero()), rise);
      }
    }
  });
}

}  // namespace

Result<Recollection> recall(Reader& reader, const Question& question) {
  const Result<std::vector<SweepEntry>> sweeps = reader.sweeps(question.range);
  if (!sweeps) return fail(sweeps.error());
  const SweepEntry& last = sweeps->back();
  Result<Scene> scene = read_scene(reader.database, last.id, question.source);
  if (!scene) return fail(scene.error());
  const bool is_range = question.range.since.has_value();
  const bool is_of_fabric = std::holds_alternative<evidence::Fabric>(*scene);
  Recollection found{std::move(*scene),
                     {question.source, sweeps->front().time, last.time, length_of(*sweeps), sweeps->size(),
                      is_range, is_of_fabric, question.range.since, question.range.until}};

  const std::vector<PortEntry> ports = read_ports(reader.database);
  auto* host = std::get_if<evidence::Host>(&found.scene);
  const Duration window = host != nullptr ? std::max(kHostWindow, question.interval) : question.interval;
  const Comparison compared(reader, is_range ? *sweeps : newest_within(*sweeps, window), ports);
  std::visit([&](auto& seen) { give_counters(seen, compared, reader.columns, last.time); }, found.scene);

  read_spells(reader, *sweeps, ports, found.history);
  std::vector<StoredEvent> events = read_events(reader.database, *sweeps);
  const SweepId recent = (is_range ? *sweeps : newest_within(*sweeps, 24h)).front().id;
  const std::span<const StoredEvent> lately(std::ranges::lower_bound(events, recent, {}, &StoredEvent::sweep),
                                            events.end());
  if (host != nullptr) note_best_rates(reader, *host, lately);
  if (is_of_fabric)
    found.baseline = with_lost_cables(reader, std::get<evidence::Fabric>(found.scene), lately);
  for (StoredEvent& stored : events) {
    const auto sweep = std::ranges::lower_bound(*sweeps, stored.sweep, {}, &SweepEntry::id);
    if (stored.event.kind == evidence::change::kLinkDown && stored.event.port && sweep != sweeps->end())
      add_rise(found.history.spells[*stored.event.port][evidence::kSeenDown], stored.event.at,
               std::max(last.clock - sweep->clock, Duration::zero()), 1);
    found.history.events.push_back(std::move(stored.event));
  }
  return found;
}

std::vector<evidence::Timeline> recall_timelines(Reader& reader, const Question& question,
                                                 std::span<const evidence::PortId> ports) {
  constexpr std::size_t kMostPoints = 300;
  std::vector<evidence::Timeline> lines;
  const Result<std::vector<SweepEntry>> sweeps = reader.sweeps(question.range);
  if (!sweeps) return lines;
  const std::vector<PortEntry> known = read_ports(reader.database);
  for (const evidence::PortId& id : ports) {
    const auto port = std::ranges::find(known, id, &PortEntry::id);
    if (port == known.end()) continue;
    for (evidence::Timeline& line :
         read_timelines(reader, question.range.since ? *sweeps : newest_within(*sweeps, 24h * 7),
                        static_cast<Slot>(port - known.begin()), kMostPoints)) {
      const bool rose = std::ranges::any_of(line.points, [](const auto& point) { return point.rise > 0U; });
      if (rose && category_of(line.counter) != Category::other && line.counter != kReceivedBytes)
        lines.push_back(std::move(line));
    }
  }
  return lines;
}

}  // namespace fabscope::history
