#include "store/read/series.h"

#include "base/os/interrupt.h"
#include "store/read/cursor.h"

namespace fabscope::store {
namespace {

using model::SeriesRow;

class SeriesWalk {
 public:
  SeriesWalk(Reader& reader, const Ports& ports, const model::SeriesShape& shape) : shape_(shape) {
    for (const model::SeriesCounter& counter : shape.counters)
      columns_.push_back(static_cast<std::size_t>(
          std::ranges::find(reader.columns, counter.key, &Column::name) - reader.columns.begin()));
    std::map<Group, std::uint64_t> wanted;
    const auto end_at = [&](Slot slot, const PortEntry& port) {
      wanted[group_of(slot)] |= std::uint64_t{1} << (slot % kGroupPorts);
      return End{slot, port.named()};
    };
    for (const auto& [slot, port] : ports) {
      if (!shape.per_link) {
        lines_.push_back({end_at(slot, port)});
        continue;
      }
      const Slot peer_slot = port.peer.value_or(slot);
      const auto peer = reader.port(peer_slot);
      if (!peer || peer_slot == slot || peer->peer != slot ||
          (ports.contains(peer_slot) && peer->id < port.id))
        continue;
      lines_.push_back({end_at(slot, port), end_at(peer_slot, *peer)});
      if (peer->id < port.id) std::swap(lines_.back()[0], lines_.back()[1]);
    }
    for (const auto& [group, bits] : wanted)
      cursors_.emplace(group, Cursor(reader.database, group, reader.columns.size(), reader.damage, bits));
  }

  [[nodiscard]] std::vector<Group> groups() const {
    std::vector<Group> all;
    all.reserve(cursors_.size());
    for (const auto& [group, cursor] : cursors_) all.push_back(group);
    return all;
  }

  void take_sweep(const SweepEntry& sweep, const std::function<void(const SeriesRow&)>& take) {
    for (auto& [group, cursor] : cursors_) cursor.move_to(sweep);
    row_.time = sweep.time;
    for (std::vector<End>& line : lines_) {
      row_.ends.resize(line.size());
      for (std::size_t index = 0; index < line.size(); ++index) fill(row_.ends[index], line[index], sweep);
      // The very first sweep has no deltas.
      const bool has_values = sweep.id > 0 || shape_.measure == model::Measure::totals;
      if (has_values && std::ranges::any_of(line, &End::was_read)) take(row_);
    }
  }

 private:
  struct End {
    Slot slot = 0;
    model::NamedPort port;
    bool was_read = false;
  };

  void fill(SeriesRow::End& out, End& end, const SweepEntry& sweep) const {
    const std::span<const Cell> cells = cursors_.at(group_of(end.slot)).port(end.slot);
    end.was_read = end.was_read || cells[kPortColumn].flags != 0;
    out.port = &end.port;
    out.span = span_of(cells, sweep.span);
    out.reset = false;
    out.values.resize(columns_.size());
    out.saturated.clear();
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const Cell& cell = cells[columns_[index]];
      out.values[index] = shape_.measure == model::Measure::totals ? cell.known_total() : cell.known_delta();
      out.reset = out.reset || cell.has(Cell::kReset);
      if (cell.has(Cell::kSaturated)) out.saturated.push_back(shape_.counters[index].key);
    }
  }

  const model::SeriesShape& shape_;
  std::vector<std::size_t> columns_;
  std::vector<std::vector<End>> lines_;
  std::map<Group, Cursor> cursors_;
  SeriesRow row_;
};

}  // namespace

std::vector<model::SeriesCounter> counters_of(const Reader& reader) {
  std::vector<model::SeriesCounter> counters;
  counters.reserve(reader.columns.size());
  for (const Column& column : std::span(reader.columns).subspan(1)) counters.push_back({column.name});
  return counters;
}

void read_series(Reader& reader, std::span<const SweepEntry> sweeps, const Ports& ports,
                 const model::SeriesShape& shape, const std::function<void(const SeriesRow&)>& take,
                 bool may_wait) {
  SeriesWalk walk(reader, ports, shape);
  if (may_wait) reader.detach(sweeps, walk.groups());
  for (std::size_t index = 0; index < sweeps.size() && !interrupted(); ++index)
    walk.take_sweep(sweeps[index], take);
}

std::vector<model::Timeline> read_timelines(Reader& reader, std::span<const SweepEntry> sweeps, Slot slot,
                                            std::size_t max_points) {
  std::vector<model::Timeline> lines;
  const auto port = reader.port(slot);
  if (!port) return lines;
  for (const model::SeriesCounter& counter : counters_of(reader))
    lines.push_back({port->id, short_text(*port), std::string(counter.key)});
  const Duration least_span = length_of(sweeps) / std::max<std::size_t>(max_points, 1);
  Cursor cursor(reader.database, group_of(slot), reader.columns.size(), reader.damage,
                std::uint64_t{1} << (slot % kGroupPorts));
  for (const SweepEntry& sweep : sweeps) {
    cursor.move_to(sweep);
    for (std::size_t index = 0; index < lines.size() && sweep.id > 0; ++index) {
      std::vector<model::Timeline::Point>& points = lines[index].points;
      if (points.empty() || sweeps.size() <= max_points || points.back().span >= least_span)
        points.emplace_back();
      model::Timeline::Point& point = points.back();
      point.at = sweep.time;
      accumulate(point.span, sweep.span);
      if (const auto delta = cursor.port(slot)[index + 1].known_delta())
        point.delta = point.delta.value_or(0) + *delta;
    }
  }
  return lines;
}

}  // namespace fabscope::store
