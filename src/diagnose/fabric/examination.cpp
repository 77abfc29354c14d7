#include "diagnose/fabric/examination.h"

#include <algorithm>

#include "base/text/host_list.h"
#include "topology/shape.h"

namespace fabscope::diagnose {
namespace {

std::vector<PortRef> link_ends_of(const model::Fabric& fabric) {
  std::vector<PortRef> ports = fabric.ports();
  std::erase_if(ports, [&](PortRef port) { return fabric.first_end(port) != port; });
  // Findings are then the same whatever order the nodes were discovered in.
  std::ranges::sort(ports, {}, [&](PortRef port) { return std::pair(fabric.nodes[port.node].guid, port); });
  return ports;
}

void add_cable(Finding& finding, model::Cable cable) {
  for (const model::NamedPort& end : cable.ends) {
    if (end.host) finding.hosts.push_back(*end.host);
  }
  finding.cables.push_back(std::move(cable));
}

std::string port_key(const model::NamedPort& port) {
  std::string node = port.guid ? port.guid.text() : port.name;
  std::ranges::replace(node, ' ', '_');
  return fmt::format("{}:{}", node, port.number.value_or(0));
}

}  // namespace

std::string key_of(const model::Cable& cable) {
  return port_key(cable.ends[cable.ends[0].guid || !cable.ends[1].guid ? 0 : 1]);
}

Examination::Examination(const model::Fabric& now, const model::Fabric* before,
                         const model::Policy& site_policy, model::Coverage& covered, const Past& remembered,
                         std::span<const std::string> hosts_of_job)
    : fabric(now),
      policy(site_policy),
      coverage(covered),
      past(remembered),
      outages(now, before, remembered, site_policy),
      tiers(topology::tiers(now)),
      census(now),
      link_ends(link_ends_of(now)),
      pairs_(now) {
  if (before != nullptr) baseline.emplace(*before, now);
  for (const std::string& host : hosts_of_job) job.insert(plain_host_name(host));
}

Finding& Examination::add(Kind kind, Severity severity, Certainty certainty, const std::string& subject) {
  return findings.emplace_back(
      Finding{fmt::format("{}/{}", name_of(kind), subject), kind, severity, certainty});
}

Finding& Examination::add_for_cable(Kind kind, Severity severity, Certainty certainty, PortRef port) {
  Finding& finding = add(kind, severity, certainty, key_of(cable(port)));
  blame_cable(finding, port);
  count_pairs(finding, {&port, 1});
  explain(finding, port);
  return finding;
}

model::Cable Examination::cable(PortRef port) const {
  if (baseline && !fabric[port].peer) {
    if (const auto was = baseline->matching.was(port)) return cable_at(baseline->fabric, *was);
  }
  return cable_at(fabric, port);
}

void Examination::blame_cable(Finding& finding, PortRef port) const { add_cable(finding, cable(port)); }

void Examination::blame_former_cable(Finding& finding, PortRef was) const {
  if (baseline) add_cable(finding, cable_at(baseline->fabric, was));
}

void Examination::blame_port(Finding& finding, PortRef port) const {
  finding.ports.push_back(named_port(fabric, port));
  if (const auto& host = fabric.nodes[port.node].host) finding.hosts.push_back(*host);
}

void Examination::count_pairs(Finding& finding, std::span<const PortRef> cables, bool in_baseline) const {
  constexpr std::size_t kMaxCables = 256;
  // Each count walks the tables once, so a fabric in which everything is wrong would take for ever.
  constexpr std::size_t kMaxFindings = 2000;
  if (cables.size() > kMaxCables || findings.size() > kMaxFindings) return;
  if (in_baseline) {
    if (baseline && baseline->has_routes) finding.host_pairs = baseline->pairs.count_crossing(cables);
  } else if (has_routes_ &&
             std::ranges::all_of(cables, [&](PortRef port) { return fabric[port].peer.has_value(); })) {
    finding.host_pairs = pairs_.count_crossing(cables);
  }
}

Finding& Examination::supersede(Finding& earlier) {
  std::ranges::move(earlier.evidence, std::back_inserter(findings.back().evidence));
  earlier = std::move(findings.back());
  findings.pop_back();
  return earlier;
}

bool Examination::may_be_off(const std::string& host) const {
  const std::string plain = plain_host_name(host);
  return policy.expected_down.contains(plain) && !(past.is_of_range() && job.contains(plain));
}

Finding* Examination::cause_at(PortRef port) const {
  const auto found = causes_.find(fabric.first_end(port));
  return found == causes_.end() ? nullptr : found->second;
}

void Examination::observe(Finding& finding, PortRef port, std::string text, model::Values values) const {
  if (finding.evidence.size() >= kMaxObservations) return;
  values.insert(values.begin(),
                {{"guid", fabric.nodes[port.node].guid.text()}, {"port", std::uint64_t{port.number}}});
  finding.evidence.push_back(
      {fabric.subnets[fabric[port].subnet].source, std::move(text), std::move(values)});
}

std::string Examination::name(PortRef port) const { return named_port(fabric, port).text(); }

std::string Examination::key(PortRef port) const { return port_key(named_port(fabric, port)); }

std::vector<PortRef> Examination::ends(PortRef port) const {
  const auto& peer = fabric[port].peer;
  return peer && peer != port ? std::vector{port, *peer} : std::vector{port};
}

Duration Examination::span(PortRef port) const {
  const model::PortCounters& first = fabric.earlier.at(port);
  const model::PortCounters& last = fabric.latest.at(port);
  return first.empty() || last.empty() ? Duration::zero() : elapsed(first.at, last.at);
}

}  // namespace fabscope::diagnose
