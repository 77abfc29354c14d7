#include "store/recall/profile.h"

#include <numeric>

#include "model/stretch.h"

namespace fabscope::store {

model::RangeProfile read_profile(Reader& reader, std::span<const SweepEntry> sweeps,
                                 std::span<const PortEntry> ports, const ColumnSet& columns,
                                 std::size_t max_parts) {
  const std::size_t part_size = (sweeps.size() + max_parts - 1) / max_parts;
  model::RangeProfile profile{{sweeps.front().time - sweeps.front().span}, {Duration::zero()}};
  // For each sweep, the index of the bound that ends its part.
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
  bool only_errors = true;
  for (std::size_t column = 1; column < columns.size(); ++column)
    only_errors = only_errors && (!columns[column] || reader.columns[column].is_error);

  reader.scan(sweeps, only_errors ? Reader::Need::deltas_of_errors : Reader::Need::deltas,
              [&](const Slice& slice) {
                const auto start = static_cast<std::size_t>(slice.sweeps.data() - sweeps.data());
                for (const Block::Track& track : slice.block.tracks()) {
                  const bool is_own = track.column == kPortColumn;
                  if (!(is_own || columns[track.column]) || slice.slot(track) >= ports.size() ||
                      slice.sum(track) == 0)
                    continue;
                  std::vector<std::uint64_t>& deltas =
                      profile.deltas[ports[slice.slot(track)].id]
                                    [is_own ? model::kUnreadTime : reader.columns[track.column].name];
                  deltas.resize(profile.bounds.size());
                  for (std::size_t index = 0; index < slice.sweeps.size(); ++index)
                    deltas[bound_of[start + index]] += slice.block.delta(track, slice.first_entry + index);
                }
              });
  for (auto& [port, counters] : profile.deltas) {
    for (auto& [name, deltas] : counters) std::partial_sum(deltas.begin(), deltas.end(), deltas.begin());
  }
  return profile;
}

}  // namespace fabscope::store
