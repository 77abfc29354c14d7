// Links that run narrower or slower than they should. The measure is the baseline, or else what both ends
// support, or else the other cables of the same tier.
#include <algorithm>
#include <utility>

#include "diagnose/fabric/rules.h"
#include "diagnose/fabric/slow_cables.h"

namespace fabscope::diagnose {
namespace {

using model::LinkRate;

/// By the rate that they have and the one that is due.
class SlowCablesByRate {
 public:
  SlowCablesByRate(Certainty certainty, std::string measure)
      : certainty_(certainty), measure_(std::move(measure)) {}

  void add(PortRef socket, const LinkRate& rate, const LinkRate& due) {
    groups.try_emplace({rate.text(), due.text()}, SlowCables{{}, due, certainty_, measure_})
        .first->second.cables.push_back(socket);
  }

  std::map<std::pair<std::string, std::string>, SlowCables> groups;

 private:
  Certainty certainty_;
  std::string measure_;
};

/// One lane and SDR are where a link ends up when training fails. Nobody builds them beside faster ones.
bool has_fallen_back(const LinkRate& rate, const LinkRate& due) {
  return (rate.lanes == 1 && due.lanes > 1) || (rate.speed == "SDR" && due.speed != "SDR");
}

/// Whether the baseline is only how this watch or recording began. It shows a link that has slowed since, and
/// does not vouch for one that was slow all along.
bool is_start_of_watch(const Examination& exam, const model::Fabric& baseline) {
  const model::Subnet& then = baseline.subnets.front();
  if (then.is_earlier_view) return true;
  const auto is_seen_again = [&](const model::Subnet& now) {
    return now.source == then.source && now.seen_at != then.seen_at;
  };
  if (exam.past.empty()) return std::ranges::any_of(exam.fabric.subnets, is_seen_again);
  return std::ranges::none_of(exam.past.histories(), &model::History::has_given_baseline);
}

/// Gives the cables of which the baseline says nothing.
std::vector<PortRef> judge_by_baseline(Examination& exam, const Peers& peers, std::vector<PortRef> cables) {
  if (!exam.baseline) return cables;
  const Examination::Baseline& baseline = *exam.baseline;
  const bool vouches = !is_start_of_watch(exam, baseline.fabric);
  SlowCablesByRate slowed(Certainty::confirmed, "the baseline has");
  std::erase_if(cables, [&](PortRef socket) {
    const auto was = baseline.matching.was(socket);
    const auto planned = was ? baseline.fabric[*was].peer : std::nullopt;
    if (!was || !planned || baseline.matching.now(*planned) != exam.fabric[socket].peer) return false;
    const LinkRate& due = baseline.fabric.rate_of(*was);
    const LinkRate& rate = exam.fabric.rate_of(socket);
    if (rate.slower_than(due)) slowed.add(socket, rate, due);
    return rate.slower_than(due) || (vouches && due.bits_per_second().has_value());
  });
  for (const auto& [rates, slow] : slowed.groups) warn_of_slow_cables(exam, peers, slow);
  return cables;
}

/// Gives the cables with an end that does not say what it supports.
std::vector<PortRef> judge_by_ports(Examination& exam, const Peers& peers, std::vector<PortRef> cables) {
  const std::string measure = "both ends support";
  SlowCablesByRate capped(Certainty::confirmed, measure);
  SlowCablesByRate fallen(Certainty::confirmed, measure);
  SlowCablesByRate odd(Certainty::likely, measure);
  SlowCablesByRate maybe_meant(Certainty::one_of, measure);
  std::erase_if(cables, [&](PortRef socket) {
    const model::Port& near = exam.fabric[socket];
    const model::Port& far = exam.fabric[near.peer.value_or(socket)];
    const auto supported = near.supported.common_with(far.supported).best();
    const auto enabled = near.enabled.common_with(far.enabled).best();
    if (!has_credible_rates(near) || !has_credible_rates(far) || !supported || !enabled) return false;
    const LinkRate& rate = exam.fabric.rate_of(socket);
    if (!rate.slower_than(*enabled)) {
      if (rate.slower_than(*supported)) capped.add(socket, rate, *supported);
    } else if (has_fallen_back(rate, *enabled)) {
      fallen.add(socket, rate, *enabled);
    } else {
      // PortInfo says nothing of the cable's rating. Like hosts that run faster rule out a slower kind.
      const auto like = peers.likeness_of(socket);
      (like && like->faster == 0 ? maybe_meant : odd).add(socket, rate, *enabled);
    }
    return true;
  });
  for (const auto& [rates, slow] : fallen.groups) warn_of_slow_cables(exam, peers, slow);
  for (const auto& [rates, slow] : odd.groups) warn_of_slow_cables(exam, peers, slow);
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

PeerVerdict peer_verdict(const Peers& peers, PortRef socket, bool fell_back) {
  const auto like = peers.likeness_of(socket);
  const bool all_share_it = like && like->same_rate > 0 && like->faster == 0;
  if (fell_back) return all_share_it ? PeerVerdict::unclear : PeerVerdict::odd;
  if (all_share_it || peers.is_like_its_switch(socket) || peers.is_half_of_split_cable(socket))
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
  std::erase_if(cables, [&](PortRef socket) { return rate.lanes > 1 && peers.has_older_end(socket); });
  SlowCables odd{{}, due, Certainty::likely, cables_are(faster, "the tier")};
  SlowCables unclear{{}, due, Certainty::one_of, odd.measure};
  SlowCables meant = unclear;
  std::vector<PortRef> alone;
  for (const PortRef socket : cables) {
    switch (peer_verdict(peers, socket, fell_back)) {
      case PeerVerdict::by_design: meant.cables.push_back(socket); break;
      case PeerVerdict::alone_among_like_hosts: alone.push_back(socket); break;
      case PeerVerdict::odd: odd.cables.push_back(socket); break;
      case PeerVerdict::unclear: unclear.cables.push_back(socket); break;
    }
  }
  // Each rail of a host is a family of its own, so one cable can be alone in each.
  if (alone.size() > kMaxSingledOut)
    std::ranges::copy(std::exchange(alone, {}), std::back_inserter(unclear.cables));
  for (const PortRef socket : alone) {
    const Peers::Likeness like = peers.likeness_of(socket).value_or(Peers::Likeness{});
    warn_of_slow_cables(
        exam, peers, {{socket}, like.usual_faster, Certainty::likely, cables_are(like.faster, "like hosts")});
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
  std::erase_if(cables, [&](PortRef socket) {
    const auto& peer = fabric[socket].peer;
    if (!peer || fabric.nodes[peer->node].type == model::NodeType::aggregation) return true;
    // A plan's speed is what was meant, and says nothing of what the cable does.
    const bool is_planned = !fabric.nodes[socket.node].guid && !fabric.lid_of(socket);
    const bool is_unknown = is_planned || !fabric.rate_of(socket).bits_per_second();
    if (is_unknown) ++unknown;
    return is_unknown;
  });
  if (unknown > 0)
    exam.coverage.skipped.push_back(
        {"link-rates", fmt::format("the width or speed of {} is not known", counted(unknown, "cable"))});

  const Peers peers(exam, cables);
  std::vector<PortRef> open = judge_by_ports(exam, peers, judge_by_baseline(exam, peers, std::move(cables)));
  std::ranges::sort(open);
  for (const auto& [level, tier] : peers.tiers()) {
    for (const auto& [rate, link_ends] : tier) {
      const auto* usual = Peers::usual_above(tier, rate);
      std::vector<PortRef> unjudged;
      std::ranges::copy_if(link_ends, std::back_inserter(unjudged),
                           [&](PortRef socket) { return std::ranges::binary_search(open, socket); });
      if (usual != nullptr && !unjudged.empty())
        judge_by_peers(exam, peers, std::move(unjudged), usual->first, usual->second.size());
    }
  }
}

}  // namespace fabscope::diagnose
