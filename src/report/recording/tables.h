// Rankings, events, and the recorder's own account of a sweep.
#pragma once

#include <span>

#include "model/history.h"
#include "model/series.h"
#include "report/style.h"

namespace fabscope::report {

std::string ranking_text(const model::Ranking& ranking, const Style& style);
std::string ranking_csv(const model::Ranking& ranking);
std::string ranking_json(const model::Ranking& ranking, const std::vector<std::string>& problems);

std::string events_text(std::span<const model::Event> events);
std::string events_csv(std::span<const model::Event> events);
std::string events_json(std::span<const model::Event> events, const std::vector<std::string>& problems);

/// A sweep that is safely stored.
struct SweepNote {
  std::int64_t sweep = 0;
  Time time;
  Duration sweeping{};
  Duration storing{};
  std::uint64_t ports = 0;  ///< that were read
  std::uint64_t silent = 0;
  std::vector<model::Event> events;
};

/// Each is one line. The text leaves the events to `events_text`.
std::string sweep_text(const SweepNote& note);
std::string sweep_json(const SweepNote& note);

}  // namespace fabscope::report
