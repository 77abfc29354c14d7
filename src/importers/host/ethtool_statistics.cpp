// ethtool -S: an interface's counters, of which those in the catalogue are kept.
#include <algorithm>
#include "base/text/parse.h"
#include "importers/host/tool.h"
#include "model/counters/catalogue.h"

namespace fabscope::importers::host_tools {
namespace {

bool starts_ethtool_statistics(std::string_view line) { return line == "NIC statistics:"; }

void read_ethtool_statistics(Record& record) {
  // No port has counted so far. Some firmware gives a small negative number.
  constexpr std::uint64_t kImpossible = UINT64_MAX - UINT32_MAX;
  model::HostPort port{.link_layer = model::LinkLayer::ethernet};
  for (const Line& line : record.lines.subspan(1)) {
    const std::string_view name = line.key();
    if (model::find_counter(name) == nullptr && name != "rx_errors") continue;
    if (const auto value = record.number_in(line, kImpossible - 1)) port.counters[std::string(name)] = *value;
  }
  if (const Line& last = record.lines.back();
      record.lines.size() == 1 ||
      (last.value().empty() && contains(last.text, "_") && !contains(last.text, " ")))
    record.note_cut("a counter's value");
  // IPoIB, virtual functions and virtual interfaces count nothing of a cable.
  const bool shows_link = std::ranges::any_of(
      port.counters, [](const auto& counter) { return shows_link_faults(model::role_of(counter.first)); });
  if (shows_link) return record.add_for_target().adapter.ports.push_back(std::move(port));
  if (!record.report.is_in_sosreport)
    record.reading.note(fmt::format("line {}: the driver has no counter of link errors that fabscope knows",
                                    record.lines.front().number),
                        false);
}

}  // namespace

const Tool kEthtoolStatistics{"ethtool -S", Scope::detail, starts_ethtool_statistics,
                              read_ethtool_statistics};

}  // namespace fabscope::importers::host_tools
