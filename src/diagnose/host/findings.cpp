#include <algorithm>

#include "diagnose/host/rules.h"

namespace fabscope::diagnose {

using evidence::Finding;

namespace {

/// An Ethernet adapter need not have InfiniBand's counters, and the kernel lists them all the same.
bool is_expected(const evidence::HostPort& port, const std::string& counter) {
  const bool is_of_infiniband =
      counter.starts_with("port_") || counter.ends_with("_packets") ||
      std::ranges::count(evidence::kCounters, counter, &evidence::CounterInfo::key) > 0;
  return port.link_layer != evidence::LinkLayer::ethernet || port.counters.empty() || !is_of_infiniband;
}

void note_unreadable_counters(const HostExamination& exam) {
  std::uint64_t read = 0;
  std::uint64_t missed = 0;
  std::uint64_t harmless = 0;
  std::vector<std::string> names;
  for (const LocalPort& local : exam.ports) {
    const evidence::HostPort& port = *local.port;
    const auto wanted =
        static_cast<std::uint64_t>(std::ranges::count_if(port.unreadable_counters, [&](const auto& name) {
          return port.is_active() && is_expected(port, name);
        }));
    harmless += port.unreadable_counters.size() - wanted;
    if (!port.is_active()) continue;
    read += port.counters.size();
    missed += wanted;
    if (wanted > 0 || (port.counters.empty() && exam.host.earlier)) names.push_back(local.name());
  }
  evidence::Coverage& coverage = exam.coverage;
  if (harmless > 0)
    coverage.skipped.push_back(
        {"counters",
         counted(harmless, "counter") + " cannot be read, on ports that are down or do not keep them"});
  if (names.empty()) return;
  const double seen = missed > 0 ? share(read, read + missed) : 1 - share(names.size(), exam.ports.size());
  coverage.doubts.push_back(
      fmt::format("{}: {} cannot be read on {}, so {} of the counters were seen", exam.host.source,
                  missed > 0 ? counted(missed, "counter") : "the counters", listed(names), percent(seen)));
  coverage.partial.push_back({exam.host.source, "counters", seen});
}

}  // namespace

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

std::vector<Finding> host_findings(const evidence::Host& host, const evidence::Policy& policy,
                                   evidence::Coverage& coverage, const Past& past) {
  HostExamination exam{host, policy.thresholds, coverage, past};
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
  note_unreadable_counters(exam);
  if (!host.locked_memory)
    coverage.skipped.push_back({"locked-memory", "only a running machine shows the limit"});
  if (std::ranges::none_of(host.adapters,
                           [](const evidence::HostAdapter& adapter) { return adapter.pcie.has_value(); }))
    coverage.skipped.push_back({"pcie", "no adapter shows a PCIe link"});
  for (const auto rule : kHostRules) rule(exam);
  return {exam.findings.begin(), exam.findings.end()};
}

}  // namespace fabscope::diagnose
