// From the roots of back-pressure to findings, one for each cause.
#include "rules/fabric/back_pressure.h"

namespace fabscope::rules {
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

Fault fault_of(const Examination& exam, const Bottleneck& at, Holdup holdup) {
  if (holdup == Holdup::none) return Fault::port_discards;
  if (holdup == Holdup::next_switch) return Fault::stalled_trunk;
  if (holdup == Holdup::slow_host) return Fault::slow_receiver;
  return exam.fabric.nodes[far_end(exam, at.root).node].is_switch() ? Fault::full_trunk
                                                                    : Fault::full_host_link;
}

void observe_bottleneck(const Examination& exam, Symptom& symptom, const Bottleneck& at) {
  const BackPressure& pressure = *at.pressure;
  if (!pressure.is_troubled(at.root) && pressure.use_of(at.root) > 0)
    exam.observe_counters(
        symptom, at.root,
        fmt::format("{} sent at {} of its rate", exam.name(at.root), percent(pressure.use_of(at.root))),
        {{"utilisation", pressure.use_of(at.root)}});
  for (const auto& entry : exam.fabric.latest.at(at.root).entries()) {
    const model::CounterInfo& info = info_of(entry.counter);
    if (info.role == Role::wait_ticks || info.role == Role::discards) symptom.counters.emplace(info.key);
  }
  std::vector<PortRef> ports = at.troubled;
  std::ranges::sort(ports, std::greater(),
                    [&](PortRef port) { return std::pair(port == at.root, pressure.waiting(port).ticks); });
  for (const PortRef port : ports) {
    const Waiting seen = pressure.waiting(port);
    symptom.held_up.push_back(named_port(exam.fabric, port));
    // A lossless fabric that only makes packets wait loses none.
    if (seen.discards > 0) symptom.also = {Fault::discarding};
    std::vector<std::string> deeds;
    if (seen.ticks > 0 || seen.discards == 0) deeds.push_back("waited " + counted(seen.ticks, "tick"));
    if (seen.discards > 0) deeds.push_back("discarded " + counted(seen.discards, "packet"));
    exam.observe_counters(
        symptom, port,
        fmt::format("{}{} {} in {}", exam.name(port),
                    port == at.root && symptom.fault != Fault::stalled_trunk ? "" : ", a victim,",
                    listed(deeds), readable(seen.span)),
        {{"port_xmit_wait_rise", seen.ticks},
         {"port_xmit_discards_rise", seen.discards},
         {"wait_share", seen.wait_share()},
         {"interval_seconds", in_seconds(seen.span)}});
  }
}

void word_bottlenecks(const Examination& exam, Symptom& symptom, Holdup holdup, Symptom::Members members) {
  std::size_t victims = 0;
  std::vector<std::string> roots;
  std::set<std::string> distinct;
  for (const Symptom* at : members) {
    victims += at->amount;
    roots.push_back(exam.name(at->port));
    distinct.insert(receiver_of(exam, at->port));
  }
  const std::string receivers = listed({distinct.begin(), distinct.end()});
  const bool is_one = members.size() == 1;
  const char* const s = is_one ? "s" : "";
  const std::string spread = victims == 0
                                 ? ""
                                 : fmt::format(", and hold{} up {} behind {}", s,
                                               counted(victims, "more port"), is_one ? "it" : "them");
  const std::string full_links = is_one ? fmt::format("The link from {} to {} is full", roots.front(),
                                                      exam.name(far_end(exam, members.front()->port)))
                                        : fmt::format("The links from {} are full", listed(roots));
  switch (holdup) {
    case Holdup::hidden:
      symptom.summary = fmt::format(
          "Back-pressure leads to {}, where the wait counter is saturated{}: the cause is {} or lies beyond",
          listed(roots), spread, receivers);
      symptom.action = "Reset that counter, as the counter-saturated finding says, and check again.";
      return;
    case Holdup::full_trunk:
      symptom.summary = full_links + spread;
      symptom.action = "Too many flows share a cable. Spread the routes, or place the job on fewer switches.";
      return;
    case Holdup::full_uplinks:
      symptom.summary = fmt::format(
          "The fabric carries all that it can: {} wait for links between switches, of which none has room to "
          "spare",
          counted(victims, "port"));
      symptom.action = "Nothing is broken. A job that needs more can be placed on fewer switches.";
      return;
    case Holdup::full_host_link:
      symptom.summary = full_links + spread;
      symptom.action = fmt::format(
          "Many hosts are sending to {} at once. Spread the load, or turn congestion control on.", receivers);
      return;
    case Holdup::slow_host:
      symptom.summary = fmt::format("{} take{} packets more slowly than they come{}", receivers,
                                    distinct.size() == 1 ? "s" : "", spread);
      symptom.action = fmt::format(
          "Run 'fabscope check --local' on {}: look for a narrow PCIe link, busy memory or a stuck driver.",
          distinct.size() == 1 ? "that host" : "some of those hosts");
      return;
    case Holdup::next_switch:
      symptom.summary =
          fmt::format("{} wait{} for {}{}: traffic meets there in bursts, or the switch is slow",
                      listed(roots), s, receivers, spread);
      symptom.action =
          "Check again with a shorter --interval while the job runs, to see which of that switch's ports "
          "fills.";
      return;
    case Holdup::none:
      symptom.summary = fmt::format("{} discard{} packets without having waited, so this is not congestion",
                                    listed(roots), s);
      symptom.action =
          "Look for packets above the link's MTU, or on a virtual lane that is not in use. 'perfquery -D' "
          "gives the port's reasons, if it keeps them.";
      return;
  }
}

/// The host or switch that bottlenecks with one cause share.
std::string place_of(const Examination& exam, Holdup holdup, PortRef root) {
  if (holdup == Holdup::full_uplinks) return {};
  const bool is_at_sender = holdup == Holdup::full_trunk || holdup == Holdup::none;
  return is_at_sender ? exam.fabric.nodes[root.node].name : receiver_of(exam, root);
}

void finish_bottlenecks(const Examination& exam, Symptom& finding, Holdup holdup, Symptom::Members members) {
  // One cable may be full in both directions.
  std::set<PortRef> cables;
  finding.cables.clear();
  for (const Symptom* member : members) {
    if (cables.insert(exam.fabric.first_end(member->port)).second)
      finding.cables.push_back(member->cables.front());
  }
  exam.count_pairs(finding, std::vector(cables.begin(), cables.end()));
  word_bottlenecks(exam, finding, holdup, members);
}

Symptom& report_bottleneck(Examination& exam, const Bottleneck& at, Holdup holdup, bool is_ordinary) {
  const bool is_open = holdup == Holdup::hidden || holdup == Holdup::next_switch || holdup == Holdup::none;
  Symptom& symptom =
      exam.add_for_cable(holdup == Holdup::none ? Kind::packet_loss : Kind::congestion,
                         fault_of(exam, at, holdup), is_ordinary ? Severity::info : Severity::warning,
                         is_open ? Certainty::one_of : Certainty::likely, at.root);
  symptom.may_lie_elsewhere = symptom.explains_as_note = true;
  symptom.amount = at.troubled.size() - static_cast<std::size_t>(std::ranges::count(at.troubled, at.root));
  symptom.finish = [&exam, holdup](Symptom& finding, Symptom::Members members) {
    finish_bottlenecks(exam, finding, holdup, members);
  };
  observe_bottleneck(exam, symptom, at);
  if (holdup != Holdup::next_switch) return symptom;
  // A slower link beyond that switch need not look full.
  symptom.placing = Placing::one_of;
  symptom.subjects = {named_port(exam.fabric, at.root)};
  for (const PortRef exit : at.pressure->exits_after(at.root)) {
    if (exam.fabric.rate_of(exit).slower_than(exam.fabric.rate_of(at.root)))
      symptom.subjects.push_back(named_port(exam.fabric, exit));
  }
  return symptom;
}

}  // namespace

std::vector<Symptom*> report_bottlenecks(Examination& exam, std::span<const Bottleneck> bottlenecks) {
  constexpr std::size_t kMaxSingledOut = 4;
  std::vector<Holdup> holdups;
  std::map<Holdup, std::set<std::string>> places;
  std::set<Holdup> with_discards;
  for (const Bottleneck& at : bottlenecks) {
    const Holdup holdup = holdups.emplace_back(holdup_of(exam, at));
    places[holdup].insert(place_of(exam, holdup, at.root));
    if (std::ranges::any_of(at.troubled, [&](PortRef port) {
          return at.pressure->waiting(port).discards_many(exam.thresholds);
        }))
      with_discards.insert(holdup);
  }
  // A range's stretches are grouped apart from the last sweeps.
  const std::size_t batch = exam.symptoms.size();
  std::vector<Symptom*> symptoms;
  for (const Bottleneck& at : bottlenecks) {
    const Holdup holdup = holdups[symptoms.size()];
    const bool are_many = places[holdup].size() > kMaxSingledOut;
    // Any large job fills a tree's uplinks, and sends in bursts that meet at many switches.
    const bool is_ordinary = !with_discards.contains(holdup) &&
                             (holdup == Holdup::full_uplinks || (holdup == Holdup::next_switch && are_many));
    symptoms.push_back(&report_bottleneck(exam, at, holdup, is_ordinary));
    symptoms.back()->group = fmt::format("bottlenecks {} {} {}", batch, static_cast<int>(holdup),
                                         are_many ? "" : place_of(exam, holdup, at.root));
  }
  return symptoms;
}

}  // namespace fabscope::rules
