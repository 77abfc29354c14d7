// What a store remembers of the time before the sweep that is being checked.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/time.h"
#include "model/events.h"
#include "model/fabric.h"
#include "model/host.h"
#include "model/port_id.h"

namespace fabscope::model {

/// A pseudo-counter in a port's error intervals: the sweeps that found its link down.
inline constexpr const char* kSeenDown = "seen_down";

/// Sweeps in which one counter of one port increased. For older times, one interval stands for many sweeps.
struct ErrorInterval {
  Time first;  ///< the first sweep to show an increase
  Time last;
  /// From `first` and from `last` to the sweep that is being checked, by a clock that never steps.
  Duration first_age{};
  Duration last_age{};
  std::uint64_t amount = 0;
  /// How many sweeps showed an increase.
  std::uint64_t sweeps = 0;
  /// The counter stood at zero until then, so it did not increase before recording began.
  bool is_from_zero = false;
  /// The time that the first sweep covers.
  Duration first_span{};
};

/// Of one port, by the counter's key. Each list is oldest first.
using ErrorLog = std::map<std::string, std::vector<ErrorInterval>, std::less<>>;

/// Sweeps that found a port without a link.
struct Absence {
  Time since;                 ///< the first of them
  std::optional<Time> until;  ///< the first to find the link back
  Duration since_age{};
  Duration until_age{};
  Duration interval{};  ///< between two sweeps
  /// False if the store does not show the link going down. The absence then has no length.
  bool is_link_down = false;
};

/// A time with no evidence.
struct Gap {
  Time since;
  Time until;
};

/// A sweep that was examined, though much of the time that it covers was not asked about.
struct StraddlingSweep {
  Time since;
  Time until;
  Duration outside{};
};

/// How counters increased in each part of a range. A part is one sweep, unless there are too many. The first
/// and the last always are.
struct RangeProfile {
  /// From the start of the first part to the end of the last, so one more than there are parts.
  std::vector<Time> bounds;
  /// The same, by a clock that never steps.
  std::vector<Duration> clock;
  /// By the counter's key: its increase from the first bound to each. One that never increased is left out.
  std::map<PortId, std::map<std::string, std::vector<std::uint64_t>, std::less<>>> deltas;
};

/// The links and subnet managers as they were earlier in a range, with no counters.
struct EarlierState {
  Time at;
  /// The next sweep to show something else.
  Time until;
  std::optional<Fabric> fabric;
  std::optional<Fabric> baseline;
  std::optional<Host> host;
};

/// One counter of one port, for drawing.
struct Timeline {
  struct Point {
    Time at;  ///< the end of `span`
    Duration span{};
    std::optional<std::uint64_t> delta;  ///< nothing if the counter was not read, or was saturated
  };

  PortId port;
  std::string port_name;  ///< "leaf7[23]"
  std::string counter;    ///< its key in JSON
  std::vector<Point> points;
};

struct History {
  std::string source;
  /// Of the sweeps examined. If `first` is among merged sweeps, it is worked out from their interval.
  Time first;
  Time last;
  Duration length{};
  std::uint64_t sweeps = 0;
  /// The user named a time range, so what happened in it counts even if it was over by `last`.
  bool is_chosen_range = false;
  bool is_of_fabric = false;
  /// As the user gave them.
  std::optional<Time> asked_since;
  std::optional<Time> asked_until;
  /// The store's first sweep, and how long before `last` that was. Error intervals, events and gaps go back
  /// that far.
  Time recorded_from;
  Duration recorded_length{};
  /// The usual time between sweeps, around `first` and around `last`.
  Duration first_interval{};
  Duration last_interval{};
  /// How many sweeps were merged into the first and the last, or 1.
  std::int64_t sweeps_in_first = 1;
  std::int64_t sweeps_in_last = 1;
  /// The first and the last sweep, which may be the same, if they reach far beyond what was asked about.
  std::optional<StraddlingSweep> across_start;
  std::optional<StraddlingSweep> across_end;
  /// The time of the store's newest sweep, whatever was asked.
  Time newest;
  /// Times between two sweeps in which others are missing, oldest first.
  std::vector<Gap> gaps;
  /// The sweeps whose deltas cover those gaps. A merged one may be later than its gap's end.
  std::vector<Time> sweeps_over_gaps;
  /// The share of the range for which ports went unread, though there were sweeps.
  double unread_share = 0;
  /// The shortest time over which a rate is judged.
  Duration window{};
  std::map<PortId, ErrorLog> error_intervals;
  /// In `Evidence::events`.
  EventRows events;
  /// Both ends of a cable have the same. A host that restarts has one for `kEveryPort`.
  std::map<PortId, std::vector<Absence>> absences;
  /// The ages at which counters began again from zero; under `kEveryPort` if many did at once.
  std::map<PortId, std::vector<Duration>> resets;
  /// Only of a range.
  RangeProfile profile;
  std::vector<EarlierState> earlier_states;
  /// They are compared with the baseline that the user gave, and not with their own.
  bool has_given_baseline = false;
  /// There were more of those than are looked at.
  bool has_more_states = false;
  /// A recent state of the fabric, if more subnet managers were running then.
  std::optional<Fabric> with_more_managers;
  /// Of the culprits' ports, once the verdict is known.
  std::vector<Timeline> timelines;
};

}  // namespace fabscope::model
