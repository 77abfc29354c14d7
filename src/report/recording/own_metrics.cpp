// The recorder's health, and its findings.
#include <fmt/format.h>

#include <set>

#include "base/text/host_list.h"
#include "report/recording/exposition.h"
#include "report/recording/metrics.h"

namespace fabscope::report {
namespace {

/// Nothing in it changes while the fault lasts, as the summary's figures do: each change would be a new
/// series.
std::string culprit_label(const model::Finding& finding) {
  constexpr std::size_t kMaxLength = 200;
  const bool is_of_switch = std::ranges::any_of(
      finding.ports, [](const model::NamedPort& port) { return !port.is_adapter && port.number == 0U; });
  if (finding.cables.size() == 1 && !is_of_switch) return finding.cables.front().text();
  std::vector<std::string> names;
  if (finding.ports.size() == 1 || finding.hosts.empty() || is_of_switch) {
    for (const model::NamedPort& port : finding.ports) names.push_back(port.text());
  }
  const bool are_hosts = std::ranges::all_of(
      finding.cables, [](const model::Cable& cable) { return cable.ends[1].host.has_value(); });
  if (names.empty() && are_hosts && !finding.hosts.empty()) names.push_back(host_list(finding.hosts));
  for (const model::Cable& cable :
       names.empty() ? std::span(finding.cables) : std::span<const model::Cable>())
    names.push_back(cable.text());
  if (names.empty() && !finding.evidence.empty()) names.push_back(finding.evidence.front().source);
  std::ranges::sort(names);
  const std::string label = fmt::format("{}", fmt::join(names, ", "));
  // At a comma, which is never inside a character.
  const std::size_t cut = label.size() > kMaxLength ? label.rfind(',', kMaxLength) : std::string::npos;
  return cut == std::string::npos ? label : label.substr(0, cut) + ",...";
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

void append_metrics(TextBuffer& out, const model::Verdict& verdict) {
  using model::Severity;
  Family(out, "fabscope_check_status",
         "As the exit code of 'fabscope check': 0 ok, 1 warning, 2 critical, 3 unknown.")
      .add("", static_cast<std::uint64_t>(verdict.status));
  Family counts(out, "fabscope_findings", "Findings that are not acknowledged.");
  for (const Severity severity : {Severity::critical, Severity::warning, Severity::info})
    counts.add(labels({{"severity", std::string(name_of(severity))}}),
               static_cast<std::uint64_t>(
                   std::ranges::count(verdict.findings, severity, &model::Finding::severity)));
  Family each(out, "fabscope_finding", "One for each warning or critical finding.");
  std::set<std::string_view> ids;
  std::vector<std::string> passing;
  for (const model::Finding& finding : verdict.findings) {
    if (finding.severity == Severity::info || !ids.insert(finding.id).second) continue;
    each.add(labels({{"id", finding.id},
                     {"kind", std::string(name_of(finding.kind))},
                     {"severity", std::string(name_of(finding.severity))},
                     {"culprit", culprit_label(finding)}}),
             std::uint64_t{1});
    if (finding.may_be_restart) passing.push_back(finding.id);
  }
  Family restarts(out, "fabscope_finding_may_be_restart",
                  "One for each of those that a restart of a host or switch would also give.");
  for (const std::string& id : passing) restarts.add(labels({{"id", id}}), std::uint64_t{1});
}

}  // namespace fabscope::report
