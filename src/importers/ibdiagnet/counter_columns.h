// The port counters in ibdiagnet's tables PM_INFO and PM_DELTA, most of which come in a narrow and a wide
// form.
#pragma once

#include "importers/ibdiagnet/tables.h"

namespace fabscope::importers {

class CounterColumns {
 public:
  explicit CounterColumns(const TableHeader& header);

  /// A row of PM_INFO. A counter whose value cannot be true goes to `refused`.
  void read_totals(const TableRow& row, model::PortCounters& totals,
                   std::vector<model::Counter>& refused) const;
  /// A row of PM_DELTA, which gives the reading before `totals`.
  void read_deltas(const TableRow& row, model::PortCounters& totals, model::PortCounters& earlier) const;

 private:
  struct Forms {
    const model::CounterInfo* info = nullptr;
    Column narrow;
    Column wide;
    /// What one count stands for.
    std::uint64_t scale = 1;
  };

  struct Reading;

  std::vector<Forms> counters_;
};

}  // namespace fabscope::importers
