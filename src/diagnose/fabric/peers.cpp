#include "diagnose/fabric/peers.h"

#include <algorithm>

namespace fabscope::diagnose {

Peers::Peers(const Examination& exam, const std::vector<PortRef>& cables)
    : exam_(exam), fabric_(exam.fabric) {
  for (const PortRef socket : cables) {
    const evidence::LinkRate& rate = fabric_.rate_of(socket);
    by_tier_[tier_of(socket)][rate].push_back(socket);
    for (const PortRef end : exam.ends(socket)) {
      const auto model = model_of(end.node);
      if (!model) continue;
      evidence::LinkRate& best = best_.try_emplace(*model, rate).first->second;
      if (best.slower_than(rate)) best = rate;
    }
  }
}

bool Peers::has_older_end(PortRef socket) const {
  return std::ranges::any_of(exam_.ends(socket), [&](PortRef end) {
    const auto model = model_of(end.node);
    return model && !fabric_.rate_of(socket).slower_than(best_.at(*model));
  });
}

bool Peers::is_like_its_switch(PortRef socket) const {
  constexpr unsigned kLeastCables = 3;
  return std::ranges::any_of(exam_.ends(socket), [&](PortRef end) {
    unsigned alike = 0;
    for (PortRef port{end.node, 1}; fabric_.has(port); ++port.number) {
      const auto& peer = fabric_[port].peer;
      if (!peer || tier_of(port) != tier_of(socket) ||
          fabric_.nodes[peer->node].type == evidence::NodeType::aggregation)
        continue;
      if (fabric_.rate_of(socket).slower_than(fabric_.rate_of(port))) return false;
      ++alike;
    }
    return alike >= kLeastCables;
  });
}

Peers::Tier Peers::tier_of(PortRef socket) const {
  return {fabric_[socket].subnet,
          std::minmax(exam_.tiers[socket.node], exam_.tiers[fabric_[socket].peer.value_or(socket).node])};
}

/// Without a device id, a switch is a model of its own, and nothing is known of an adapter.
std::optional<Peers::Model> Peers::model_of(NodeIndex index) const {
  const evidence::Node& node = fabric_.nodes[index];
  if (node.device_id != 0) return Model(node.vendor_id, node.device_id);
  return node.is_switch() ? std::optional(Model(UINT32_MAX, index)) : std::nullopt;
}

}  // namespace fabscope::diagnose
