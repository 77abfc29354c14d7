#include "diagnose/join/join.h"

#include "diagnose/join/causes.h"
#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

using model::Finding;
using model::Flow;
using model::Observation;

/// Traffic that a finding of a capture is about. Where the finding has no flow, its hosts stand in.
struct Traffic {
  Address src, dst;
  Period period;
  const Flow* flow = nullptr;
  /// The directions in which the fault may lie, whose routes may differ.
  bool goes_there = true, comes_back = true;
};

Traffic traffic_in(const Flow& flow, model::Kind kind) {
  Traffic traffic{flow.src, flow.dst, {flow.first_seen, flow.last_seen}, &flow};
  const model::Losses& requests = flow.sequence.lost;
  const model::Losses& replies = flow.sequence.lost_replies;
  // A time-out does not say whether the request or its answer was lost.
  if (kind == model::Kind::packet_loss && !requests.unplaced && !replies.unplaced) {
    traffic.goes_there = requests.total() || !replies.total();
    traffic.comes_back = replies.total() || !requests.total();
  }
  return traffic;
}

std::vector<Traffic> traffic_of(const Finding& finding, const model::Evidence& evidence) {
  std::vector<Traffic> all;
  all.reserve(finding.flows.size());
  for (const Flow* flow : finding.flows) all.push_back(traffic_in(*flow, finding.kind));
  if (const auto period = period_of_sources(finding, evidence);
      period && all.empty() && !finding.addresses.empty())
    all.push_back({finding.addresses.front(), finding.addresses.back(), *period});
  return all;
}

bool names_a_guid(const Finding& finding) {
  return std::ranges::any_of(keys_blamed(finding),
                             [](const PortKey& key) { return std::get<Guid>(key) != Guid{}; });
}

class Joiner {
 public:
  Joiner(const model::Evidence& evidence, const AddressMap& addresses)
      : evidence_(evidence), addresses_(addresses) {}

  void add_fabric(std::vector<Finding> findings) {
    add_source(std::move(findings), nullptr);
    of_fabric_ = kept_.size();
  }

  /// Each stays a finding unless one from an earlier source explains it.
  void add_source(std::vector<Finding> findings, bool (Joiner::*try_absorb)(Finding&)) {
    std::erase_if(findings,
                  [&](Finding& finding) { return try_absorb != nullptr && (this->*try_absorb)(finding); });
    for (Finding& finding : findings) {
      if (finding.severity != model::Severity::info) index(finding, kept_.size());
      kept_.push_back(std::move(finding));
    }
  }

  void add_captures(SourcedFindings& found) {
    std::erase_if(found.of_captures, [&](Finding& finding) { return absorb_by_route(finding); });
    if (!is_any_split_ || !found.of_captures_without)
      return add_source(std::move(found.of_captures), nullptr);
    unplaced = 0;
    add_source(found.of_captures_without(explained_), &Joiner::absorb_by_route);
  }

  /// A finding that names cables, ports or a host, one of which is already known to be at fault.
  bool absorb_by_culprit(Finding& effect) { return absorb(effect, causes_of_culprits(effect)); }

  /// What a host's counters felt, where its own cable or one of its flows is in a finding.
  bool absorb_by_victim(Finding& effect) {
    Indexes causes = causes_of_culprits(effect);
    for (const std::string& host : effect.hosts) causes.merge(listed_for(by_victim_, plain_host_name(host)));
    return absorb(effect, causes);
  }

  /// A finding of a capture, all of whose traffic crosses known faults.
  bool absorb_by_route(Finding& effect) {
    // Pauses come from a neighbour, and take no route.
    if (effect.kind == model::Kind::pause_storm) return absorb_by_culprit(effect);
    const std::vector<Traffic> all = traffic_of(effect, evidence_);
    if (all.empty() || effect.severity == model::Severity::info || !follows_route(effect.kind)) return false;
    std::map<std::size_t, Share> shares;
    std::set<model::PortRef> routes;
    Period period;
    Troubles explained;
    Troubles open;
    bool all_placed = true;
    for (const Traffic& traffic : all) {
      const Path path = path_of(traffic);
      all_placed = all_placed && !path.ports.empty();
      routes.insert(path.ports.begin(), path.ports.end());
      period.include(traffic.period.first, traffic.period.last);
      Indexes causes = path.causes;
      std::erase_if(causes, [&](std::size_t cause) { return !explains(cause, effect, traffic.period); });
      (causes.empty() ? open : explained).emplace(effect.kind, std::minmax(traffic.src, traffic.dst));
      for (const std::size_t cause : causes) {
        if (traffic.flow != nullptr) shares[cause].flows.push_back(traffic.flow);
        shares[cause].is_sure |= path.sure_causes.contains(cause);
      }
    }
    const bool has_two_ends = all.front().src != all.front().dst;
    unplaced += has_two_ends && !all_placed && !open.empty() ? 1U : 0U;
    for (const auto& [cause, share] : shares) hand_over(effect, share, cause);
    if (explained.empty() && all_placed && has_two_ends)
      judge_by_clean_path(effect, routes, period, evidence_);
    is_any_split_ = is_any_split_ || (!explained.empty() && !open.empty());
    std::ranges::set_difference(explained, open, std::inserter(explained_, explained_.end()));
    return open.empty();
  }

  std::vector<Finding> take() { return std::move(kept_); }

  /// Findings with a flow whose ends are not in the fabric.
  std::uint64_t unplaced = 0;

 private:
  using Indexes = std::set<std::size_t>;  ///< into `kept_`

  struct Path {
    std::set<model::PortRef> ports;
    Indexes causes;
    /// Those that the traffic must meet, whichever way it takes.
    Indexes sure_causes;
  };

  /// The part of a capture's finding that one cause explains.
  struct Share {
    std::vector<const Flow*> flows;
    bool is_sure = false;
  };

  static bool follows_route(model::Kind kind) {
    return kind != model::Kind::receiver_not_ready && can_explain({.kind = kind}, kind);
  }

  template <typename Key>
  static Indexes listed_for(const std::map<Key, Indexes>& index, const Key& key) {
    const auto found = index.find(key);
    return found == index.end() ? Indexes() : found->second;
  }

  void index(const Finding& finding, std::size_t place) {
    for (const PortKey& key : keys_blamed(finding)) by_port_[key].insert(place);
    for (const std::string& host : finding.hosts) by_host_[plain_host_name(host)].insert(place);
    index_victims(finding.flows, place);
  }

  void index_victims(std::span<const Flow* const> flows, std::size_t place) {
    for (const Flow* flow : flows) {
      for (const Address end : {flow->src, flow->dst}) {
        if (const auto host = addresses_.host_at(end)) by_victim_[plain_host_name(*host)].insert(place);
      }
    }
  }

  [[nodiscard]] Indexes causes_at(const std::set<PortKey>& keys) const {
    Indexes causes;
    for (const PortKey& key : keys) causes.merge(listed_for(by_port_, key));
    return causes;
  }

  /// The host's name is enough only where GUIDs cannot say whether the two mean the same adapter.
  [[nodiscard]] Indexes causes_of_culprits(const Finding& effect) const {
    Indexes causes = causes_at(keys_blamed(effect));
    if (effect.hosts.size() != 1) return causes;
    std::ranges::copy_if(
        listed_for(by_host_, plain_host_name(effect.hosts.front())), std::inserter(causes, causes.end()),
        [&](std::size_t cause) { return !names_a_guid(effect) || !names_a_guid(kept_[cause]); });
    return causes;
  }

  /// Only the fabric's findings have a true beginning. The others date from when someone looked.
  [[nodiscard]] bool explains(std::size_t cause, const Finding& effect,
                              const std::optional<Period>& period) const {
    return can_explain(kept_[cause], effect.kind) &&
           (!period || cause >= of_fabric_ || !was_dormant(kept_[cause], *period, evidence_.histories));
  }

  bool absorb(const Finding& effect, const Indexes& causes) {
    const std::optional<Period> period = period_of_sources(effect, evidence_);
    const auto found =
        std::ranges::find_if(causes, [&](std::size_t cause) { return explains(cause, effect, period); });
    if (found == causes.end()) return false;
    Finding& cause = kept_[*found];
    cause.severity = std::max(cause.severity, effect.severity);
    add_evidence(cause, effect.evidence);
    // A host that reports its own port is not off.
    if (cause.kind == model::Kind::link_missing && effect.kind == model::Kind::port_down &&
        effect.origin != model::Origin::mesh && effect.severity != model::Severity::info &&
        cause.hosts.size() <= 1 && cause.ports.empty())
      cause.may_be_restart = cause.may_lie_elsewhere = false;
    // The host itself has said what an adapter with a factory description does not.
    const auto is_nameless = [](const model::NamedPort& end) { return end.is_adapter && !end.host; };
    if (cause.hosts.empty() && effect.hosts.size() == 1 && cause.cables.size() == 1 &&
        std::ranges::any_of(cause.cables.front().ends, is_nameless))
      cause.hosts = effect.hosts;
    return true;
  }

  Path path_of(const Traffic& traffic) {
    const bool was_rerouted = was_rerouted_since(traffic.period.first, evidence_.histories);
    Path path = traffic.goes_there ? way(traffic.src, traffic.dst, was_rerouted) : Path();
    Path back = traffic.comes_back ? way(traffic.dst, traffic.src, was_rerouted) : Path();
    path.ports.merge(back.ports);
    path.causes.merge(back.causes);
    path.sure_causes.merge(back.sure_causes);
    return path;
  }

  const Path& way(Address src, Address dst, bool was_rerouted) {
    const auto [entry, is_new] = paths_.try_emplace({src, dst, was_rerouted});
    Path& path = entry->second;
    if (!is_new) return path;
    const std::vector<model::PortRef> from = addresses_.ports_at(src);
    const std::vector<model::PortRef> to = addresses_.ports_at(dst);
    if (evidence_.fabric && !from.empty() && !to.empty()) {
      topology::Reach reach = topology::reach_between(*evidence_.fabric, from, to, was_rerouted);
      path.ports = std::move(reach.ports);
      path.causes = causes_at(keys_of(*evidence_.fabric, path.ports));
      if (reach.is_exact && from.size() == 1 && to.size() == 1) path.sure_causes = path.causes;
    }
    add_causes_at_end(src, from, path);
    add_causes_at_end(dst, to, path);
    return path;
  }

  /// A host that is off the fabric has no port there, and some faults are a host's and not a port's.
  void add_causes_at_end(Address end, const std::vector<model::PortRef>& ports, Path& path) const {
    Indexes causes = listed_for(by_host_, plain_host_name(addresses_.host_at(end).value_or("")));
    if (evidence_.fabric && !ports.empty()) {
      std::erase_if(causes, [&](std::size_t cause) { return names_a_guid(kept_[cause]); });
      causes.merge(causes_at(keys_of(*evidence_.fabric, {ports.begin(), ports.end()})));
    }
    path.causes.insert(causes.begin(), causes.end());
    if (ports.size() <= 1) path.sure_causes.merge(causes);
  }

  void hand_over(const Finding& effect, const Share& share, std::size_t place) {
    Finding& cause = kept_[place];
    std::set<std::string_view> ids;
    for (const Flow* flow : share.flows) ids.insert(flow->id);
    std::vector<Observation> seen = effect.evidence;
    std::erase_if(seen, [&](const Observation& each) {
      const auto* id = value_in<std::string>(each, "flow");
      return id != nullptr && !ids.contains(*id);
    });
    // A finding spells out only its worst flows.
    if (seen.empty())
      seen.push_back({effect.evidence.at(0).source,
                      fmt::format("{} in {}", name_of(effect.kind), counted(share.flows.size(), "flow"))});
    for (Observation& each : seen) {
      if (!share.is_sure) each.text += "; the fault lies on one of the paths that it may take";
      each.values.emplace_back("route", share.is_sure ? "certain" : "possible");
    }
    add_evidence(cause, seen);
    const std::set<const Flow*> known(cause.flows.begin(), cause.flows.end());
    std::ranges::copy_if(share.flows, std::back_inserter(cause.flows),
                         [&](const Flow* flow) { return !known.contains(flow); });
    index_victims(share.flows, place);
    cause.severity = std::max(cause.severity, effect.severity);
  }

  const model::Evidence& evidence_;
  const AddressMap& addresses_;
  std::vector<Finding> kept_;
  std::size_t of_fabric_ = 0;  ///< so many, at the start of `kept_`
  Troubles explained_;
  bool is_any_split_ = false;  ///< a finding of the captures is explained in part
  std::map<PortKey, Indexes> by_port_;
  std::map<std::string, Indexes> by_host_;
  std::map<std::string, Indexes> by_victim_;
  std::map<std::tuple<Address, Address, bool>, Path> paths_;
};

}  // namespace

void add_evidence(Finding& finding, const std::vector<Observation>& more) {
  for (const Observation& seen : more) {
    const auto says_it = [&](const Observation& known) {
      return known.source == seen.source && known.text == seen.text;
    };
    if (std::ranges::none_of(finding.evidence, says_it)) finding.evidence.push_back(seen);
  }
  std::set<std::string> sources;
  std::vector<Observation> rest;
  for (Observation& seen : std::exchange(finding.evidence, {}))
    (sources.insert(seen.source).second ? finding.evidence : rest).push_back(std::move(seen));
  std::ranges::move(rest, std::back_inserter(finding.evidence));
  if (finding.evidence.size() > kMaxObservations) finding.evidence.resize(kMaxObservations);
}

std::vector<Finding> join_findings(SourcedFindings found, const model::Evidence& evidence,
                                   const AddressMap& addresses, model::Coverage& coverage) {
  const auto felt = std::ranges::stable_partition(
      found.of_hosts, [](const Finding& finding) { return !is_only_felt_by_host(finding.kind); });
  std::vector<Finding> felt_by_hosts(std::move_iterator(felt.begin()), std::move_iterator(felt.end()));
  found.of_hosts.erase(felt.begin(), felt.end());

  Joiner joiner(evidence, addresses);
  joiner.add_fabric(std::move(found.of_fabric));
  joiner.add_source(std::move(found.of_hosts), &Joiner::absorb_by_culprit);
  joiner.add_source(std::move(found.of_meshes), &Joiner::absorb_by_culprit);
  joiner.add_captures(found);
  joiner.add_source(std::move(felt_by_hosts), &Joiner::absorb_by_victim);
  if (joiner.unplaced > 0 && evidence.fabric)
    coverage.skipped.push_back(
        {"flow-routes",
         fmt::format(
             "the flows of {} have addresses that nothing ties to the fabric; --hosts FILE names them",
             counted(joiner.unplaced, "finding"))});
  return joiner.take();
}

}  // namespace fabscope::diagnose
