#include "mgmt/ib/sweeper.h"

#include "wire/pma.h"

namespace fabscope::mgmt {
namespace {

using evidence::Counter;
using evidence::PortCounters;

/// After this many, the rest of a node's ports are not asked.
constexpr unsigned kMostFailuresInARow = 3;
constexpr unsigned kPasses = 3;

struct Place {
  Counter counter;
  std::string_view field;
};

constexpr auto kErrorPlaces = std::to_array<Place>({
    {Counter::symbol_errors, "symbolerrorcounter"},
    {Counter::link_recoveries, "linkerrorrecoverycounter"},
    {Counter::link_downs, "linkdownedcounter"},
    {Counter::rcv_errors, "portrcverrors"},
    {Counter::rcv_remote_errors, "portrcvremotephysicalerrors"},
    {Counter::rcv_relay_errors, "portrcvswitchrelayerrors"},
    {Counter::xmit_discards, "portxmitdiscards"},
    {Counter::xmit_constraint_errors, "portxmitconstrainterrors"},
    {Counter::rcv_constraint_errors, "portrcvconstrainterrors"},
    {Counter::link_integrity_errors, "locallinkintegrityerrors"},
    {Counter::buffer_overruns, "excessivebufferoverrunerrors"},
    {Counter::vl15_dropped, "vl15dropped"},
});
constexpr auto kWaitPlaces = std::to_array<Place>({{Counter::xmit_wait, "portxmitwait"}});
constexpr auto kTrafficPlaces = std::to_array<Place>({
    {Counter::xmit_bytes, "portxmitdata"},
    {Counter::rcv_bytes, "portrcvdata"},
    {Counter::xmit_packets, "portxmitpkts"},
    {Counter::rcv_packets, "portrcvpkts"},
});

template <const wire::Layout& Layout, const auto& Places>
void copy_counters(Bytes data, PortCounters& counters) {
  static constexpr auto kFields = [] {
    std::array<wire::Field, Places.size()> fields;
    std::ranges::transform(Places, fields.begin(), [](const Place& place) { return Layout[place.field]; });
    return fields;
  }();
  for (std::size_t index = 0; index < Places.size(); ++index) {
    const Counter counter = Places[index].counter;
    const std::uint64_t value = wire::read_number(kFields[index], Layout.order, data);
    const bool counts_words = counter == Counter::xmit_bytes || counter == Counter::rcv_bytes;
    counters.set(counter, counts_words ? value * 4 : value,
                 value == UINT64_MAX >> (64 - kFields[index].width));
  }
}

/// Reed-Solomon FEC counts blocks for the whole port and Fire-code FEC for each lane. What the other uses is
/// zero, but for the lanes' corrections.
void copy_fec(Bytes data, PortCounters& counters) {
  const auto total = [&](std::string_view name) {
    const wire::Field& field = wire::kExtendedSpeedsCounters[name];
    std::pair<std::uint64_t, bool> sum;
    for (unsigned lane = 0; lane < field.count; ++lane) {
      const std::uint64_t value = wire::read_number(field, std::endian::big, data, lane);
      sum = {sum.first + value, sum.second || value == UINT32_MAX};
    }
    return sum;
  };
  const auto set = [&](Counter counter, std::string_view of_port, std::string_view of_lanes) {
    const auto [value, saturated] = total(total(of_port).first != 0 ? of_port : of_lanes);
    counters.set(counter, value, saturated);
  };
  set(Counter::fec_corrected, "portfeccorrectableblocks", "feccorrectable");
  set(Counter::fec_uncorrectable, "portfecuncorrectableblocks", "fecuncorrectable");
}

}  // namespace

Sweeper::Sweeper(Engine& engine, evidence::Fabric& fabric, const std::map<Lid, std::uint8_t>& service_levels)
    : engine_(engine), fabric_(fabric), uptime_at_start_(engine.uptime()) {
  for (evidence::NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    for (evidence::PortRef at{node, 0}; fabric.has(at); ++at.number) {
      const bool reachable = at.number == 0 || fabric[at].state == evidence::PortState::active;
      const Lid lid = fabric.lid_of(at);
      if (fabric.addressed(at) != at || !lid || !reachable) continue;
      const auto level = service_levels.find(lid);
      agents_.push_back({at, {lid, level == service_levels.end() ? std::uint8_t{0} : level->second}});
    }
  }
}

void Sweeper::plan(Agent& agent) const {
  agent.errands.clear();
  if (!agent.abilities) return agent.errands.push_back({0, wire::pma::kClassPortInfo});
  const Abilities& abilities = *agent.abilities;
  const evidence::Node& node = fabric_.nodes[agent.at.node];
  const unsigned last = node.is_switch() ? node.port_count() : agent.at.number;
  for (unsigned number = last; number >= std::max(agent.at.number, 1U); --number) {
    const evidence::Port& port = node.ports[number];
    // A port with no link is read too: it may be between two flaps.
    if (port.state == evidence::PortState::disabled) continue;
    if (!abilities.wide_errors) agent.errands.push_back({number, wire::pma::kPortCounters});
    if (abilities.wide_errors || (abilities.wide_traffic && port.has_link()))
      agent.errands.push_back({number, wire::pma::kExtendedCounters});
    if (abilities.fec && port.has_link() &&
        evidence::LinkRate{port.rate.lanes, "FDR10"}.slower_than(port.rate))
      agent.errands.push_back({number, wire::pma::kExtendedSpeedsCounters});
  }
}

void Sweeper::start(Agent& agent) {
  for (unsigned chain = 0; chain < engine_.limits().node_window; ++chain) ask_next(agent);
}

void Sweeper::ask_next(Agent& agent) {
  if (agent.errands.empty() || agent.failures_in_a_row >= kMostFailuresInARow) return;
  const Errand errand = agent.errands.back();
  agent.errands.pop_back();
  std::vector<std::uint8_t> mad =
      make_mad(1, wire::mad_class::kPerformance, 1, wire::kGet, errand.attribute, 0, wire::kMadSize);
  wire::put<wire::kPortCounters, "portselect">(std::span(mad).subspan(wire::kPmaDataOffset), errand.port);
  engine_.submit({agent.address, std::move(mad),
                  [this, &agent, errand](const Answer& answer) { take(agent, errand, answer); }});
}

void Sweeper::take(Agent& agent, Errand errand, const Answer& answer) {
  // FEC may be off, and some switches will not speak of the unused half of a split port.
  const bool may_be_refused = errand.attribute == wire::pma::kExtendedSpeedsCounters ||
                              (errand.port != 0 && !fabric_[{agent.at.node, errand.port}].has_link());
  if (answer && record(agent, errand, after(answer.mad, wire::kPmaDataOffset))) {
    agent.failures_in_a_row = 0;
    if (errand.attribute == wire::pma::kClassPortInfo) {
      plan(agent);
      return start(agent);
    }
  } else if (!may_be_refused || answer.outcome != Answer::Outcome::refused) {
    agent.failed.push_back(errand);
    agent.failure = answer ? "the reply was too short, or about another port" : answer.failure();
    ++agent.failures_in_a_row;
  }
  ask_next(agent);
}

bool Sweeper::record(Agent& agent, Errand errand, Bytes data) {
  if (data.size() < wire::kWideErrorCounters.size) return false;
  if (errand.attribute == wire::pma::kClassPortInfo) {
    const auto info = *wire::View<wire::kClassPortInfo>::of(data);
    const auto has = [mask = info.get<"capabilitymask">()](unsigned bit) { return (mask >> bit & 1U) != 0; };
    const bool wide = has(9) || has(10);
    agent.abilities = {has(12), wide, wide && (info.get<"capabilitymask2">() & 2U) != 0, has(14)};
    return true;
  }
  if (wire::View<wire::kPortCounters>::of(data)->get<"portselect">() != errand.port) return false;
  const Abilities abilities = agent.abilities.value_or(Abilities{});
  PortCounters& counters = fabric_.latest.add({agent.at.node, errand.port});
  if (counters.empty()) counters.at = started_ + (engine_.uptime() - uptime_at_start_);
  if (errand.attribute == wire::pma::kExtendedSpeedsCounters) {
    copy_fec(data, counters);
  } else if (errand.attribute == wire::pma::kPortCounters) {
    copy_counters<wire::kPortCounters, kErrorPlaces>(data, counters);
    if (abilities.wait) copy_counters<wire::kPortCounters, kWaitPlaces>(data, counters);
    if (!abilities.wide_traffic) copy_counters<wire::kPortCounters, kTrafficPlaces>(data, counters);
  } else {
    copy_counters<wire::kExtendedCounters, kTrafficPlaces>(data, counters);
    if (abilities.wide_errors) copy_counters<wire::kWideErrorCounters, kErrorPlaces>(data, counters);
    if (abilities.wide_errors && abilities.wait)
      copy_counters<wire::kWideErrorCounters, kWaitPlaces>(data, counters);
  }
  return true;
}

Result<> Sweeper::sweep() {
  fabric_.earlier = std::exchange(fabric_.latest, {});
  for (Agent& agent : agents_) {
    plan(agent);
    agent.failed.clear();
  }
  Result<> ran;
  std::size_t left_before = SIZE_MAX;
  for (unsigned pass = 0; pass < kPasses && ran; ++pass) {
    std::size_t left = 0;
    for (Agent& agent : agents_) {
      agent.errands.insert(agent.errands.end(), agent.failed.begin(), agent.failed.end());
      agent.failed.clear();
      left += agent.errands.size();
    }
    if (left == 0 || (pass > 1 && left == left_before)) break;
    left_before = left;
    for (Agent& agent : agents_) {
      agent.failures_in_a_row = 0;
      start(agent);
    }
    ran = engine_.run();
  }
  note_silences();
  return ran;
}

void Sweeper::note_silences() {
  std::erase_if(fabric_.silences, [](const evidence::Silence& silence) {
    return silence.subject == evidence::Silence::Subject::counters;
  });
  for (Agent& agent : agents_) {
    const bool silent = !agent.failed.empty() || !agent.errands.empty();
    if (std::exchange(agent.silent_before, silent) || silent)
      fabric_.silences.push_back({agent.at, evidence::Silence::Subject::counters, agent.failure});
  }
}

}  // namespace fabscope::mgmt
