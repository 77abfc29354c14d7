#include "importers/host/same_adapter.h"
#include <algorithm>
#include <map>
#include <set>
#include "importers/host/named_sets.h"
#include "importers/host/names.h"

namespace fabscope::importers::host_tools {
namespace {

std::string serial_of(const Sighting& sighting) {
  const auto& ports = sighting.adapter.ports;
  return ports.empty() ? "" : ports.front().cable.value_or(model::CableIdentity{}).serial_number;
}

bool is_unnamed(const Sighting& sighting) {
  return sighting.adapter.name.empty() && sighting.adapter.pci_address.empty() &&
         sighting.interface.empty() && sighting.fallback_name.empty();
}

/// "port7" from "dir/port7.json".
std::string stem_of(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  return name == "standard input" ? "port" : name.substr(0, name.rfind('.'));
}

class AdapterMatcher {
 public:
  void add(const Report& report, Sighting& sighting) {
    const model::HostAdapter& adapter = sighting.adapter;
    const std::size_t own = sighting.identity = sets_.add(adapter.name);
    claim(own, "name", adapter.name);
    // Planes and virtual functions borrow their card's address and GUID.
    if (!adapter.is_physical() || adapter.name.starts_with("smi")) return;
    claim(own, "pci", adapter.pci_address);
    claim(own, "pci", pci_address_in_name(adapter.name));
    claim(own, "pci", pci_address_in_name(sighting.interface));
    claim(own, "interface", sighting.interface);
    claim(own, "other", sighting.fallback_name);
    if (const std::string serial = serial_of(sighting); !serial.empty() && !is_unnamed(sighting))
      offer(own, "serial " + serial);
    if (report.scope != Scope::devices) return;
    listed_.insert(adapter.name);
    if (adapter.guid) offer(own, adapter.guid.text());
    for (const Guid guid : sighting.likely_guids) offer(own, guid.text());
    for (const model::HostPort& port : adapter.ports) {
      claim(own, "interface", port.physical_interface);
      if (port.lid) offer(own, fmt::format("lid-{}", port.lid.value));
    }
  }

  /// After all have been added: by what is no proof if two adapters have it.
  void match(const Report& report, Sighting& sighting) {
    if (report.scope == Scope::devices) return;
    for (const Guid guid : sighting.likely_guids) take_offer(sighting.identity, guid.text());
    if (report.tool == "perfquery") take_offer(sighting.identity, sighting.fallback_name);
    if (!is_unnamed(sighting)) return;
    const std::string serial = serial_of(sighting);
    take_offer(sighting.identity, "serial " + serial);
    claim(sighting.identity, "serial", serial);
    // With nothing else, the first port in one file or at one time is the first in another.
    const std::size_t place = ++unnamed_[{report.source, report.tool, report.at.value_or(Timestamp{}).time}];
    if (serial.empty()) claim(sighting.identity, report.tool, std::to_string(place));
    sighting.fallback_name = stem_of(report.source) + (place == 1 ? "" : fmt::format("#{}", place));
  }

  /// If the host has one RDMA device, and such a tool shows one adapter, they are the same.
  void match_only_adapter(std::span<const Report> reports, std::string_view tool) {
    std::set<std::size_t> shown;
    for (const Report& report : reports) {
      for (const Sighting& sighting : report.sightings) {
        if (report.tool == tool && sighting.fallback_name.find("lid-") == std::string::npos)
          shown.insert(sets_.find(sighting.identity));
      }
    }
    if (listed_.size() == 1 && shown.size() == 1) claim(*shown.begin(), "name", *listed_.begin());
  }

  std::size_t identity_of(const Sighting& sighting) { return sets_.find(sighting.identity); }

 private:
  void claim(std::size_t own, std::string_view kind, const std::string& value) {
    if (!value.empty())
      sets_.join(owners_.try_emplace(fmt::format("{} {}", kind, value), own).first->second, own);
  }

  void offer(std::size_t own, const std::string& key) {
    std::optional<std::size_t>& owner = offers_.try_emplace(key, own).first->second;
    if (owner && sets_.find(*owner) != sets_.find(own)) owner.reset();
  }

  void take_offer(std::size_t own, const std::string& key) {
    const auto found = offers_.find(key);
    if (found != offers_.end()) sets_.join(found->second.value_or(own), own);
  }

  NamedSets sets_;
  std::map<std::string, std::size_t> owners_;
  /// Nothing where several adapters have the key.
  std::map<std::string, std::optional<std::size_t>> offers_;
  std::set<std::string> listed_;
  std::map<std::tuple<std::string, std::string_view, Time>, std::size_t> unnamed_;
};

}  // namespace

void identify_adapters(std::span<Report> reports) {
  AdapterMatcher matcher;
  const auto for_each = [&](auto use) {
    for (Report& report : reports) {
      for (Sighting& sighting : report.sightings) use(report, sighting);
    }
  };
  for_each([&](const Report& report, Sighting& sighting) { matcher.add(report, sighting); });
  for_each([&](const Report& report, Sighting& sighting) { matcher.match(report, sighting); });
  matcher.match_only_adapter(reports, "mlxlink");
  matcher.match_only_adapter(reports, "lspci");
  for_each([&](const Report&, Sighting& sighting) { sighting.identity = matcher.identity_of(sighting); });
}

}  // namespace fabscope::importers::host_tools
