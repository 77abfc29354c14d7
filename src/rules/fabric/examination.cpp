#include "rules/fabric/examination.h"

#include <algorithm>

#include "base/text/host_list.h"
#include "topology/shape.h"

namespace fabscope::rules {
namespace {

std::vector<PortRef> link_ends_of(const model::Fabric& fabric) {
  // Findings are then the same whatever order the nodes were discovered in.
  std::vector<std::pair<Guid, NodeIndex>> nodes;
  nodes.reserve(fabric.nodes.size());
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node)
    nodes.emplace_back(fabric.nodes[node].guid, node);
  std::ranges::sort(nodes);
  std::vector<PortRef> ports;
  for (const auto& [guid, node] : nodes) {
    for (PortRef port{node, 1}; fabric.has(port); ++port.number) {
      if (fabric.first_end(port) == port) ports.push_back(port);
    }
  }
  return ports;
}

void add_cable(Symptom& symptom, model::Cable cable) {
  for (const model::NamedPort& end : cable.ends) {
    if (end.host) symptom.hosts.push_back(*end.host);
  }
  symptom.cables.push_back(std::move(cable));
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

Examination::Examination(const model::Fabric& now, const model::Fabric* before, const Context& given)
    : context(given),
      fabric(now),
      outages(now, before, given),
      tiers(topology::tiers(now)),
      census(now),
      link_ends(link_ends_of(now)) {
  if (now.has_routes()) pairs_.emplace(now);
  if (before != nullptr) baseline.emplace(*before, now);
  for (const std::string& host : context.evidence.job) job.insert(plain_host_name(host));
  for (const model::History& history : context.evidence.histories) {
    if (history.is_of_fabric) histories.push_back(&history);
  }
}

Symptom& Examination::add(Kind kind, Fault fault, Severity severity, Certainty certainty,
                          const std::string& subject) {
  return symptoms.emplace_back(symptom_of(kind, fault, severity, certainty, {{.id = subject}}));
}

Symptom& Examination::add_for_cable(Kind kind, Fault fault, Severity severity, Certainty certainty,
                                    PortRef port) {
  Symptom& symptom = add(kind, fault, severity, certainty, key_of(cable(port)));
  blame_cable(symptom, port);
  symptom.port = port;
  symptom.finish = [this, port](Symptom& finding, Symptom::Members /*members*/) {
    count_pairs(finding, {&port, 1});
  };
  return symptom;
}

Symptom& Examination::add_detail(PortRef port, Fault fault) {
  Symptom& detail = add(Kind::link_errors, fault, Severity::info, Certainty::confirmed, "");
  detail.use = Use::evidence;
  set_places(detail, {&port, 1});
  return detail;
}

Symptom Examination::blank_for_cable(PortRef port) const {
  Symptom symptom{{.id = key_of(cable(port))}};
  blame_cable(symptom, port);
  rest_on_store(symptom, symptom.port = port);
  return symptom;
}

model::Cable Examination::cable(PortRef port) const {
  if (baseline && !fabric[port].peer) {
    if (const auto was = baseline->matching.was(port)) return cable_at(baseline->fabric, *was);
  }
  return cable_at(fabric, port);
}

void Examination::blame_cable(Symptom& symptom, PortRef port) const { add_cable(symptom, cable(port)); }

void Examination::blame_former_cable(Symptom& symptom, PortRef was) const {
  if (baseline) add_cable(symptom, cable_at(baseline->fabric, was));
}

void Examination::blame_port(Symptom& symptom, PortRef port) const {
  symptom.ports.push_back(named_port(fabric, port));
  if (const auto& host = fabric.nodes[port.node].host) symptom.hosts.push_back(*host);
}

void Examination::count_pairs(Symptom& symptom, std::span<const PortRef> cables, bool in_baseline) const {
  constexpr std::size_t kMaxCables = 256;
  // Each count walks the tables once, so a fabric in which everything is wrong would take for ever.
  constexpr std::size_t kMaxFindings = 2000;
  if (cables.size() > kMaxCables || ++pair_counts > kMaxFindings) return;
  if (in_baseline) {
    if (baseline && baseline->has_routes) symptom.host_pairs = baseline->pairs.count_crossing(cables);
  } else if (pairs_ &&
             std::ranges::all_of(cables, [&](PortRef port) { return fabric[port].peer.has_value(); })) {
    symptom.host_pairs = pairs_->count_crossing(cables);
  }
}

void Examination::set_places(Symptom& symptom, std::span<const PortRef> ports) const {
  std::vector<model::NamedPort>& places = symptom.places.emplace();
  for (const PortRef port : ports) places.push_back(named_port(fabric, port));
}

bool Examination::has_only_own_past() const {
  if (!baseline) return true;
  const model::Subnet& then = baseline->fabric.subnets.front();
  return then.is_earlier_view ||
         (!histories.empty() && std::ranges::none_of(histories, &model::History::has_given_baseline));
}

bool Examination::may_be_off(const std::string& host) const {
  const std::string plain = plain_host_name(host);
  return policy.expected_down.contains(plain) && !(is_of_range() && job.contains(plain));
}

void Examination::rest_on_store(Symptom& symptom, PortRef port) const {
  const model::History* history = history_of(port);
  if (history == nullptr) return;
  if (symptom.history == nullptr) symptom.history = history;
  // A newer view of the subnet may have been merged with the store's.
  if (fabric.subnets[fabric[port].subnet].source_of(model::Subnet::Field::counters).seen_at <=
      history->newest)
    symptom.stores.insert(history);
}

model::Observation Examination::blank_observation(PortRef port, bool of_counters) const {
  const model::Subnet& subnet = fabric.subnets[fabric[port].subnet];
  return {of_counters ? subnet.source_of(model::Subnet::Field::counters).source : subnet.source,
          "",
          {{"guid", fabric.nodes[port.node].guid.text()}, {"port", std::uint64_t{port.number}}}};
}

void Examination::observe(Symptom& symptom, PortRef port, std::string text,
                          const model::Values& values) const {
  rest_on_store(symptom, port);
  add_observation(symptom, blank_observation(port, false), std::move(text), values);
}

void Examination::observe_counters(Symptom& symptom, PortRef port, std::string text,
                                   const model::Values& values) const {
  rest_on_store(symptom, port);
  add_observation(symptom, blank_observation(port, true), std::move(text), values);
}

std::string Examination::name(PortRef port) const { return named_port(fabric, port).text(); }

std::string Examination::key(PortRef port) const { return port_key(named_port(fabric, port)); }

std::vector<PortRef> Examination::ends(PortRef port) const {
  const auto& peer = fabric[port].peer;
  return peer && peer != port ? std::vector{port, *peer} : std::vector{port};
}

void Examination::sort_by_cable(std::vector<PortRef>& ports) const {
  std::ranges::sort(ports, {}, [&](PortRef port) {
    const PortRef first = fabric.first_end(port);
    return std::tuple(fabric.nodes[first.node].guid, first, port != first);
  });
}

Duration Examination::span(PortRef port) const {
  const model::PortCounters& first = fabric.earlier.at(port);
  const model::PortCounters& last = fabric.latest.at(port);
  return first.empty() || last.empty() ? Duration::zero() : elapsed(first.at, last.at);
}

}  // namespace fabscope::rules
