// One capture, from opening its source to the last count.
#pragma once

#include <functional>

#include "capture/output/recorder.h"
#include "capture/select/selector.h"
#include "capture/source/plan.h"

namespace fabscope::capture {

struct Plan {
  SourcePlan source;
  Selection selection;
  /// Applies if the selection has triggers.
  RecorderPlan recorder;
  OutputPlan output;
  std::optional<Duration> duration;
  /// Whom root goes on as.
  std::optional<std::string> user;
};

/// What a front hears while a capture runs. Only `warn` must be set.
struct Listener {
  std::function<void(const std::string&)> warn;
  /// The source is open and no file has been changed. An error ends the capture there.
  std::function<Result<>(const Source&)> opened;
  /// From now on every packet is accounted for.
  std::function<void(const model::Tap&)> started;
  /// About once a second.
  std::function<void(const model::CaptureSummary&)> progressed;
  std::function<void(const model::Incident&)> fired;
};

/// Runs until a signal, a limit or a fault. It takes over the process's signals, and gives up its
/// privileges. It fails only if the capture cannot start; a later fault is in the summary.
Result<model::CaptureSummary> run_capture(Plan plan, const Listener& listener);

}  // namespace fabscope::capture
