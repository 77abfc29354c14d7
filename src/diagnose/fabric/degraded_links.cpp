// Links that run narrower or slower than they should. Every port claims more than its fabric was built for,
// so the measure is the baseline, or else the other cables of the same tier.
#include <algorithm>

#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

using evidence::LinkRate;

/// More cables than this at one rate are a decision, and not that many faults.
constexpr std::size_t kMostSingledOut = 10;

struct Slower {
  bool operator()(const LinkRate& one, const LinkRate& other) const {
    return one.slower_than(other) || (!other.slower_than(one) && one.lanes < other.lanes);
  }
};

using ByRate = std::map<LinkRate, std::vector<PortRef>, Slower>;

void report_degraded(Examination& exam, PortRef socket, const LinkRate& due, Certainty certainty,
                     const std::string& measure) {
  const LinkRate& rate = exam.fabric.rate_of(socket);
  Finding* finding = exam.cause_at(socket);
  if (finding == nullptr) {
    finding = &exam.add_for_cable(Kind::link_degraded, Severity::warning, certainty, socket);
    finding->summary = fmt::format("The link {} runs at {}, and should run at {}", exam.cable_name(socket),
                                   rate.text(), due.text());
    finding->action = rate.lanes < due.lanes
                          ? "Lanes failed to train. Reseat the cable at both ends, then replace it."
                          : fmt::format(
                                "Check that the cable is rated for {} and that neither port is capped, then "
                                "reseat or replace it.",
                                due.speed);
  }
  exam.observe(*finding, socket,
               fmt::format("{} is {}; {} {}", exam.name(socket), rate.text(), measure, due.text()),
               {{"bits_per_second", rate.bits_per_second().value_or(0)},
                {"expected_bits_per_second", due.bits_per_second().value_or(0)}});
}

void report_many(Examination& exam, const std::vector<PortRef>& cables, Severity severity,
                 const std::string& summary) {
  const LinkRate& rate = exam.fabric.rate_of(cables.front());
  Finding& finding = exam.add(Kind::link_degraded, severity, Certainty::one_of,
                              fmt::format("{}/{}", rate.text(), exam.key(cables.front())));
  finding.summary = summary;
  finding.action =
      severity == Severity::info
          ? "Nothing, if that is how they were bought. With a --baseline each is judged by its own past."
          : "So many have one cause: look for a width or speed limit in the subnet manager's or the "
            "switches' settings.";
  for (const PortRef socket : cables) {
    exam.blame_cable(finding, socket);
    exam.observe(finding, socket, fmt::format("{} is {}", exam.cable_name(socket), rate.text()));
  }
}

/// Gives the cables of which the baseline says nothing.
std::vector<PortRef> judge_by_baseline(Examination& exam, std::vector<PortRef> cables) {
  if (!exam.baseline) return cables;
  const Examination::Baseline& baseline = *exam.baseline;
  std::erase_if(cables, [&](PortRef socket) {
    const auto was = baseline.matching.was(socket);
    const auto planned = was ? baseline.fabric[*was].peer : std::nullopt;
    if (!was || !planned || baseline.matching.now(*planned) != exam.fabric[socket].peer) return false;
    const LinkRate& due = baseline.fabric.rate_of(*was);
    if (exam.fabric.rate_of(socket).slower_than(due))
      report_degraded(exam, socket, due, Certainty::confirmed, "the baseline has");
    return due.bits_per_second().has_value();
  });
  return cables;
}

class Peers {
 public:
  Peers(const Examination& exam, const std::vector<PortRef>& cables) : exam_(exam), fabric_(exam.fabric) {
    for (const PortRef socket : cables) {
      const LinkRate& rate = fabric_.rate_of(socket);
      by_tier_[tier_of(socket)][rate].push_back(socket);
      for (const PortRef end : exam.ends(socket)) {
        const auto model = model_of(end.node);
        if (!model) continue;
        LinkRate& best = best_.try_emplace(*model, rate).first->second;
        if (best.slower_than(rate)) best = rate;
      }
    }
  }

  /// The subnet, since rails may differ, and the tiers of the two ends.
  using Tier = std::pair<unsigned, std::pair<unsigned, unsigned>>;

  [[nodiscard]] const std::map<Tier, ByRate>& tiers() const { return by_tier_; }

  /// An older device at either end, or a switch that runs all its cables of this tier so.
  [[nodiscard]] bool is_as_built(PortRef socket) const {
    const LinkRate& rate = fabric_.rate_of(socket);
    return rate.lanes > 1 && std::ranges::any_of(exam_.ends(socket), [&](PortRef end) {
             const auto model = model_of(end.node);
             return (model && !rate.slower_than(best_.at(*model))) || is_uniform(end.node, socket);
           });
  }

 private:
  using Model = std::pair<std::uint32_t, std::uint32_t>;

  [[nodiscard]] Tier tier_of(PortRef socket) const {
    return {fabric_[socket].subnet,
            std::minmax(exam_.tiers[socket.node], exam_.tiers[fabric_[socket].peer.value_or(socket).node])};
  }

  /// Without a device id, a switch is a model of its own, and nothing is known of an adapter.
  [[nodiscard]] std::optional<Model> model_of(NodeIndex index) const {
    const evidence::Node& node = fabric_.nodes[index];
    if (node.device_id != 0) return Model(node.vendor_id, node.device_id);
    return node.is_switch() ? std::optional(Model(UINT32_MAX, index)) : std::nullopt;
  }

  [[nodiscard]] bool is_uniform(NodeIndex node, PortRef socket) const {
    constexpr unsigned kLeastCables = 3;
    unsigned alike = 0;
    for (PortRef port{node, 1}; fabric_.has(port); ++port.number) {
      const auto& peer = fabric_[port].peer;
      if (!peer || tier_of(port) != tier_of(socket) ||
          fabric_.nodes[peer->node].type == evidence::NodeType::aggregation)
        continue;
      if (fabric_.rate_of(socket).slower_than(fabric_.rate_of(port))) return false;
      ++alike;
    }
    return alike >= kLeastCables;
  }

  const Examination& exam_;
  const evidence::Fabric& fabric_;
  std::map<Tier, ByRate> by_tier_;
  std::map<Model, LinkRate> best_;
};

void judge_tier(Examination& exam, const Peers& peers, const ByRate& tier, const std::vector<PortRef>& open) {
  for (auto group = tier.begin(); group != tier.end(); ++group) {
    const auto& [rate, cables] = *group;
    auto usual = tier.end();
    for (auto other = group; other != tier.end(); ++other) {
      if (rate.slower_than(other->first) &&
          (usual == tier.end() || other->second.size() >= usual->second.size()))
        usual = other;
    }
    if (usual == tier.end()) continue;
    const auto& [due, faster] = *usual;
    std::vector<PortRef> suspects = cables;
    std::erase_if(suspects, [&](PortRef socket) {
      return !std::ranges::binary_search(open, socket) || peers.is_as_built(socket);
    });
    if (suspects.empty()) continue;

    // Nobody builds a fabric of one-lane links beside wider ones.
    const bool lost_lanes = rate.lanes == 1 && due.lanes > 1;
    const bool rare =
        suspects.size() <= 2 ? suspects.size() <= faster.size() : 4 * suspects.size() <= faster.size();
    if (suspects.size() <= kMostSingledOut && (rare || lost_lanes)) {
      for (const PortRef socket : suspects)
        report_degraded(exam, socket, due, Certainty::likely,
                        fmt::format("{} of its tier {}", counted(faster.size(), "cable"),
                                    faster.size() == 1 ? "is" : "are"));
    } else if (lost_lanes || suspects.size() <= faster.size()) {
      report_many(exam, suspects, lost_lanes ? Severity::warning : Severity::info,
                  fmt::format("{} run at {}, beside {} at {}", counted(suspects.size(), "cable"), rate.text(),
                              grouped(faster.size()), due.text()));
    }
  }
}

}  // namespace

void find_degraded_links(Examination& exam) {
  const evidence::Fabric& fabric = exam.fabric;
  std::vector<PortRef> cables = exam.sockets;
  std::uint64_t unknown = 0;
  std::erase_if(cables, [&](PortRef socket) {
    const auto& peer = fabric[socket].peer;
    if (!peer || fabric.nodes[peer->node].type == evidence::NodeType::aggregation) return true;
    if (!fabric.rate_of(socket).bits_per_second()) ++unknown;
    return !fabric.rate_of(socket).bits_per_second();
  });
  if (unknown > 0)
    exam.coverage.skipped.push_back(
        {"link-rates", fmt::format("the width or speed of {} is not known", counted(unknown, "cable"))});

  const Peers peers(exam, cables);
  std::vector<PortRef> open = judge_by_baseline(exam, std::move(cables));
  std::ranges::sort(open);
  for (const auto& [level, tier] : peers.tiers()) judge_tier(exam, peers, tier, open);
}

}  // namespace fabscope::diagnose
