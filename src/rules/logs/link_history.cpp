#include "rules/logs/link_history.h"

namespace fabscope::rules::logs {
namespace {

/// By the wall's clock or the kernel's. All at once if there is neither.
Time clock_of(const model::LogMoment& moment) {
  return moment.at.value_or(Time(moment.uptime.value_or(Duration())));
}

}  // namespace

void add_link_events(std::vector<LinkEvent>& events, const Seen& seen, bool is_down) {
  events.push_back({seen.log, seen->first, is_down, seen->count - seen->repeats.size()});
  for (const model::LogMoment& moment : seen->repeats) events.push_back({seen.log, moment, is_down});
}

void sort_link_events(std::vector<LinkEvent>& events) {
  const bool has_times =
      std::ranges::all_of(events, [](const LinkEvent& event) { return event.moment.at.has_value(); });
  std::ranges::stable_sort(events, {}, [&](const LinkEvent& event) {
    return std::tuple(has_times ? event.moment.at : std::nullopt, event.log, event.moment.line);
  });
}

LinkHistory::LinkHistory(std::vector<LinkEvent> events, const model::TimeRange& range) {
  constexpr Duration kShortestRestart = 1min;
  sort_link_events(events);
  std::erase_if(events,
                [&](const LinkEvent& event) { return event.moment.at > range.until.value_or(Time::max()); });
  std::deque<Time> within_day;
  auto next_up = events.begin();
  for (auto event = events.begin(); event != events.end(); ++event) {
    if (!event->is_down) continue;
    next_up = std::ranges::find(std::max(event, next_up), events.end(), false, &LinkEvent::is_down);
    is_down = next_up == events.end();
    const Time start = clock_of(event->moment);
    const Time end = is_down ? Time::max() : clock_of(next_up->moment);
    if (event->moment.at && end < range.since.value_or(Time::min())) continue;
    downs += event->count;
    if (event->moment.at) outages.push_back({start, end});
    is_over = !is_down && elapsed(end, clock_of(event->log->last_line)) > 24h;
    if (!is_down && elapsed(start, end) >= kShortestRestart && event->log->form == model::LogWriter::manager)
      continue;
    within_day.push_back(start);
    while (elapsed(within_day.front(), start) > 24h) within_day.pop_front();
    most_in_a_day = std::max<std::uint64_t>(most_in_a_day, within_day.size());
  }
}

Symptom link_symptom(const LinkHistory& history, const model::NamedPort& port, const SeenList& proof) {
  const bool is_flapping = history.is_flapping();
  const bool is_fault = history.is_down || (is_flapping && !history.is_over);
  std::string name = port.name;
  if (port.host && name.starts_with(*port.host + ' ')) name.erase(0, port.host->size() + 1);
  const std::string subject =
      port.is_adapter
          ? fmt::format("{}/{}", port.host.value_or("unknown-host"),
                        name.empty() ? "port" : fmt::format("{}:{}", name, port.number.value_or(1)))
          : fmt::format("{}:{}", port.guid ? port.guid.text() : name, port.number.value_or(0));
  Symptom symptom = log_symptom(history.is_down && !is_flapping ? Kind::port_down : Kind::link_flapping,
                                Fault::logged_link_down, is_fault ? Severity::warning : Severity::info,
                                is_flapping ? Certainty::confirmed : Certainty::likely, subject, proof);
  symptom.also = {history.is_down ? Fault::port_down : Fault::few_link_downs,
                  is_flapping ? Fault::flapping : Fault::few_link_downs};
  symptom.spells = history.outages;
  if (!history.outages.empty()) {
    symptom.since = symptom.first_seen = history.outages.front().first;
    if (!history.is_down && (history.is_over || !is_flapping)) symptom.until = history.outages.back().last;
  }
  // A link that has come back after one outage is no reason to drain its host.
  symptom.may_have_ended = !history.is_down && !is_flapping;
  if (port.host) symptom.hosts = {*port.host};
  if (!port.name.empty()) symptom.ports = {port};
  std::string link = port.is_adapter ? name : port.text();
  if (port.host) link = name.empty() ? "a port of " + *port.host : fmt::format("{} {}", *port.host, name);
  symptom.summary =
      fmt::format("The link of {} went down{}{}", link.empty() ? "a host" : link,
                  history.downs > 1 ? ' ' + times(history.downs) : "",
                  history.is_down ? ", and the log does not show it coming back" : ", and came back");
  symptom.action = is_fault ? "Reseat or replace its cable, and read the switch's log for that port."
                            : "Nothing, unless it happens again.";
  return symptom;
}

}  // namespace fabscope::rules::logs
