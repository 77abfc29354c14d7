#include "store/recall/recall.h"

#include <set>

#include "base/text/units.h"
#include "store/format/module_readings.h"
#include "store/format/snapshot_table.h"
#include "store/read/comparison.h"
#include "store/read/continuity.h"
#include "store/recall/cohort.h"
#include "store/recall/error_intervals.h"
#include "store/recall/former_state.h"
#include "store/recall/host_recall.h"
#include "store/recall/profile.h"
#include "store/recall/range_ends.h"

namespace fabscope::store {
namespace {

using model::ErrorInterval;

/// A host's rules look at one span, which must be long enough for a rate of errors.
constexpr Duration kHostWindow = 12min;
/// How long a lost cable, rate or subnet manager is missed without a baseline.
constexpr Duration kLossMemory = 24h;

void give_counters(model::Fabric& fabric, const Subject& subject, const Comparison& compared,
                   std::span<const Column> columns, Time at) {
  std::vector<std::pair<std::size_t, model::Counter>> known;
  for (std::size_t column = 1; column < columns.size(); ++column) {
    if (const auto* info = model::find_counter(columns[column].name))
      known.emplace_back(column, info->counter);
  }
  std::set<model::PortRef> unread;
  for (const model::PortRef port : fabric.ports()) {
    const std::span<const Cell> cells = compared.at(subject.slot_of(id_of(fabric, port)));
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

/// A counter whose deltas add up to its total began at zero.
void mark_intervals_from_zero(const Comparison& compared, std::span<const Column> columns, Subject& subject) {
  for (auto& [port, counters] : subject.window.history.error_intervals) {
    const std::span<const Cell> cells = compared.at(subject.slot_of(port));
    for (std::size_t column = 1; column < cells.size(); ++column) {
      const auto found = counters.find(columns[column].name);
      if (found == counters.end() || found->second.empty()) continue;
      std::uint64_t sum = 0;
      for (const ErrorInterval& interval : found->second) sum += interval.amount;
      found->second.front().is_from_zero = sum == cells[column].total;
    }
  }
}

/// A fabric's rules need errors, and traffic only where a port was held up. A host's need all.
ColumnSet columns_to_profile(const Reader& reader, const Comparison& compared, bool is_of_fabric) {
  using enum model::Role;
  constexpr std::array kOfHoldUps{wait_ticks, discards, paused_time, pausing_time, pause_frames, ecn_marks};
  ColumnSet wanted(reader.columns.size());
  bool is_held_up = false;
  for (std::size_t column = 1; column < wanted.size(); ++column) {
    const auto& [name, is_error] = reader.columns[column];
    const model::Role role = model::role_of(name);
    const bool shows_hold_up = std::ranges::count(kOfHoldUps, role) > 0;
    wanted[column] = (!is_of_fabric || is_error || shows_hold_up) && compared.ports_with_delta(column) > 0;
    is_held_up = is_held_up || (wanted[column] && shows_hold_up);
  }
  for (std::size_t column = 1; column < wanted.size(); ++column)
    wanted[column] = wanted[column] || (is_held_up && reader.columns[column].name == model::kSentBytes);
  return wanted;
}

void add_profiles(Reader& reader, std::span<const SweepEntry> range, const Comparison& compared,
                  Cohort& cohort) {
  // 128 MB, which the store's hosts share.
  constexpr std::size_t kMaxValues = 16'000'000;
  constexpr std::size_t kMinParts = 16;
  constexpr std::size_t kMaxParts = 20'000;
  const std::size_t subjects = cohort.subjects.size();
  const std::size_t values = kMaxValues * subjects / std::max<std::size_t>(reader.hosts.size(), 1);
  const ColumnSet columns = columns_to_profile(reader, compared, reader.hosts.empty());
  std::size_t tracks = subjects + compared.ports_with_delta(kPortColumn);
  for (std::size_t column = 1; column < columns.size(); ++column)
    tracks += columns[column] ? compared.ports_with_delta(column) : 0;
  read_profiles(reader, range, columns, std::clamp(values / tracks, kMinParts, kMaxParts), cohort);
}

/// A port whose link came up in the range had nothing to be read for before that. The `absence` of a whole
/// host counts as a gap, and not here.
double unread_share(const Comparison& compared, const Subject& subject, std::span<const StoredEvent> events,
                    Duration absence) {
  std::set<std::optional<model::PortId>> excused;
  for (const auto& [sweep, event, host_id] : events) {
    if (event.kind == model::change::kLinkUp) excused.insert({event.port, event.peer});
  }
  double unread = 0;
  double all = 0;
  for (const auto& [id, slot] : subject.slots) {
    const std::span<const Cell> cells = compared.at(slot);
    if (cells.empty() || excused.contains(id)) continue;
    const Duration missed = std::max(Duration(static_cast<std::int64_t>(cells[kPortColumn].delta)), absence);
    unread += in_seconds(std::min(missed - absence, compared.length()));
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
  return {.first = all[first].time,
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

/// Fills the windows of one cohort.
class CohortRecall {
 public:
  /// `all` are the cohort's sweeps, of which those from `first` to `last` are examined.
  CohortRecall(Reader& reader, const Question& question, std::span<const SweepEntry> all, std::size_t first,
               std::size_t last)
      : reader_(reader),
        question_(question),
        recorded_(all.first(last + 1)),
        examined_(recorded_.subspan(first)),
        outline_(outline_of(all, first, last, question, reader.hosts.empty())),
        start_of_losses_(
            newest_within(outline_.is_chosen_range ? all.first(first + 1) : recorded_, kLossMemory).front()) {
    outline_.gaps = gaps_in(all, last);
    note_straddling(examined_, question.range, outline_);
    for (const SweepEntry& sweep : examined_) accumulate(absence_, sweep.absence);
  }

  /// Subjects whose snapshot cannot be read are taken out, and `failures` says why.
  void fill(Cohort& cohort, std::vector<std::string>& failures) {
    for (auto entry = cohort.subjects.begin(); entry != cohort.subjects.end();) {
      const HostId id = entry->first;
      const Result<bool> opened = open_window(id, entry->second);
      if (!opened)
        failures.push_back((reader_.has_several_hosts() ? reader_.hosts.at(id).text() + ": " : "") +
                           opened.error().message);
      entry = opened.value_or(false) ? std::next(entry) : cohort.subjects.erase(entry);
    }
    if (cohort.subjects.empty()) return;
    const Duration window =
        outline_.is_of_fabric ? question_.interval : std::max(kHostWindow, question_.interval);
    const Comparison compared(
        reader_, outline_.is_chosen_range ? examined_ : newest_within(examined_, window), cohort.groups);
    for (auto& [id, subject] : cohort.subjects) add_counters_and_losses(id, subject, compared);
    if (outline_.is_chosen_range) add_profiles(reader_, examined_, compared, cohort);
    read_error_intervals(reader_, recorded_, cohort);
    for (auto& [id, subject] : cohort.subjects) {
      for (StoredEvent& stored : subject.events) subject.window.events.push_back(std::move(stored.event));
      mark_intervals_from_zero(compared, reader_.columns, subject);
    }
  }

 private:
  [[nodiscard]] SweepEntry start_of(const Subject& subject) const {
    return start_within(examined_.front(), outline_.first_interval / outline_.sweeps_in_first,
                        question_.range, subject.events);
  }

  /// Gives it its snapshot and the outline of its history. False for a host that joined after the range,
  /// within its last merged sweep.
  Result<bool> open_window(HostId id, Subject& subject) {
    std::vector<StoredEvent>& events = subject.events;
    std::erase_if(events, [&](const StoredEvent& stored) {
      return stored.sweep <= recorded_.front().id - sweeps_in(recorded_.front()) ||
             stored.sweep > recorded_.back().id;
    });
    model::History& history = subject.window.history = outline_;
    history.source = subject.source;
    history.sweeps_over_gaps = place_gaps(recorded_, events, history.gaps);
    const SweepId end = cut_events_at_end(recorded_.back(), outline_.last_interval / outline_.sweeps_in_last,
                                          question_.range, events);
    history.first = start_of(subject).time;
    const auto keep = [&](auto snapshot) -> Result<bool> {
      if (!snapshot) return fail(snapshot.error());
      subject.window.snapshot = std::move(*snapshot);
      return true;
    };
    if (id == kNoHost) return keep(read_fabric_snapshot(reader_.database, end, subject.source));
    if (!reader_.hosts.at(id).was_read_by(end)) return false;
    return keep(read_host_snapshot(reader_.database, id, end, subject.source));
  }

  void add_counters_and_losses(HostId id, Subject& subject, const Comparison& compared) {
    HistoryWindow& window = subject.window;
    model::History& history = window.history;
    std::visit([&](auto& seen) { give_counters(seen, subject, compared, reader_.columns, history.last); },
               window.snapshot);
    const std::span<const StoredEvent> lately = events_from(subject.events, start_of_losses_);
    const std::span<const StoredEvent> of_cables =
        question_.is_about_job && history.is_of_fabric ? subject.events : lately;
    if (auto* host = std::get_if<model::Host>(&window.snapshot))
      note_best_rates(reader_, id, *host, subject.events);
    if (auto* fabric = std::get_if<model::Fabric>(&window.snapshot)) {
      window.baseline = with_lost_cables(reader_, *fabric, of_cables);
      history.with_more_managers = with_more_managers(reader_, *fabric, lately);
      add_module_readings(*fabric);
    }
    if (!history.is_chosen_range) return;
    add_earlier_states(reader_, id, start_of(subject), of_cables, history);
    history.unread_share =
        unread_share(compared, subject, events_from(subject.events, examined_.front()), absence_);
  }

  void add_module_readings(model::Fabric& fabric) {
    // A sweep has the time at which it began, and reads modules at its end.
    constexpr Duration kLongestSweep = 10min;
    const Time until = outline_.last == outline_.newest ? outline_.last + kLongestSweep : outline_.last;
    reader_.damaged_module_readings = read_module_readings(reader_.database, until, fabric);
  }

  Reader& reader_;
  const Question& question_;
  std::span<const SweepEntry> recorded_;
  std::span<const SweepEntry> examined_;
  /// What the histories of the cohort have in common.
  model::History outline_;
  SweepEntry start_of_losses_;
  Duration absence_{};
};

std::size_t index_of(std::span<const SweepEntry> sweeps, SweepId id) {
  return static_cast<std::size_t>(std::ranges::lower_bound(sweeps, id, {}, &SweepEntry::id) - sweeps.begin());
}

/// Hosts may take turns in a store, so one that the last sweep was not asked to read still counts for a few
/// of its intervals.
bool has_left(const HostEntry& host, std::span<const SweepEntry> own, std::size_t last,
              const SweepEntry& end) {
  constexpr int kMissedSweeps = 4;
  return host.state_at(end.id) == HostState::left &&
         end.clock - own[last].clock > 30s + (kMissedSweeps * usual_span(own, last) / sweeps_in(own[last]));
}

/// `chosen` is the part of `all` that is asked about.
void recall_hosts(Reader& reader, const Question& question, std::span<const SweepEntry> all,
                  std::span<const SweepEntry> chosen, Cohort& cohort, std::vector<std::string>& failures) {
  const HostEntry& host = *cohort.first_host;
  if (host.state_at(chosen.back().id) == HostState::unreadable) {
    for (const auto& [id, subject] : cohort.subjects)
      failures.push_back(fmt::format("{} could not be read at {}", reader.hosts.at(id).text(),
                                     readable(chosen.back().time)));
  }
  const std::vector<SweepEntry> own = sweeps_of(host, all);
  std::size_t first = index_of(own, chosen.front().id);
  std::size_t end = index_of(own, chosen.back().id + 1);
  while (first < end && !was_read_in(host, own[first])) ++first;
  while (first < end && !was_read_in(host, own[end - 1])) --end;
  if (first == end || (!question.range.since && has_left(host, own, end - 1, chosen.back())))
    return cohort.subjects.clear();
  CohortRecall(reader, question, own, first, end - 1).fill(cohort, failures);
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

Result<std::vector<HistoryWindow>> recall(Reader& reader, const Question& question) {
  const Result<std::vector<SweepEntry>> chosen = sweeps_to_judge(reader, question.range);
  if (!chosen) return fail(chosen.error());
  std::vector<SweepEntry> all = read_sweeps(reader.database, 0, kMaxSweeps);
  take_back_false_spans(all);
  const std::size_t first = index_of(all, chosen->front().id);
  const std::size_t last = index_of(all, chosen->back().id);
  if (last == all.size()) return fail("is damaged");
  const std::span<const SweepEntry> recorded = std::span(all).first(last + 1);

  const std::vector<PortEntry> ports = reader.ports();
  std::map<HostId, HistoryWindow> by_host;
  std::vector<std::string> failures;
  for (Cohort& cohort : cohorts_of(reader, question.source, ports, read_events(reader.database, recorded))) {
    if (cohort.first_host == nullptr) {
      CohortRecall(reader, question, all, first, last).fill(cohort, failures);
    } else {
      recall_hosts(reader, question, all, recorded.subspan(first), cohort, failures);
    }
    for (auto& [id, subject] : cohort.subjects) by_host.emplace(id, std::move(subject.window));
    cohort.subjects.clear();
  }
  if (by_host.empty())
    return fail(Error{failures.empty() ? "has no reading of any host in that time" : failures.front()});
  reader.missing_hosts = std::move(failures);
  std::vector<HistoryWindow> windows;
  windows.reserve(by_host.size());
  for (auto& [id, window] : by_host) windows.push_back(std::move(window));
  return windows;
}

std::vector<model::Timeline> recall_timelines(Reader& reader, const Question& question,
                                              std::span<const model::PortId> ports) {
  constexpr std::size_t kMaxPoints = 300;
  std::vector<model::Timeline> lines;
  const Result<std::vector<SweepEntry>> sweeps = sweeps_to_judge(reader, question.range);
  if (!sweeps) return lines;
  const std::vector<PortEntry> known = reader.ports();
  for (const model::PortId& id : ports) {
    const auto port = std::ranges::find(known, id, &PortEntry::id);
    if (port == known.end()) continue;
    for (model::Timeline& line :
         read_timelines(reader, question.range.since ? *sweeps : newest_within(*sweeps, 24h * 7),
                        static_cast<Slot>(port - known.begin()), kMaxPoints)) {
      const bool increased =
          std::ranges::any_of(line.points, [](const auto& point) { return point.delta > 0U; });
      if (increased && model::category_of(line.counter) != model::Category::other &&
          line.counter != model::kReceivedBytes)
        lines.push_back(std::move(line));
    }
  }
  return lines;
}

}  // namespace fabscope::store
