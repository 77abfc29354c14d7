#include <algorithm>

#include "diagnose/host/rules.h"

namespace fabscope::diagnose {

using evidence::Finding;

Finding& HostExamination::add(evidence::Kind kind, evidence::Severity severity, evidence::Certainty certainty,
                              const std::string& subject, std::string text, evidence::Values values) {
  Finding& finding = findings.emplace_back(
      Finding{fmt::format("{}/{}/{}", name_of(kind), host.name.value_or("host"), subject), kind, severity,
              certainty});
  if (host.name) finding.hosts.push_back(*host.name);
  finding.evidence.push_back({host.source, std::move(text), std::move(values)});
  return finding;
}

Finding& HostExamination::add(evidence::Kind kind, evidence::Severity severity, evidence::Certainty certainty,
                              const LocalPort& port, std::string_view topic, std::string text,
                              evidence::Values values) {
  values.insert(values.begin(), {{"device", port.adapter->name}, {"port", std::uint64_t{port.port->number}}});
  Finding& finding =
      add(kind, severity, certainty, topic.empty() ? port.name() : fmt::format("{}/{}", port.name(), topic),
          std::move(text), std::move(values));
  const std::string& description =
      port.adapter->description.empty() ? port.adapter->name : port.adapter->description;
  finding.ports.push_back(
      {port.adapter->name, description, port.adapter->guid, port.port->number, host.name});
  finding.ports.back().is_adapter = true;
  return finding;
}

std::vector<Finding> host_findings(const evidence::Host& host, const evidence::Thresholds& thresholds,
                                   evidence::Coverage& coverage, const Past& past) {
  HostExamination exam{host, thresholds, coverage, past};
  for (const evidence::HostAdapter& adapter : host.adapters) {
    for (const evidence::HostPort& port : adapter.ports) {
      LocalPort& local = exam.ports.emplace_back(LocalPort{&adapter, &port, nullptr});
      if (host.earlier && host.earlier->ports.contains(local.name()))
        local.earlier = &host.earlier->ports.at(local.name());
      if (port.state.empty())
        coverage.doubts.push_back(fmt::format("the state of {} cannot be read", local.name()));
    }
  }
  coverage.examined["local_adapters"] += host.adapters.size();
  coverage.examined["local_ports"] += exam.ports.size();
  if (exam.ports.empty()) coverage.doubts.push_back(host.source + " holds no RDMA device");
  if (!host.earlier)
    coverage.skipped.push_back(
        {"counters", "a rise shows only against the sample that an earlier run left in --state FILE"});
  if (host.unreadable_counters > 0)
    coverage.skipped.push_back(
        {"counters", counted(host.unreadable_counters, "counter") + " cannot be read"});
  if (!host.locked_memory)
    coverage.skipped.push_back({"locked-memory", "only a running machine shows the limit"});
  if (std::ranges::none_of(host.adapters,
                           [](const evidence::HostAdapter& adapter) { return adapter.pcie.has_value(); }))
    coverage.skipped.push_back({"pcie", "no adapter shows a PCIe link"});
  for (const auto rule : kHostRules) rule(exam);
  return {exam.findings.begin(), exam.findings.end()};
}

}  // namespace fabscope::diagnose
