#include "collect/mgmt/ib/sweeper.h"

#include "base/text/text.h"
#include "wire/pma.h"

namespace fabscope::mgmt {
namespace {

using model::Counter;
using model::PortCounters;

/// After this many, the rest of a node's ports are not asked.
constexpr unsigned kMaxFailuresInARow = 3;
constexpr unsigned kPasses = 3;
/// A limited member asks this many nodes, and the rest only if most of them answer.
constexpr std::size_t kSampleOfNodes = 32;

/// A port says of each of these groups whether it has them, and in which width.
enum class Group : std::uint8_t { errors, waits, traffic };

Group group_of(model::Role role) {
  using enum model::Role;
  if (role == sent_data || role == received_data || role == rdma_packets) return Group::traffic;
  return role == wait_ticks ? Group::waits : Group::errors;
}

/// The catalogue's counters that the layout has a field for. One with an impossible value goes to `refused`
/// instead.
template <const wire::Layout& Layout, Group Wanted>
void copy_counters(Bytes data, PortCounters& counters, std::vector<Counter>& refused) {
  static const auto kFields = [] {
    std::vector<std::pair<const model::CounterInfo*, wire::Field>> fields;
    for (const model::CounterInfo& info : model::all_counters()) {
      const auto field = std::ranges::find(Layout.fields, lower_case(info.title), &wire::Field::name);
      if (field != Layout.fields.end() && group_of(info.role) == Wanted) fields.emplace_back(&info, *field);
    }
    return fields;
  }();
  for (const auto& [info, field] : kFields) {
    const std::uint64_t value = wire::read_number(field, Layout.order, data);
    if (value >= model::kMinImpossibleCount) {
      refused.push_back(info->counter);
      continue;
    }
    counters.set(info->counter, info->unit == model::Unit::bytes ? value * 4 : value,
                 value == UINT64_MAX >> (64 - field.width));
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
  const auto set = [&](std::string_view key, std::string_view of_port, std::string_view of_lanes) {
    const auto [value, saturated] = total(total(of_port).first != 0 ? of_port : of_lanes);
    counters.set(model::find_counter(key)->counter, value, saturated);
  };
  set("fec_corrected_blocks", "portfeccorrectableblocks", "feccorrectable");
  set("fec_uncorrectable_blocks", "portfecuncorrectableblocks", "fecuncorrectable");
}

}  // namespace

Sweeper::Sweeper(Engine& engine, model::Fabric& fabric, const std::map<Lid, std::uint8_t>& service_levels,
                 std::uint16_t pkey_index, ErrorTotals& error_totals)
    : engine_(engine), fabric_(fabric), error_totals_(error_totals), uptime_at_start_(engine.uptime()) {
  for (model::NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    for (model::PortRef at{node, 0}; fabric.has(at); ++at.number) {
      const bool reachable = at.number == 0 || fabric[at].state == model::PortState::active;
      const Lid lid = fabric.lid_of(at);
      if (fabric.addressed(at) != at || !lid || !reachable) continue;
      const auto level = service_levels.find(lid);
      agents_.push_back(
          {at, {lid, level == service_levels.end() ? std::uint8_t{0} : level->second, pkey_index}});
    }
  }
}

void Sweeper::plan(Agent& agent) const {
  agent.queries.clear();
  if (!agent.capabilities) return agent.queries.push_back({0, wire::pma::kClassPortInfo});
  const Capabilities& capabilities = *agent.capabilities;
  const model::Node& node = fabric_.nodes[agent.at.node];
  const unsigned last = node.is_switch() ? node.port_count() : agent.at.number;
  for (unsigned number = last; number >= std::max(agent.at.number, 1U); --number) {
    const model::Port& port = node.ports[number];
    // A port with no link is read too: it may be between two flaps.
    if (port.state == model::PortState::disabled) continue;
    agent.queries.push_back({number, wire::pma::kPortCounters});
    if (capabilities.wide_errors || (capabilities.wide_traffic && port.has_link()))
      agent.queries.push_back({number, wire::pma::kExtendedCounters});
    if (capabilities.fec && port.has_link() &&
        model::LinkRate{port.rate.lanes, "FDR10"}.slower_than(port.rate))
      agent.queries.push_back({number, wire::pma::kExtendedSpeedsCounters});
  }
}

void Sweeper::start(Agent& agent) {
  for (unsigned chain = 0; chain < engine_.limits().node_window; ++chain) ask_next(agent);
}

void Sweeper::ask_next(Agent& agent) {
  if (agent.queries.empty() || agent.failures_in_a_row >= kMaxFailuresInARow) return;
  const CounterQuery query = agent.queries.back();
  agent.queries.pop_back();
  std::vector<std::uint8_t> mad =
      make_mad(1, wire::mad_class::kPerformance, 1, wire::kGet, query.attribute, 0, wire::kMadSize);
  wire::put<wire::kPortCounters, "portselect">(std::span(mad).subspan(wire::kPmaDataOffset), query.port);
  engine_.submit({agent.address, std::move(mad),
                  [this, &agent, query](const Answer& answer) { take(agent, query, answer); },
                  agent.has_timed_out ? std::optional(engine_.limits().timeout) : std::nullopt});
}

void Sweeper::take(Agent& agent, CounterQuery query, const Answer& answer) {
  // FEC may be off, and some switches will not speak of the unused half of a split port.
  const bool may_be_refused = query.attribute == wire::pma::kExtendedSpeedsCounters ||
                              (query.port != 0 && !fabric_[{agent.at.node, query.port}].has_link());
  if (answer && record(agent, query, after(answer.mad, wire::kPmaDataOffset))) {
    agent.failures_in_a_row = 0;
    if (query.attribute == wire::pma::kClassPortInfo) {
      plan(agent);
      return start(agent);
    }
  } else if (!may_be_refused || answer.outcome != Answer::Outcome::refused) {
    agent.failed.push_back(query);
    agent.failure = answer ? "the reply was too short, or about another port" : answer.failure();
    ++agent.failures_in_a_row;
    agent.has_timed_out = agent.has_timed_out || answer.outcome == Answer::Outcome::timed_out;
  }
  ask_next(agent);
}

bool Sweeper::record(Agent& agent, CounterQuery query, Bytes data) {
  if (data.size() < wire::kWideErrorCounters.size) return false;
  if (query.attribute == wire::pma::kClassPortInfo) {
    const auto info = *wire::View<wire::kClassPortInfo>::of(data);
    const auto has = [mask = info.get<"capabilitymask">()](unsigned bit) { return (mask >> bit & 1U) != 0; };
    const bool wide = has(9) || has(10);
    agent.capabilities = {has(12), wide, wide && (info.get<"capabilitymask2">() & 2U) != 0, has(14)};
    return true;
  }
  // Linux's own agent for mlx5 leaves PortSelect at 0. An adapter's LID has only one port.
  const unsigned selected = wire::View<wire::kPortCounters>::of(data)->get<"portselect">();
  if (selected != query.port && (selected != 0 || fabric_.nodes[agent.at.node].is_switch())) return false;
  const Capabilities capabilities = agent.capabilities.value_or(Capabilities{});
  const model::PortRef port{agent.at.node, query.port};
  PortCounters& counters = fabric_.latest.add(port);
  std::vector<Counter>& refused = fabric_[port].refused_counters;
  if (counters.empty()) counters.at = started_ + (engine_.uptime() - uptime_at_start_);
  if (query.attribute == wire::pma::kExtendedSpeedsCounters) {
    copy_fec(data, counters);
    return true;
  }
  CounterForms* forms = capabilities.wide_errors ? &half_read_[port] : nullptr;
  if (query.attribute == wire::pma::kPortCounters) {
    PortCounters& errors = forms != nullptr ? forms->narrow : counters;
    copy_counters<wire::kPortCounters, Group::errors>(data, errors, refused);
    if (capabilities.wait) copy_counters<wire::kPortCounters, Group::waits>(data, errors, refused);
    if (!capabilities.wide_traffic)
      copy_counters<wire::kPortCounters, Group::traffic>(data, counters, refused);
  } else {
    copy_counters<wire::kExtendedCounters, Group::traffic>(data, counters, refused);
    if (forms == nullptr) return true;
    forms->has_wide = true;
    copy_counters<wire::kWideErrorCounters, Group::errors>(data, forms->wide, refused);
    if (capabilities.wait) copy_counters<wire::kWideErrorCounters, Group::waits>(data, forms->wide, refused);
  }
  // One form alone could differ from the last total by any amount, so it gives no error counters.
  if (forms != nullptr && forms->has_wide && !forms->narrow.empty()) {
    merge_forms(port, *forms);
    half_read_.erase(port);
  }
  return true;
}

void Sweeper::merge_forms(model::PortRef port, const CounterForms& forms) {
  std::vector<DualCounter>& totals = error_totals_[{fabric_.nodes[port.node].guid, port.number}];
  PortCounters& counters = fabric_.latest.add(port);
  for (const auto& [counter, is_saturated, narrow] : forms.narrow.entries()) {
    const auto index = static_cast<std::size_t>(counter);
    totals.resize(std::max(totals.size(), index + 1));
    totals[index].take({narrow, is_saturated, forms.wide.get(counter)});
    counters.set(counter, totals[index].total(), totals[index].is_saturated());
  }
}

Result<> Sweeper::sweep() {
  fabric_.earlier = std::exchange(fabric_.latest, {});
  half_read_.clear();
  for (model::Node& node : fabric_.nodes) {
    for (model::Port& port : node.ports) port.refused_counters.clear();
  }
  for (Agent& agent : agents_) {
    plan(agent);
    agent.failed.clear();
    agent.has_timed_out = false;
  }
  const bool is_limited = fabric_.subnets.front().is_asked_by_limited_member;
  const auto first =
      std::span(agents_).first(is_limited ? std::min(kSampleOfNodes, agents_.size()) : agents_.size());
  const auto rest = std::span(agents_).subspan(first.size());
  Result<> ran = ask_all(first);
  if (2 * std::ranges::count_if(first, &Agent::has_unanswered) > std::ssize(first)) {
    for (Agent& agent : rest) agent.failure = "not asked, since most of the first nodes did not answer";
  } else if (ran) {
    ran = ask_all(rest);
  }
  note_unanswered();
  return ran;
}

Result<> Sweeper::ask_all(std::span<Agent> agents) {
  Result<> ran;
  std::size_t left_before = SIZE_MAX;
  for (unsigned pass = 0; pass < kPasses && ran; ++pass) {
    std::size_t left = 0;
    for (Agent& agent : agents) {
      agent.queries.insert(agent.queries.end(), agent.failed.begin(), agent.failed.end());
      agent.failed.clear();
      left += agent.queries.size();
    }
    if (left == 0 || (pass > 1 && left == left_before)) break;
    left_before = left;
    for (Agent& agent : agents) {
      agent.failures_in_a_row = 0;
      start(agent);
    }
    ran = engine_.run();
  }
  return ran;
}

void Sweeper::note_unanswered() {
  std::erase_if(fabric_.unanswered, [](const model::UnansweredQuery& query) {
    return query.subject == model::UnansweredQuery::Subject::counters;
  });
  for (Agent& agent : agents_) {
    const bool unanswered = agent.has_unanswered();
    if (std::exchange(agent.had_unanswered, unanswered) || unanswered)
      fabric_.unanswered.push_back({agent.at, model::UnansweredQuery::Subject::counters, agent.failure});
  }
}

}  // namespace fabscope::mgmt
