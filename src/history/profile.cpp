#include "history/profile.h"

#include <numeric>

#include "evidence/stretch.h"

namespace fabscope::history {

evidence::RangeProfile read_profile(Reader& reader, std::span<const SweepEntry> sweeps,
                                    std::span<const PortEntry> ports, const ColumnSet& columns,
                                    std::size_t most_parts) {
  const std::size_t part_size = (sweeps.size() + most_parts - 1) / most_parts;
  evidence::RangeProfile profile{{sweeps.front().time - sweeps.front().span}, {Duration::zero()}};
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

  reader.scan(sweeps, only_errors ? Reader::Need::rises_of_errors : Reader::Need::rises,
              [&](const Slice& slice) {
                const auto start = static_cast<std::size_t>(slice.sweeps.data() - sweeps.data());
                for (const Block::Track& track : slice.block.tracks()) {
                  const bool is_own = track.column == kPortColumn;
                  if (!(is_own || columns[track.column]) || slice.slot(track) >= ports.size() ||
                      slice.sum(track) == 0)
                    continue;
                  std::vector<std::uint64_t>& rises =
                      profile.rises[ports[slice.slot(track)].id]
                                   [is_own ? evidence::kUnreadTime : reader.columns[track.column].name];
                  rises.resize(profile.bounds.size());
                  for (std::size_t index = 0; index < slice.sweeps.size(); ++index)
                    rises[bound_of[start + index]] += slice.block.rise(track, slice.first_entry + index);
                }
              });
  for (auto& [port, counters] : profile.rises) {
    for (auto& [name, rises] : counters) std::partial_sum(rises.begin(), rises.end(), rises.begin());
  }
  return profile;
}

}  // namespace fabscope::history
