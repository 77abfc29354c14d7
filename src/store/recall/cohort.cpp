#include "store/recall/cohort.h"

#include <set>

namespace fabscope::store {
namespace {

std::map<HostId, Subject> subjects_of(const Reader& reader, const std::string& source) {
  std::map<HostId, Subject> subjects;
  if (reader.hosts.empty()) subjects[kNoHost].source = source;
  std::set<std::string> names;
  for (const auto& [id, host] : reader.hosts) {
    const std::string name =
        names.insert(host.text()).second ? host.text() : fmt::format("{} #{}", host.text(), id);
    subjects[id].source = reader.has_several_hosts() ? fmt::format("{} ({})", source, name) : source;
  }
  return subjects;
}

void share_out(std::vector<StoredEvent> events, std::map<HostId, Subject>& subjects) {
  for (StoredEvent& stored : events) {
    if (const auto own = subjects.find(stored.host_id); own != subjects.end()) {
      own->second.events.push_back(std::move(stored));
    } else if (stored.host_id == kNoHost && stored.event.kind != model::change::kReboot) {
      // A restart of a machine that records other hosts is none of theirs.
      for (auto& [id, subject] : subjects) subject.events.push_back(stored);
    }
  }
}

}  // namespace

std::vector<Cohort> cohorts_of(const Reader& reader, const std::string& source,
                               std::span<const PortEntry> ports, std::vector<StoredEvent> events) {
  std::map<HostId, Subject> subjects = subjects_of(reader, source);
  share_out(std::move(events), subjects);
  std::vector<Cohort> cohorts;
  std::map<std::map<SweepId, HostState>, std::size_t> by_states;
  std::map<HostId, std::size_t> cohort_of;
  for (auto& [id, subject] : subjects) {
    const HostEntry* host = id == kNoHost ? nullptr : &reader.hosts.at(id);
    const std::size_t index =
        host == nullptr ? 0 : by_states.try_emplace(host->states, cohorts.size()).first->second;
    if (index == cohorts.size()) cohorts.push_back({.ports = ports, .first_host = host});
    cohorts[index].subjects.emplace(id, std::move(subject));
    cohort_of.emplace(id, index);
  }
  for (Slot slot = 0; slot < ports.size(); ++slot) {
    const auto index = cohort_of.find(ports[slot].host_id);
    if (index == cohort_of.end()) continue;
    Cohort& cohort = cohorts[index->second];
    cohort.subjects.at(index->first).slots.emplace(ports[slot].id, slot);
    if (cohort.groups.empty() || cohort.groups.back() != group_of(slot))
      cohort.groups.push_back(group_of(slot));
  }
  return cohorts;
}

bool was_read_in(const HostEntry& host, const SweepEntry& sweep) {
  const SweepId first = sweep.id - sweeps_in(sweep) + 1;
  return host.state_at(first) == HostState::read ||
         std::any_of(host.states.upper_bound(first), host.states.upper_bound(sweep.id),
                     [](const auto& state) { return state.second == HostState::read; });
}

std::vector<SweepEntry> sweeps_of(const HostEntry& host, std::span<const SweepEntry> all) {
  std::vector<SweepEntry> sweeps;
  std::size_t up_to_last_read = 0;
  Duration absence{};
  for (SweepEntry sweep : all) {
    if (!was_read_in(host, sweep)) {
      if (sweeps.empty()) continue;
      accumulate(absence, std::exchange(sweep.span, {}));
      sweeps.push_back(sweep);
      continue;
    }
    // A host's first reading has nothing to be compared with.
    if (sweeps.empty() && !sweep.is_merged && host.state_at(sweep.id - 1) != HostState::read) sweep.span = {};
    sweep.absence = std::exchange(absence, {});
    accumulate(sweep.span, sweep.absence);
    sweeps.push_back(sweep);
    up_to_last_read = sweeps.size();
  }
  sweeps.resize(up_to_last_read);
  return sweeps;
}

}  // namespace fabscope::store
