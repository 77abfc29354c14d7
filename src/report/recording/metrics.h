// Prometheus's text format, under the names that node_exporter and infiniband_exporter have made usual.
#pragma once

#include "base/text/text_buffer.h"
#include "model/finding.h"

namespace fabscope::report {

struct RecorderHealth {
  Duration interval{};
  std::uint64_t sweeps = 0;
  std::uint64_t sweep_failures = 0;
  std::uint64_t store_failures = 0;
  std::uint64_t discoveries = 0;
  std::uint64_t manager_changes = 0;
  /// Of the last sweep that succeeded.
  std::optional<Time> swept_at;
  Duration sweeping{};
  std::uint64_t ports = 0;
  std::uint64_t silent = 0;
  std::uint64_t store_bytes = 0;
};

/// A counter that was not read has no sample.
void append_metrics(TextBuffer& out, const model::Fabric& fabric);
/// `unreadable` has the folders of the hosts that could not be read. With several in all, samples have a
/// `host` label.
void append_metrics(TextBuffer& out, std::span<const model::Host> hosts,
                    std::span<const std::string> unreadable);
void append_metrics(TextBuffer& out, const RecorderHealth& health);
void append_metrics(TextBuffer& out, const model::Verdict& verdict);

}  // namespace fabscope::report
