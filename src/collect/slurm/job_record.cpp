#include "collect/slurm/job_record.h"

#include <array>

#include "base/text/moment.h"
#include "base/text/parse.h"

namespace fabscope::slurm {
namespace {

/// In these states, scontrol's `EndTime` is when the time limit will be reached.
constexpr auto kStatesWithNoEnd = std::to_array<std::string_view>(
    {"PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "STOPPED", "SIGNALING"});

Result<std::optional<Time>> slurm_time(std::string_view text) {
  if (is_unset_time(text)) return std::optional<Time>();
  if (const std::optional<std::uint64_t> seconds = whole_number(text))
    return std::optional(time_from(*seconds, 0));
  // A site's wrapper around the command may not pass SLURM_TIME_FORMAT on.
  constexpr std::string_view kStandardForm = "2026-12-22T03:00:00";
  if (text.size() == kStandardForm.size() && text.find('T') == kStandardForm.find('T')) {
    if (const Result<Time> local = parse_moment(text, {})) return std::optional(*local);
  }
  return fail("'{}' is not a time", text);
}

/// From "STATUS:SIGNAL".
std::optional<int> shell_exit_code(std::string_view text) {
  constexpr std::uint32_t kSignalBase = 128;
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::optional<std::uint32_t> status = job_number(text.substr(0, colon));
  const std::optional<std::uint32_t> signal = job_number(text.substr(colon + 1));
  if (!status || !signal || *status > UINT8_MAX || *signal >= kSignalBase) return std::nullopt;
  return static_cast<int>(*signal != 0 ? kSignalBase + *signal : *status);
}

std::string nodes_or_none(std::string_view text) {
  return std::string(text == "(null)" || text == "None assigned" ? "" : text);
}

}  // namespace

Result<> JobRecord::read(const RunColumns& columns) {
  // "CANCELLED by 1000"
  state = columns.state.substr(0, columns.state.find(' '));
  if (state.empty() || state.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") != std::string::npos)
    return fail("'{}' is not a job's state", state);
  const Result<std::optional<Time>> first = slurm_time(columns.start);
  const Result<std::optional<Time>> last = slurm_time(columns.end);
  if (!first || !last) return fail(first ? last.error() : first.error());
  // A pending job's start is a forecast.
  if (state != "PENDING") start = *first;
  if (start && *last && std::ranges::count(kStatesWithNoEnd, state) == 0) {
    end = std::max(start, *last);
    exit_code = shell_exit_code(columns.exit_code);
  }
  node_list = nodes_or_none(columns.node_list);
  failed_node = nodes_or_none(columns.failed_node);
  return {};
}

bool JobRecord::is_of(const JobId& asked) const {
  if (asked.element || asked.component) return id == asked;
  return id.number == asked.number || own_number == asked.number;
}

bool JobRecord::is_in_array(const JobId& asked) const { return id.element && asked == JobId{id.number}; }

}  // namespace fabscope::slurm
