#include "model/series.h"

#include <utility>

#include "model/counters/port_counters.h"

namespace fabscope::model {

std::string short_text(const NamedPort& port) { return port.name + '[' + id_of(port).port_text() + ']'; }

void SeriesRows::add(const CounterSample& sample, const std::function<void(const SeriesRow&)>& take) {
  std::vector<SeriesRow::End> ends;
  ends.reserve(sample.readings.size());
  for (const CounterSample::Reading& reading : sample.readings) ends.push_back(advance(reading, sample.time));
  if (!std::exchange(started_, true) && shape_.measure != Measure::totals) return;

  const auto identity = [&](std::size_t index) { return id_of(sample.readings[index].port); };
  SeriesRow row{sample.time};
  for (std::size_t index = 0; index < ends.size(); ++index) {
    const std::optional<std::size_t> peer = sample.readings[index].peer;
    if (shape_.per_link && (!peer || identity(*peer) <= identity(index))) continue;
    row.ends.clear();
    row.ends.push_back(std::move(ends[index]));
    if (shape_.per_link && peer) row.ends.push_back(ends[*peer]);
    take(row);
  }
}

SeriesRow::End SeriesRows::advance(const CounterSample::Reading& reading, Time time) {
  SeriesRow::End end{.port = &reading.port, .values = reading.totals};
  if (std::ranges::none_of(reading.totals, [](const auto& total) { return total.has_value(); })) return end;

  const auto [entry, is_new] =
      last_.try_emplace(id_of(reading.port), Last{time, SeriesValues(reading.totals.size())});
  const Last last = std::exchange(entry->second, {time, reading.totals});
  if (!is_new) end.span = time - last.time;
  for (std::size_t index = 0; index < end.values.size(); ++index) {
    if (shape_.counters[index].is_level) continue;
    const std::optional<std::uint64_t> before = last.totals[index];
    const std::optional<std::uint64_t> now = reading.totals[index];
    end.reset |= before && now && *now < *before;
    if (shape_.measure != Measure::totals)
      end.values[index] = before && now ? std::optional(delta(*before, *now)) : std::nullopt;
  }
  return end;
}

}  // namespace fabscope::model
