// Rows of counters, sweep by sweep.
#pragma once

#include "store/read/reader.h"

namespace fabscope::store {

using Ports = std::map<Slot, PortEntry>;

struct PortChoice {
  enum class Nodes : std::uint8_t { all, adapters, switches };

  [[nodiscard]] bool is_all() const { return names.empty() && !number && nodes == Nodes::all; }

  std::vector<std::string> names;
  std::optional<unsigned> number;
  Nodes nodes = Nodes::all;
};

/// An error if there is none.
Result<Ports> choose_ports(Reader& reader, const PortChoice& choice);

/// The store's, which they borrow their keys from.
std::vector<model::SeriesCounter> counters_of(const Reader& reader);

/// Oldest first. A port that a sweep did not read has a row with no values there, once it has been read at
/// all. A link's ends are those that its chosen port last had. If `take` may wait, as for a pager, the
/// reader is detached first.
void read_series(Reader& reader, std::span<const SweepEntry> sweeps, const Ports& ports,
                 const model::SeriesShape& shape, const std::function<void(const model::SeriesRow&)>& take,
                 bool may_wait = false);

/// One for each counter of one port, in at most `max_points` points.
std::vector<model::Timeline> read_timelines(Reader& reader, std::span<const SweepEntry> sweeps, Slot slot,
                                            std::size_t max_points);

}  // namespace fabscope::store
