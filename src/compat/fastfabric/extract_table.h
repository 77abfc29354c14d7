// opapaextract's CSV: a row for each image, and a column for each port.
#pragma once

#include <map>

#include "collect/mgmt/opa/images.h"

namespace fabscope::fastfabric {

class ExtractTable {
 public:
  ExtractTable(const wire::Field& counter, bool deltas, bool for_terminal)
      : counter_(counter), deltas_(deltas), for_terminal_(for_terminal) {}

  /// Images may come in either order of time. A row of deltas is dated by the image that came second.
  void add(const mgmt::ImageReading& reading);

  [[nodiscard]] std::size_t columns() const { return titles_.size(); }
  [[nodiscard]] std::string header() const;
  /// Gives each row that has been added since the last call, with a cell for every column so far.
  void drain(const std::function<void(std::string_view)>& sink);

 private:
  struct Line {
    Time time;
    std::vector<std::optional<std::uint64_t>> cells;
  };

  const wire::Field& counter_;
  bool deltas_;
  bool for_terminal_;
  std::map<std::pair<Guid, unsigned>, std::size_t> places_;
  std::vector<std::string> titles_;
  std::optional<Line> last_totals_;
  std::vector<Line> lines_;
};

/// Local time, as in "Fri Dec 25 12:24:34 2026".
std::string calendar_text(Time time);

}  // namespace fabscope::fastfabric
