// One host from its reports. A later reading replaces an earlier one, which becomes the host's past.
#include <algorithm>
#include <array>
#include <map>
#include <set>
#include "importers/host/overlay.h"
#include "importers/host/report.h"
#include "importers/host/same_adapter.h"
#include "model/host_memory.h"

namespace fabscope::importers::host_tools {
namespace {

/// What one tool last read of a port's counters.
struct CounterReading {
  model::NamedCounters counters;
  std::optional<Timestamp> at;
  std::optional<Duration> since_clear;
  std::optional<Duration> uptime;
  std::vector<model::CounterInterval> intervals;  ///< the newest first, and without their ages
};

/// Zero if it is not known, or the counters were reset in between.
Duration time_between(const CounterReading& earlier, const CounterReading& later) {
  Duration span{};
  if (earlier.at && later.at && earlier.at->has_zone == later.at->has_zone)
    span = elapsed(earlier.at->time, later.at->time);
  if (earlier.since_clear && later.since_clear) span = *later.since_clear - *earlier.since_clear;
  const bool has_fallen = std::ranges::any_of(later.counters, [&](const auto& counter) {
    const auto before = earlier.counters.find(counter.first);
    return before != earlier.counters.end() && before->second > counter.second;
  });
  return has_fallen || later.uptime.value_or(span) < span ? Duration::zero()
                                                          : std::max(span, Duration::zero());
}

std::optional<Time> latest_time_of(const Report& report) {
  // A date without a zone may lack the time of day too.
  constexpr Duration kDayAndZone = 36h;
  if (!report.at) return std::nullopt;
  const Time at = report.at->time;
  return report.at->has_zone ? at : std::min(at, Time::max() - kDayAndZone) + kDayAndZone;
}

struct MergedAdapter {
  model::HostAdapter adapter;
  /// The tools that list it among the host's RDMA devices.
  std::set<std::string_view> listed_by;
  bool is_gone = false;
  /// A tool has said more of it than its names.
  bool is_described = false;
  std::string fallback_name;
  std::map<std::string, unsigned> port_of_interface;
  /// By port, and by tool.
  std::map<std::pair<unsigned, std::string_view>, CounterReading> readings;
  /// By port: the report that gave its state.
  std::map<unsigned, const Report*> state_from;
};

class HostMerger {
 public:
  HostMerger(std::vector<Report>& reports, std::optional<std::string> name,
             std::vector<model::Problem>& problems)
      : problems_(problems) {
    host_.name = std::move(name);
    host_.is_from_tools = true;
    host_.lists_all_adapters = host_.is_dated = false;
    // An undated host is taken to be as it is now, as a saved sysfs tree is.
    host_.at = std::chrono::system_clock::now();
    host_.chosen = reports.front().chosen;
    for (const Report& report : reports) {
      for (const Sighting& sighting : report.sightings) learn_interface(sighting);
    }
    for (Report& report : reports) add(report);
  }

  model::Host finish() {
    model::Host host = current();
    if (!has_past_) return host;
    learn_ports(memory_, host);
    for (const MergedAdapter& each : adapters_) add_intervals(each);
    give_memory(host, std::move(memory_));
    return host;
  }

 private:
  MergedAdapter& adapter_of(const Sighting& sighting) {
    const auto [place, is_new] = place_of_.try_emplace(sighting.identity, adapters_.size());
    if (is_new) adapters_.emplace_back();
    return adapters_[place->second];
  }

  void learn_interface(const Sighting& sighting) {
    if (!sighting.interface.empty() && sighting.port != 0)
      adapter_of(sighting).port_of_interface[sighting.interface] = sighting.port;
    for (const model::HostPort& port : sighting.adapter.ports) {
      if (!port.physical_interface.empty())
        adapter_of(sighting).port_of_interface[port.physical_interface] = port.number;
    }
  }

  void add(Report& report) {
    const auto is_repeated = [&](const Sighting& each) {
      return seen_.contains({report.tool, each.identity, each.port, each.interface});
    };
    if (report.scope != Scope::names && std::ranges::any_of(report.sightings, is_repeated))
      begin_later_reading(report);
    if (report.at) std::tie(host_.at, host_.is_dated) = std::pair(report.at->time, report.at->has_zone);
    if (report.scope != Scope::names && !report.sightings.empty()) host_.read_before = latest_time_of(report);
    if (!report.pci.functions.empty()) host_.pci = std::move(report.pci);
    if (report.uptime) host_.uptime = report.uptime;
    if (report.scope == Scope::devices && !report.is_partial) host_.lists_all_adapters = true;
    for (Sighting& sighting : report.sightings) {
      seen_.emplace(report.tool, sighting.identity, sighting.port, sighting.interface);
      add(report, sighting, adapter_of(sighting));
    }
  }

  void begin_later_reading(const Report& report) {
    // Each costs a pass over all the ports, and a few show what is usual.
    constexpr std::size_t kMaxRemembered = 16;
    seen_.clear();
    has_past_ = true;
    if (++readings_ > kMaxRemembered) return;
    learn_ports(memory_, current());
    if (report.scope != Scope::devices || report.is_partial || report.sightings.size() < 2) return;
    for (MergedAdapter& each : adapters_) each.is_gone = each.is_gone || each.listed_by.contains(report.tool);
  }

  void add(const Report& report, Sighting& sighting, MergedAdapter& merged) {
    model::HostAdapter& adapter = merged.adapter;
    if (report.scope == Scope::devices) {
      // What was read of a card says nothing of the one that has replaced it.
      if (adapter.guid && sighting.adapter.guid && adapter.guid != sighting.adapter.guid) merged = {};
      if (merged.listed_by.contains(report.tool)) adapter.failure.clear();
      merged.listed_by.insert(report.tool);
      merged.is_gone = false;
      if (!adapter.guid && !sighting.likely_guids.empty()) adapter.guid = sighting.likely_guids.front();
    }
    overlay(adapter, sighting.adapter, report.scope);
    if (report.scope == Scope::names) return;
    merged.is_described = true;
    if (!sighting.interface.empty()) merged.fallback_name = sighting.interface;
    if (merged.fallback_name.empty()) merged.fallback_name = sighting.fallback_name;
    for (model::HostPort& port : sighting.adapter.ports) {
      if (port.number == 0) port.number = number_for(sighting, merged);
      add_port(report, std::move(port), merged);
    }
  }

  /// Interfaces of one function that nothing else numbers are its ports in turn, as on mlx4.
  static unsigned number_for(const Sighting& sighting, MergedAdapter& merged) {
    if (sighting.port != 0 || sighting.interface.empty()) return std::max(sighting.port, 1U);
    const auto next =
        static_cast<unsigned>(std::min<std::size_t>(merged.port_of_interface.size() + 1, kMaxPortNumber));
    return merged.port_of_interface.try_emplace(sighting.interface, next).first->second;
  }

  void add_port(const Report& report, model::HostPort seen, MergedAdapter& merged) {
    std::vector<model::HostPort>& ports = merged.adapter.ports;
    auto known = std::ranges::find(ports, seen.number, &model::HostPort::number);
    if (known == ports.end())
      known = ports.insert(ports.end(), {.number = seen.number, .link_layer = seen.link_layer});
    if (seen.physical)
      seen.physical->from = {
          report.source, report.at && report.at->has_zone ? std::optional(report.at->time) : std::nullopt};
    // sos asks about every port.
    if (report.is_in_sosreport) seen.was_singled_out = false;
    if (!seen.counters.empty()) compare(report, seen, merged.readings[{seen.number, report.tool}]);
    if (!seen.state.empty()) {
      const Report* before = std::exchange(merged.state_from[seen.number], &report);
      if (before != nullptr && known->state == "DOWN" && seen.is_active()) note_recovery(*before, report);
    }
    overlay(*known, std::move(seen), report.scope);
  }

  void note_recovery(const Report& down, const Report& up) {
    const bool is_ordered = down.source == up.source || down.has_place_in_time || up.has_place_in_time;
    if (is_ordered || std::exchange(has_noted_order_, true)) return;
    problems_.push_back(
        {down.source, fmt::format("shows a port down that is up in {}, and no date says which is the later; "
                                  "name the two files, the older first",
                                  up.source)});
  }

  void compare(const Report& report, const model::HostPort& port, CounterReading& earlier) {
    constexpr std::size_t kMaxIntervals = 200;
    CounterReading later{port.counters, report.at,
                         port.physical ? port.physical->rates.since_clear : std::nullopt, report.uptime};
    if (const Duration span = time_between(earlier, later); span > Duration::zero()) {
      later.intervals = std::move(earlier.intervals);
      if (later.intervals.size() == kMaxIntervals) later.intervals.pop_back();
      model::CounterInterval& interval = *later.intervals.insert(later.intervals.begin(), {.span = span});
      for (const auto& [name, count] : later.counters) {
        const auto before = earlier.counters.find(name);
        if (before != earlier.counters.end() && count > before->second)
          interval.increases[name] = count - before->second;
      }
      has_past_ = true;
    }
    earlier = std::move(later);
  }

  static std::string name_of(const MergedAdapter& merged) {
    if (!merged.adapter.name.empty()) return merged.adapter.name;
    return merged.fallback_name.empty() ? merged.adapter.pci_address : merged.fallback_name;
  }

  /// The host as the reports so far show it.
  [[nodiscard]] model::Host current() const {
    model::Host host = host_;
    const bool has_list =
        std::ranges::any_of(adapters_, [](const MergedAdapter& each) { return !each.listed_by.empty(); });
    for (const MergedAdapter& each : adapters_) {
      if (each.is_gone || !each.is_described || !host.is_chosen(name_of(each))) continue;
      if (host.adapters.size() == kMaxAdapters) break;
      model::HostAdapter& adapter = host.adapters.emplace_back(each.adapter);
      adapter.name = name_of(each);
      if (adapter.name.starts_with("smi")) adapter.role = model::AdapterRole::planes;
      if (!adapter.failure.empty()) adapter.ports.clear();
      adapter.has_unknown_ports = adapter.ports.empty() && adapter.failure.empty();
      adapter.may_be_duplicate = has_list && each.listed_by.empty() && each.adapter.name.empty();
      std::erase_if(adapter.ports,
                    [&](const model::HostPort& port) { return !host.is_chosen(adapter.name, port.number); });
      if (adapter.ports.empty() && !each.adapter.ports.empty() && adapter.failure.empty())
        host.adapters.pop_back();
    }
    return host;
  }

  void add_intervals(const MergedAdapter& merged) {
    for (const auto& [key, reading] : merged.readings) {
      const auto place = model::place_of(memory_, {.name = name_of(merged)}, key.first);
      if (!place || reading.intervals.empty()) continue;
      model::PortMemory& port = memory_.ports[*place];
      port.is_compared = true;
      Duration age{};
      for (const model::CounterInterval& interval : reading.intervals) {
        port.intervals.push_back({host_.at - age, age, interval.span, false, interval.increases});
        accumulate(age, interval.span);
      }
      std::ranges::stable_sort(port.intervals, std::greater(), &model::CounterInterval::age);
    }
  }

  std::vector<model::Problem>& problems_;
  /// Without its adapters.
  model::Host host_;
  std::vector<MergedAdapter> adapters_;
  std::map<std::size_t, std::size_t> place_of_;
  /// What each tool has shown in the reading at hand: the adapter, and the port or the interface.
  std::set<std::tuple<std::string_view, std::size_t, unsigned, std::string>> seen_;
  std::size_t readings_ = 0;
  model::HostMemory memory_;
  bool has_past_ = false;
  bool has_noted_order_ = false;
};

/// sos asks every interface, and those of cards that cannot do RDMA are no part of the fabric.
void drop_other_cards(std::vector<Report>& reports) {
  std::set<std::size_t> of_rdma;
  for (const Report& report : reports) {
    for (const Sighting& each : report.sightings) {
      const bool is_mellanox = each.adapter.driver.starts_with("mlx") || report.tool == "mlxlink";
      if (report.scope == Scope::devices || report.tool == "lspci" || is_mellanox ||
          std::ranges::any_of(each.adapter.ports, [](const model::HostPort& port) {
            return port.counters.contains("link_down_events_phy") ||
                   port.counters.contains("link_down_events");
          }))
        of_rdma.insert(each.identity);
    }
  }
  for (Report& report : reports) {
    if (report.is_in_sosreport && report.tool.starts_with("ethtool"))
      std::erase_if(report.sightings, [&](const Sighting& each) { return !of_rdma.contains(each.identity); });
  }
}

/// Mellanox gives virtual functions models of their own. A guest that has nothing else depends on them.
void mark_virtual_functions(model::Host& host) {
  const auto is_virtual = [](const model::HostAdapter& adapter) {
    constexpr std::array<std::string_view, 9> kModels{"MT4100", "MT4114", "MT4116", "MT4118", "MT4120",
                                                      "MT4122", "MT4124", "MT4126", "MT41683"};
    return std::ranges::count(kModels, adapter.model) > 0;
  };
  const bool hands_them_out = std::ranges::any_of(host.adapters, [&](const model::HostAdapter& adapter) {
    return adapter.model.starts_with("MT") && !is_virtual(adapter);
  });
  for (model::HostAdapter& adapter : host.adapters) {
    if (!is_virtual(adapter)) continue;
    adapter.is_virtual = true;
    if (hands_them_out && host.chosen.empty()) adapter.role = model::AdapterRole::virtual_function;
  }
}

/// Where no tool gives the card's own GUID: the second function's is one more than the first's.
void infer_system_guids(model::Host& host) {
  for (model::HostAdapter& adapter : host.adapters) {
    const Guid first{adapter.guid.value - 1};
    if (!adapter.system_guid && adapter.guid.value % 2 == 1 &&
        std::ranges::count(host.adapters, first, &model::HostAdapter::guid) > 0)
      adapter.system_guid = first;
  }
}

}  // namespace

model::Host merge_reports(std::vector<Report> reports, std::optional<std::string> name,
                          std::vector<model::Problem>& problems) {
  identify_adapters(reports);
  drop_other_cards(reports);
  model::Host host = HostMerger(reports, std::move(name), problems).finish();
  infer_system_guids(host);
  mark_virtual_functions(host);
  const std::string& source = reports.front().source;
  if (host.adapters.size() == kMaxAdapters)
    problems.push_back({source, "only the first 1,024 adapters of its host were read"});
  for (const DeviceChoice& choice : host.chosen) {
    if (!choice.name.empty() &&
        std::ranges::count(host.adapters, choice.name, &model::HostAdapter::name) == 0)
      problems.push_back({source, "has no RDMA device " + choice.text()});
  }
  return host;
}

}  // namespace fabscope::importers::host_tools
