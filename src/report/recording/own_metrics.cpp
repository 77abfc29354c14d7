// The recorder's health, and its findings.
#include <set>

#include "report/recording/exposition.h"
#include "report/recording/metrics.h"

namespace fabscope::report {
namespace {

/// Nothing in it changes while the fault lasts, as the summary's figures do: each change would be a new
/// series.
std::string culprit_label(const evidence::Finding& finding) {
  if (finding.cables.size() == 1) return finding.cables.front().text();
  if (finding.ports.size() == 1) return finding.ports.front().text();
  return finding.hosts.size() == 1 ? finding.hosts.front() : "";
}

}  // namespace

void append_metrics(TextBuffer& out, const RecorderHealth& health) {
  const auto add = [&](const char* name, const char* help, auto value) {
    Family(out, name, help).add("", value);
  };
  add("fabscope_sweeps_total", "Sweeps that succeeded.", health.sweeps);
  add("fabscope_sweep_failures_total", "Sweeps that read nothing.", health.sweep_failures);
  add("fabscope_store_failures_total", "Sweeps that could not be stored.", health.store_failures);
  add("fabscope_discoveries_total", "Times that the topology was read.", health.discoveries);
  add("fabscope_subnet_manager_changes_total",
      "Sweeps that found a subnet manager new, gone or in another state.", health.manager_changes);
  add("fabscope_sweep_interval_seconds", "The time that is meant to pass between sweeps.",
      in_seconds(health.interval));
  add("fabscope_store_bytes", "The part of the store that is in use.", health.store_bytes);
  if (!health.swept_at) return;
  add("fabscope_last_sweep_timestamp_seconds", "When the last sweep that succeeded began.",
      in_seconds(health.swept_at->time_since_epoch()));
  add("fabscope_sweep_duration_seconds", "How long it took.", in_seconds(health.sweeping));
  add("fabscope_ports_read", "Ports that it read.", health.ports);
  add("fabscope_ports_silent", "Active ports that it could not read.", health.silent);
}

void append_metrics(TextBuffer& out, const evidence::Verdict& verdict) {
  using evidence::Severity;
  Family(out, "fabscope_check_status",
         "As the exit code of 'fabscope check': 0 ok, 1 warning, 2 critical, 3 unknown.")
      .add("", static_cast<std::uint64_t>(verdict.status));
  Family counts(out, "fabscope_findings", "Findings that are not acknowledged.");
  for (const Severity severity : {Severity::critical, Severity::warning, Severity::info})
    counts.add(labels({{"severity", std::string(name_of(severity))}}),
               static_cast<std::uint64_t>(
                   std::ranges::count(verdict.findings, severity, &evidence::Finding::severity)));
  Family each(out, "fabscope_finding", "One for each warning or critical finding.");
  std::set<std::string_view> ids;
  for (const evidence::Finding& finding : verdict.findings) {
    if (finding.severity == Severity::info || !ids.insert(finding.id).second) continue;
    each.add(labels({{"id", finding.id},
                     {"kind", std::string(name_of(finding.kind))},
                     {"severity", std::string(name_of(finding.severity))},
                     {"culprit", culprit_label(finding)}}),
             std::uint64_t{1});
  }
}

}  // namespace fabscope::report
