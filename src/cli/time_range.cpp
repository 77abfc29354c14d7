#include "cli/time_range.h"

#include <memory>

#include "base/text/moment.h"

namespace fabscope::cli {

TimeRangeParsers into_time_range(std::optional<Time>& since, std::optional<Time>& until) {
  const Time now = std::chrono::system_clock::now();
  const auto end_text = std::make_shared<std::string>();
  const ValueParser read_end = [&since, &until, now, end_text](const std::string& text) -> Result<> {
    const Result<Time> end = parse_moment(text, now, since);
    if (!end) return fail(end.error());
    *end_text = text;
    until = *end;
    return {};
  };
  const ValueParser read_start = [&since, now, end_text, read_end](const std::string& text) -> Result<> {
    if (is_unset_time(text)) return fail("'{}' is what Slurm prints for a job that has not started", text);
    const Result<Time> start = parse_moment(text, now);
    if (!start) return fail(start.error());
    since = *start;
    return end_text->empty() ? Result<>() : read_end(*end_text);
  };
  return {read_start, read_end};
}

}  // namespace fabscope::cli
