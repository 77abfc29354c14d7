#include "diagnose/join/join.h"

#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

using evidence::Finding;
using evidence::Kind;

/// Whether a fault of that kind, where the traffic passes, would show as `effect`.
bool can_explain(Kind cause, Kind effect) {
  const auto is = [&](std::initializer_list<Kind> kinds) { return std::ranges::count(kinds, cause) > 0; };
  const bool is_dead = is({Kind::link_missing, Kind::no_response, Kind::port_down});
  const bool is_sick = is({Kind::link_errors, Kind::link_flapping});
  switch (effect) {
    case Kind::slow_link:
    case Kind::slow_host:
      return is_sick || is({Kind::link_degraded, Kind::congestion, Kind::pause_storm, Kind::packet_loss});
    case Kind::packet_loss:
      return is_sick || is({Kind::congestion, Kind::packet_loss, Kind::slow_link, Kind::corruption});
    case Kind::corruption: return is({Kind::link_errors, Kind::corruption});
    case Kind::peer_silent:
      return is_dead || is({Kind::link_flapping, Kind::route_broken, Kind::peer_silent});
    case Kind::congestion:
      return is({Kind::congestion, Kind::link_degraded, Kind::slow_link, Kind::slow_host, Kind::pause_storm});
    case Kind::port_down: return is_dead;
    case Kind::link_errors:
    case Kind::link_flapping:
    case Kind::link_degraded: return is_dead || is_sick || cause == Kind::link_degraded;
    default: return false;
  }
}

/// A fault that began after the effect was last seen is not its cause. A store sees it up to a sweep late.
bool began_by(const Finding& cause, Time last_seen) {
  return !cause.since || *cause.since <= last_seen + 10min;
}

class Joiner {
 public:
  Joiner(const evidence::Evidence& evidence, const AddressMap& addresses)
      : evidence_(evidence), addresses_(addresses) {}

  /// Each stays a finding unless one from an earlier source explains it.
  void add_source(std::vector<Finding> findings, bool (Joiner::*absorb)(Finding&)) {
    std::erase_if(findings, [&](Finding& finding) { return absorb != nullptr && (this->*absorb)(finding); });
    for (Finding& finding : findings) {
      if (finding.severity != evidence::Severity::info) index(finding, kept_.size());
      kept_.push_back(std::move(finding));
    }
  }

  /// A finding that names cables, ports or a host, one of which is already known to be at fault.
  bool absorb_by_culprit(Finding& effect) {
    std::set<std::size_t> causes = causes_at(keys_blamed(effect));
    if (effect.cables.empty() && effect.ports.empty() && effect.hosts.size() == 1)
      add_causes_of(effect.hosts.front(), causes);
    if (effect.kind == Kind::slow_host && effect.hosts.size() == 1)
      add_causes_of(effect.hosts.front(), causes);
    const auto cause = std::ranges::find_if(
        causes, [&](std::size_t index) { return can_explain(kept_[index].kind, effect.kind); });
    if (cause == causes.end()) return false;
    Finding& finding = kept_[*cause];
    finding.severity = std::max(finding.severity, effect.severity);
    add_evidence(finding, effect.evidence);
    return true;
  }

  /// A finding of a capture, each of whose flows crosses a known fault.
  bool absorb_by_route(Finding& effect) {
    if (effect.flows.empty() || !can_explain(effect.kind, effect.kind) ||
        effect.severity == evidence::Severity::info)
      return false;
    std::map<std::size_t, std::vector<const evidence::Flow*>> explained;
    std::set<evidence::PortRef> routes;
    bool all_explained = true;
    bool all_placed = true;
    for (const evidence::Flow* flow : effect.flows) {
      const Path& path = path_of(*flow);
      all_placed = all_placed && !path.ports.empty();
      routes.insert(path.ports.begin(), path.ports.end());
      bool is_explained = false;
      for (const std::size_t index : path.causes) {
        if (!can_explain(kept_[index].kind, effect.kind) || !began_by(kept_[index], flow->last_seen))
          continue;
        explained[index].push_back(flow);
        is_explained = true;
      }
      all_explained = all_explained && is_explained;
    }
    unplaced += all_placed ? 0 : 1;
    for (const auto& [index, flows] : explained) add_flows(kept_[index], effect, flows, all_explained);
    if (explained.empty() && all_placed) judge_by_clean_path(effect, routes, evidence_);
    return all_explained;
  }

  std::vector<Finding> take() { return std::move(kept_); }

  /// Findings with a flow whose ends are not in the fabric.
  std::uint64_t unplaced = 0;

 private:
  struct Path {
    std::set<evidence::PortRef> ports;
    std::set<std::size_t> causes;
  };

  void index(const Finding& finding, std::size_t place) {
    for (const PortKey& key : keys_blamed(finding)) by_port_[key].push_back(place);
    for (const std::string& host : finding.hosts) by_host_[plain_host_name(host)].push_back(place);
  }

  [[nodiscard]] std::set<std::size_t> causes_at(const std::set<PortKey>& keys) const {
    std::set<std::size_t> causes;
    for (const PortKey& key : keys) {
      if (const auto found = by_port_.find(key); found != by_port_.end())
        causes.insert(found->second.begin(), found->second.end());
    }
    return causes;
  }

  void add_causes_of(std::string_view host, std::set<std::size_t>& causes) const {
    if (const auto found = by_host_.find(plain_host_name(host)); found != by_host_.end())
      causes.insert(found->second.begin(), found->second.end());
  }

  const Path& path_of(const evidence::Flow& flow) {
    const auto [entry, is_new] = paths_.try_emplace(std::minmax(flow.src, flow.dst));
    Path& path = entry->second;
    if (!is_new) return path;
    const std::vector<evidence::PortRef> from = addresses_.ports_at(flow.src);
    const std::vector<evidence::PortRef> to = addresses_.ports_at(flow.dst);
    if (evidence_.fabric && !from.empty() && !to.empty()) {
      path.ports = reach_between(*evidence_.fabric, from, to).ports;
      path.causes = causes_at(keys_of(*evidence_.fabric, path.ports));
    }
    // A host that is off the fabric has no port there, and some faults are a host's and not a port's.
    for (const Address end : {flow.src, flow.dst}) {
      std::set<std::size_t> of_host;
      add_causes_of(addresses_.host_at(end).value_or(""), of_host);
      std::ranges::copy_if(of_host, std::inserter(path.causes, path.causes.end()), [&](std::size_t index) {
        return path.ports.empty() || keys_blamed(kept_[index]).empty();
      });
    }
    return path;
  }

  /// The first of each source stays within the limit, and within the few that text shows.
  static void add_evidence(Finding& finding, const std::vector<evidence::Observation>& more) {
    for (const evidence::Observation& seen : more) {
      const bool is_new_source =
          std::ranges::count(finding.evidence, seen.source, &evidence::Observation::source) == 0;
      if (is_new_source || finding.evidence.size() < kMostObservations) finding.evidence.push_back(seen);
    }
    std::set<std::string> sources;
    std::vector<evidence::Observation> rest;
    for (evidence::Observation& seen : std::exchange(finding.evidence, {}))
      (sources.insert(seen.source).second ? finding.evidence : rest).push_back(std::move(seen));
    std::ranges::move(rest, std::back_inserter(finding.evidence));
  }

  static void add_flows(Finding& cause, const Finding& effect,
                        const std::vector<const evidence::Flow*>& flows, bool is_absorbed) {
    std::set<std::string_view> ids;
    for (const evidence::Flow* flow : flows) ids.insert(flow->id);
    std::vector<evidence::Observation> seen = effect.evidence;
    std::erase_if(seen, [&](const evidence::Observation& observation) {
      return std::ranges::any_of(observation.values, [&](const auto& value) {
        const auto* id = std::get_if<std::string>(&value.second);
        return value.first == "flow" && id != nullptr && !ids.contains(*id);
      });
    });
    add_evidence(cause, seen);
    const std::set<const evidence::Flow*> known(cause.flows.begin(), cause.flows.end());
    std::ranges::copy_if(flows, std::back_inserter(cause.flows),
                         [&](const auto* flow) { return !known.contains(flow); });
    if (is_absorbed) cause.severity = std::max(cause.severity, effect.severity);
  }

  const evidence::Evidence& evidence_;
  const AddressMap& addresses_;
  std::vector<Finding> kept_;
  std::map<PortKey, std::vector<std::size_t>> by_port_;
  std::map<std::string, std::vector<std::size_t>> by_host_;
  std::map<std::pair<Address, Address>, Path> paths_;
};

}  // namespace

std::set<PortKey> keys_blamed(const Finding& finding) {
  std::set<PortKey> keys;
  const auto add = [&](const evidence::NamedPort& port) {
    if (port.number) keys.insert(port_key_of(port.guid, port.name, *port.number));
  };
  for (const evidence::Cable& cable : finding.cables) std::ranges::for_each(cable.ends, add);
  std::ranges::for_each(finding.ports, add);
  return keys;
}

std::vector<Finding> join_findings(SourcedFindings found, const evidence::Evidence& evidence,
                                   const AddressMap& addresses, evidence::Coverage& coverage) {
  Joiner joiner(evidence, addresses);
  joiner.add_source(std::move(found.of_fabric), nullptr);
  joiner.add_source(std::move(found.of_hosts), &Joiner::absorb_by_culprit);
  joiner.add_source(std::move(found.of_meshes), &Joiner::absorb_by_culprit);
  joiner.add_source(std::move(found.of_captures), &Joiner::absorb_by_route);
  if (joiner.unplaced > 0 && evidence.fabric)
    coverage.skipped.push_back(
        {"flow-routes",
         fmt::format(
             "the flows of {} have addresses that nothing ties to the fabric; --hosts FILE names them",
             counted(joiner.unplaced, "finding"))});
  return joiner.take();
}

}  // namespace fabscope::diagnose
