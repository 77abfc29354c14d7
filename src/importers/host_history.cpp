#include "importers/host_history.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text/host_list.h"
#include "collect/host/state_file.h"
#include "model/host_memory.h"

namespace fabscope::importers {
namespace {

/// Oldest first.
using HostSeries = std::vector<CollectedHost*>;

/// Zero if none of its adapters has one.
Guid first_guid_of(const model::Host& host) {
  const auto found = std::ranges::find_if(
      host.adapters, [](const auto& adapter) { return adapter.is_physical() && adapter.guid; });
  return found == host.adapters.end() ? Guid{} : found->guid;
}

/// Nobody changes every card of a host in so short a time.
bool are_two_hosts(const CollectedHost& earlier, const CollectedHost& later) {
  constexpr Duration kTimeToChangeCards = 10min;
  const auto has_it_too = [&](const model::HostAdapter& adapter) {
    return adapter.guid &&
           std::ranges::count(later.host.adapters, adapter.guid, &model::HostAdapter::guid) > 0;
  };
  const bool is_one_boot = !later.clock.boot_id.empty() && earlier.clock.boot_id == later.clock.boot_id;
  return !is_one_boot && first_guid_of(earlier.host) && first_guid_of(later.host) &&
         elapsed(earlier.clock.at, later.clock.at) < kTimeToChangeCards &&
         std::ranges::none_of(earlier.host.adapters, has_it_too);
}

/// The hosts that go by one name, which is mostly one.
std::vector<HostSeries> tell_hosts_apart(const HostSeries& all) {
  std::vector<HostSeries> hosts;
  std::map<Guid, std::size_t> by_guid;
  for (CollectedHost* snapshot : all) {
    const auto known = by_guid.find(first_guid_of(snapshot->host));
    if (hosts.empty() || (known == by_guid.end() && are_two_hosts(*hosts.back().back(), *snapshot)))
      hosts.emplace_back();
    const std::size_t index = known != by_guid.end() ? known->second : hosts.size() - 1;
    hosts[index].push_back(snapshot);
    if (const Guid guid = first_guid_of(snapshot->host)) by_guid.try_emplace(guid, index);
  }
  return hosts;
}

/// Several tasks on one host write the same snapshot, and so short a time is no measure of a rate.
bool is_repeated_by(const CollectedHost& earlier, const CollectedHost& later) {
  const bool is_live = !later.clock.boot_id.empty();
  return elapsed(earlier.clock.at, later.clock.at) <= (is_live ? 1s : 0s);
}

CollectedHost& newest_with_its_past(const HostSeries& series) {
  host::State state;
  std::size_t readings = 0;
  for (std::size_t index = 0; index < series.size(); ++index) {
    const bool is_last = index + 1 == series.size();
    if (is_last ? readings == 0 : is_repeated_by(*series[index], *series[index + 1])) continue;
    state.advance_to(series[index]->clock);
    learn_ports(state.memory, series[index]->host);
    learn_counters(state.memory, series[index]->host);
    if (!is_last) series[index]->host = {};
    ++readings;
  }
  if (readings > 0) give_memory(series.back()->host, std::move(state.memory));
  return *series.back();
}

}  // namespace

void add_collected_hosts(std::vector<CollectedHost> snapshots, model::Evidence& evidence) {
  std::map<std::string, HostSeries> by_name;
  for (CollectedHost& snapshot : snapshots) {
    const model::Host& host = snapshot.host;
    by_name[host.name ? plain_host_name(*host.name) : first_guid_of(host).text()].push_back(&snapshot);
  }
  evidence.hosts.reserve(evidence.hosts.size() + by_name.size());
  for (auto& [name, all] : by_name) {
    std::ranges::stable_sort(all, {}, [](const CollectedHost* snapshot) { return snapshot->clock.at; });
    const std::vector<HostSeries> hosts = tell_hosts_apart(all);
    if (hosts.size() > 1)
      evidence.problems.push_back({all.front()->host.source,
                                   fmt::format("{} hosts call themselves {}, so they go by their adapters' "
                                               "GUIDs; 'collect --name' names them",
                                               hosts.size(), name),
                                   false});
    for (const HostSeries& series : hosts) {
      CollectedHost& newest = newest_with_its_past(series);
      if (hosts.size() > 1) newest.host.name.reset();
      if (!newest.host.name && snapshots.size() > 1) newest.host.label = first_guid_of(newest.host).text();
      evidence.hosts.push_back(std::move(newest.host));
      if (newest.kernel_log && hosts.size() == 1) evidence.logs.push_back(std::move(*newest.kernel_log));
    }
  }
}

}  // namespace fabscope::importers
