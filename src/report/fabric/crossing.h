// Who uses a cable, and who loses the fabric if it is pulled.
#pragma once

#include "model/naming.h"
#include "model/route.h"
#include "report/sink.h"

namespace fabscope::report {

struct Crossing {
  /// Calls its argument with each pair, all those of one destination in a row. Millions are then never in
  /// memory.
  using PairSource = std::function<void(const std::function<void(model::HostPair)>&)>;

  model::Cable cable;
  bool is_approximate = false;
  std::uint64_t pair_count = 0;
  /// Empty if there are no forwarding tables.
  PairSource pairs;
  /// Hosts that would have no link to the fabric, and those that would lose some of several.
  std::vector<std::string> cut_off;
  std::vector<std::string> losing_a_link;
};

void write_crossing_text(const Crossing& crossing, const Sink& sink);
/// It must have `pairs`.
void write_crossing_json(const Crossing& crossing, const Sink& sink);

}  // namespace fabscope::report
