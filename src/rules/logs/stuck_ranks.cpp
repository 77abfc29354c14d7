// Collectives that hang because of one rank, by PyTorch's watchdog and NCCL's RAS reports.
#include "rules/logs/rules.h"

namespace fabscope::rules::logs {
namespace {

constexpr std::string_view kFindStack =
    "Find out what it was doing, as with 'py-spy dump' or TORCH_NCCL_TRACE_BUFFER_SIZE. The network is not "
    "the cause.";

Symptom stuck(const Job& job, const std::set<std::int64_t>& ranks, std::string_view topic,
              std::string_view what, const SeenList& proof) {
  std::set<std::string> known;
  std::vector<std::string> numbers;
  for (const std::int64_t rank : ranks) {
    known.insert(job.host_of_rank(rank));
    numbers.push_back(std::to_string(rank));
  }
  known.erase("");
  const std::vector hosts(known.begin(), known.end());
  Symptom symptom = log_symptom(Kind::job_fault, Fault::other, Severity::info, Certainty::likely,
                                fmt::format("{}/{}", subject_of(hosts), topic), proof);
  symptom.hosts = hosts;
  symptom.summary = ranks.empty()
                        ? fmt::format("Some ranks {}", what)
                        : fmt::format("Rank{} {}{} {}", ranks.size() > 1 ? "s" : "", listed(numbers),
                                      hosts.empty() ? "" : " on " + hosts_text(hosts), what);
  symptom.action = kFindStack;
  return symptom;
}

/// Collectives of one number that differ in their type, or in a size that must agree.
std::optional<Symptom> find_mismatch(const Job& job, const SeenList& watchdogs) {
  std::map<std::int64_t, std::map<std::string, SeenList>> by_number;
  for (const Seen* seen : watchdogs) {
    const model::LogEntry& entry = *seen->entry;
    const bool is_of_pair = entry.detail == "SEND" || entry.detail == "RECV" || entry.detail == "COALESCED";
    if (entry.code && entry.rank && !is_of_pair)
      by_number[*entry.code][entry.detail == "ALLREDUCE" ? entry.detail + entry.group : entry.detail]
          .push_back(seen);
  }
  for (const auto& [number, kinds] : by_number) {
    if (kinds.size() < 2) continue;
    const auto [fewest, most] =
        std::ranges::minmax_element(kinds, {}, [](const auto& kind) { return kind.second.size(); });
    std::set<std::int64_t> odd;
    for (const Seen* seen : fewest->second) odd.insert(seen->entry->rank.value_or(0));
    // One rank cannot differ from itself, so those are two groups that have come equally far.
    if (std::ranges::any_of(most->second,
                            [&](const Seen* seen) { return odd.contains(seen->entry->rank.value_or(0)); }))
      continue;
    if (fewest->second.size() == most->second.size()) odd.clear();
    Symptom symptom =
        stuck(job, odd, "mismatch", "called another collective than the others, or with another size",
              {fewest->second.front()});
    add_quotes(symptom, {most->second.front()}, 1);
    symptom.action =
        "Make all ranks call the same collectives in the same order. The network is not the cause.";
    return symptom;
  }
  return std::nullopt;
}

/// A rank that has completed all that it began, while others of its group wait in a later collective.
std::optional<Symptom> find_idle_ranks(const Job& job, const SeenList& reports) {
  std::map<std::string_view, std::pair<std::int64_t, const Seen*>> waits;
  std::set<std::optional<std::uint32_t>> waiting;
  for (const Seen* seen : reports) {
    const model::LogEntry& entry = *seen->entry;
    if (!entry.code || !entry.number || *entry.code <= *entry.number) continue;
    waits.try_emplace(entry.group, *entry.number + 1, seen);
    waiting.insert(entry.rank);
  }
  for (const Seen* seen : job.with({Sign::watchdog})) waiting.insert(seen->entry->rank);
  std::set<std::int64_t> idle;
  SeenList proof;
  const Seen* victim = nullptr;
  for (const Seen* seen : reports) {
    const model::LogEntry& entry = *seen->entry;
    const auto wait = waits.find(entry.group);
    if (wait == waits.end() || !entry.rank || entry.code != entry.number ||
        entry.code >= wait->second.first || waiting.contains(entry.rank))
      continue;
    idle.insert(*entry.rank);
    proof.push_back(seen);
    victim = wait->second.second;
  }
  if (idle.empty()) return std::nullopt;
  Symptom symptom =
      stuck(job, idle, "absent", "never entered the collective in which the others timed out", proof);
  add_quotes(symptom, {victim}, 1);
  return symptom;
}

/// All but a few timed out. That proves nothing once a launcher has begun to end the rest.
std::optional<Symptom> find_silent_ranks(const Job& job, const Ending& ending, const SeenList& watchdogs) {
  constexpr std::uint32_t kFewestRanks = 4;
  constexpr std::uint32_t kMaxRanks = 1 << 20;
  if (!ending.with({Sign::killing, Sign::exited}).empty()) return std::nullopt;
  std::set<std::int64_t> heard;
  for (const Seen* seen : ending.with({Sign::watchdog, Sign::progress})) {
    if (const auto rank = seen->entry->rank) heard.insert(*rank);
  }
  if (heard.empty()) return std::nullopt;
  const std::int64_t ranks = job.ranks > 0 ? job.ranks : *heard.rbegin() + 1;
  if (ranks > kMaxRanks || (job.ranks == 0 && ranks < kFewestRanks)) return std::nullopt;
  std::set<std::int64_t> silent;
  for (std::int64_t rank = 0; rank < ranks; ++rank) {
    if (!heard.contains(rank)) silent.insert(rank);
  }
  const auto is_in_logs = [&](std::int64_t rank) {
    return job.ranks == 0 || !job.host_of_rank(rank).empty();
  };
  if (silent.empty() || std::ssize(silent) > std::max<std::int64_t>(1, ranks / 8) ||
      !std::ranges::all_of(silent, is_in_logs))
    return std::nullopt;
  return stuck(job, silent, "absent", "never entered the collective in which all others timed out",
               watchdogs);
}

Symptom stuck_at_addresses(const Job& job, const SeenList& proof, std::string_view topic,
                           std::string_view what) {
  std::set<std::string> places;
  for (const Seen* seen : proof) places.merge(job.peers_of(*seen));
  const std::vector names(places.begin(), places.end());
  Symptom symptom = log_symptom(Kind::job_fault, Fault::other, Severity::info, Certainty::likely,
                                fmt::format("{}/{}", subject_of(names), topic), proof);
  symptom.hosts = names;
  symptom.summary = fmt::format("A process on {} {}", hosts_text(names), what);
  symptom.action = kFindStack;
  return symptom;
}

}  // namespace

std::optional<Symptom> find_stuck_rank(const Job& job, const Ending& ending) {
  // RAS asks over the management network, which a fault of the fabric leaves alone.
  if (const SeenList silent = ending.with({Sign::ras_silent}); !silent.empty())
    return stuck_at_addresses(job, silent, "stopped", "is dead or stopped: it does not answer NCCL's RAS");
  if (const SeenList behind = ending.with({Sign::ras_operation}); behind.size() > 1) {
    const Seen* last = std::ranges::min(behind, {}, [](const Seen* seen) { return seen->entry->code; });
    if (!last->entry->peer.empty())
      return stuck_at_addresses(job, {last}, "absent", "stays behind the others, which wait for it");
  }
  if (const SeenList named = ending.with({Sign::absent_rank}); !named.empty())
    return stuck(job, {named.front()->entry->number.value_or(0)}, "absent",
                 "never entered the collective in which the others timed out", named);
  const SeenList watchdogs = ending.with({Sign::watchdog});
  if (auto mismatch = find_mismatch(job, watchdogs)) return mismatch;
  if (auto idle = find_idle_ranks(job, job.with({Sign::progress}))) return idle;
  return watchdogs.empty() ? std::nullopt : find_silent_ranks(job, ending, watchdogs);
}

}  // namespace fabscope::rules::logs
