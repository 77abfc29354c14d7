// How ibdiagnet writes a port's state, rates and errors.
#pragma once

#include "importers/ibdiagnet/tables.h"

namespace fabscope::importers {

/// The columns of the table PORTS that describe a link.
class PortCodes {
 public:
  explicit PortCodes(const TableHeader& header);

  void read(const TableRow& row, model::Port& port) const;

 private:
  struct RateColumns {
    Column widths;
    Column speeds;
  };

  Column state_, physical_state_, fec_;
  RateColumns active_, supported_, enabled_;
  /// A fabric has few different masks.
  mutable std::map<std::pair<std::uint64_t, std::uint64_t>, model::RateSet> known_rates_;
};

/// A port that has seen no errors gives a rate such as 1.5e-254, which becomes zero.
inline std::optional<double> measured_rate(std::optional<double> rate) {
  constexpr double kLeastMeasurable = 1e-30;
  return rate && *rate < kLeastMeasurable ? 0 : rate;
}

}  // namespace fabscope::importers
