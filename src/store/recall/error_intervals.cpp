#include "store/recall/error_intervals.h"

#include <set>

#include "model/counters/catalogue.h"

namespace fabscope::store {
namespace {

using model::Absence;
using model::ErrorInterval;
using model::PortId;

class ErrorIntervalReader {
 public:
  ErrorIntervalReader(std::span<const SweepEntry> sweeps, model::History& history)
      : sweeps_(sweeps),
        history_(history),
        horizon_((history.is_chosen_range ? history.length : Duration::zero()) + 24h) {}

  void take(const StoredEvent& stored) {
    namespace change = model::change;
    const model::Event& event = stored.event;
    const auto sweep = std::ranges::lower_bound(sweeps_, stored.sweep, {}, &SweepEntry::id);
    if (sweep == sweeps_.end()) return;
    // The merged sweep that begins a range has events from before it too.
    const bool is_earlier = sweep->is_merged && event.at < history_.first;
    const Duration sweep_age = std::max(age_of(*sweep), is_earlier ? history_.length : Duration::zero());
    const Duration within = sweep->is_merged ? std::min(elapsed(event.at, sweep->time), sweep->span) : 0s;
    const Absence moment{event.at,
                         event.at,
                         std::max(age_of(*sweep) + within, sweep_age),
                         {},
                         sweep->span / sweeps_in(*sweep)};
    if (event.kind == change::kCleared)
      history_.resets[event.port.value_or(model::kEveryPort)].push_back(moment.since_age);
    if (event.kind == change::kReboot && !history_.is_of_fabric) note_link_up(model::kEveryPort, moment);
    if (event.kind == change::kLinkDown && event.port)
      add_delta(history_.error_intervals[*event.port][model::kSeenDown],
                {event.at, event.at, sweep_age, sweep_age, 1}, kPartsOfAge);
    for (const auto& port : {event.port, event.peer}) {
      if (port && event.kind == change::kLinkDown) note_link_down(*port, moment);
      if (port && event.kind == change::kLinkUp) note_link_up(*port, moment);
    }
  }

  void take_track(const Slice& slice, const Block::Track& track, const PortId& port,
                  const std::string& counter, bool of_link_downs) {
    std::vector<ErrorInterval>& error_intervals = history_.error_intervals[port][counter];
    const bool has_changes = link_changes_.contains(port) || link_changes_.contains(model::kEveryPort);
    for (std::size_t index = 0; index < slice.sweeps.size(); ++index) {
      const std::uint64_t delta = slice.block.delta(track, slice.first_entry + index);
      if (delta == 0) continue;
      const SweepEntry& sweep = slice.sweeps[index];
      const Duration age = age_of(sweep);
      const Duration margin = sweep.span * 3 / 2;
      int parts = of_link_downs ? kPartsOfAgeOfLinkDowns : kPartsOfAge;
      if (of_link_downs) {
        note_change(port, age);
      } else if (has_changes && !error_intervals.empty() &&
                 changed_between(port, error_intervals.back().last_age + margin, age - margin)) {
        // What came before a link went down, with it and after it is judged apart.
        parts = kNeverJoined;
      }
      add_delta(error_intervals, {sweep.time, sweep.time, age, age, delta, 0, false, sweep.span}, parts);
    }
  }

 private:
  /// Sweeps become one interval while they are closer than this part of their age.
  static constexpr int kPartsOfAge = 50;
  static constexpr int kPartsOfAgeOfLinkDowns = 2000;
  static constexpr int kNeverJoined = INT32_MAX;

  [[nodiscard]] Duration age_of(const SweepEntry& sweep) const {
    return std::max(sweeps_.back().clock - sweep.clock, Duration::zero());
  }

  void note_change(const PortId& port, Duration age) {
    if (age < horizon_) link_changes_[port].insert(age);
  }

  void note_link_down(const PortId& port, Absence moment) {
    note_change(port, moment.since_age);
    std::vector<Absence>& absences = history_.absences[port];
    if (!absences.empty() && !absences.back().until) return;
    moment.until.reset();
    moment.is_link_down = true;
    absences.push_back(moment);
  }

  /// A link may also come up that no sweep saw go down.
  void note_link_up(const PortId& port, const Absence& moment) {
    note_change(port, moment.since_age);
    std::vector<Absence>& absences = history_.absences[port];
    if (absences.empty() || absences.back().until) absences.push_back(moment);
    absences.back().until = moment.since;
    absences.back().until_age = moment.since_age;
  }

  [[nodiscard]] bool changed_between(const PortId& port, Duration older, Duration newer) const {
    return std::ranges::any_of(std::array{&port, &model::kEveryPort}, [&](const PortId* key) {
      const auto ages = link_changes_.find(*key);
      if (ages == link_changes_.end()) return false;
      const auto first = ages->second.lower_bound(newer);
      return first != ages->second.end() && *first <= older;
    });
  }

  /// No interval straddles the start of the sweeps that are examined.
  void add_delta(std::vector<ErrorInterval>& error_intervals, const ErrorInterval& delta,
                 int parts_of_age) const {
    const Duration age = delta.first_age;
    if (error_intervals.empty() || error_intervals.back().first_age - age > age / parts_of_age ||
        (error_intervals.back().first_age >= history_.length && age < history_.length)) {
      error_intervals.push_back(delta);
    } else {
      error_intervals.back().last = delta.last;
      error_intervals.back().last_age = age;
      error_intervals.back().amount += delta.amount;
    }
    ++error_intervals.back().sweeps;
  }

  std::span<const SweepEntry> sweeps_;
  model::History& history_;
  /// No rule looks at what a link did longer ago than this.
  Duration horizon_;
  /// The ages at which each port's link went down or came up.
  std::map<PortId, std::set<Duration>> link_changes_;
};

}  // namespace

void read_error_intervals(Reader& reader, std::span<const SweepEntry> sweeps, Cohort& cohort) {
  std::map<const Subject*, ErrorIntervalReader> readers;
  for (auto& [id, subject] : cohort.subjects) {
    ErrorIntervalReader& own = readers.try_emplace(&subject, sweeps, subject.window.history).first->second;
    for (const StoredEvent& stored : subject.events) own.take(stored);
  }
  const auto take = [&](const Slice& slice) {
    // Link-downs come first, since they end the intervals of the other counters.
    for (const bool of_link_downs : {true, false}) {
      for (const Block::Track& track : slice.block.tracks()) {
        const Column& column = reader.columns[track.column];
        const Subject* owner =
            track.sum != 0 && column.is_error ? cohort.owner_of(slice.slot(track)) : nullptr;
        if (owner != nullptr && counts_link_downs(model::likely_role_of(column.name)) == of_link_downs)
          readers.at(owner).take_track(slice, track, cohort.ports[slice.slot(track)].id, column.name,
                                       of_link_downs);
      }
    }
  };
  reader.scan(sweeps, Reader::Need::deltas_of_errors, take, &cohort.groups);
}

}  // namespace fabscope::store
