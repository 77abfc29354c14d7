// Some counters of some ports, as one store remembers them.
#pragma once

#include <functional>
#include <span>

#include "model/history.h"

namespace fabscope::rules {

using CounterChoice = std::function<bool(std::string_view counter)>;

/// What the intervals add up to that began less than `age` ago.
std::uint64_t amount_within(const std::vector<model::ErrorInterval>& intervals, Duration age);

/// It borrows from the history, or from the log.
struct Trail {
  Trail(const model::History& in, std::span<const model::PortId> ports, const CounterChoice& choice);
  explicit Trail(const model::ErrorLog& log);

  /// One event may increase several counters, at both ends of a cable, so the largest stands for them all.
  [[nodiscard]] std::uint64_t increase_within(Duration age) const;
  /// Those of all its counters, by their first sweeps.
  [[nodiscard]] std::vector<model::ErrorInterval> error_intervals() const;

  /// Only those that ever increased.
  std::vector<std::pair<std::string_view, const std::vector<model::ErrorInterval>*>> counters;
};

}  // namespace fabscope::rules
