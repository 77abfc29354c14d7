#include "rules/logs/job.h"

#include <csignal>

#include "base/text/host_list.h"
#include "base/text/parse.h"

namespace fabscope::rules::logs {
namespace {

template <typename Key>
void learn(std::map<Key, std::string>& map, const Key& key, const std::string& host) {
  const auto [entry, is_new] = map.try_emplace(key, host);
  if (!is_new && entry->second != host) entry->second.clear();
}

template <typename Key>
std::string known_host(const std::map<Key, std::string>& map,
                       const std::type_identity_t<std::optional<Key>>& key) {
  const auto found = key ? map.find(*key) : map.end();
  return found == map.end() ? "" : found->second;
}

/// Of srun's "8-10,12".
std::vector<std::int64_t> tasks_in(const std::string& list) {
  constexpr std::size_t kMaxTasksOfHost = 1024;
  std::vector<std::int64_t> tasks;
  for (std::size_t start = 0; start < list.size();) {
    const std::string_view range = std::string_view(list).substr(start, list.find(',', start) - start);
    start += range.size() + 1;
    const auto first = whole_number(range.substr(0, range.find('-')));
    const auto last = whole_number(range.substr(range.find('-') + 1));
    if (!first || !last || *last > UINT32_MAX) continue;
    for (std::uint64_t task = *first; task <= *last && tasks.size() < kMaxTasksOfHost; ++task)
      tasks.push_back(static_cast<std::int64_t>(task));
  }
  return tasks;
}

}  // namespace

Job::Job(std::vector<RunInLog> of, const model::Inventory& inventory)
    : parts(std::move(of)), inventory_(&inventory) {
  for (const auto& [log, run] : parts) {
    for (const model::LogProcess& process : run->processes) ranks = std::max(ranks, process.ranks);
    if (id.empty()) id = run->job_id;
    last_lines_[log] = run->last_line;
  }
  for (const auto& [log, run] : parts) {
    for (const model::LogProcess& process : run->processes) learn_from(process);
    for (const model::LogEntry& entry : run->entries) learn_from(entry);
  }
  for (const std::string& host : hosts) learn(by_plain_name_, plain_host_name(host), host);
  for (const auto& [log, run] : parts) {
    // Among the files of one job, each may be that of one host.
    std::set<std::string> own;
    for (const model::LogProcess& process : run->processes) own.insert(process.host);
    for (const model::LogEntry& entry : run->entries) {
      if (entry.sign == Sign::exited && !entry.host.empty()) own.insert(entry.host);
    }
    const bool is_of_one_host =
        own.size() == 1 && (hosts.size() == 1 ? has_all_ranks() : parts.size() >= hosts.size());
    for (const model::LogEntry& entry : run->entries) {
      std::string host = host_of(entry);
      const bool is_of_launcher = entry.sign >= Sign::exited && entry.sign <= Sign::stopped;
      if (host.empty() && is_of_one_host && !is_of_launcher && entry.sign != Sign::node_failure)
        host = *own.begin();
      seen.push_back({log, &entry, std::move(host)});
    }
  }
}

void Job::learn_from(const model::LogProcess& process) {
  hosts.insert(process.host);
  processes_.try_emplace({process.host, process.pid}, &process);
  learn(by_pid_, std::int64_t{process.pid}, process.host);
  if (process.task) learn(by_task_, std::int64_t{*process.task}, process.host);
  if (process.rank && process.ranks == ranks) learn(by_rank_, std::int64_t{*process.rank}, process.host);
}

void Job::learn_from(const model::LogEntry& entry) {
  if (entry.host.empty()) return;
  hosts.insert(entry.host);
  if (entry.pid && entry.sign != Sign::exited) heard_hosts.insert(entry.host);
  if (const auto address = own_address_in(entry)) learn(by_address_, *address, entry.host);
  if (entry.sign == Sign::adapters) adapter_lists_.try_emplace(entry.host, entry.detail);
  if (entry.rank && entry.sign != Sign::rank && entry.sign != Sign::watchdog && entry.sign != Sign::progress)
    by_rank_.try_emplace(*entry.rank, entry.host);
  if (entry.task) learn(by_task_, std::int64_t{*entry.task}, entry.host);
  if (entry.sign != Sign::exited && entry.sign != Sign::host_memory) return;
  for (const std::int64_t task : tasks_in(entry.group)) learn(by_task_, task, entry.host);
}

std::string Job::host_of(const model::LogEntry& entry) const {
  if (entry.sign == Sign::node_failure && entry.host.empty()) return {};
  if (!entry.host.empty()) {
    // Ray gives a host's address.
    const std::string name = Address::parse(entry.host) ? host_at(entry.host) : "";
    return name.empty() ? entry.host : name;
  }
  for (const std::string& host :
       {known_host(by_task_, entry.task), known_host(by_rank_, entry.rank), known_host(by_pid_, entry.pid)}) {
    if (!host.empty()) return host;
  }
  return {};
}

std::string Job::host_of_rank(std::int64_t rank) const { return known_host(by_rank_, rank); }

std::string Job::host_at(const std::string& peer) const {
  if (const auto address = Address::parse(peer.substr(0, peer.find('%')))) {
    const std::string own = known_host(by_address_, address);
    const std::string host = own.empty() ? inventory_->host_at(*address).value_or("") : own;
    const std::string in_job = known_host(by_plain_name_, plain_host_name(host));
    return in_job.empty() ? host : in_job;
  }
  if (peer.empty() || peer == "unknown" || peer.starts_with("localhost")) return {};
  // The name of an interface, such as "gpu7-ib0" or "ib-gpu7", has its host's in it.
  const std::string plain = plain_host_name(peer);
  const std::array names{plain, plain.substr(0, plain.rfind('-')), plain.substr(plain.find('-') + 1)};
  for (const std::string& name : names) {
    if (by_plain_name_.contains(name)) return known_host(by_plain_name_, name);
  }
  if (const auto host = inventory_->find_host(plain)) return inventory_->hosts()[*host].name;
  // UCX cuts names short, and many hosts may then share one.
  constexpr std::size_t kCutLength = 15;
  const auto longer = by_plain_name_.lower_bound(plain);
  const bool may_be_cut =
      peer.size() == kCutLength && longer != by_plain_name_.end() && longer->first.starts_with(plain);
  return may_be_cut ? "" : std::string(without_domain(peer));
}

const model::LogProcess* Job::process_of(const Seen& entry) const {
  const auto found =
      processes_.find({entry->host.empty() ? entry.host : entry->host, entry->pid.value_or(0)});
  return found == processes_.end() ? nullptr : found->second;
}

std::string Job::adapter_of(const Seen& entry) const {
  if (!entry->device.empty()) return entry->device;
  const auto list = adapter_lists_.find(entry.host);
  if (list == adapter_lists_.end()) return {};
  const std::vector<std::string> adapters = adapters_in(list->second);
  if (adapters.size() == 1) return adapters.front();
  const model::LogProcess* process = process_of(entry);
  // Merged adapters have numbers of their own. An event, unlike an error, comes from any adapter of the host.
  if (process == nullptr || process->adapters.size() != 1 || process->adapters.front() >= adapters.size() ||
      list->second.find('{') != std::string_view::npos || entry->sign != Sign::completion)
    return {};
  return adapters[process->adapters.front()];
}

std::set<std::string> Job::peers_of(const Seen& entry) const {
  std::set<std::string> peers;
  if (!entry->peer.empty()) {
    const std::string host = host_at(entry->peer);
    const std::optional<Address> address = Address::parse(entry->peer.substr(0, entry->peer.find('%')));
    peers.insert(host.empty() && address ? address->text() : host);
  } else if (entry->sign == Sign::completion && entry->number) {
    peers.insert(host_of_rank(entry->number.value_or(0)));
  } else if (const model::LogProcess* process = process_of(entry);
             process != nullptr && !process->has_smaller_groups && process->ranks == ranks) {
    for (const std::uint32_t rank : process->peer_ranks) peers.insert(host_of_rank(rank));
    // The logs of some versions have a channel's line at one end only.
    if (peers.contains("")) peers.clear();
  }
  peers.erase("");
  if (peers.empty() && hosts.size() == 2 && has_all_ranks() && !entry.host.empty()) {
    peers = hosts;
    peers.erase(entry.host);
  }
  return peers;
}

std::vector<std::string> adapters_in(std::string_view list) {
  std::vector<std::string> adapters;
  for (std::size_t colon = list.find(':'); colon != std::string_view::npos;
       colon = list.find(':', colon + 1)) {
    const std::size_t start = list.find_last_of("] ", colon) + 1;
    adapters.emplace_back(list.substr(start, list.find('/', colon) - start));
  }
  return adapters;
}

int signal_of(const model::LogEntry& entry) {
  constexpr std::int64_t kShellsOffset = 128;
  constexpr std::int64_t kLastSignal = 31;
  constexpr auto kNames = std::to_array<std::tuple<std::string_view, std::string_view, int>>({
      {"Segmentation", "SIGSEGV", SIGSEGV},
      {"Killed", "SIGKILL", SIGKILL},
      {"Aborted", "SIGABRT", SIGABRT},
      {"Bus", "SIGBUS", SIGBUS},
      {"Illegal", "SIGILL", SIGILL},
      {"Floating", "SIGFPE", SIGFPE},
      {"Terminated", "SIGTERM", SIGTERM},
  });
  for (const auto& [word, name, number] : kNames) {
    if (entry.detail == word || entry.detail == name) return number;
  }
  const std::int64_t code = entry.code.value_or(0);
  const std::int64_t number = entry.number.value_or(code < 0 ? -code : code - kShellsOffset);
  return number > 0 && number <= kLastSignal ? static_cast<int>(number) : 0;
}

}  // namespace fabscope::rules::logs
