// Prometheus's text format, under the names that node_exporter and infiniband_exporter have made usual.
#pragma once

#include "base/text_buffer.h"
#include "evidence/finding.h"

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
void append_metrics(TextBuffer& out, const evidence::Fabric& fabric);
void append_metrics(TextBuffer& out, const evidence::Host& host);
void append_metrics(TextBuffer& out, const RecorderHealth& health);
void append_metrics(TextBuffer& out, const evidence::Verdict& verdict);

}  // namespace fabscope::report
