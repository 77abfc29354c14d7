// The times of log lines, which may lack a zone or a year.
#pragma once

#include "importers/logs/matcher.h"

namespace fabscope::importers::logs {

/// It has no time if the line gives none, or one that cannot be.
model::LogMoment moment_of(const MatchedLine& line, std::uint64_t number);

/// Takes a time with no zone as this machine's local time. One with no year gets the year that brings it
/// nearest to the logs' dated lines, or else the latest that does not put it after `now`.
void complete_times(std::vector<model::Log>& logs, Time now);

}  // namespace fabscope::importers::logs
