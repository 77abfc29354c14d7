#include "rules/fabric/peers.h"

#include <algorithm>

namespace fabscope::rules {
namespace {

std::size_t count_cables(const Peers::ByRate& by_rate) {
  std::size_t count = 0;
  for (const auto& [rate, link_ends] : by_rate) count += link_ends.size();
  return count;
}

}  // namespace

Peers::Peers(const Examination& exam, const std::vector<PortRef>& cables)
    : exam_(exam), fabric_(exam.fabric) {
  for (const PortRef link_end : cables) {
    const model::LinkRate& rate = fabric_.rate_of(link_end);
    by_tier_[tier_of(link_end)][rate].push_back(link_end);
    if (const auto family = family_of(link_end)) by_family_[*family][rate].push_back(link_end);
    for (const PortRef end : exam.ends(link_end)) {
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

std::optional<Peers::Likeness> Peers::likeness_of(PortRef link_end) const {
  const auto family = family_of(link_end);
  if (!family) return std::nullopt;
  const ByRate& like =
      named_by_pattern_.contains(family->first) ? by_family_.at(*family) : by_tier_.at(family->first);
  const model::LinkRate& rate = fabric_.rate_of(link_end);
  Likeness likeness{.same_rate = like.at(rate).size() - 1};
  if (const auto* usual = usual_above(like, rate)) {
    likeness.faster = usual->second.size();
    likeness.usual_faster = usual->first;
  }
  return likeness;
}

bool Peers::is_half_of_split_cable(PortRef link_end) const {
  const model::LinkRate& rate = fabric_.rate_of(link_end);
  return rate.lanes == 2 && std::ranges::any_of(exam_.ends(link_end), [&](PortRef end) {
           const PortRef other{end.node, end.number % 2 == 1 ? end.number + 1 : end.number - 1};
           return fabric_.nodes[end.node].is_switch() && fabric_.has(other) && fabric_[other].peer &&
                  fabric_.rate_of(other).lanes == 2;
         });
}

/// "node07 mlx5_2" is of the family "node mlx5_2".
std::optional<Peers::Family> Peers::family_of(PortRef link_end) const {
  const model::Node& node = fabric_.nodes[fabric_[link_end].peer.value_or(link_end).node];
  if (node.is_switch()) return std::nullopt;
  std::string host = node.host.value_or("");
  const std::size_t host_end = node.host ? node.description.find(' ') : 0;
  std::erase_if(host, [](char letter) { return letter >= '0' && letter <= '9'; });
  return Family(tier_of(link_end),
                host + node.description.substr(std::min(host_end, node.description.size())));
}

bool Peers::has_older_end(PortRef link_end) const {
  return std::ranges::any_of(exam_.ends(link_end), [&](PortRef end) {
    const auto model = model_of(end.node);
    return model && !fabric_.rate_of(link_end).slower_than(best_.at(*model));
  });
}

bool Peers::is_like_its_switch(PortRef link_end) const {
  constexpr unsigned kMinCables = 3;
  return std::ranges::any_of(exam_.ends(link_end), [&](PortRef end) {
    unsigned alike = 0;
    for (PortRef port{end.node, 1}; fabric_.has(port); ++port.number) {
      const auto& peer = fabric_[port].peer;
      if (!peer || tier_of(port) != tier_of(link_end) ||
          fabric_.nodes[peer->node].type == model::NodeType::aggregation)
        continue;
      if (fabric_.rate_of(link_end).slower_than(fabric_.rate_of(port))) return false;
      ++alike;
    }
    return alike >= kMinCables;
  });
}

Peers::Tier Peers::tier_of(PortRef link_end) const {
  return {fabric_[link_end].subnet, std::minmax(exam_.tiers[link_end.node],
                                                exam_.tiers[fabric_[link_end].peer.value_or(link_end).node])};
}

/// Without a device id, a switch is a model of its own, and nothing is known of an adapter.
std::optional<Peers::Model> Peers::model_of(NodeIndex index) const {
  const model::Node& node = fabric_.nodes[index];
  if (node.device_id != 0) return Model(node.vendor_id, node.device_id);
  return node.is_switch() ? std::optional(Model(UINT32_MAX, index)) : std::nullopt;
}

}  // namespace fabscope::rules
