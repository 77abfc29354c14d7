// ethtool -S: an interface's counters, of which those in the catalogue are kept.
#include <algorithm>
#include "base/text/parse.h"
#include "importers/host/tool.h"
#include "model/counters/catalogue.h"

namespace fabscope::importers::host_tools {
namespace {

bool starts_ethtool_statistics(std::string_view line) { return line == "NIC statistics:"; }

/// Counters that the catalogue lacks, and that the rule on a host's totals tells of.
bool is_told_as_total(std::string_view name) {
  return name == "rx_errors" || name == "module_high_temp" || name == "module_bad_shorted" ||
         name.ends_with("x_pci_signal_integrity");
}

bool is_cut_statistics(const Record& record) {
  const Line& last = record.lines.back();
  const bool is_bare_name = last.value().empty() && !contains(last.text, " ");
  if (record.lines.size() == 1 || (is_bare_name && contains(last.text, "_"))) return true;
  // mlx5 always goes on from the one to the other.
  return last.is_unterminated &&
         (is_bare_name || last.text.ends_with(':') ||
          (record.find("rx_packets_phy") != nullptr && record.find("link_down_events_phy") == nullptr));
}

void read_ethtool_statistics(Record& record) {
  // No port has counted so far. Some firmware gives a small negative number.
  constexpr std::uint64_t kImpossible = UINT64_MAX - UINT32_MAX;
  model::HostPort port{.link_layer = model::LinkLayer::ethernet};
  for (const Line& line : record.lines.subspan(1)) {
    const std::string_view name = line.key();
    if (model::find_counter(name) == nullptr && !is_told_as_total(name)) continue;
    if (const auto value = record.number_in(line, kImpossible - 1)) port.counters[std::string(name)] = *value;
  }
  if (is_cut_statistics(record)) record.note_cut("a counter's value");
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
