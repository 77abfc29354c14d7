// Which reports are of one host, and in what order they were made.
#include <algorithm>
#include <map>
#include <set>
#include "base/text/host_list.h"
#include "base/text/parse.h"
#include "base/text/units.h"
#include "importers/host/named_sets.h"
#include "importers/host/names.h"
#include "importers/host/report.h"

namespace fabscope::importers::host_tools {
namespace {

/// A report, with what the name of its file says.
struct Filed {
  /// Files of one folder whose names differ only in the tool, the device or the time.
  [[nodiscard]] std::string place() const {
    if (!report.label.empty()) return report.source + '\n' + report.label;
    return file.folder + '\n' + file.rest;
  }

  [[nodiscard]] std::string likeliest_name() const {
    return plain_host_name(!report.host.empty() || !report.label.empty() ? report.host : file.presumed_host);
  }

  Report report;
  FileName file;
  std::size_t group = 0;
  /// Orders undated files. See `progress_of`.
  std::uint64_t progress = 0;
};

/// By device. One that is only likely is compared only with its like.
using GuidsByDevice = std::map<std::pair<std::string, bool>, Guid>;

GuidsByDevice guids_in(const Report& report) {
  GuidsByDevice guids;
  if (report.scope != Scope::devices) return guids;
  for (const Sighting& each : report.sightings) {
    if (each.adapter.guid) guids[{each.adapter.name, false}] = each.adapter.guid;
    if (!each.likely_guids.empty()) guids[{each.adapter.name, true}] = each.likely_guids.front();
  }
  return guids;
}

/// What a sosreport says of its host holds for each of its files.
void spread_sosreport_facts(std::vector<Filed>& all) {
  std::map<std::string, const Report*> facts;
  for (const Filed& each : all) {
    if (each.report.tool == "sosreport") facts[each.file.folder] = &each.report;
  }
  for (Filed& each : all) {
    const auto found = each.file.is_in_sosreport ? facts.find(each.file.folder) : facts.end();
    if (found == facts.end()) continue;
    each.report.host = found->second->host;
    each.report.at = found->second->at;
    each.report.uptime = found->second->uptime;
  }
}

class HostSorter {
 public:
  /// Gives each report its `group`.
  void sort_all(std::vector<Filed>& all) {
    std::map<std::string, std::set<std::string>> hosts_at;
    for (const Filed& each : all) {
      if (!each.report.host.empty()) hosts_at[each.place()].insert(each.likeliest_name());
    }
    // A name brings files together from anywhere. Without one it takes a place, or the one host named there.
    std::map<std::string, std::vector<Filed*>> candidates;
    for (Filed& each : all) {
      const auto there = hosts_at.find(each.place());
      std::string key = each.likeliest_name();
      if (each.report.host.empty() && there != hosts_at.end() && there->second.size() == 1)
        key = *there->second.begin();
      candidates[key.empty() ? each.place() : key].push_back(&each);
    }
    for (const auto& [key, members] : candidates) sort(members);
    join_by_guids(all);
    for (Filed& each : all) each.group = sets_.find(each.group);
  }

 private:
  std::size_t add_group(const Filed& first) {
    guids_.emplace_back();
    return sets_.add(first.likeliest_name());
  }

  /// Whether the group has another card under one of those names.
  [[nodiscard]] bool contradicts(std::size_t group, const GuidsByDevice& guids) const {
    return std::ranges::any_of(guids, [&](const auto& device) {
      const auto known = guids_[group].find(device.first);
      return known != guids_[group].end() && known->second != device.second;
    });
  }

  /// They are one host, unless their GUIDs show several.
  void sort(const std::vector<Filed*>& members) {
    const auto stated =
        std::ranges::find_if(members, [](const Filed* each) { return !each->report.host.empty(); });
    const std::size_t first = add_group(stated != members.end() ? **stated : *members.front());
    std::map<Guid, std::size_t> by_guid;
    bool is_split = false;
    for (Filed* each : members) {
      GuidsByDevice guids = guids_in(each->report);
      const auto known =
          std::ranges::find_if(guids, [&](const auto& device) { return by_guid.contains(device.second); });
      each->group = known != guids.end() ? by_guid.at(known->second) : first;
      if (known == guids.end() && each->report.host.empty() && contradicts(first, guids)) {
        each->group = add_group(*each);
        is_split = true;
      }
      for (const auto& [device, guid] : guids) by_guid.try_emplace(guid, each->group);
      guids_[each->group].merge(guids);
    }
    if (is_split) follow_own_file(members);
  }

  /// Among several hosts, a report without GUIDs goes with the one before it in its file, or with none.
  void follow_own_file(const std::vector<Filed*>& members) {
    const Filed* before = nullptr;
    for (Filed* each : members) {
      if (guids_in(each->report).empty() && each->report.host.empty())
        each->group = before != nullptr && before->report.source == each->report.source ? before->group
                                                                                        : add_group(*each);
      before = each;
    }
  }

  void join_by_guids(const std::vector<Filed>& all) {
    std::map<Guid, std::size_t> by_guid;
    for (const Filed& each : all) {
      const GuidsByDevice guids = guids_in(each.report);
      for (const auto& [device, guid] : guids) {
        const std::size_t other = by_guid.try_emplace(guid, each.group).first->second;
        if (sets_.find(other) != sets_.find(each.group) && !contradicts(other, guids))
          sets_.join(other, each.group);
      }
    }
  }

  NamedSets sets_;
  std::vector<GuidsByDevice> guids_;
};

/// Of two undated readings of a port, the later has counted for longer, or more.
std::uint64_t progress_of(const Report& report) {
  if (report.scope != Scope::detail || report.sightings.empty() ||
      report.sightings.front().adapter.ports.empty())
    return 0;
  const model::HostPort& port = report.sightings.front().adapter.ports.front();
  if (port.state == "DOWN") return UINT64_MAX;
  if (port.physical)
    return static_cast<std::uint64_t>(port.physical->rates.since_clear.value_or(Duration()).count());
  std::uint64_t most = 0;
  for (const auto& [name, count] : port.counters) most = std::max(most, count);
  return most;
}

std::string source_of(const std::vector<Filed*>& members) {
  std::set<std::string> files;
  std::set<std::string> folders;
  for (const Filed* each : members) {
    files.insert(each->file.is_in_sosreport ? each->file.folder : each->report.source);
    folders.insert(each->file.rest.empty() ? each->file.folder : "");
  }
  if (files.size() == 1) return *files.begin();
  if (folders.size() == 1 && folders.begin()->size() > 1) return *folders.begin();
  return fmt::format("{} and {}", *files.begin(), counted(files.size() - 1, "other file"));
}

model::Host host_of(std::vector<Filed*> members, std::vector<model::Problem>& problems) {
  std::ranges::stable_sort(members, {}, [](const Filed* each) {
    return std::tuple(each->report.at ? each->report.at->time : Time::max(), each->file.order,
                      each->progress);
  });
  const std::string source = source_of(members);
  std::optional<std::string> name;
  std::optional<std::string> presumed_name;
  std::string title;
  std::vector<Report> reports;
  for (Filed* each : members) {
    if (const std::string& label = each->report.label; !label.empty())
      title = whole_number(label) ? fmt::format("task {} of {}", label, each->report.source) : label;
    if (!each->report.host.empty())
      name = Address::parse(each->report.host) ? each->report.host
                                               : std::string(without_domain(each->report.host));
    if (!each->file.presumed_host.empty() && each->report.label.empty())
      presumed_name = each->file.presumed_host;
    reports.push_back(std::move(each->report));
  }
  model::Host host = merge_reports(std::move(reports), name, problems);
  host.source = source;
  host.presumed_name = presumed_name;
  host.title = title;
  return host;
}

/// Takes out the reports about switches and other hosts, which the tools reached over the fabric.
std::vector<Filed*> take_remote_reports(std::vector<Filed*>& members) {
  std::set<std::uint32_t> own_lids;
  for (const Filed* each : members) {
    if (each->report.scope != Scope::devices) continue;
    for (const Sighting& sighting : each->report.sightings) {
      for (const model::HostPort& port : sighting.adapter.ports) own_lids.insert(port.lid.value);
    }
  }
  own_lids.erase(0);
  const auto is_local = [&](const Filed* each) {
    const Report& report = each->report;
    if (report.tool != "perfquery" || report.is_in_sosreport || report.sightings.empty() || own_lids.empty())
      return !report.is_remote;
    return own_lids.contains(report.sightings.front().adapter.ports.front().lid.value);
  };
  const auto rest = std::ranges::stable_partition(members, is_local);
  std::vector<Filed*> remote(rest.begin(), rest.end());
  members.erase(rest.begin(), rest.end());
  return remote;
}

/// The host that the commands were typed on only tells these devices from those of another fabric.
model::Host remote_devices_of(std::vector<Filed*> members, std::vector<model::Problem>& problems) {
  for (Filed* each : members) each->report.uptime.reset();
  model::Host devices = host_of(std::move(members), problems);
  const std::string typed_on = devices.name.value_or(devices.presumed_name.value_or(""));
  if (!typed_on.empty()) devices.label = "via-" + typed_on;
  devices.name = devices.presumed_name = std::nullopt;
  devices.is_remote = true;
  return devices;
}

/// A name that two hosts would share is neither's.
void tell_apart(std::vector<model::Host>& hosts) {
  std::map<std::string, std::size_t> uses;
  for (const model::Host& host : hosts)
    ++uses[plain_host_name(host.name.value_or(host.presumed_name.value_or("")))];
  std::map<std::string, std::size_t> labels;
  for (model::Host& host : hosts) {
    if (host.name || !host.label.empty() || hosts.size() == 1) continue;
    if (uses[plain_host_name(host.presumed_name.value_or(""))] > 1) host.presumed_name.reset();
    const std::size_t count = ++labels[host.source];
    host.label = count == 1 ? host.source : fmt::format("{}#{}", host.source, count);
  }
}

}  // namespace

std::vector<model::Host> hosts_of(std::vector<Report> reports, std::vector<model::Problem>& problems) {
  std::map<std::string, std::size_t> reports_in;
  for (const Report& report : reports) ++reports_in[report.source];
  std::vector<Filed> all;
  all.reserve(reports.size());
  for (Report& report : reports) {
    FileName file(report.source);
    if (!report.at) report.at = file.at;
    const std::uint64_t progress = reports_in[report.source] == 1 ? progress_of(report) : 0;
    all.push_back({std::move(report), std::move(file), 0, progress});
  }
  spread_sosreport_facts(all);
  for (Filed& each : all)
    each.report.has_place_in_time = each.report.has_place_in_time || each.report.at || each.file.order != 0;
  HostSorter().sort_all(all);

  std::map<std::size_t, std::size_t> place_of_group;
  std::vector<std::vector<Filed*>> groups;
  for (Filed& each : all) {
    const auto [place, is_new] = place_of_group.try_emplace(each.group, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&each);
  }
  std::vector<model::Host> hosts;
  for (std::vector<Filed*>& members : groups) {
    if (std::vector<Filed*> remote = take_remote_reports(members); !remote.empty()) {
      model::Host devices = remote_devices_of(std::move(remote), problems);
      if (!devices.adapters.empty()) hosts.push_back(std::move(devices));
    }
    if (members.empty()) continue;
    const bool is_sosreport = members.front()->file.is_in_sosreport;
    model::Host host = host_of(std::move(members), problems);
    if (!host.adapters.empty() || is_sosreport) hosts.push_back(std::move(host));
  }
  tell_apart(hosts);
  return hosts;
}

}  // namespace fabscope::importers::host_tools
