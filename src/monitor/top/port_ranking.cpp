#include "monitor/top/port_ranking.h"

#include "store/read/cursor.h"
#include "store/read/ranking.h"

namespace fabscope::monitor {

PortRanking PortRanking::read(store::Reader& reader, std::span<const store::SweepEntry> sweeps) {
  const std::span<const store::SweepEntry> lately = newest_within(sweeps, kErrorWindow);
  PortRanking ranking{sweeps.back(), length_of(lately), reader.ports()};
  std::vector<store::Sums> now = sum_up(
      reader, sweeps.last(1),
      std::array{column_called(reader, model::kSentBytes), column_called(reader, model::kReceivedBytes),
                 columns_in(reader, model::Category::congestion), unread_time_column(reader)});
  store::UnreadTimes earlier = unread_times_before(reader, ranking.sweep, now[3]);
  std::vector<store::Sums> errors = sum_up(
      reader, lately,
      std::array{columns_in(reader, model::Category::errors), columns_in(reader, model::Category::discards)});
  for (store::Slot slot = 0; slot < std::min<std::size_t>(ranking.ports.size(), ranking.sweep.ports);
       ++slot) {
    const store::PortEntry& port = ranking.ports[slot];
    Duration& span = earlier[slot];
    accumulate(span, ranking.sweep.span);
    const auto a_second = [&](std::uint64_t delta) {
      return span > Duration::zero() ? static_cast<double>(delta) / in_seconds(span) : 0;
    };
    const Row row{slot,
                  a_second(now[0][slot]),
                  a_second(now[1][slot]),
                  a_second(now[2][slot]),
                  utilisation(now[0][slot], now[1][slot], port, span),
                  errors[0][slot] + errors[1][slot]};
    if (!port.peer && !port.bits_per_second && row.errors == 0) continue;
    ranking.rows.push_back(row);
    ranking.longest_name = std::max(ranking.longest_name, short_text(port).size());
  }
  return ranking;
}

void PortRanking::sort(Order order) {
  std::ranges::sort(rows, {}, [&](const Row& row) {
    const std::array keys{row.utilisation.value_or(0), static_cast<double>(row.errors), row.congestion};
    return std::tuple(-keys.at(static_cast<std::size_t>(order)), -row.sent - row.received, row.slot);
  });
}

EndDetail EndDetail::read(store::Reader& reader, std::span<const store::SweepEntry> sweeps,
                          store::Slot slot) {
  constexpr std::size_t kMaxShown = 240;
  EndDetail detail{slot, std::vector<Counter>(reader.columns.size() - 1)};
  store::Cursor cursor(reader.database, store::group_of(slot), reader.columns.size(), reader.damage,
                       std::uint64_t{1} << (slot % store::kGroupPorts));
  for (const store::SweepEntry& sweep : sweeps.last(std::min(sweeps.size(), kMaxShown))) {
    cursor.move_to(sweep);
    const std::span<const store::Cell> cells = cursor.port(slot);
    const std::optional<Duration> span = span_of(cells, sweep.span);
    for (std::size_t index = 0; index < detail.counters.size(); ++index) {
      Counter& counter = detail.counters[index];
      counter.cell = cells[index + 1];
      const auto delta = counter.cell.known_delta();
      counter.rates.push_back(delta && span ? std::optional(static_cast<double>(*delta) / in_seconds(*span))
                                            : std::nullopt);
    }
  }
  for (std::size_t index = 0; index < detail.counters.size(); ++index)
    detail.counters[index].name = reader.columns[index + 1].name;
  std::erase_if(detail.counters, [](const Counter& counter) {
    return counter.cell.total == 0 &&
           std::ranges::none_of(counter.rates, [](const auto& rate) { return rate > 0.0; });
  });
  return detail;
}

}  // namespace fabscope::monitor
