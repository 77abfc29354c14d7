#include "history/spells.h"

#include <set>

namespace fabscope::history {
namespace {

using evidence::Absence;
using evidence::PortId;
using evidence::Spell;

class SpellReader {
 public:
  SpellReader(std::span<const SweepEntry> sweeps, evidence::History& history)
      : sweeps_(sweeps),
        history_(history),
        horizon_((history.is_chosen_range ? history.length : Duration::zero()) + 24h) {}

  void take(const StoredEvent& stored) {
    namespace change = evidence::change;
    const evidence::Event& event = stored.event;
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
      history_.resets[event.port.value_or(evidence::kEveryPort)].push_back(moment.since_age);
    if (event.kind == change::kReboot && !history_.is_of_fabric) note_link_up(evidence::kEveryPort, moment);
    if (event.kind == change::kLinkDown && event.port)
      add_rise(history_.spells[*event.port][evidence::kSeenDown],
               {event.at, event.at, sweep_age, sweep_age, 1}, kPartsOfAge);
    for (const auto& port : {event.port, event.peer}) {
      if (port && event.kind == change::kLinkDown) note_link_down(*port, moment);
      if (port && event.kind == change::kLinkUp) note_link_up(*port, moment);
    }
  }

  void take(const Slice& slice, const std::vector<PortEntry>& ports, std::span<const Column> columns) {
    // Link-downs come first, since they part the spells of the other counters.
    for (const bool of_link_downs : {true, false}) {
      for (const Block::Track& track : slice.block.tracks()) {
        const Column& column = columns[track.column];
        if (track.sum != 0 && column.is_error && slice.slot(track) < ports.size() &&
            (column.name.find("_down") != std::string::npos) == of_link_downs)
          take_track(slice, track, ports[slice.slot(track)].id, column.name, of_link_downs);
      }
    }
  }

 private:
  /// Sweeps become one spell while they are closer than this part of their age.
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
    return std::ranges::any_of(std::array{&port, &evidence::kEveryPort}, [&](const PortId* key) {
      const auto ages = link_changes_.find(*key);
      if (ages == link_changes_.end()) return false;
      const auto first = ages->second.lower_bound(newer);
      return first != ages->second.end() && *first <= older;
    });
  }

  void take_track(const Slice& slice, const Block::Track& track, const PortId& port,
                  const std::string& counter, bool of_link_downs) {
    std::vector<Spell>& spells = history_.spells[port][counter];
    const bool has_changes = link_changes_.contains(port) || link_changes_.contains(evidence::kEveryPort);
    for (std::size_t index = 0; index < slice.sweeps.size(); ++index) {
      const std::uint64_t rise = slice.block.rise(track, slice.first_entry + index);
      if (rise == 0) continue;
      const SweepEntry& sweep = slice.sweeps[index];
      const Duration age = age_of(sweep);
      const Duration margin = sweep.span * 3 / 2;
      int parts = of_link_downs ? kPartsOfAgeOfLinkDowns : kPartsOfAge;
      if (of_link_downs) {
        note_change(port, age);
      } else if (has_changes && !spells.empty() &&
                 changed_between(port, spells.back().last_age + margin, age - margin)) {
        // What came before a link went down, with it and after it is judged apart.
        parts = kNeverJoined;
      }
      add_rise(spells, {sweep.time, sweep.time, age, age, rise, 0, false, sweep.span}, parts);
    }
  }

  /// No spell straddles the start of the sweeps that are examined.
  void add_rise(std::vector<Spell>& spells, const Spell& rise, int parts_of_age) const {
    const Duration age = rise.first_age;
    if (spells.empty() || spells.back().first_age - age > age / parts_of_age ||
        (spells.back().first_age >= history_.length && age < history_.length)) {
      spells.push_back(rise);
    } else {
      spells.back().last = rise.last;
      spells.back().last_age = age;
      spells.back().amount += rise.amount;
    }
    ++spells.back().sweeps;
  }

  std::span<const SweepEntry> sweeps_;
  evidence::History& history_;
  /// No rule looks at what a link did longer ago than this.
  Duration horizon_;
  /// The ages at which each port's link went down or came up.
  std::map<PortId, std::set<Duration>> link_changes_;
};

}  // namespace

void read_spells_and_events(Reader& reader, std::span<const SweepEntry> sweeps,
                            const std::vector<PortEntry>& ports, std::vector<StoredEvent> events,
                            evidence::History& history) {
  SpellReader spells(sweeps, history);
  for (StoredEvent& stored : events) {
    spells.take(stored);
    history.events.push_back(std::move(stored.event));
  }
  reader.scan(sweeps, Reader::Need::rises_of_errors,
              [&](const Slice& slice) { spells.take(slice, ports, reader.columns); });
}

}  // namespace fabscope::history
