// How a job ended, and which of its errors it did not get over.
#pragma once

#include "rules/logs/job.h"

namespace fabscope::rules::logs {

struct Ending {
  explicit Ending(const Job& job);

  [[nodiscard]] SeenList with(std::initializer_list<Sign> signs) const;

  model::JobOutcome outcome = model::JobOutcome::unknown;
  /// The signs of failure, in the job's order, without those that it survived or that followed its success.
  SeenList errors;
};

}  // namespace fabscope::rules::logs
