#include "store/write/host_roster.h"

#include <fmt/format.h>

#include <set>

#include "store/format/host_json.h"
#include "store/format/snapshot_table.h"
#include "store/write/host_events.h"

namespace fabscope::store {
namespace {

HostEntry entry_of(const model::Host& host) {
  std::set<std::string> guids;
  for (const model::HostAdapter& adapter : host.adapters) {
    if (adapter.guid && adapter.is_physical()) guids.insert(adapter.guid.text());
  }
  return {host.name, host.source, fmt::format("{}", fmt::join(guids, " "))};
}

/// One way to know a host again: by a key that is not empty, and is the same as last time.
struct HostKey {
  std::string (*of)(const HostEntry&);
  /// Otherwise a host of another name is another host.
  bool allows_other_name = false;
};

constexpr HostKey kByFolder{[](const HostEntry& host) { return host.folder; }};

/// The surest first. The name comes before the GUIDs, since cards are moved from host to host, and a host
/// counts as renamed only if it has all its cards and no others. A saved tree has its name only in its
/// adapters, and loses it with the last of them.
constexpr auto kHostKeys = std::to_array<HostKey>({
    {[](const HostEntry& host) { return host.name ? *host.name + '\n' + host.folder : std::string(); }},
    {[](const HostEntry& host) { return host.name.value_or(""); }},
    {[](const HostEntry& host) { return host.guids; }, true},
    kByFolder,
});

using UnclaimedHosts = std::map<HostId, const HostEntry*>;

/// Fills those of `ids` that are still `kNoHost`.
void claim_by(const HostKey& key, std::span<const HostEntry> seen, std::span<HostId> ids,
              UnclaimedHosts& unclaimed) {
  std::map<std::string, HostId> by_key;
  for (const auto& [id, host] : unclaimed) {
    // A host that has left gives way to the one that took its folder.
    HostId& known = by_key[key.of(*host)];
    if (known == kNoHost || unclaimed.at(known)->state_at(kMaxSweeps) == HostState::left) known = id;
  }
  by_key.erase("");
  for (std::size_t index = 0; index < seen.size() && !by_key.empty(); ++index) {
    const auto found = ids[index] == kNoHost ? by_key.find(key.of(seen[index])) : by_key.end();
    if (found == by_key.end()) continue;
    const std::optional<std::string>& name = unclaimed.at(found->second)->name;
    if (!key.allows_other_name && name && seen[index].name && name != seen[index].name) continue;
    ids[index] = found->second;
    unclaimed.erase(found->second);
    by_key.erase(found);
  }
}

}  // namespace

HostRoster::HostRoster(Database& database) : database_(database), hosts_(read_hosts(database)) {
  for (auto& [id, entry] : hosts_) {
    Result<model::Host> host = read_host_snapshot(database, id, kMaxSweeps, "");
    if (!host) continue;
    // Version 1 knew its host only by its snapshots.
    if (entry.folder.empty()) {
      if (host->name) entry.name = host->name;
      entry.guids = entry_of(*host).guids;
      write_host(database, id, entry);
    }
    std::string json = host_json(*host);
    snapshots_[id] = {std::move(*host), std::move(json)};
  }
}

std::vector<HostId> HostRoster::take(const Hosts& hosts, SweepId sweep, std::vector<StoredEvent>& events) {
  sweep_ = sweep;
  std::vector<HostEntry> seen;
  seen.reserve(hosts.size());
  for (const model::Host& host : hosts.read) seen.push_back(entry_of(host));
  for (const std::string& folder : hosts.unreadable) seen.push_back({.folder = folder});
  std::vector<HostId> ids = identify(seen, hosts.read.size());
  for (std::size_t index = 0; index < seen.size(); ++index) {
    const bool was_read = index < hosts.read.size();
    update_entry(ids[index], seen[index]);
    update_state(ids[index], was_read ? HostState::read : HostState::unreadable);
    if (was_read) update_snapshot(ids[index], hosts.read[index]);
  }
  const std::set<HostId> listed(ids.begin(), ids.end());
  for (const auto& [id, host] : hosts_) {
    if (!listed.contains(id)) update_state(id, HostState::left);
  }
  std::ranges::move(std::exchange(events_, {}), std::back_inserter(events));
  ids.resize(hosts.read.size());
  return ids;
}

std::vector<HostId> HostRoster::identify(std::span<const HostEntry> seen, std::size_t read) {
  UnclaimedHosts unclaimed;
  for (const auto& [id, host] : hosts_) unclaimed.emplace(id, &host);
  std::vector<HostId> ids(seen.size(), kNoHost);
  // A host that cannot be read keeps its place, even from a clone that has its GUIDs.
  claim_by(kByFolder, seen.subspan(read), std::span(ids).subspan(read), unclaimed);
  for (const HostKey& key : kHostKeys) claim_by(key, seen, ids, unclaimed);
  // Version 1 kept no folder, so there is nothing else to know a host without a name by.
  if (seen.size() == 1 && hosts_.size() == 1 && ids.front() == kNoHost) {
    const auto& [id, only] = *hosts_.begin();
    const bool has_other_guids = !only.guids.empty() && !seen.front().guids.empty();
    if (only.folder.empty() && (!only.name || !seen.front().name) && !has_other_guids) ids.front() = id;
  }
  for (HostId& id : ids) {
    if (id != kNoHost) continue;
    id = hosts_.empty() ? 1 : hosts_.rbegin()->first + 1;
    hosts_.emplace(id, HostEntry{});
  }
  return ids;
}

/// A host keeps the last name and GUIDs that it showed.
void HostRoster::update_entry(HostId id, const HostEntry& seen) {
  HostEntry& host = hosts_.at(id);
  const std::optional<std::string> name = seen.name ? seen.name : host.name;
  const std::string guids = seen.guids.empty() ? host.guids : seen.guids;
  if (!host.states.empty() && name == host.name && guids == host.guids && seen.folder == host.folder) return;
  const std::optional<std::string> old_name = std::exchange(host.name, name);
  host.guids = guids;
  host.folder = seen.folder;
  write_host(database_, id, host);
  if (old_name && old_name != name) add_event(id, model::change::kNodeRenamed, "was called " + *old_name);
}

void HostRoster::update_state(HostId id, HostState state) {
  namespace change = model::change;
  HostEntry& host = hosts_.at(id);
  const HostState before = host.state_at(sweep_);
  if (state == before) return;
  host.states[sweep_] = state;
  write_host_state(database_, id, sweep_, state);
  if (state == HostState::left) {
    add_event(id, change::kHostLeft, "is no longer recorded");
  } else if (state == HostState::unreadable) {
    add_event(id, change::kHostUnreadable, "could not be read");
  } else if (before == HostState::unreadable && host.was_read_by(sweep_ - 1)) {
    add_event(id, change::kHostReadable, "can be read again");
  } else if (sweep_ > 0) {
    add_event(id, change::kHostJoined, "joined the recording");
  }
}

void HostRoster::update_snapshot(HostId id, const model::Host& host) {
  std::string json = host_json(host);
  if (const auto before = snapshots_.find(id); before != snapshots_.end()) {
    if (before->second.json == json) return;
    for (model::Event& event : host_changes(before->second.host, host)) {
      event.text.insert(0, prefix(id));
      events_.push_back({sweep_, std::move(event), id});
    }
  }
  write_host_snapshot(database_, id, sweep_, json);
  snapshots_[id] = {without_counters(host), std::move(json)};
}

void HostRoster::add_event(HostId id, const char* kind, const std::string& what) {
  events_.push_back({sweep_, {.kind = kind, .text = hosts_.at(id).text() + ' ' + what}, id});
}

std::string HostRoster::prefix(HostId id) const {
  const auto host = hosts_.find(id);
  return hosts_.size() > 1 && host != hosts_.end() ? host->second.text() + ' ' : "";
}

}  // namespace fabscope::store
