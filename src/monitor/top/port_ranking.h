// What `top` shows of one sweep.
#pragma once

#include "store/read/reader.h"

namespace fabscope::monitor {

enum class Order : std::uint8_t { utilisation, errors, congestion };

struct PortRanking {
  /// Errors are rare, so they are summed over this much and not over one sweep.
  static constexpr Duration kErrorWindow = 10min;

  struct Row {
    store::Slot slot = 0;
    /// Each a second.
    double sent = 0;
    double received = 0;
    double congestion = 0;
    std::optional<double> utilisation;
    std::uint64_t errors = 0;
  };

  /// Of the last of `sweeps`, with a row for each port that has ever had a link.
  static PortRanking read(store::Reader& reader, std::span<const store::SweepEntry> sweeps);
  void sort(Order order);

  store::SweepEntry sweep;
  Duration error_span{};
  std::vector<store::PortEntry> ports;  ///< by slot
  std::vector<Row> rows;
  std::size_t longest_name = 0;  ///< of the rows' ports
};

/// One end of a cable, up to the same sweep.
struct EndDetail {
  struct Counter {
    std::string name;
    store::Cell cell;
    /// Oldest first, each a second.
    std::vector<std::optional<double>> rates;
  };

  /// With the counters that have ever counted anything.
  static EndDetail read(store::Reader& reader, std::span<const store::SweepEntry> sweeps, store::Slot slot);

  store::Slot slot = 0;
  std::vector<Counter> counters;
};

}  // namespace fabscope::monitor
