// Links that run narrower or slower than they should. Every port claims more than its fabric was built for,
// so the measure is the baseline, or else the other cables of the same tier.
#include <algorithm>
#include <utility>

#include "diagnose/fabric/peers.h"
#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

using evidence::LinkRate;

/// More cables than this at one rate have one cause, and are not that many faults.
constexpr std::size_t kMostSingledOut = 10;

/// Cables that all run at one rate, below what is `due`.
struct Laggards {
  std::vector<PortRef> cables;
  LinkRate due;
  Certainty certainty = Certainty::confirmed;
  std::string measure;  ///< who says what is due
};

void observe_rate(const Examination& exam, Finding& finding, PortRef socket, const Laggards& slow) {
  const LinkRate& rate = exam.fabric.rate_of(socket);
  exam.observe(finding, socket,
               fmt::format("{} is {}; {} {}", exam.name(socket), rate.text(), slow.measure, slow.due.text()),
               {{"bits_per_second", rate.bits_per_second().value_or(0)},
                {"expected_bits_per_second", slow.due.bits_per_second().value_or(0)}});
}

void report_one(Examination& exam, PortRef socket, const Laggards& slow) {
  const LinkRate& rate = exam.fabric.rate_of(socket);
  Finding* finding = exam.cause_at(socket);
  if (finding == nullptr) {
    finding = &exam.add_for_cable(Kind::link_degraded, Severity::warning, slow.certainty, socket);
    finding->summary = fmt::format("The link {} runs at {}, and should run at {}", exam.cable_name(socket),
                                   rate.text(), slow.due.text());
    // A plan's "100G" says nothing of the lanes, but a single one is seldom meant.
    finding->action = rate.lanes < (slow.due.lanes == 0 ? 2 : slow.due.lanes)
                          ? "Lanes failed to train. Reseat the cable at both ends, then replace it."
                          : fmt::format(
                                "Check that the cable is rated for {} and that neither port is capped, then "
                                "reseat or replace it.",
                                slow.due.speed);
  }
  observe_rate(exam, *finding, socket, slow);
}

void report_together(Examination& exam, const Laggards& slow, Severity severity,
                     std::string_view where = "") {
  const LinkRate& rate = exam.fabric.rate_of(slow.cables.front());
  const bool is_note = severity == Severity::info;
  Finding& finding = exam.add(Kind::link_degraded, severity, is_note ? Certainty::one_of : slow.certainty,
                              fmt::format("{}/{}", rate.text(), exam.key(slow.cables.front())));
  finding.summary = fmt::format("{}{} run at {}, where {} {}", counted(slow.cables.size(), "cable"), where,
                                rate.text(), slow.measure, slow.due.text());
  finding.action =
      is_note ? "Nothing, if that is how they were bought. With a --baseline each is judged by its own past."
              : "So many have one cause: look for a width or speed limit in the subnet manager's or the "
                "switch's settings.";
  for (const PortRef socket : slow.cables) {
    exam.blame_cable(finding, socket);
    observe_rate(exam, finding, socket, slow);
    if (!is_note) exam.explain(finding, socket);
  }
  if (!is_note) exam.count_pairs(finding, slow.cables);
}

/// One finding for each cable, unless they are many or are all that one switch has of their tier.
void report_faulty(Examination& exam, const Peers& peers, const Laggards& slow) {
  if (slow.cables.size() > kMostSingledOut) return report_together(exam, slow, Severity::warning);
  for (const PortRef end : exam.ends(slow.cables.front())) {
    const auto is_on_it = [&](PortRef socket) {
      return std::ranges::count(exam.ends(socket), end.node, &PortRef::node) > 0 &&
             peers.is_like_its_switch(socket);
    };
    if (slow.cables.size() > 1 && std::ranges::all_of(slow.cables, is_on_it))
      return report_together(exam, slow, Severity::warning, " of " + exam.name({end.node, 0}));
  }
  for (const PortRef socket : slow.cables) report_one(exam, socket, slow);
}

/// Gives the cables of which the baseline says nothing.
std::vector<PortRef> judge_by_baseline(Examination& exam, const Peers& peers, std::vector<PortRef> cables) {
  if (!exam.baseline) return cables;
  const Examination::Baseline& baseline = *exam.baseline;
  std::map<std::pair<std::string, std::string>, Laggards> by_change;
  std::erase_if(cables, [&](PortRef socket) {
    const auto was = baseline.matching.was(socket);
    const auto planned = was ? baseline.fabric[*was].peer : std::nullopt;
    if (!was || !planned || baseline.matching.now(*planned) != exam.fabric[socket].peer) return false;
    const LinkRate& due = baseline.fabric.rate_of(*was);
    if (const LinkRate& rate = exam.fabric.rate_of(socket); rate.slower_than(due)) {
      by_change
          .try_emplace({rate.text(), due.text()}, Laggards{{}, due, Certainty::confirmed, "the baseline has"})
          .first->second.cables.push_back(socket);
    }
    return due.bits_per_second().has_value();
  });
  for (const auto& [change, slow] : by_change) report_faulty(exam, peers, slow);
  return cables;
}

/// `faster` other cables of the tier run at `due`.
void judge_by_peers(Examination& exam, const Peers& peers, std::vector<PortRef> cables, const LinkRate& due,
                    std::size_t faster) {
  const LinkRate& rate = exam.fabric.rate_of(cables.front());
  // One lane and SDR are where a link ends up when training fails. Nobody builds them beside faster ones.
  const bool fell_back = (rate.lanes == 1 && due.lanes > 1) || (rate.speed == "SDR" && due.speed != "SDR");
  std::erase_if(cables, [&](PortRef socket) { return rate.lanes > 1 && peers.has_older_end(socket); });
  Laggards odd{{},
               due,
               Certainty::likely,
               fmt::format("{} of the tier {}", counted(faster, "cable"), faster == 1 ? "is" : "are")};
  Laggards meant = odd;
  for (const PortRef socket : cables)
    (fell_back || !peers.is_like_its_switch(socket) ? odd : meant).cables.push_back(socket);

  const std::size_t count = odd.cables.size();
  const bool rare = count <= kMostSingledOut && (count <= 2 ? count : 4 * count) <= faster;
  if (!fell_back && !rare) std::ranges::copy(std::exchange(odd.cables, {}), std::back_inserter(meant.cables));
  if (!odd.cables.empty()) report_faulty(exam, peers, odd);
  if (!meant.cables.empty() && meant.cables.size() <= faster) report_together(exam, meant, Severity::info);
}

}  // namespace

void find_degraded_links(Examination& exam) {
  const evidence::Fabric& fabric = exam.fabric;
  std::vector<PortRef> cables = exam.sockets;
  std::uint64_t unknown = 0;
  std::erase_if(cables, [&](PortRef socket) {
    const auto& peer = fabric[socket].peer;
    if (!peer || fabric.nodes[peer->node].type == evidence::NodeType::aggregation) return true;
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
  std::vector<PortRef> open = judge_by_baseline(exam, peers, std::move(cables));
  std::ranges::sort(open);
  for (const auto& [level, tier] : peers.tiers()) {
    for (const auto& [rate, sockets] : tier) {
      const Peers::ByRate::value_type* usual = nullptr;
      for (const auto& other : tier) {
        if (rate.slower_than(other.first) &&
            (usual == nullptr || other.second.size() >= usual->second.size()))
          usual = &other;
      }
      std::vector<PortRef> unjudged;
      std::ranges::copy_if(sockets, std::back_inserter(unjudged),
                           [&](PortRef socket) { return std::ranges::binary_search(open, socket); });
      if (usual != nullptr && !unjudged.empty())
        judge_by_peers(exam, peers, std::move(unjudged), usual->first, usual->second.size());
    }
  }
}

}  // namespace fabscope::diagnose
