// From the roots of back-pressure to findings, one for each cause.
#include "diagnose/fabric/back_pressure.h"

namespace fabscope::diagnose {
namespace {

/// What holds a root up, as far as the counters show.
enum class Holdup : std::uint8_t {
  /// Its wait counter is saturated.
  hidden,
  full_trunk,
  /// It is full, and so are the links that could take some of its load.
  full_uplinks,
  full_host_link,
  slow_host,
  /// It waits for a switch, none of whose ports shows why.
  next_switch,
  /// Nothing does: it discards without waiting.
  none,
};

using Members = std::vector<const Bottleneck*>;

PortRef far_end(const Examination& exam, PortRef port) { return exam.fabric[port].peer.value_or(port); }

std::string receiver_of(const Examination& exam, PortRef port) {
  const model::Node& node = exam.fabric.nodes[far_end(exam, port).node];
  return node.host.value_or(node.name);
}

/// Of the links between the same two tiers, at either end's switch.
bool are_its_siblings_busy(const Examination& exam, const Bottleneck& at) {
  constexpr double kBusy = 0.6;
  const PortRef far = far_end(exam, at.root);
  const bool descends = exam.tiers[far.node] < exam.tiers[at.root.node];
  const NodeIndex lower = descends ? far.node : at.root.node;
  const unsigned upper_tier = exam.tiers[descends ? at.root.node : far.node];
  unsigned links = 0;
  unsigned busy = 0;
  for (PortRef port{lower, 1}; exam.fabric.has(port); ++port.number) {
    const auto& peer = exam.fabric[port].peer;
    if (!peer || exam.tiers[peer->node] != upper_tier) continue;
    ++links;
    busy += at.pressure->use_of(descends ? *peer : port) >= kBusy ? 1U : 0U;
  }
  return links >= 2 && 4 * busy >= 3 * links;
}

Holdup holdup_of(const Examination& exam, const Bottleneck& at) {
  const bool to_switch = exam.fabric.nodes[far_end(exam, at.root).node].is_switch();
  if (at.pressure->is_stalled(at.root)) return to_switch ? Holdup::next_switch : Holdup::slow_host;
  if (at.troubled == std::vector{at.root}) return Holdup::none;
  if (at.pressure->has_saturated_waits(at.root)) return Holdup::hidden;
  if (!to_switch) return Holdup::full_host_link;
  return are_its_siblings_busy(exam, at) ? Holdup::full_uplinks : Holdup::full_trunk;
}

/// Null unless a finding about the root's cable accounts for it.
Finding* cause_of_holdup(const Examination& exam, const Bottleneck& at) {
  Finding* finding = exam.cause_at(at.root);
  if (finding == nullptr || !at.pressure->is_stalled(at.root)) return finding;
  // Neither a trickle of errors nor a slow cable to a host makes its own port wait.
  const bool at_host = !exam.fabric.nodes[far_end(exam, at.root).node].is_switch();
  const bool is_beside_the_point =
      (finding->kind == Kind::link_errors && finding->severity != Severity::critical) ||
      (finding->kind == Kind::link_degraded && at_host);
  return is_beside_the_point ? nullptr : finding;
}

void observe_bottleneck(const Examination& exam, Finding& finding, const Bottleneck& at) {
  const BackPressure& pressure = *at.pressure;
  if (!pressure.is_troubled(at.root) && pressure.use_of(at.root) > 0)
    exam.observe(
        finding, at.root,
        fmt::format("{} sent at {} of its rate", exam.name(at.root), percent(pressure.use_of(at.root))),
        {{"utilisation", pressure.use_of(at.root)}});
  std::vector<PortRef> ports = at.troubled;
  std::ranges::sort(ports, std::greater(),
                    [&](PortRef port) { return std::pair(port == at.root, pressure.waiting(port).ticks); });
  for (const PortRef port : ports) {
    const Waiting seen = pressure.waiting(port);
    std::vector<std::string> deeds;
    if (seen.ticks > 0 || seen.discards == 0) deeds.push_back("waited " + counted(seen.ticks, "tick"));
    if (seen.discards > 0) deeds.push_back("discarded " + counted(seen.discards, "packet"));
    exam.observe(finding, port,
                 fmt::format("{}{} {} in {}", exam.name(port), port == at.root ? "" : ", a victim,",
                             listed(deeds), readable(seen.span)),
                 {{"port_xmit_wait_rise", seen.ticks},
                  {"port_xmit_discards_rise", seen.discards},
                  {"wait_share", seen.wait_share()},
                  {"interval_seconds", in_seconds(seen.span)}});
  }
}

void word_bottlenecks(const Examination& exam, Finding& finding, Holdup holdup, const Members& members) {
  std::size_t victims = 0;
  std::vector<std::string> roots;
  std::set<std::string> distinct;
  for (const Bottleneck* at : members) {
    victims += at->troubled.size() - static_cast<std::size_t>(std::ranges::count(at->troubled, at->root));
    roots.push_back(exam.name(at->root));
    distinct.insert(receiver_of(exam, at->root));
  }
  const std::string receivers = listed({distinct.begin(), distinct.end()});
  const bool is_one = members.size() == 1;
  const char* const s = is_one ? "s" : "";
  const std::string spread = victims == 0
                                 ? ""
                                 : fmt::format(", and hold{} up {} behind {}", s,
                                               counted(victims, "more port"), is_one ? "it" : "them");
  const std::string full_links = is_one ? fmt::format("The link from {} to {} is full", roots.front(),
                                                      exam.name(far_end(exam, members.front()->root)))
                                        : fmt::format("The links from {} are full", listed(roots));
  switch (holdup) {
    case Holdup::hidden:
      finding.summary = fmt::format(
          "Back-pressure leads to {}, where the wait counter is saturated{}: the cause is {} or lies beyond",
          listed(roots), spread, receivers);
      finding.action = "Reset that counter, as the counter-saturated finding says, and check again.";
      return;
    case Holdup::full_trunk:
      finding.summary = full_links + spread;
      finding.action = "Too many flows share a cable. Spread the routes, or place the job on fewer switches.";
      return;
    case Holdup::full_uplinks:
      finding.summary = fmt::format(
          "The fabric carries all that it can: {} wait for links between switches, of which none has room to "
          "spare",
          counted(victims, "port"));
      finding.action = "Nothing is broken. A job that needs more can be placed on fewer switches.";
      return;
    case Holdup::full_host_link:
      finding.summary = full_links + spread;
      finding.action = fmt::format(
          "Many hosts are sending to {} at once. Spread the load, or turn congestion control on.", receivers);
      return;
    case Holdup::slow_host:
      finding.summary = fmt::format("{} take{} packets more slowly than they come{}", receivers,
                                    distinct.size() == 1 ? "s" : "", spread);
      finding.action = fmt::format(
          "Run 'fabscope check --local' on {}: look for a narrow PCIe link, busy memory or a stuck driver.",
          distinct.size() == 1 ? "that host" : "some of those hosts");
      return;
    case Holdup::next_switch:
      finding.summary =
          fmt::format("{} wait{} for {}{}: traffic meets there in bursts, or the switch is slow",
                      listed(roots), s, receivers, spread);
      finding.action =
          "Check again with a shorter --interval while the job runs, to see which of that switch's ports "
          "fills.";
      return;
    case Holdup::none:
      finding.summary = fmt::format("{} discard{} packets without having waited, so this is not congestion",
                                    listed(roots), s);
      finding.action =
          "Look for packets above the link's MTU, or on a virtual lane that is not in use. 'perfquery -D' "
          "gives the port's reasons, if it keeps them.";
      return;
  }
}

Finding& report_alike(Examination& exam, Holdup holdup, const Members& members) {
  constexpr std::size_t kMaxPlacesOfOneFault = 4;
  std::set<NodeIndex> receivers;
  bool discards = false;
  std::vector<PortRef> roots;
  for (const Bottleneck* at : members) {
    roots.push_back(at->root);
    receivers.insert(far_end(exam, at->root).node);
    for (const PortRef port : at->troubled)
      discards = discards || at->pressure->waiting(port).discards_many(exam.thresholds);
  }
  // Any large job fills a tree's uplinks, and sends in bursts that meet at many switches.
  const bool is_ordinary =
      !discards && (holdup == Holdup::full_uplinks ||
                    (holdup == Holdup::next_switch && receivers.size() > kMaxPlacesOfOneFault));
  const bool is_open = holdup == Holdup::hidden || holdup == Holdup::next_switch || holdup == Holdup::none;
  Finding& finding = exam.add_for_cable(holdup == Holdup::none ? Kind::packet_loss : Kind::congestion,
                                        is_ordinary ? Severity::info : Severity::warning,
                                        is_open ? Certainty::one_of : Certainty::likely, roots.front());
  finding.may_lie_elsewhere = true;
  for (const PortRef root : std::span(roots).subspan(1)) {
    if (exam.cause_at(root) != &finding) exam.blame_cable(finding, root);
    exam.explain(finding, root);
  }
  if (roots.size() > 1) {
    finding.host_pairs.reset();
    exam.count_pairs(finding, roots);
  }
  word_bottlenecks(exam, finding, holdup, members);
  return finding;
}

/// The host or switch that bottlenecks with one cause share.
std::string place_of(const Examination& exam, Holdup holdup, PortRef root) {
  if (holdup == Holdup::full_uplinks) return {};
  const bool is_at_sender = holdup == Holdup::full_trunk || holdup == Holdup::none;
  return is_at_sender ? exam.fabric.nodes[root.node].name : receiver_of(exam, root);
}

}  // namespace

std::vector<std::pair<Finding*, std::size_t>> report_bottlenecks(Examination& exam,
                                                                 std::span<const Bottleneck> bottlenecks) {
  constexpr std::size_t kMaxSingledOut = 4;
  std::vector<Holdup> holdups;
  std::map<Holdup, std::map<std::string, Members>> groups;
  for (const Bottleneck& at : bottlenecks) {
    const Holdup holdup = holdups.emplace_back(holdup_of(exam, at));
    if (cause_of_holdup(exam, at) == nullptr) groups[holdup][place_of(exam, holdup, at.root)].push_back(&at);
  }
  for (auto& [holdup, by_place] : groups) {
    if (by_place.size() <= kMaxSingledOut) continue;
    Members all;
    for (const auto& [place, members] : by_place) all.insert(all.end(), members.begin(), members.end());
    std::ranges::sort(all);
    by_place = {{"", std::move(all)}};
  }
  std::vector<std::pair<Finding*, std::size_t>> reported;
  std::map<const Bottleneck*, Finding*> findings;
  for (std::size_t index = 0; index < bottlenecks.size(); ++index) {
    const Bottleneck& at = bottlenecks[index];
    // The first to be reported explains its cable in both directions.
    Finding* finding = findings.contains(&at) ? findings[&at] : cause_of_holdup(exam, at);
    if (finding == nullptr) {
      auto& by_place = groups[holdups[index]];
      Members members =
          std::move(by_place[by_place.contains("") ? "" : place_of(exam, holdups[index], at.root)]);
      std::erase_if(members,
                    [&](const Bottleneck* member) { return cause_of_holdup(exam, *member) != nullptr; });
      finding = &report_alike(exam, holdups[index], members);
      for (const Bottleneck* member : members) findings[member] = finding;
      reported.emplace_back(finding, index);
    }
    observe_bottleneck(exam, *finding, at);
  }
  return reported;
}

}  // namespace fabscope::diagnose
