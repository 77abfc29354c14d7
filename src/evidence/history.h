// What a store remembers of the time before the sweep that is being checked.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/time.h"

namespace fabscope::evidence {

/// How a port is known over time, whatever its LID.
struct PortId {
  auto operator<=>(const PortId&) const = default;

  Guid guid;  ///< the node's
  unsigned number = 0;
  /// Empty, unless this machine has an adapter with no GUID or two with the same.
  std::string device;
};

/// Something that changed between two sweeps.
struct Event {
  Time at;  ///< of the first sweep to show it
  std::string kind;
  /// A whole node is its port 0. Nothing for what concerns the fabric or the recorder.
  std::optional<PortId> port;
  std::optional<PortId> peer;
  std::string text;
};

/// Sweeps in which one counter of one port rose. Long ago, many sweeps are one of these.
struct Spell {
  Time first;  ///< the first sweep to show a rise
  Time last;
  /// From `first` and from `last` to the sweep that is being checked, by a clock that never steps.
  Duration first_age{};
  Duration last_age{};
  std::uint64_t amount = 0;
};

/// One counter of one port, for drawing.
struct Timeline {
  struct Point {
    Time at;  ///< the end of `span`
    Duration span{};
    std::optional<std::uint64_t> rise;  ///< nothing if the counter was not read, or was saturated
  };

  PortId port;
  std::string port_name;  ///< "leaf7[23]"
  std::string counter;    ///< its key in JSON
  std::vector<Point> points;
};

struct History {
  std::string source;
  Time first;  ///< of the sweeps examined
  Time last;
  Duration length{};
  std::uint64_t sweeps = 0;
  /// The user named a time range, so what happened in it counts even if it was over by `last`.
  bool is_chosen_range = false;
  /// Of the counters of errors, by the counter's key. Oldest first, as are the events.
  std::map<PortId, std::map<std::string, std::vector<Spell>, std::less<>>> spells;
  std::vector<Event> events;
  /// Of the culprits' ports, once the verdict is known.
  std::vector<Timeline> timelines;
};

}  // namespace fabscope::evidence
