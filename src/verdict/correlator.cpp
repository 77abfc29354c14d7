#include "verdict/correlator.h"

#include "verdict/activity.h"
#include "verdict/causes.h"
#include "verdict/clean_path.h"
#include "verdict/explanation.h"
#include "verdict/places.h"
#include "verdict/symptoms.h"
#include "verdict/traffic.h"

namespace fabscope::verdict {
namespace {

using model::Flow;
using model::HostIndex;
using model::PortIndex;
using model::PortRef;

/// Of a symptom with the same id. A host may be in the evidence twice, as with its sysfs and its store.
bool is_second_view(const Symptom& symptom, const Symptom& first) {
  return symptom.host != nullptr && symptom.host != first.host && symptom.host->name &&
         !symptom.is_complete && !first.is_complete;
}

class Correlator {
 public:
  Correlator(const Symptoms& all, const Context& context) : context_(context), inventory_(context.inventory) {
    for (const Symptom& symptom : all) {
      if (is_slow_in_mesh(symptom) && symptom.hosts.size() == 1)
        slow_hosts_.insert(inventory_.add_host(symptom.hosts.front()));
      if (symptom.kind == Kind::link_flapping && symptom.host != nullptr && !symptom.until)
        lately_down_.merge(subjects_of(symptom, inventory_));
    }
  }

  /// Symptoms come in the order of `comes_before`.
  void take(Symptom symptom) {
    std::vector<Symptom> rest;
    if (symptom.placing == Placing::on_path && follow_traffic(symptom, rest)) {
      // What is left has no traffic that is explained.
      for (Symptom& each : rest) {
        if (std::vector<Symptom> none; !follow_traffic(each, none)) keep(std::move(each), std::nullopt);
      }
    } else if (const auto same = of_hosts_.find(symptom.id);
               same != of_hosts_.end() && is_second_view(symptom, same->second->cause)) {
      same->second->effects.push_back(std::move(symptom));
    } else {
      const std::optional<Match> match =
          symptom.placing == Placing::on_path ? std::nullopt : find_cause(symptom);
      if (match && !match->is_sure) {
        explanations_.push_back({symptom, {}, candidates_[match->candidate].explanation});
        symptom.use = Use::evidence;
      }
      if (match || symptom.use != Use::evidence) keep(std::move(symptom), match);
    }
  }

  std::vector<Symptom> findings() {
    if (unplaced_ > 0 && context_.evidence.fabric)
      context_.coverage.skipped.push_back(
          {"flow-routes",
           fmt::format(
               "the flows of {} have addresses that nothing ties to the fabric; --hosts FILE names them",
               counted(unplaced_, "finding"))});
    return findings_of(std::move(explanations_), context_);
  }

 private:
  /// A symptom that can explain later ones. One that is itself explained hands them on to its cause.
  struct Candidate {
    const Symptom* symptom = nullptr;
    Explanation* explanation = nullptr;
    Places places;
    bool has_guid = false;
    std::optional<unsigned> subnet;
  };
  using Candidates = std::set<std::size_t>;  ///< indexes into `candidates_`

  struct Match {
    std::size_t candidate = 0;
    bool is_sure = true;
  };

  template <typename Key>
  static Candidates listed_for(const std::map<Key, Candidates>& index, const std::optional<Key>& key) {
    const auto found = key ? index.find(*key) : index.end();
    return found == index.end() ? Candidates() : found->second;
  }

  [[nodiscard]] bool has_guid(const Places& places) const {
    return std::ranges::any_of(places,
                               [&](PortIndex port) { return inventory_[port.device].guid != Guid{}; });
  }

  void keep(Symptom symptom, std::optional<Match> match) {
    Explanation& explanation =
        match ? *candidates_[match->candidate].explanation : explanations_.emplace_back();
    if (match && !match->is_sure) mark_route(symptom.evidence, false);
    const Symptom& kept =
        match ? explanation.effects.emplace_back(std::move(symptom)) : explanation.cause = std::move(symptom);
    if (!match && kept.host != nullptr) of_hosts_.try_emplace(kept.id, &explanation);
    const bool is_located =
        match ? kept.placing == Placing::exact : kept.placing != Placing::unknown || is_queue_at_host(kept);
    if (!is_located || kept.use == Use::evidence ||
        (kept.severity == Severity::info && !kept.explains_as_note))
      return;
    const std::size_t index = candidates_.size();
    Candidate& candidate =
        candidates_.emplace_back(Candidate{&kept, &explanation, places_of(kept, inventory_)});
    candidate.has_guid =
        has_guid(candidate.places) || std::ranges::any_of(kept.cables, [](const model::Cable& cable) {
          return cable.ends[0].guid && cable.ends[1].guid;
        });
    candidate.subnet = subnet_of(candidate.places.empty() && kept.addresses.size() == 1
                                     ? paths_.end_at(kept.addresses.front()).places
                                     : candidate.places);
    by_type_[kept.fault].push_back(index);
    index_victims(kept.flows, index);
    for (const PortIndex port : candidate.places) by_port_[port].insert(index);
    if (kept.placing == Placing::on_path && !is_queue_at_host(kept)) return;
    for (const std::string& host : kept.hosts) by_host_[inventory_.add_host(host)].insert(index);
  }

  void index_victims(std::span<const Flow* const> flows, std::size_t candidate) {
    for (const Flow* flow : flows) {
      for (const Address end : {flow->src, flow->dst}) {
        if (const auto host = inventory_.owner_of(end).host) by_victim_[*host].insert(candidate);
      }
    }
  }

  [[nodiscard]] Candidates at(const Places& places) const {
    Candidates found;
    for (const PortIndex port : places) found.merge(listed_for(by_port_, std::optional(port)));
    return found;
  }

  /// The host's name is enough only where GUIDs cannot say whether the two mean the same adapter.
  [[nodiscard]] Candidates at(const Places& places, std::optional<HostIndex> host) const {
    Candidates found = listed_for(by_host_, host);
    if (has_guid(places)) std::erase_if(found, [&](std::size_t each) { return candidates_[each].has_guid; });
    found.merge(at(places));
    return found;
  }

  bool explains(std::size_t index, const Symptom& effect, const std::optional<Period>& period) {
    const Candidate& cause = candidates_[index];
    return can_explain(*cause.symptom, effect) &&
           (!period || !activity_.was_dormant(*cause.symptom, *period));
  }

  std::optional<Match> find_cause(const Symptom& effect) {
    if (!may_have_cause(effect)) return std::nullopt;
    const Places subjects = subjects_of(effect, inventory_);
    const auto host = effect.hosts.size() == 1 ? inventory_.find_host(effect.hosts.front()) : std::nullopt;
    for (const std::size_t index : at(subjects, host)) {
      const Candidate& cause = candidates_[index];
      const auto shared = static_cast<std::size_t>(
          std::ranges::count_if(subjects, [&](PortIndex port) { return cause.places.contains(port); }));
      // One cable does not explain what a whole switch shows. A host tells its own adapters apart.
      const bool is_own = effect.host != nullptr && cause.symptom->host == effect.host;
      const bool covers_it =
          shared > 0 ? shared == subjects.size() || effect.placing != Placing::exact : !is_own;
      if (covers_it && explains(index, effect, effect.period)) return Match{index};
    }
    // A queue that a mesh meets on every way to the host is not one that spread from somewhere else.
    const bool is_placed = is_queue_at_host(effect) && host && slow_hosts_.contains(*host);
    return effect.placing == Placing::unknown && !is_placed ? find_distant_cause(effect, subjects, host)
                                                            : std::nullopt;
  }

  /// A fault that one of the host's flows is known to meet, or else the first that its traffic could meet.
  std::optional<Match> find_distant_cause(const Symptom& effect, const Places& subjects,
                                          std::optional<HostIndex> host) {
    for (const std::size_t index : listed_for(by_victim_, host)) {
      if (explains(index, effect, effect.period)) return Match{index};
    }
    // Of each type a few will do, and thousands of hosts then cost no more than one.
    constexpr std::size_t kMaxTried = 16;
    for (const auto& [fault, indexes] : by_type_) {
      for (const std::size_t index : std::span(indexes).first(std::min(indexes.size(), kMaxTried))) {
        const Candidate& cause = candidates_[index];
        if (is_felt_far_away(*cause.symptom, effect) && may_share_network(cause, effect, subjects) &&
            is_of_same_time(cause, effect) && explains(index, effect, effect.period))
          return Match{index, false};
      }
    }
    return std::nullopt;
  }

  /// Nothing for a fabric's file that has no date.
  [[nodiscard]] std::optional<Period> time_watched(const Symptom& symptom,
                                                   std::optional<unsigned> subnet) const {
    if (symptom.period) return symptom.period;
    if (symptom.history != nullptr) return Period{symptom.history->first, symptom.history->last};
    if (symptom.host != nullptr)
      return symptom.host->is_dated ? std::optional(Period{symptom.host->at, symptom.host->at})
                                    : std::nullopt;
    const auto& fabric = context_.evidence.fabric;
    const std::optional<Time> at = fabric && subnet ? fabric->subnets[*subnet].seen_at : std::nullopt;
    return at ? std::optional(Period{*at, *at}) : std::nullopt;
  }

  [[nodiscard]] bool is_of_same_time(const Candidate& cause, const Symptom& effect) const {
    constexpr Duration kTimeToCollectFiles = 1h;
    const std::optional<Period> one = time_watched(*cause.symptom, cause.subnet);
    const std::optional<Period> other = time_watched(effect, std::nullopt);
    return !one || !other ||
           std::max(elapsed(one->last, other->first), elapsed(other->last, one->first)) <=
               kTimeToCollectFiles;
  }

  /// Another rail is another network, and so is another adapter of the same host.
  [[nodiscard]] bool may_share_network(const Candidate& cause, const Symptom& effect,
                                       const Places& subjects) const {
    const Symptom& other = *cause.symptom;
    if (other.host == effect.host || (other.hosts.size() == 1 && other.hosts == effect.hosts)) return false;
    const auto subnet = subnet_of(subjects);
    if (subnet && cause.subnet) return subnet == cause.subnet;
    // A port that is down is in no subnet. If it has only just gone down, its name tells its rail.
    return other.kind == Kind::port_down && other.adapter != nullptr && effect.adapter != nullptr &&
           other.adapter->name == effect.adapter->name &&
           std::ranges::any_of(cause.places, [&](PortIndex port) { return lately_down_.contains(port); });
  }

  [[nodiscard]] std::optional<unsigned> subnet_of(const Places& places) const {
    const auto& fabric = context_.evidence.fabric;
    if (!fabric) return std::nullopt;
    for (const PortIndex port : places) {
      const PortIndex far = far_end_of(port, inventory_).value_or(port);
      const auto node = inventory_[far.device].node;
      if (node && fabric->has({*node, far.number})) return (*fabric)[{*node, far.number}].subnet;
    }
    return std::nullopt;
  }

  /// For each candidate on the path: whether the packets must meet it.
  void add_candidates_on(const TrafficPath& path, std::map<std::size_t, bool>& found) const {
    for (const std::size_t index : at(path.places)) found[index] |= path.is_exact;
    // A host that is off the fabric has no port there, and some faults are a host's and not a port's.
    for (const TrafficPath::End* end : {&path.from, &path.to}) {
      for (const std::size_t index : at(end->places, end->owner.host)) found[index] |= end->ports.size() <= 1;
    }
  }

  /// The part of a symptom's traffic that one cause explains.
  struct Share {
    std::vector<const Flow*> flows;
    bool is_sure = false;
  };

  /// Hands the traffic that crosses known faults over to those. False if there is none. Otherwise `rest` gets
  /// what is left.
  bool follow_traffic(Symptom& effect, std::vector<Symptom>& rest) {
    const std::vector<Traffic> all = traffic_of(effect);
    if (all.empty() || effect.severity == Severity::info || !may_have_cause(effect)) return false;
    std::map<std::size_t, Share> shares;
    std::set<PortRef> routes;
    Period period;
    std::set<AddressPair> explained;
    std::set<AddressPair> open;
    bool is_placed = true;
    for (const Traffic& traffic : all) {
      const bool was_rerouted = activity_.was_rerouted_since(traffic.period.first);
      std::map<std::size_t, bool> causes;
      for (const bool is_back : {false, true}) {
        if (is_back ? !traffic.comes_back : !traffic.goes_there) continue;
        const TrafficPath& path = is_back ? paths_.between(traffic.dst, traffic.src, was_rerouted)
                                          : paths_.between(traffic.src, traffic.dst, was_rerouted);
        is_placed = is_placed && !path.ports.empty();
        routes.insert(path.ports.begin(), path.ports.end());
        add_candidates_on(path, causes);
      }
      period.include(traffic.period.first, traffic.period.last);
      std::erase_if(causes,
                    [&](const auto& cause) { return !explains(cause.first, effect, traffic.period); });
      (causes.empty() ? open : explained).emplace(std::minmax(traffic.src, traffic.dst));
      for (const auto& [cause, is_sure] : causes) {
        shares[cause].flows.push_back(traffic.flow);
        shares[cause].is_sure |= is_sure;
      }
    }
    for (const auto& [cause, share] : shares) hand_over(effect, share, cause);
    if (explained.empty() && all.front().src != all.front().dst) {
      if (is_placed) judge_by_clean_path(effect, routes, period, context_, activity_);
      unplaced_ += is_placed ? 0U : 1U;
    }
    std::erase_if(explained, [&](const AddressPair& pair) { return open.contains(pair); });
    if (!explained.empty() && !open.empty() && effect.without) rest = effect.without(explained);
    return !explained.empty();
  }

  void hand_over(const Symptom& effect, Share share, std::size_t candidate) {
    std::erase(share.flows, nullptr);
    const std::set<const Flow*> flows(share.flows.begin(), share.flows.end());
    Symptom& part = candidates_[candidate].explanation->effects.emplace_back();
    std::tie(part.severity, part.origin, part.flows) = std::tie(effect.severity, effect.origin, share.flows);
    // A flow has the same id at every tap.
    std::set<std::string_view> ids;
    for (const Flow* flow : flows) ids.insert(flow->id);
    std::ranges::copy_if(
        effect.evidence, std::back_inserter(part.evidence),
        [&](const model::Observation& seen) { return seen.flow == nullptr || ids.contains(seen.flow->id); });
    // A symptom spells out only its worst flows.
    if (part.evidence.empty())
      part.evidence.push_back({effect.evidence.at(0).source,
                               fmt::format("{} in {}", name_of(effect.kind), counted(flows.size(), "flow"))});
    mark_route(part.evidence, share.is_sure);
    index_victims(share.flows, candidate);
  }

  const Context& context_;
  model::Inventory& inventory_;
  Activity activity_{context_};
  std::deque<Explanation> explanations_;
  /// The hosts' own findings, by id.
  std::map<std::string, Explanation*> of_hosts_;
  std::vector<Candidate> candidates_;
  std::map<PortIndex, Candidates> by_port_;
  std::map<HostIndex, Candidates> by_host_;
  std::map<HostIndex, Candidates> by_victim_;
  std::map<Fault, std::vector<std::size_t>> by_type_;
  TrafficPaths paths_{context_};
  /// The hosts that a mesh finds slow.
  std::set<HostIndex> slow_hosts_;
  /// The ports whose hosts counted a link-down a short while ago.
  Places lately_down_;
  /// Symptoms with a flow whose ends are not in the fabric.
  std::uint64_t unplaced_ = 0;
};

}  // namespace

std::vector<Symptom> correlate(Symptoms symptoms, const Context& context) {
  std::vector<Symptom*> in_order;
  in_order.reserve(symptoms.size());
  for (Symptom& symptom : symptoms) in_order.push_back(&symptom);
  std::ranges::stable_sort(in_order,
                           [](const auto* one, const auto* other) { return comes_before(*one, *other); });
  Correlator correlator(symptoms, context);
  for (Symptom* symptom : in_order) correlator.take(std::move(*symptom));
  return correlator.findings();
}

}  // namespace fabscope::verdict
