#include "rules/logs/ending.h"

namespace fabscope::rules::logs {
namespace {

/// Programs catch and print errors, and go on. This is how many lines may follow one that ended the job,
/// before the next sign of that or the log's end.
struct Reach {
  std::uint64_t to_next = 0, to_end = 0;
};

/// Nothing for what is no error. All zero for what no job survives.
std::optional<Reach> reach_of(const Seen& seen) {
  constexpr Reach kAlwaysFatal{};
  switch (seen->sign) {
    case Sign::exited: return seen->code == 0 ? std::nullopt : std::optional(kAlwaysFatal);
    case Sign::adapter_missing: return seen->code ? std::optional(kAlwaysFatal) : std::nullopt;
    // PyTorch puts the rank before an exception that nothing caught.
    case Sign::exception: return seen->rank ? Reach{UINT32_MAX, 100} : Reach{150, 10};
    case Sign::unknown_error: return Reach{20, 3};
    case Sign::peer_closed: return Reach{150, 10};
    case Sign::gpu_memory:
    case Sign::shared_memory:
    case Sign::gpu_fault:
    case Sign::mismatch:
    case Sign::adapter_unusable:
    case Sign::registration_failed:
    case Sign::connect_failed:
    case Sign::unreachable:
    case Sign::communication_error:
    case Sign::progress:
    case Sign::absent_rank: return Reach{1000, 50};
    case Sign::killing:
    case Sign::time_limit:
    case Sign::stopped:
    case Sign::adapter_failed:
    case Sign::completion:
    case Sign::watchdog:
    case Sign::ras_silent:
    case Sign::ras_operation:
    case Sign::node_failure:
    case Sign::host_memory:
    case Sign::crash:
    case Sign::aborted: return kAlwaysFatal;
    default: return std::nullopt;
  }
}

/// A job that has done its work often ends untidily.
bool spoils_success(const Seen& seen, bool has_exited) {
  switch (seen->sign) {
    case Sign::exception: return has_exited;
    case Sign::completion:
    case Sign::watchdog:
    case Sign::node_failure:
    case Sign::host_memory:
    case Sign::gpu_memory: return true;
    default: return false;
  }
}

/// Transfers fail when a scheduler ends their peers, and when those have finished first.
void drop_errors_of_tearing_down(std::span<const Seen> entries, SeenList& errors) {
  constexpr std::uint64_t kLinesOfTearingDown = 100;
  const Seen* stop = earliest(with_sign(entries, {Sign::time_limit, Sign::stopped}));
  // A step is also cancelled after any error, whose further lines may still tell something.
  if (const Seen* first = earliest(errors); first != nullptr && contains(first->entry->quote, "CANCELLED"))
    stop = first;
  std::map<std::string_view, const Seen*> closed;
  for (const Seen* seen : with_sign(entries, {Sign::closed})) {
    if (seen->entry->code) closed[seen->host] = seen;
  }
  std::erase_if(errors, [&](const Seen* seen) {
    if (seen->entry->sign < Sign::completion || seen->entry->sign > Sign::unknown_error) return false;
    const auto own = closed.find(seen->host);
    const std::uint64_t line = seen->entry->first.line;
    return (stop != nullptr && is_earlier(*stop, *seen)) ||
           (own != closed.end() && own->second->entry->first.line < line &&
            line < own->second->entry->last().line + kLinesOfTearingDown);
  });
}

/// Of one file's entries.
void add_errors(std::span<const Seen> entries, std::uint64_t last_line, bool has_failed_over,
                SeenList& errors) {
  std::uint64_t success = 0;
  std::uint64_t last_report = 0;
  bool is_final = false;
  for (const Seen& seen : entries) {
    if (seen->sign == Sign::ras_report) last_report = std::max(last_report, seen->last().line);
    if (seen->sign != Sign::finished || seen->last().line < success) continue;
    success = seen->last().line;
    is_final = seen->code.has_value();
  }
  SeenList later;
  for (const Seen& seen : entries) {
    // Counts differ a little in every report of RAS. The same counts in two reports are a hang.
    const bool is_of_ras = seen->sign == Sign::ras_silent || seen->sign == Sign::ras_operation;
    const bool is_survived = (is_of_ras && seen->last().line < last_report) ||
                             (seen->sign == Sign::ras_operation && seen->first.line > last_report) ||
                             (seen->sign == Sign::completion && has_failed_over);
    if (reach_of(seen) && seen->last().line > success && !is_survived) later.push_back(&seen);
  }
  drop_errors_of_tearing_down(entries, later);
  const bool has_exited = std::ranges::any_of(later, [](const Seen* seen) {
    return seen->entry->sign == Sign::exited && signal_of(*seen->entry) == 0;
  });
  if (is_final &&
      std::ranges::none_of(later, [&](const Seen* seen) { return spoils_success(*seen, has_exited); }))
    return;

  std::ranges::stable_sort(later, std::greater(), [](const Seen* seen) { return seen->entry->last().line; });
  SeenList fatal;
  std::optional<std::uint64_t> next;
  for (const Seen* seen : later) {
    const Reach reach = reach_of(*seen).value_or(Reach{});
    const std::uint64_t line = seen->entry->last().line;
    if (reach.to_end != 0 && line + reach.to_end < last_line && (!next || line + reach.to_next < *next))
      continue;
    fatal.push_back(seen);
    // A job that is stopped from outside may have been well until then.
    const bool is_from_outside = seen->entry->sign == Sign::time_limit ||
                                 seen->entry->sign == Sign::stopped || seen->entry->sign == Sign::killing;
    if (is_from_outside) last_line = std::min(last_line, seen->entry->first.line);
    if (!is_from_outside) next = std::min(next.value_or(line), std::max(seen->entry->first.line, success));
  }
  std::ranges::sort(fatal);
  errors.insert(errors.end(), fatal.begin(), fatal.end());
}

}  // namespace

Ending::Ending(const Job& job) {
  const bool has_failed_over = !job.with({Sign::failover}).empty() &&
                               job.with({Sign::exited, Sign::watchdog, Sign::communication_error}).empty();
  for (std::span<const Seen> rest = job.seen; !rest.empty();) {
    const model::Log* log = rest.front().log;
    const auto count = static_cast<std::size_t>(
        std::ranges::find_if(rest, [&](const Seen& seen) { return seen.log != log; }) - rest.begin());
    add_errors(rest.first(count), job.last_line_of(log), has_failed_over, errors);
    rest = rest.subspan(count);
  }
  if (!errors.empty()) {
    outcome = model::JobOutcome::failed;
  } else if (!job.with({Sign::finished, Sign::closed}).empty()) {
    outcome = model::JobOutcome::finished;
  }
}

SeenList Ending::with(std::initializer_list<Sign> signs) const {
  SeenList found;
  std::ranges::copy_if(errors, std::back_inserter(found), [&](const Seen* seen) {
    return std::ranges::find(signs, seen->entry->sign) != signs.end();
  });
  return found;
}

}  // namespace fabscope::rules::logs
