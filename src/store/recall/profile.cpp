#include "store/recall/profile.h"

#include <numeric>

#include "model/stretch.h"

namespace fabscope::store {
namespace {

/// The bounds of the parts, and for each sweep the index of the bound that ends its part.
std::pair<model::RangeProfile, std::vector<std::size_t>> parts_of(std::span<const SweepEntry> sweeps,
                                                                  std::size_t max_parts) {
  const std::size_t part_size = (sweeps.size() + max_parts - 1) / max_parts;
  model::RangeProfile profile{{sweeps.front().time - sweeps.front().span}, {Duration::zero()}};
  std::vector<std::size_t> bound_of;
  while (bound_of.size() < sweeps.size()) {
    const std::span<const SweepEntry> rest = sweeps.subspan(bound_of.size());
    const std::span<const SweepEntry> part =
        rest.first(bound_of.empty() ? 1 : std::clamp<std::size_t>(rest.size() - 1, 1, part_size));
    bound_of.insert(bound_of.end(), part.size(), profile.bounds.size());
    profile.bounds.push_back(part.back().time);
    profile.clock.push_back(profile.clock.back());
    accumulate(profile.clock.back(), length_of(part));
  }
  return {std::move(profile), std::move(bound_of)};
}

/// `bound_of` begins at the slice's first sweep.
void add_track(const Slice& slice, const Block::Track& track, std::span<const std::size_t> bound_of,
               std::vector<std::uint64_t>& deltas) {
  for (std::size_t index = 0; index < slice.sweeps.size(); ++index) {
    std::uint64_t delta = slice.block.delta(track, slice.first_entry + index);
    // The time for which the whole host went unread is already in the sweep's span.
    if (track.column == kPortColumn)
      delta -= std::min(delta, static_cast<std::uint64_t>(slice.sweeps[index].absence.count()));
    deltas[bound_of[index]] += delta;
  }
}

}  // namespace

void read_profiles(Reader& reader, std::span<const SweepEntry> sweeps, const ColumnSet& columns,
                   std::size_t max_parts, Cohort& cohort) {
  const auto parts = parts_of(sweeps, max_parts);
  for (auto& [id, subject] : cohort.subjects) subject.window.history.profile = parts.first;
  bool only_errors = true;
  for (std::size_t column = 1; column < columns.size(); ++column)
    only_errors = only_errors && (!columns[column] || reader.columns[column].is_error);

  const auto take = [&](const Slice& slice) {
    const auto start = static_cast<std::size_t>(slice.sweeps.data() - sweeps.data());
    for (const Block::Track& track : slice.block.tracks()) {
      const bool is_own = track.column == kPortColumn;
      Subject* owner = is_own || columns[track.column] ? cohort.owner_of(slice.slot(track)) : nullptr;
      if (owner == nullptr || slice.sum(track) == 0) continue;
      model::RangeProfile& profile = owner->window.history.profile;
      std::vector<std::uint64_t>& deltas =
          profile.deltas[cohort.ports[slice.slot(track)].id]
                        [is_own ? model::kUnreadTime : reader.columns[track.column].name];
      deltas.resize(profile.bounds.size());
      add_track(slice, track, std::span(parts.second).subspan(start), deltas);
    }
  };
  reader.scan(sweeps, only_errors ? Reader::Need::deltas_of_errors : Reader::Need::deltas, take,
              &cohort.groups);
  for (auto& [id, subject] : cohort.subjects) {
    for (auto& [port, counters] : subject.window.history.profile.deltas) {
      for (auto& [name, deltas] : counters) std::partial_sum(deltas.begin(), deltas.end(), deltas.begin());
    }
  }
}

}  // namespace fabscope::store
