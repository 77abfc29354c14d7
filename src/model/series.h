// Port counters over time, wherever they were kept.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/port_id.h"

namespace fabscope::model {

struct SeriesCounter {
  std::string_view key;
  bool is_level = false;  ///< such as link quality, which has no delta or rate
};

/// "leaf7[23]", or "leaf7[Ethernet1/1]" for a port that is known by its name.
std::string short_text(const NamedPort& port);

using SeriesValues = std::vector<std::optional<std::uint64_t>>;

/// One reading of many ports.
struct CounterSample {
  struct Reading {
    NamedPort port;
    SeriesValues totals;              ///< one for each counter of the series
    std::optional<std::size_t> peer;  ///< the reading of the cable's other end
  };

  Time time;
  std::vector<Reading> readings;
};

enum class Measure : std::uint8_t { totals, deltas, rates };

struct SeriesShape {
  std::vector<SeriesCounter> counters;
  Measure measure = Measure::deltas;
  bool per_link = false;
  /// Then rows have the names of nodes, and tell which counters are stuck at their maximum.
  bool is_from_store = false;
};

struct SeriesRow {
  struct End {
    const NamedPort* port = nullptr;
    /// Since the port was last read, which is longer ago than the last sample if it was missing from that.
    std::optional<Duration> span;
    /// A counter went down, so its delta is only what it has counted since it was cleared.
    bool reset = false;
    SeriesValues values;                      ///< totals, or else deltas over `span`
    std::vector<std::string_view> saturated;  ///< keys
  };

  Time time;
  std::vector<End> ends;  ///< one port, or the two of a link
};

/// The ports that counted most in some time, most first.
struct Ranking {
  struct Entry {
    NamedPort port;
    std::optional<NamedPort> peer;
    std::uint64_t delta = 0;
    std::optional<double> utilisation;
  };

  std::string by;
  Time first;
  Time last;
  Duration length{};
  std::vector<Entry> entries;
};

/// Turns samples, oldest first, into rows. Ports are known by `id_of`, never by LID.
class SeriesRows {
 public:
  explicit SeriesRows(SeriesShape shape) : shape_(std::move(shape)) {}

  /// Rows borrow from the sample. The first sample gives none, unless the measure is totals.
  void add(const CounterSample& sample, const std::function<void(const SeriesRow&)>& take);

 private:
  struct Last {
    Time time;
    SeriesValues totals;
  };

  SeriesRow::End advance(const CounterSample::Reading& reading, Time time);

  SeriesShape shape_;
  std::map<PortId, Last> last_;
  bool started_ = false;
};

}  // namespace fabscope::model
