#include "store/read/ranking.h"
#include "store/read/cursor.h"

namespace fabscope::store {
namespace {

struct Score {
  Slot slot = 0;
  std::uint64_t delta = 0;
  double share = 0;
};

std::vector<Score> scores_by_use(Reader& reader, std::span<const SweepEntry> sweeps) {
  std::vector<Sums> sums =
      sum_up(reader, sweeps,
             std::array{column_called(reader, model::kSentBytes),
                        column_called(reader, model::kReceivedBytes), unread_time_column(reader)});
  UnreadTimes earlier = unread_times_before(reader, sweeps.front(), sums[2]);
  const Duration length = length_of(sweeps);
  std::vector<Score> scores;
  Slot slot = 0;
  for (const PortEntry& port : reader.ports()) {
    Duration& covered = earlier[slot];
    accumulate(covered, length);
    const double share = utilisation(sums[0][slot], sums[1][slot], port, covered).value_or(0);
    if (share > 0) scores.push_back({slot, std::max(sums[0][slot], sums[1][slot]), share});
    ++slot;
  }
  return scores;
}

std::vector<Score> scores_by_delta(Reader& reader, std::span<const SweepEntry> sweeps, std::string_view by) {
  const auto* category = std::ranges::find(model::kCategoryNames, by);
  const ColumnSet set =
      category == model::kCategoryNames.end()
          ? column_called(reader, by)
          : columns_in(reader, static_cast<model::Category>(category - model::kCategoryNames.begin()));
  const std::vector<Sums> sums = sum_up(reader, sweeps, {&set, 1});
  std::vector<Score> scores;
  scores.reserve(sums.front().size());
  for (const auto& [slot, delta] : sums.front()) scores.push_back({slot, delta});
  return scores;
}

}  // namespace

ColumnSet columns_in(const Reader& reader, model::Category category) {
  ColumnSet set;
  for (const Column& column : reader.columns) set.push_back(model::category_of(column.name) == category);
  return set;
}

ColumnSet column_called(const Reader& reader, std::string_view name) {
  ColumnSet set;
  for (const Column& column : reader.columns) set.push_back(column.name == name);
  return set;
}

ColumnSet unread_time_column(const Reader& reader) {
  ColumnSet set(reader.columns.size());
  set[kPortColumn] = true;
  return set;
}

UnreadTimes unread_times_before(Reader& reader, const SweepEntry& first, const Sums& missed_time) {
  std::map<Group, std::vector<Slot>> groups;
  for (const auto& [slot, missed] : missed_time) groups[group_of(slot)].push_back(slot);
  UnreadTimes unread;
  for (const auto& [group, slots] : groups) {
    Cursor cursor(reader.database, group, reader.columns.size(), reader.damage);
    cursor.move_to(first);
    for (const Slot slot : slots)
      unread[slot] = unread_time_before(cursor.port(slot), first.clock - first.span);
  }
  return unread;
}

std::vector<Sums> sum_up(Reader& reader, std::span<const SweepEntry> sweeps,
                         std::span<const ColumnSet> sets) {
  std::vector<std::vector<std::size_t>> sets_of(reader.columns.size());
  bool only_errors = true;
  for (std::size_t column = 0; column < reader.columns.size(); ++column) {
    for (std::size_t set = 0; set < sets.size(); ++set) {
      if (sets[set][column]) sets_of[column].push_back(set);
    }
    only_errors = only_errors && (sets_of[column].empty() || reader.columns[column].is_error);
  }
  std::vector<Sums> sums(sets.size());
  reader.scan(sweeps, only_errors ? Reader::Need::sums_of_errors : Reader::Need::sums,
              [&](const Slice& slice) {
                for (const Block::Track& track : slice.block.tracks()) {
                  const std::uint64_t delta = sets_of[track.column].empty() ? 0 : slice.sum(track);
                  if (delta == 0) continue;
                  for (const std::size_t set : sets_of[track.column]) sums[set][slice.slot(track)] += delta;
                }
              });
  return sums;
}

std::optional<double> utilisation(std::uint64_t sent, std::uint64_t received, const PortEntry& port,
                                  Duration length) {
  if (!port.bits_per_second || length <= Duration::zero()) return std::nullopt;
  return 8 * static_cast<double>(std::max(sent, received)) / in_seconds(length) /
         static_cast<double>(*port.bits_per_second);
}

model::Ranking rank(Reader& reader, std::span<const SweepEntry> sweeps, const Ports* ports,
                    std::string_view by, std::size_t most) {
  std::vector<Score> scores =
      by == kUtilisation ? scores_by_use(reader, sweeps) : scores_by_delta(reader, sweeps, by);
  if (ports != nullptr)
    std::erase_if(scores, [&](const Score& score) { return !ports->contains(score.slot); });
  std::ranges::sort(scores, [](const Score& one, const Score& other) {
    return std::tie(other.share, other.delta, one.slot) < std::tie(one.share, one.delta, other.slot);
  });
  model::Ranking ranking{std::string(by), sweeps.front().time, sweeps.back().time, length_of(sweeps)};
  for (const Score& score : std::span(scores).first(std::min(most, scores.size()))) {
    const auto port = reader.port(score.slot);
    if (!port) continue;
    model::Ranking::Entry place{port->named(), std::nullopt, score.delta};
    if (const auto peer = port->peer ? reader.port(*port->peer) : std::nullopt) place.peer = peer->named();
    if (by == kUtilisation) place.utilisation = score.share;
    ranking.entries.push_back(std::move(place));
  }
  return ranking;
}

}  // namespace fabscope::store
