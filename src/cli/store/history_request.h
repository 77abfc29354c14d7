// What `history` is asked, whichever source answers.
#pragma once

#include "cli/access_options.h"
#include "cli/console.h"
#include "model/series.h"

namespace fabscope::cli {

struct HistoryRequest {
  /// Of `known`, those that were named, or all. An error is bad usage.
  [[nodiscard]] Result<model::SeriesShape> shape(std::vector<model::SeriesCounter> known) const;

  /// For `--port`: a number, or a name such as "Ethernet1/1".
  ValueParser port_parser();

  std::vector<std::string> nodes;
  std::optional<unsigned> port;
  std::optional<std::string> group;
  std::vector<std::string> counters;
  bool totals = false;
  bool rates = false;
  std::optional<std::string> per;
  std::optional<Time> since;
  std::optional<Time> until;
  std::optional<std::size_t> last;
  FormatOptions format;

  // For a store alone.
  std::string port_name;
  std::optional<std::size_t> top;
  std::optional<std::string> by;
  bool events = false;
};

inline constexpr std::size_t kDefaultSamples = 10;

/// The spellings of other tools, such as "PortXmitData" and "XmitPkts", are taken too.
Result<model::SeriesCounter> counter_called(const std::vector<model::SeriesCounter>& known,
                                            std::string_view name);

/// Gives what kept the series from being whole.
using RowSource =
    std::function<std::vector<std::string>(const std::function<void(const model::SeriesRow&)>&)>;

/// As CSV or JSON. These give the exit code.
int print_series(Console& console, const HistoryRequest& request, const model::SeriesShape& shape,
                 const RowSource& read);
int finish_history(Console& console, const std::vector<std::string>& problems);
int refuse_history(const std::string& why);

int history_from_store(Console& console, const HistoryRequest& request,
                       const std::vector<std::string>& paths);
int history_from_manager(Console& console, const HistoryRequest& request, const mgmt::Access& access);

}  // namespace fabscope::cli
