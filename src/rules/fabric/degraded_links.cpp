// Links that run narrower or slower than they should. The measure is the baseline, or else what both ends
// support, or else the other cables of the same tier.
#include <algorithm>
#include <utility>

#include "rules/fabric/rules.h"
#include "rules/fabric/slow_cables.h"

namespace fabscope::rules {
namespace {

using model::LinkRate;

/// By the rate that they have and the one that is due.
class SlowCablesByRate {
 public:
  SlowCablesByRate(Certainty certainty, std::string measure)
      : certainty_(certainty), measure_(std::move(measure)) {}

  void add(PortRef link_end, const LinkRate& rate, const LinkRate& due) {
    groups.try_emplace({rate.text(), due.text()}, SlowCables{{}, due, certainty_, measure_})
        .first->second.cables.push_back(link_end);
  }

  std::map<std::pair<std::string, std::string>, SlowCables> groups;

 private:
  Certainty certainty_;
  std::string measure_;
};

/// Most fabrics have no slow cable, and then nothing is compared.
class LazyPeers {
 public:
  LazyPeers(const Examination& exam, std::vector<PortRef> cables) : exam_(exam), cables_(std::move(cables)) {}

  const Peers& get() { return peers_ ? *peers_ : peers_.emplace(exam_, cables_); }

 private:
  const Examination& exam_;
  std::vector<PortRef> cables_;
  std::optional<Peers> peers_;
};

/// One lane and SDR are where a link ends up when training fails. Nobody builds them beside faster ones.
bool has_fallen_back(const LinkRate& rate, const LinkRate& due) {
  return (rate.lanes == 1 && due.lanes > 1) || (rate.speed == "SDR" && due.speed != "SDR");
}

/// Gives the cables of which the baseline says nothing.
std::vector<PortRef> judge_by_baseline(Examination& exam, LazyPeers& peers, std::vector<PortRef> cables) {
  if (!exam.baseline) return cables;
  const Examination::Baseline& baseline = *exam.baseline;
  const bool vouches = !exam.has_only_own_past();
  SlowCablesByRate slowed(Certainty::confirmed, "the baseline has");
  std::erase_if(cables, [&](PortRef link_end) {
    const auto was = baseline.matching.was(link_end);
    const auto planned = was ? baseline.fabric[*was].peer : std::nullopt;
    if (!was || !planned || baseline.matching.now(*planned) != exam.fabric[link_end].peer) return false;
    const LinkRate& due = baseline.fabric.rate_of(*was);
    const LinkRate& rate = exam.fabric.rate_of(link_end);
    if (rate.slower_than(due)) slowed.add(link_end, rate, due);
    return rate.slower_than(due) || (vouches && due.bits_per_second().has_value());
  });
  for (const auto& [rates, slow] : slowed.groups) warn_of_slow_cables(exam, peers.get(), slow);
  return cables;
}

/// Gives the cables with an end that does not say what it supports.
std::vector<PortRef> judge_by_ports(Examination& exam, LazyPeers& peers, std::vector<PortRef> cables) {
  const std::string measure = "both ends support";
  SlowCablesByRate capped(Certainty::confirmed, measure);
  SlowCablesByRate fallen(Certainty::confirmed, measure);
  SlowCablesByRate odd(Certainty::likely, measure);
  SlowCablesByRate maybe_meant(Certainty::one_of, measure);
  std::erase_if(cables, [&](PortRef link_end) {
    const model::Port& near = exam.fabric[link_end];
    const model::Port& far = exam.fabric[near.peer.value_or(link_end)];
    const auto supported = near.supported.common_with(far.supported).best();
    const auto enabled = near.enabled.common_with(far.enabled).best();
    if (!has_credible_rates(near) || !has_credible_rates(far) || !supported || !enabled) return false;
    const LinkRate& rate = exam.fabric.rate_of(link_end);
    if (!rate.slower_than(*enabled)) {
      if (rate.slower_than(*supported)) capped.add(link_end, rate, *supported);
    } else if (has_fallen_back(rate, *enabled)) {
      fallen.add(link_end, rate, *enabled);
    } else {
      // PortInfo says nothing of the cable's rating. Similar hosts that run faster rule out a slower kind.
      const auto like = peers.get().likeness_of(link_end);
      (like && like->faster == 0 ? maybe_meant : odd).add(link_end, rate, *enabled);
    }
    return true;
  });
  for (const auto& [rates, slow] : fallen.groups) warn_of_slow_cables(exam, peers.get(), slow);
  for (const auto& [rates, slow] : odd.groups) warn_of_slow_cables(exam, peers.get(), slow);
  for (const auto& [rates, slow] : maybe_meant.groups) warn_of_slow_group(exam, slow);
  for (const auto& [rates, slow] : capped.groups)
    note_slow_cables(
        exam, slow,
        "Nothing, if the ports were capped on purpose. Otherwise enable their full width and speed.");
  return cables;
}

/// What the peers of a cable that is slower than its tier say of it.
enum class PeerVerdict : std::uint8_t {
  by_design,
  alone_among_like_hosts,
  odd,      ///< and no host hangs on it, or it fell back
  unclear,  ///< its host has no like, or some of its like share its rate
};

PeerVerdict peer_verdict(const Peers& peers, PortRef link_end, bool fell_back) {
  const auto like = peers.likeness_of(link_end);
  const bool all_share_it = like && like->same_rate > 0 && like->faster == 0;
  if (fell_back) return all_share_it ? PeerVerdict::unclear : PeerVerdict::odd;
  if (all_share_it || peers.is_like_its_switch(link_end) || peers.is_half_of_split_cable(link_end))
    return PeerVerdict::by_design;
  if (!like) return PeerVerdict::odd;
  return like->same_rate == 0 && like->faster > 0 ? PeerVerdict::alone_among_like_hosts
                                                  : PeerVerdict::unclear;
}

std::string cables_are(std::size_t count, std::string_view whose) {
  return fmt::format("{} of {} {}", counted(count, "cable"), whose, count == 1 ? "is" : "are");
}

/// `faster` other cables of the tier run at `due`.
void judge_by_peers(Examination& exam, const Peers& peers, std::vector<PortRef> cables, const LinkRate& due,
                    std::size_t faster) {
  const LinkRate& rate = exam.fabric.rate_of(cables.front());
  const bool fell_back = has_fallen_back(rate, due);
  std::erase_if(cables, [&](PortRef link_end) { return rate.lanes > 1 && peers.has_older_end(link_end); });
  SlowCables odd{{}, due, Certainty::likely, cables_are(faster, "the tier")};
  SlowCables unclear{{}, due, Certainty::one_of, odd.measure};
  SlowCables meant = unclear;
  std::vector<PortRef> alone;
  for (const PortRef link_end : cables) {
    switch (peer_verdict(peers, link_end, fell_back)) {
      case PeerVerdict::by_design: meant.cables.push_back(link_end); break;
      case PeerVerdict::alone_among_like_hosts: alone.push_back(link_end); break;
      case PeerVerdict::odd: odd.cables.push_back(link_end); break;
      case PeerVerdict::unclear: unclear.cables.push_back(link_end); break;
    }
  }
  // Each rail of a host is a family of its own, so one cable can be alone in each.
  if (alone.size() > kMaxSingledOut)
    std::ranges::copy(std::exchange(alone, {}), std::back_inserter(unclear.cables));
  for (const PortRef link_end : alone) {
    const Peers::Likeness like = peers.likeness_of(link_end).value_or(Peers::Likeness{});
    warn_of_slow_cables(
        exam, peers,
        {{link_end}, like.usual_faster, Certainty::likely, cables_are(like.faster, "similar hosts")});
  }
  const std::size_t count = odd.cables.size() + unclear.cables.size();
  const bool rare = count <= kMaxSingledOut && (count <= 2 ? count : 4 * count) <= faster;
  for (const SlowCables* slow : {&odd, &unclear}) {
    if (fell_back || rare) {
      warn_of_slow_cables(exam, peers, *slow);
    } else {
      std::ranges::copy(slow->cables, std::back_inserter(meant.cables));
    }
  }
  if (!meant.cables.empty() && meant.cables.size() <= faster)
    note_slow_cables(
        exam, meant,
        "Nothing, if that is how they were bought. With a --baseline each is judged by its own past.");
}

}  // namespace

void find_degraded_links(Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  std::vector<PortRef> cables = exam.link_ends;
  std::uint64_t unknown = 0;
  std::erase_if(cables, [&](PortRef link_end) {
    const auto& peer = fabric[link_end].peer;
    if (!peer || fabric.nodes[peer->node].type == model::NodeType::aggregation) return true;
    // A plan's speed is what was meant, and says nothing of what the cable does.
    const bool is_planned = !fabric.nodes[link_end.node].guid && !fabric.lid_of(link_end);
    const bool is_unknown = is_planned || !fabric.rate_of(link_end).bits_per_second();
    if (is_unknown) ++unknown;
    return is_unknown;
  });
  if (unknown > 0)
    exam.coverage.skipped.push_back(
        {"link-rates", fmt::format("the width or speed of {} is not known", counted(unknown, "cable"))});

  LazyPeers peers(exam, cables);
  std::vector<PortRef> open = judge_by_ports(exam, peers, judge_by_baseline(exam, peers, std::move(cables)));
  if (open.empty()) return;
  std::ranges::sort(open);
  for (const auto& [level, tier] : peers.get().tiers()) {
    for (const auto& [rate, link_ends] : tier) {
      const auto* usual = Peers::usual_above(tier, rate);
      std::vector<PortRef> unjudged;
      std::ranges::copy_if(link_ends, std::back_inserter(unjudged),
                           [&](PortRef link_end) { return std::ranges::binary_search(open, link_end); });
      if (usual != nullptr && !unjudged.empty())
        judge_by_peers(exam, peers.get(), std::move(unjudged), usual->first, usual->second.size());
    }
  }
}

}  // namespace fabscope::rules
