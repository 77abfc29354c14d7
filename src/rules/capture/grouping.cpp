#include <algorithm>
#include <set>
#include <tuple>

#include "rules/capture/group.h"

namespace fabscope::rules {
namespace {

using Members = std::vector<const PacketSymptom*>;
using Peers = std::map<Address, std::set<Address>>;
using Pair = std::pair<Address, Address>;

/// Beyond this many separate culprits, which between them touch most of the traffic, something
/// that they share is the likelier cause.
constexpr std::size_t kMaxSeparateCauses = 4;

Pair unordered(Address one, Address other) { return std::minmax(one, other); }

Peers peers_in(const model::Evidence& evidence) {
  Peers peers;
  for (const Capture& capture : evidence.captures) {
    for (const model::Path& path : capture.paths) {
      peers[path.src].insert(path.dst);
      peers[path.dst].insert(path.src);
    }
  }
  return peers;
}

/// Takes, host by host and the most affected first, the symptoms that point at one host.
class HostCover {
 public:
  HostCover(const Members& members, const Peers& peers) : peers_(peers) {
    for (const PacketSymptom* symptom : members) {
      by_host_[symptom->to].push_back(symptom);
      if (symptom->from != symptom->to) by_host_[symptom->from].push_back(symptom);
    }
  }

  std::vector<Group> take_groups() {
    std::vector<std::pair<std::size_t, Address>> ranking;
    ranking.reserve(by_host_.size());
    for (const auto& [host, members] : by_host_) ranking.emplace_back(claim_of(host).peers, host);
    std::ranges::stable_sort(ranking, std::greater(), [](const auto& entry) { return entry.first; });

    std::vector<Group> groups;
    for (const auto& [first_count, host] : ranking) {
      Claim claim = claim_of(host);
      if (claim.peers < 2) continue;
      taken_.insert(claim.members.begin(), claim.members.end());
      groups.push_back({nullptr, Group::Culprit::host, host, peer_count(host), std::move(claim.members)});
    }
    return groups;
  }

  [[nodiscard]] bool is_taken(const PacketSymptom* symptom) const { return taken_.contains(symptom); }

 private:
  struct Claim {
    Members members;
    std::size_t peers = 0;
  };

  [[nodiscard]] std::size_t peer_count(Address host) const {
    const auto found = peers_.find(host);
    return found == peers_.end() ? 0 : found->second.size();
  }

  /// A capture taken on a host has that host in every flow. So trouble on the way out counts against
  /// it only if most of its peers share it, or the same peer has trouble on the way in.
  [[nodiscard]] Claim claim_of(Address host) const {
    std::set<Address> inward;
    std::set<Address> either_way;
    for (const PacketSymptom* symptom : by_host_.at(host)) {
      if (is_taken(symptom)) continue;
      if (symptom->to == host) inward.insert(symptom->from);
      either_way.insert(symptom->to == host ? symptom->from : symptom->to);
    }
    const std::set<Address>& blaming = 2 * either_way.size() > peer_count(host) ? either_way : inward;
    Claim claim{{}, blaming.size()};
    for (const PacketSymptom* symptom : by_host_.at(host)) {
      if (!is_taken(symptom) && blaming.contains(symptom->to == host ? symptom->from : symptom->to))
        claim.members.push_back(symptom);
    }
    return claim;
  }

  const Peers& peers_;
  std::map<Address, Members> by_host_;
  std::set<const PacketSymptom*> taken_;
};

bool touches_most_pairs(const Members& members, const Peers& peers) {
  std::set<Pair> affected;
  for (const PacketSymptom* symptom : members) affected.insert(unordered(symptom->from, symptom->to));
  std::size_t ends = 0;
  for (const auto& [host, others] : peers) ends += others.size();
  return 4 * affected.size() > ends;
}

std::vector<Group> group_by_path(const Members& members, const Peers& peers) {
  HostCover cover(members, peers);
  std::vector<Group> groups =
      members.front()->blame == Blame::path ? cover.take_groups() : std::vector<Group>();
  std::map<Pair, Members> pairs;
  for (const PacketSymptom* symptom : members) {
    if (!cover.is_taken(symptom)) pairs[unordered(symptom->from, symptom->to)].push_back(symptom);
  }
  for (auto& [pair, of_pair] : pairs) groups.push_back({.symptoms = std::move(of_pair)});

  // Hosts that fail outright are each worth naming, however many there are.
  const bool all_slowed = std::ranges::none_of(
      members, [](const PacketSymptom* symptom) { return symptom->severity == Severity::critical; });
  const bool share_routes = members.front()->blame == Blame::route;
  if (groups.size() > kMaxSeparateCauses &&
      (share_routes || (all_slowed && touches_most_pairs(members, peers)))) {
    return {{.culprit = Group::Culprit::fabric, .symptoms = members}};
  }
  return groups;
}

std::vector<Group> group_by_receiver(const Members& members, const Peers& peers) {
  std::map<Address, Members> receivers;
  for (const PacketSymptom* symptom : members) receivers[symptom->to].push_back(symptom);
  std::vector<Group> groups;
  for (auto& [host, of_host] : receivers) {
    const auto known = peers.find(host);
    groups.push_back({nullptr, Group::Culprit::host, host, known == peers.end() ? 0 : known->second.size(),
                      std::move(of_host)});
  }
  return groups;
}

}  // namespace

std::vector<Group> group_symptoms(const PacketSymptoms& symptoms, const model::Evidence& evidence,
                                  const Names& names) {
  if (symptoms.empty()) return {};
  std::map<std::tuple<Kind, std::string, Blame>, Members> by_cause;
  for (const PacketSymptom& symptom : symptoms)
    by_cause[{symptom.kind, symptom.cause, symptom.blame}].push_back(&symptom);

  const Peers peers = peers_in(evidence);
  std::vector<Group> groups;
  for (const auto& [key, members] : by_cause) {
    switch (members.front()->blame) {
      case Blame::route:
      case Blame::path: std::ranges::move(group_by_path(members, peers), std::back_inserter(groups)); break;
      case Blame::receiver:
        std::ranges::move(group_by_receiver(members, peers), std::back_inserter(groups));
        break;
      case Blame::capture: groups.push_back({.culprit = Group::Culprit::capture, .symptoms = members}); break;
    }
  }
  for (Group& group : groups) {
    group.names = &names;
    std::ranges::stable_sort(group.symptoms, std::greater(), [](const PacketSymptom* symptom) {
      return std::tuple(!symptom->supporting, symptom->severity, symptom->certainty, symptom->events.count);
    });
  }
  return groups;
}

}  // namespace fabscope::rules
