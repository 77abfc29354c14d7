// What one run of `check --local` leaves for the next. docs/host.md gives the format.
#pragma once

#include "base/text_file.h"
#include "model/host.h"

namespace fabscope::host {

struct State {
  /// Makes all that is remembered older by the time that has passed. A reboot ends the counters.
  void advance_to(const model::ClockReading& now);

  model::ClockReading clock;
  model::HostMemory memory;
};

/// Nothing for an empty file. Fails on a file that is not one of ours, which must then not be replaced.
Result<std::optional<State>> read_state(Lines& lines);

std::string state_text(const State& state);

}  // namespace fabscope::host
