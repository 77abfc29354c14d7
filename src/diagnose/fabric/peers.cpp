#include "diagnose/fabric/peers.h"

#include <algorithm>

namespace fabscope::diagnose {
namespace {

std::size_t count_cables(const Peers::ByRate& by_rate) {
  std::size_t count = 0;
  for (const auto& [rate, link_ends] : by_rate) count += link_ends.size();
  return count;
}

}  // namespace

Peers::Peers(const Examination& exam, const std::vector<PortRef>& cables)
    : exam_(exam), fabric_(exam.fabric) {
  for (const PortRef socket : cables) {
    const model::LinkRate& rate = fabric_.rate_of(socket);
    by_tier_[tier_of(socket)][rate].push_back(socket);
    if (const auto family = family_of(socket)) by_family_[*family][rate].push_back(socket);
    for (const PortRef end : exam.ends(socket)) {
      const auto model = model_of(end.node);
      if (!model) continue;
      model::LinkRate& best = best_.try_emplace(*model, rate).first->second;
      if (best.slower_than(rate)) best = rate;
    }
  }
  std::map<Tier, std::size_t> with_like;
  for (const auto& [family, by_rate] : by_family_) {
    if (const std::size_t count = count_cables(by_rate); count > 1) with_like[family.first] += count;
  }
  for (const auto& [tier, count] : with_like) {
    if (2 * count > count_cables(by_tier_.at(tier))) named_by_pattern_.insert(tier);
  }
}

const Peers::ByRate::value_type* Peers::usual_above(const ByRate& cables, const model::LinkRate& rate) {
  const ByRate::value_type* usual = nullptr;
  for (const auto& other : cables) {
    if (rate.slower_than(other.first) && (usual == nullptr || other.second.size() >= usual->second.size()))
      usual = &other;
  }
  return usual;
}

std::optional<Peers::Likeness> Peers::likeness_of(PortRef socket) const {
  const auto family = family_of(socket);
  if (!family) return std::nullopt;
  const ByRate& like =
      named_by_pattern_.contains(family->first) ? by_family_.at(*family) : by_tier_.at(family->first);
  const model::LinkRate& rate = fabric_.rate_of(socket);
  Likeness likeness{.same_rate = like.at(rate).size() - 1};
  if (const auto* usual = usual_above(like, rate)) {
    likeness.faster = usual->second.size();
    likeness.usual_faster = usual->first;
  }
  return likeness;
}

bool Peers::is_half_of_split_cable(PortRef socket) const {
  const model::LinkRate& rate = fabric_.rate_of(socket);
  return rate.lanes == 2 && std::ranges::any_of(exam_.ends(socket), [&](PortRef end) {
           const PortRef other{end.node, end.number % 2 == 1 ? end.number + 1 : end.number - 1};
           return fabric_.nodes[end.node].is_switch() && fabric_.has(other) && fabric_[other].peer &&
                  fabric_.rate_of(other).lanes == 2;
         });
}

/// "node07 mlx5_2" is of the family "node mlx5_2".
std::optional<Peers::Family> Peers::family_of(PortRef socket) const {
  const model::Node& node = fabric_.nodes[fabric_[socket].peer.value_or(socket).node];
  if (node.is_switch()) return std::nullopt;
  std::string host = node.host.value_or("");
  const std::size_t host_end = node.host ? node.description.find(' ') : 0;
  std::erase_if(host, [](char letter) { return letter >= '0' && letter <= '9'; });
  return Family(tier_of(socket), host + node.description.substr(std::min(host_end, node.description.size())));
}

bool Peers::has_older_end(PortRef socket) const {
  return std::ranges::any_of(exam_.ends(socket), [&](PortRef end) {
    const auto model = model_of(end.node);
    return model && !fabric_.rate_of(socket).slower_than(best_.at(*model));
  });
}

bool Peers::is_like_its_switch(PortRef socket) const {
  constexpr unsigned kMinCables = 3;
  return std::ranges::any_of(exam_.ends(socket), [&](PortRef end) {
    unsigned alike = 0;
    for (PortRef port{end.node, 1}; fabric_.has(port); ++port.number) {
      const auto& peer = fabric_[port].peer;
      if (!peer || tier_of(port) != tier_of(socket) ||
          fabric_.nodes[peer->node].type == model::NodeType::aggregation)
        continue;
      if (fabric_.rate_of(socket).slower_than(fabric_.rate_of(port))) return false;
      ++alike;
    }
    return alike >= kMinCables;
  });
}

Peers::Tier Peers::tier_of(PortRef socket) const {
  return {fabric_[socket].subnet,
          std::minmax(exam_.tiers[socket.node], exam_.tiers[fabric_[socket].peer.value_or(socket).node])};
}

/// Without a device id, a switch is a model of its own, and nothing is known of an adapter.
std::optional<Peers::Model> Peers::model_of(NodeIndex index) const {
  const model::Node& node = fabric_.nodes[index];
  if (node.device_id != 0) return Model(node.vendor_id, node.device_id);
  return node.is_switch() ? std::optional(Model(UINT32_MAX, index)) : std::nullopt;
}

}  // namespace fabscope::diagnose
