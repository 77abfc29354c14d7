// How much each port counted over many sweeps, from the blocks' sums.
#pragma once

#include <unordered_map>

#include "model/counters/catalogue.h"
#include "store/read/series.h"

namespace fabscope::store {

/// A port that counted nothing is left out.
using Sums = std::unordered_map<Slot, std::uint64_t>;

/// The columns that are added up.
using ColumnSet = std::vector<bool>;

ColumnSet columns_in(const Reader& reader, model::Category category);
ColumnSet column_called(const Reader& reader, std::string_view name);
/// Its sum is not zero for a port that was read again after sweeps that missed it.
ColumnSet unread_time_column(const Reader& reader);

/// One for each of `sets`.
std::vector<Sums> sum_up(Reader& reader, std::span<const SweepEntry> sweeps, std::span<const ColumnSet> sets);

using UnreadTimes = std::unordered_map<Slot, Duration>;

/// How much earlier than the span of `first` the deltas of those ports began.
UnreadTimes unread_times_before(Reader& reader, const SweepEntry& first, const Sums& missed_time);

/// The busier direction's share of the link's nominal rate. Nothing if that is not known.
std::optional<double> utilisation(std::uint64_t sent, std::uint64_t received, const PortEntry& port,
                                  Duration length);

inline constexpr std::string_view kUtilisation = "utilisation";

/// `by` is the key of a counter, the name of a category, or `kUtilisation`. Among `ports`, or all if that is
/// null.
model::Ranking rank(Reader& reader, std::span<const SweepEntry> sweeps, const Ports* ports,
                    std::string_view by, std::size_t most);

}  // namespace fabscope::store
