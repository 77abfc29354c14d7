#include "rules/logs/link_history.h"

#include "rules/link/link.h"

namespace fabscope::rules::logs {
namespace {

/// By the wall's clock or the kernel's. All at once if there is neither.
Time clock_of(const model::LogMoment& moment) {
  return moment.at.value_or(Time(moment.uptime.value_or(Duration())));
}

/// A fabric says "node7 mlx5_0", and the host itself "mlx5_0".
std::string device_of(const model::NamedPort& port) {
  return port.host && port.name.starts_with(*port.host + ' ') ? port.name.substr(port.host->size() + 1)
                                                              : port.name;
}

/// As the rules about hosts and fabrics have it, so that one `--ignore` covers all.
std::string id_of_link(const model::NamedPort& port) {
  if (!port.is_adapter)
    return fmt::format("{}:{}", port.guid ? port.guid.text() : port.name, port.number.value_or(0));
  const std::string host = port.host.value_or("unknown-host");
  return port.name.empty() ? host + "/port"
                           : fmt::format("{}/{}:{}", host, device_of(port), port.number.value_or(1));
}

std::string name_of_link(const model::NamedPort& port) {
  if (port.name.empty()) return "a port of " + port.host.value_or("a host");
  if (!port.is_adapter) return port.text();
  return port.host ? fmt::format("{} {}", *port.host, device_of(port)) : port.name;
}

}  // namespace

void add_link_events(std::vector<LinkEvent>& events, const Seen& seen, bool is_down) {
  events.push_back({&seen, seen->first, is_down, seen->count - seen->repeats.size()});
  for (const model::LogMoment& moment : seen->repeats) events.push_back({&seen, moment, is_down});
}

void sort_link_events(std::vector<LinkEvent>& events) {
  const bool has_times =
      std::ranges::all_of(events, [](const LinkEvent& event) { return event.moment.at.has_value(); });
  std::ranges::stable_sort(events, {}, [&](const LinkEvent& event) {
    return std::tuple(has_times ? event.moment.at : std::nullopt, event.seen->log, event.moment.line);
  });
}

LinkHistory::LinkHistory(std::vector<LinkEvent> events, const model::TimeRange& range) {
  constexpr Duration kShortestRestart = 1min;
  sort_link_events(events);
  const bool ends_up = !events.empty() && !events.back().is_down;
  std::erase_if(events,
                [&](const LinkEvent& event) { return event.moment.at > range.until.value_or(Time::max()); });
  std::deque<Time> within_day;
  Duration quiet{};
  auto next_up = events.begin();
  for (auto event = events.begin(); event != events.end(); ++event) {
    if (!event->is_down) continue;
    next_up = std::ranges::find(std::max(event, next_up), events.end(), false, &LinkEvent::is_down);
    is_down = next_up == events.end();
    const Time start = clock_of(event->moment);
    const Time end = is_down ? Time::max() : clock_of(next_up->moment);
    if (event->moment.at && end < range.since.value_or(Time::min())) continue;
    downs += event->count;
    proof.resize(1, {event->seen->log, event->seen->entry, event->seen->host, event->moment});
    if (!is_down)
      proof.push_back({next_up->seen->log, next_up->seen->entry, next_up->seen->host, next_up->moment});
    if (event->moment.at) outages.push_back({start, end});
    quiet = is_down ? Duration() : elapsed(end, clock_of(event->seen->log->last_line));
    if (!is_down && elapsed(start, end) >= kShortestRestart &&
        event->seen->log->form == model::LogWriter::manager)
      continue;
    within_day.push_back(start);
    while (elapsed(within_day.front(), start) > 24h) within_day.pop_front();
    most_in_a_day = std::max<std::uint64_t>(most_in_a_day, within_day.size());
  }
  is_back_later = is_down && ends_up;
  is_over = quiet > 24h;
  is_quiet = !within_day.empty() &&
             quiet > hold_time(within_day.size(), elapsed(within_day.front(), within_day.back()));
}

std::set<model::DeviceIndex> switches_of(const std::string& host, const model::Inventory& inventory) {
  std::set<model::DeviceIndex> switches;
  const auto known = inventory.find_host(host);
  for (const model::DeviceIndex device :
       known ? inventory.hosts()[*known].devices : std::vector<model::DeviceIndex>()) {
    for (const auto& [number, port] : inventory[device].ports) {
      if (port.peer.value && !inventory[port.peer.value->device].is_adapter)
        switches.insert(port.peer.value->device);
    }
  }
  return switches;
}

Symptom common_outage(std::span<const Symptom> of_hosts, const model::Inventory& inventory) {
  Symptom all = of_hosts.front();
  std::set<std::string> hosts;
  all.places.emplace();
  all.evidence.clear();
  for (const Symptom& each : of_hosts) {
    hosts.insert(each.hosts.begin(), each.hosts.end());
    all.places->push_back(each.ports.empty() ? port_of(each.hosts.empty() ? "" : each.hosts.front(), "")
                                             : each.ports.front());
    if (all.evidence.size() < kMaxObservations) all.evidence.push_back(each.evidence.at(0));
    all.severity = std::max(all.severity, each.severity);
  }
  std::map<model::DeviceIndex, std::size_t> hosts_on;
  for (const std::string& host : hosts) {
    for (const model::DeviceIndex device : switches_of(host, inventory)) ++hosts_on[device];
  }
  std::erase_if(hosts_on, [&](const auto& device) { return device.second < hosts.size(); });
  all.hosts.clear();
  all.ports.clear();
  std::vector<std::string> switches;
  switches.reserve(hosts_on.size());
  for (const auto& [device, count] : hosts_on)
    switches.push_back(all.ports.emplace_back(inventory.named({device, 0})).name);
  const std::vector names(hosts.begin(), hosts.end());
  all.id = fmt::format("{}/{}", name_of(all.kind), subject_of(names));
  all.certainty = switches.size() == 1 ? Certainty::likely : Certainty::one_of;
  all.summary = fmt::format(
      "The links of {} went down together, which points at {}", hosts_text(names),
      switches.empty() ? "a switch that they share"
                       : (switches.size() == 1 ? "the switch " : "one of the switches ") + listed(switches));
  all.action = switches.empty() ? "Check the power and the log of their switch. A topology names it."
                                : "Check the switch's power and its log.";
  return all;
}

Symptom link_symptom(const LinkHistory& history, const model::NamedPort& port) {
  SeenList proof;
  for (const Seen& line : history.proof) proof.push_back(&line);
  const bool is_flapping = history.is_flapping();
  const bool is_fault = history.is_down || (is_flapping && !history.is_over);
  Symptom symptom =
      log_symptom(history.is_down && !is_flapping ? Kind::port_down : Kind::link_flapping,
                  Fault::logged_link_down, is_fault ? Severity::warning : Severity::info,
                  is_flapping ? Certainty::confirmed : Certainty::likely, id_of_link(port), proof);
  symptom.also = {history.is_down ? Fault::port_down : Fault::few_link_downs,
                  is_flapping ? Fault::flapping : Fault::few_link_downs};
  symptom.spells = history.outages;
  if (!history.outages.empty()) {
    symptom.since = symptom.first_seen = history.outages.front().first;
    if (!history.is_down && (history.is_over || !is_flapping)) symptom.until = history.outages.back().last;
  }
  // A link that has come back after one outage, or has stopped flapping, is no reason to drain its host.
  symptom.may_have_ended = is_flapping ? history.is_quiet : !history.is_down || history.is_back_later;
  if (port.host) symptom.hosts = {*port.host};
  if (!port.name.empty()) symptom.ports = {port};
  symptom.summary = fmt::format(
      "The link of {} went down{}{}", name_of_link(port), history.downs > 1 ? ' ' + times(history.downs) : "",
      history.is_down && !history.is_back_later ? ", and the log does not show it coming back"
                                                : ", and came back");
  symptom.action = is_fault ? "Reseat or replace its cable, and read the switch's log for that port."
                            : "Nothing, unless it happens again.";
  return symptom;
}

}  // namespace fabscope::rules::logs
