#include "store/recall/recall.h"

#include <set>

#include "store/format/snapshot_table.h"
#include "store/read/comparison.h"
#include "store/read/continuity.h"
#include "store/recall/error_intervals.h"
#include "store/recall/former_state.h"
#include "store/recall/host_recall.h"
#include "store/recall/profile.h"
#include "store/recall/range_ends.h"
#include "store/write/events.h"

namespace fabscope::store {
namespace {

using model::ErrorInterval;

/// A host's rules look at one span, which must be long enough for a rate of errors.
constexpr Duration kHostWindow = 12min;
/// How long a lost cable, rate or subnet manager is missed without a baseline.
constexpr Duration kLossMemory = 24h;

void give_counters(model::Fabric& fabric, const Comparison& compared, std::span<const Column> columns,
                   Time at) {
  std::vector<std::pair<std::size_t, model::Counter>> known;
  for (std::size_t column = 1; column < columns.size(); ++column) {
    if (const auto* info = model::find_counter(columns[column].name))
      known.emplace_back(column, info->counter);
  }
  std::set<model::PortRef> unread;
  for (const model::PortRef port : fabric.ports()) {
    const std::span<const Cell> cells = compared.at({fabric.nodes[port.node].guid, port.number});
    if (cells.empty() && fabric[port].state == model::PortState::active && fabric.lid_of(port))
      unread.insert(fabric.addressed(port));
    if (cells.empty()) continue;
    model::PortCounters earlier;
    model::PortCounters& latest = fabric.latest.add(port);
    for (const auto& [column, counter] : known) {
      if (!cells[column].has(Cell::kPresent)) continue;
      const auto [before, now] = Comparison::totals(cells[column]);
      latest.set(counter, now, cells[column].has(Cell::kSaturated));
      earlier.set(counter, before, cells[column].has(Cell::kSaturated) && before == now);
    }
    latest.at = at;
    if (const auto span = span_of(cells, compared.length())) {
      earlier.at = at - *span;
      fabric.earlier.add(port) = earlier;
    }
  }
  for (model::Subnet& subnet : fabric.subnets) subnet.seen_at = at;
  if (fabric.latest.empty()) return;
  for (const model::PortRef port : unread)
    fabric.unanswered.push_back(
        {port, model::UnansweredQuery::Subject::counters, "the last sweep has no reading of it"});
}

/// A counter whose rises add up to its total began at zero.
void mark_intervals_from_zero(const Comparison& compared, std::span<const Column> columns,
                              model::History& history) {
  for (auto& [port, counters] : history.error_intervals) {
    const std::span<const Cell> cells = compared.at(port);
    for (std::size_t column = 1; column < cells.size(); ++column) {
      const auto found = counters.find(columns[column].name);
      if (found == counters.end() || found->second.empty()) continue;
      std::uint64_t sum = 0;
      for (const ErrorInterval& spell : found->second) sum += spell.amount;
      found->second.front().is_from_zero = sum == cells[column].total;
    }
  }
}

/// A fabric's rules need errors, and traffic only where a port waited or discarded. A host's need all.
ColumnSet columns_to_profile(const Reader& reader, const Comparison& compared, bool is_of_fabric) {
  ColumnSet wanted(reader.columns.size());
  bool is_held_up = false;
  for (std::size_t column = 1; column < wanted.size(); ++column) {
    const auto& [name, is_error] = reader.columns[column];
    const model::Role role = model::role_of(name);
    const bool shows_hold_up = role == model::Role::wait_ticks || role == model::Role::discards;
    wanted[column] = (!is_of_fabric || is_error || shows_hold_up) && compared.ports_risen(column) > 0;
    is_held_up = is_held_up || (wanted[column] && shows_hold_up);
  }
  for (std::size_t column = 1; column < wanted.size(); ++column)
    wanted[column] = wanted[column] || (is_held_up && reader.columns[column].name == model::kSentBytes);
  return wanted;
}

void add_profile(Reader& reader, std::span<const SweepEntry> range, const std::vector<PortEntry>& ports,
                 const Comparison& compared, HistoryWindow& found) {
  // 128 MB.
  constexpr std::size_t kMaxValues = 16'000'000;
  constexpr std::size_t kMinParts = 16;
  constexpr std::size_t kMaxParts = 20'000;
  const ColumnSet columns = columns_to_profile(reader, compared, found.history.is_of_fabric);
  std::size_t tracks = 1 + compared.ports_risen(kPortColumn);
  for (std::size_t column = 1; column < columns.size(); ++column)
    tracks += columns[column] ? compared.ports_risen(column) : 0;
  found.history.profile =
      read_profile(reader, range, ports, columns, std::clamp(kMaxValues / tracks, kMinParts, kMaxParts));
}

/// A port whose link came up in the range had nothing to be read for before that.
double unread_share(const Comparison& compared, const std::vector<PortEntry>& ports,
                    std::span<const StoredEvent> events) {
  std::set<std::optional<model::PortId>> excused;
  for (const auto& [sweep, event] : events) {
    if (event.kind == model::change::kLinkUp) excused.insert({event.port, event.peer});
  }
  double unread = 0;
  double all = 0;
  for (const PortEntry& port : ports) {
    const std::span<const Cell> cells = compared.at(port.id);
    if (cells.empty() || excused.contains(port.id)) continue;
    const Duration missed(static_cast<std::int64_t>(cells[kPortColumn].delta));
    unread += in_seconds(std::clamp(missed, Duration::zero(), compared.length()));
    all += in_seconds(compared.length());
  }
  return all > 0 ? unread / all : 0;
}

std::span<const StoredEvent> events_from(std::span<const StoredEvent> events, const SweepEntry& first) {
  const SweepId id = first.id - sweeps_in(first) + 1;
  return {std::ranges::lower_bound(events, id, {}, &StoredEvent::sweep), events.end()};
}

/// `first` and `last` index the sweeps that are examined.
model::History outline_of(std::span<const SweepEntry> all, std::size_t first, std::size_t last,
                          const Question& question, bool is_of_fabric) {
  const Duration length = length_of(all.subspan(first, last - first + 1));
  // A host's rules count events that come in bursts.
  const Duration least_window = is_of_fabric ? Duration::zero() : std::min<Duration>(length / 8, 1min);
  return {.source = question.source,
          .first = all[first].time,
          .last = all[last].time,
          .length = length,
          .sweeps = last - first + 1,
          .is_chosen_range = question.range.since.has_value(),
          .is_of_fabric = is_of_fabric,
          .asked_since = question.range.since,
          .asked_until = question.range.until,
          .recorded_from = all.front().time,
          .recorded_length = length_of(all.subspan(1, last)),
          .first_interval = usual_span(all, first),
          .last_interval = usual_span(all, last),
          .sweeps_in_first = sweeps_in(all[first]),
          .sweeps_in_last = sweeps_in(all[last]),
          .newest = all.back().time,
          .window = std::max(question.interval, least_window)};
}

}  // namespace

void HistoryWindow::move_into(model::Evidence& evidence) {
  const std::size_t index = evidence.add_history(std::move(history), std::move(events));
  if (auto* host = std::get_if<model::Host>(&snapshot)) {
    host->history = index;
    evidence.hosts.push_back(std::move(*host));
  } else {
    for (model::Subnet& subnet : std::get<model::Fabric>(snapshot).subnets) subnet.history = index;
  }
}

Result<HistoryWindow> recall(Reader& reader, const Question& question) {
  const Result<std::vector<SweepEntry>> chosen = sweeps_to_judge(reader, question.range);
  if (!chosen) return fail(chosen.error());
  std::vector<SweepEntry> all = read_sweeps(reader.database, 0, kMaxSweeps);
  take_back_false_spans(all);
  const auto index_of = [&](const SweepEntry& sweep) {
    return static_cast<std::size_t>(std::ranges::lower_bound(all, sweep.id, {}, &SweepEntry::id) -
                                    all.begin());
  };
  const std::size_t first = index_of(chosen->front());
  const std::size_t last = index_of(chosen->back());
  if (last == all.size()) return fail("is damaged");
  const std::span<const SweepEntry> recorded = std::span(all).first(last + 1);
  const std::span<const SweepEntry> sweeps = recorded.subspan(first);

  std::vector<StoredEvent> events = read_events(reader.database, recorded);
  std::vector<model::Gap> gaps = gaps_in(all, last);
  std::vector<Time> sweeps_over_gaps = place_gaps(recorded, events, gaps);
  const SweepId end =
      cut_events_at_end(all[last], usual_span(all, last) / sweeps_in(all[last]), question.range, events);
  Result<InventorySnapshot> snapshot = read_snapshot(reader.database, end, question.source);
  if (!snapshot) return fail(snapshot.error());
  const bool is_of_fabric = std::holds_alternative<model::Fabric>(*snapshot);
  HistoryWindow found{std::move(*snapshot), outline_of(all, first, last, question, is_of_fabric)};
  model::History& history = found.history;
  const bool is_range = history.is_chosen_range;
  const SweepEntry start =
      start_within(all[first], history.first_interval / history.sweeps_in_first, question.range, events);
  history.first = start.time;
  history.gaps = std::move(gaps);
  history.sweeps_over_gaps = std::move(sweeps_over_gaps);
  note_straddling(sweeps, question.range, history);

  const std::vector<PortEntry> ports = read_ports(reader.database);
  const Duration window = is_of_fabric ? question.interval : std::max(kHostWindow, question.interval);
  const Comparison compared(reader, is_range ? sweeps : newest_within(sweeps, window), ports);
  std::visit([&](auto& seen) { give_counters(seen, compared, reader.columns, history.last); },
             found.snapshot);

  const std::span<const StoredEvent> lately = events_from(
      events, newest_within(is_range ? recorded.first(first + 1) : recorded, kLossMemory).front());
  const std::span<const StoredEvent> of_cables = question.is_about_job && is_of_fabric ? events : lately;
  if (auto* host = std::get_if<model::Host>(&found.snapshot)) note_best_rates(reader, *host, events);
  if (const auto* fabric = std::get_if<model::Fabric>(&found.snapshot)) {
    found.baseline = with_lost_cables(reader, *fabric, of_cables);
    history.with_more_managers = with_more_managers(reader, *fabric, lately);
  }
  if (is_range) {
    add_profile(reader, sweeps, ports, compared, found);
    add_earlier_states(reader, start, of_cables, history);
    history.unread_share = unread_share(compared, ports, events_from(events, sweeps.front()));
  }
  read_error_intervals(reader, recorded, ports, events, history);
  for (StoredEvent& stored : events) found.events.push_back(std::move(stored.event));
  mark_intervals_from_zero(compared, reader.columns, history);
  return found;
}

std::vector<model::Timeline> recall_timelines(Reader& reader, const Question& question,
                                              std::span<const model::PortId> ports) {
  constexpr std::size_t kMaxPoints = 300;
  std::vector<model::Timeline> lines;
  const Result<std::vector<SweepEntry>> sweeps = sweeps_to_judge(reader, question.range);
  if (!sweeps) return lines;
  const std::vector<PortEntry> known = read_ports(reader.database);
  for (const model::PortId& id : ports) {
    const auto port = std::ranges::find(known, id, &PortEntry::id);
    if (port == known.end()) continue;
    for (model::Timeline& line :
         read_timelines(reader, question.range.since ? *sweeps : newest_within(*sweeps, 24h * 7),
                        static_cast<Slot>(port - known.begin()), kMaxPoints)) {
      const bool rose = std::ranges::any_of(line.points, [](const auto& point) { return point.delta > 0U; });
      if (rose && model::category_of(line.counter) != model::Category::other &&
          line.counter != model::kReceivedBytes)
        lines.push_back(std::move(line));
    }
  }
  return lines;
}

}  // namespace fabscope::store
