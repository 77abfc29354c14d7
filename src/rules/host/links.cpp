// The link rules, on each port of a host and each member of its bonds.
#include "rules/host/increases.h"
#include "rules/link/link.h"

namespace fabscope::rules {
namespace {

using model::CounterInterval;
using model::ErrorInterval;

/// A state file's intervals, in the form that a store gives.
model::History history_in(const model::PortMemory& memory, const model::PortId& id) {
  model::History history;
  for (const CounterInterval& interval : memory.intervals) {
    const auto [until, age, span] = std::tie(interval.until, interval.age, interval.span);
    history.recorded_length = std::max(history.recorded_length, age + span);
    if (interval.has_link_up) history.absences[id].push_back({until, until, age, age, span});
    for (const auto& [name, increase] : interval.increases) {
      const Role role = model::role_of(name);
      if (is_physical_error(role) || counts_link_downs(role))
        history.error_intervals[id][name].push_back({until, until, age, age, increase, 1, false, span});
    }
  }
  return history;
}

/// A reboot or a reload of the driver takes the link down and restarts its counters. What they then show is
/// from the link's training.
void excuse_resets(const HostExamination& exam, const model::PortId& id, model::History& history) {
  namespace change = model::change;
  std::set<Time> resets;
  for (const model::Event& event : exam.context.events_of(history)) {
    if (event.port.value_or(id) == id && (event.kind == change::kReboot || event.kind == change::kCleared ||
                                          event.kind == change::kNodeJoined))
      resets.insert(event.at);
  }
  std::vector<model::Absence>& absences = history.absences[id];
  for (auto& [name, intervals] : history.error_intervals[id]) {
    for (const ErrorInterval& each : intervals) {
      if (resets.contains(each.first))
        absences.push_back({each.first, each.first, each.first_age, each.first_age, each.first_span});
    }
    if (!history.is_chosen_range)
      std::erase_if(intervals, [&](const ErrorInterval& each) {
        return each.sweeps == 1 && resets.contains(each.last);
      });
  }
  // The counters say how often the link went down, apart from those times.
  for (model::Absence& absence : absences)
    absence.is_link_down = absence.is_link_down && history.is_chosen_range;
}

/// What is known of this link alone. Nothing if it has counted no errors and no link-downs.
std::optional<model::History> history_of(const HostExamination& exam, const LocalPort& local,
                                         const model::PortId& id) {
  if (exam.history != nullptr ? !exam.history->error_intervals.contains(id) : local.earlier == nullptr)
    return std::nullopt;
  model::History history = exam.history != nullptr ? *exam.history : history_in(*local.earlier, id);
  if (exam.history != nullptr) excuse_resets(exam, id, history);
  model::ErrorLog& log = history.error_intervals[id];
  for (const auto& [name, intervals] : log) {
    // The errors that a bond counts as a whole may come with the link-down of any member.
    if (local.member != nullptr || local.owns(name) || !shows_link_downs(*local.port, name)) continue;
    for (const ErrorInterval& each : intervals)
      history.absences[id].push_back({each.first, each.last, each.first_age, each.last_age, each.first_span});
  }
  if (local.member != nullptr) history.absences.erase(id);
  std::erase_if(log, [&](const auto& counter) {
    return !local.owns(counter.first) || (counts_link_downs(model::role_of(counter.first)) &&
                                          !shows_link_downs(*local.port, counter.first));
  });
  return log.empty() ? std::nullopt : std::optional(std::move(history));
}

std::vector<Symptom> symptoms_of(const HostExamination& exam, const LocalPort& local) {
  const model::HostPort& port = *local.port;
  const model::PortId id = id_of(exam.host, *local.adapter, port.number);
  const std::optional<model::History> history = history_of(exam, local, id);
  if (!history) return {};
  Link link{.name = local.link_name(),
            .ends = {{local.link_name(), id, {}, exam.blank_observation(local)}},
            .layer = port.link_layer,
            .type = port.is_ethernet() ? LinkType::of_ethernet(port.is_bond() ? port.link_bits_per_second()
                                                                              : port.bits_per_second)
                                       : LinkType::of(port.rate),
            .history = &*history,
            .outages = outages_in(*history, {&id, 1}),
            .is_seen_by_host = true,
            .has_only_carrier = port.is_ethernet() && shows_link_downs(port, "carrier_down_count") &&
                                !history->error_intervals.at(id).contains("link_downed"),
            .blank = exam.blank_for(local)};
  if (exam.host.is_from_tools)
    link.timing = exam.host.is_dated ? Link::Timing::between_readings : Link::Timing::undated;
  if (local.earlier != nullptr && !local.earlier->intervals.empty() &&
      local.earlier->intervals.back().age == Duration::zero()) {
    CounterInterval& latest = link.ends.front().latest = local.earlier->intervals.back();
    latest.increases.erase_if([&](const auto& counter) { return !local.owns(counter.first); });
  }
  return judge_link(link, exam.policy.thresholds);
}

/// Another namespace has the port's interface and addresses, and either nothing uses it, or nothing here
/// would show that its driver was reloaded.
bool is_seen_from_outside(const LocalPort& local) {
  const model::HostPort& port = *local.port;
  return port.is_ethernet() && port.interface.empty() && port.gids && port.gids->empty() &&
         (!local.is_in_use() || local.adapter->generation == 0);
}

/// How often each port has lately gone down.
using LinkDownCounts = std::map<const model::HostPort*, std::uint64_t>;

/// Whether half of the host's other such ports went down about as often, which one cable cannot explain.
bool is_common_to_ports(const HostExamination& exam, const LinkDownCounts& counts, const LocalPort& local,
                        std::uint64_t count) {
  std::size_t others = 0;
  std::size_t alike = 0;
  for (const LocalPort& other : exam.ports) {
    if (other.port == local.port || other.is_other_half_of(local) || !other.port->is_active() ||
        other.port->link_layer != local.port->link_layer)
      continue;
    ++others;
    alike += counts.contains(other.port) && 2 * counts.at(other.port) >= count ? 1U : 0U;
  }
  return alike > 0 && 2 * alike >= others;
}

void doubt_common_link_downs(Symptom& symptom, const LocalPort& local) {
  symptom.summary += "; so did the host's other ports";
  symptom.may_lie_elsewhere = true;
  symptom.certainty = std::min(symptom.certainty, Certainty::likely);
  const bool may_be_settings =
      local.port->is_ethernet() && shows_link_downs(*local.port, "carrier_down_count");
  if (symptom.fault == Fault::flapping && !may_be_settings) return;
  symptom.severity = Severity::info;
  symptom.certainty = Certainty::one_of;
  symptom.action = "Nothing, unless it happens again.";
}

/// ethtool does not show whether a port is up.
bool may_be_up(const model::Host& host, const model::HostPort& port) {
  return port.is_active() || (host.is_from_tools && port.state.empty());
}

std::string command_to_reset(const LocalPort& local, std::uint32_t mask) {
  const model::HostPort& port = *local.port;
  // A port that is known only by its LID is reached through any device.
  const std::string way = local.adapter->name.starts_with("lid-")
                              ? ""
                              : fmt::format(" -C {} -P {}", local.adapter->name, port.number);
  return fmt::format("perfquery{} -R{}", way,
                     port.lid ? fmt::format(" {} {} {:#x}", port.lid.value, port.number, mask) : "");
}

void add_errors(HostExamination& exam, const LocalPort& link, Symptom symptom) {
  if (is_seen_from_outside(link))
    std::tie(symptom.certainty, symptom.may_lie_elsewhere) = std::pair(Certainty::likely, true);
  exam.symptoms.push_back(std::move(symptom));
}

}  // namespace

void find_bad_host_links(HostExamination& exam) {
  const bool is_of_range = exam.history != nullptr && exam.history->is_chosen_range;
  LinkDownCounts counts;
  std::vector<std::pair<LocalPort, Symptom*>> went_down;
  for (const LocalPort& local : exam.ports) {
    if (!may_be_up(exam.host, *local.port) && !local.is_in_use() && !is_of_range) continue;
    for (const LocalPort& link : local.links()) {
      for (Symptom& symptom : symptoms_of(exam, link)) {
        const bool is_recent = !symptom.until;
        if (symptom.kind == Kind::link_errors) {
          add_errors(exam, link, std::move(symptom));
          continue;
        }
        // A bond goes down only when its members do, and they say which cable it was.
        if ((link.member == nullptr && counts.contains(local.port)) ||
            (!is_recent && exam.history == nullptr) ||
            static_cast<double>(symptom.amount) < exam.policy.thresholds.link_downs)
          continue;
        if (is_recent) counts[local.port] = std::max(counts[local.port], symptom.amount);
        went_down.emplace_back(link, &exam.symptoms.emplace_back(std::move(symptom)));
      }
    }
  }
  for (const auto& [link, symptom] : went_down) {
    if (!is_of_range && is_common_to_ports(exam, counts, link, symptom->amount))
      doubt_common_link_downs(*symptom, link);
  }
}

void find_stuck_counters(HostExamination& exam) {
  for (const LocalPort& local : exam.ports) {
    const model::HostPort& port = *local.port;
    StuckCounters stuck;
    for (const auto& [name, total] : port.counters) {
      const model::CounterInfo* info = total == 0 ? nullptr : model::find_counter(name);
      if (info != nullptr && category_of(info->role) != model::Category::traffic &&
          is_at_maximum(*info, total, port.link_layer))
        stuck.add(*info, name);
    }
    if (stuck.names.empty() || !may_be_up(exam.host, port)) continue;
    std::string text = stuck.text(local.name());
    if (port.link_layer == model::LinkLayer::infiniband)
      text += "; to reset: " + command_to_reset(local, stuck.reset_mask);
    Symptom& symptom =
        exam.add_to_list(Kind::counter_saturated, Fault::stuck_counter,
                         stuck.hide_faults ? Severity::warning : Severity::info, Certainty::confirmed, local,
                         "ports", std::move(text), [](const std::vector<std::string>& names, Severity worst) {
                           return summary_of_stuck_counters(names, worst != Severity::info);
                         });
    symptom.use = Use::finding;
    symptom.action = "Reset them with perfquery -R, or by reloading the driver, and check again.";
  }
}

}  // namespace fabscope::rules
