// IP addresses and GUIDs that more than one host has.
#include <algorithm>

#include "rules/cluster/rules.h"

namespace fabscope::rules {
namespace {

/// Each host at most once.
using Holders = std::vector<Compared>;

std::string name_of_holder(const Compared& holder) { return holder.host->name.value_or(holder.host->label); }

std::set<Address> own_addresses_of(const model::HostPort& port) {
  std::set<Address> addresses;
  if (port.is_ethernet() && port.gids) {
    for (const model::GidEntry& gid : *port.gids) addresses.insert(gid.address);
  }
  for (const std::string& text : port.addresses) {
    if (const auto address = Address::parse(text.substr(0, text.find('/')))) addresses.insert(*address);
  }
  std::erase_if(addresses,
                [](Address address) { return !model::GidEntry{.address = address}.is_routable(); });
  return addresses;
}

/// What one set of hosts shares, since a host that was cloned shares everything.
struct Sharing {
  std::vector<std::string> ids;
  Symptom symptom;
};

class Duplicates {
 public:
  explicit Duplicates(std::string_view noun) : noun_(noun) {}

  void add(const std::string& id, const Holders& holders) {
    std::vector<std::string> names;
    std::ranges::transform(holders, std::back_inserter(names), name_of_holder);
    auto& [ids, symptom] = by_hosts_[names];
    ids.push_back(id);
    Period period;
    for (const auto& [host, adapter, port] : holders) {
      period.include(host->at, host->at);
      symptom.ports.push_back(named_port(*host, *adapter, port->number));
      if (ids.size() == 1 && host->name) symptom.hosts.push_back(*host->name);
      add_observation(symptom, {host->source},
                      fmt::format("{} of {} has {}", DeviceChoice{adapter->name, port->number}.text(),
                                  name_of_holder({host}), id),
                      {{std::string(noun_ == kGuid ? "guid" : "address"), id}});
    }
    // A card or an address may have moved from one host to another in between.
    symptom.may_have_ended = elapsed(period.first, period.last) > 24h;
  }

  void report(std::size_t all_hosts, Symptoms& symptoms) {
    constexpr std::size_t kMaxByMistake = 4;
    for (auto& [names, sharing] : by_hosts_) {
      auto& [ids, found] = sharing;
      const bool is_on_most = names.size() > 2 && 2 * names.size() > all_hosts;
      const bool is_by_design =
          is_on_most || (noun_ != kGuid && names.size() > kMaxByMistake && 20 * names.size() > all_hosts);
      found.id = fmt::format("{}/{}", ids.front(), fingerprint(names));
      found.origin = model::Origin::host;
      Symptom& symptom = symptoms.emplace_back(
          symptom_of(Kind::duplicate_id, Fault::duplicate_id,
                     is_by_design || found.may_have_ended ? Severity::info : Severity::warning,
                     Certainty::likely, found));
      symptom.may_lie_elsewhere = true;
      symptom.summary = fmt::format("{} have the same {}: {}", some_hosts(names),
                                    ids.size() == 1 ? noun_ : plural(), listed(ids));
      symptom.action = noun_ == kGuid
                           ? "Give each card the GUID on its label again, as with flint. A subnet takes in "
                             "only one of them."
                           : "Give each port an address of its own, unless their networks are separate. "
                             "Packets reach whichever host answered last.";
      if (!is_by_design) continue;
      symptom.action = "Nothing, if it is private to each host.";
      symptom.hosts.clear();
      symptom.ports.clear();
    }
  }

  static constexpr std::string_view kGuid = "GUID";
  static constexpr std::string_view kAddress = "IP address";

 private:
  [[nodiscard]] std::string_view plural() const { return noun_ == kGuid ? "GUIDs" : "IP addresses"; }

  std::string_view noun_;
  std::map<std::vector<std::string>, Sharing> by_hosts_;
};

template <typename Id>
void report_duplicates(const std::map<Id, Holders>& all, std::string_view noun, std::size_t hosts,
                       Symptoms& symptoms) {
  Duplicates duplicates(noun);
  for (const auto& [id, holders] : all) {
    if (holders.size() > 1) duplicates.add(id.text(), holders);
  }
  duplicates.report(hosts, symptoms);
}

}  // namespace

Symptoms find_duplicates(const Context& context) {
  std::map<Guid, Holders> guids;
  std::map<Address, Holders> addresses;
  const auto add = [](Holders& holders, const Compared& holder) {
    if (holders.empty() || holders.back().host != holder.host) holders.push_back(holder);
  };
  // Other sources do not tell for sure one host from another.
  for (const model::Host& host : context.evidence.hosts) {
    for (const model::HostAdapter& adapter : host.adapters) {
      if (!host.is_collected || !adapter.is_physical()) continue;
      for (const model::HostPort& port : adapter.ports) {
        if (port.state == "DOWN") continue;
        // A hypervisor may give the virtual functions of all its guests one node GUID.
        const bool is_card =
            !adapter.is_virtual && host.machine.is_virtual != true && (adapter.pcie || !port.is_ethernet());
        if (adapter.guid && is_card) add(guids[adapter.guid], {&host, &adapter, &port});
        for (const Address address : own_addresses_of(port))
          add(addresses[address], {&host, &adapter, &port});
      }
    }
  }
  Symptoms symptoms;
  report_duplicates(guids, Duplicates::kGuid, context.evidence.hosts.size(), symptoms);
  report_duplicates(addresses, Duplicates::kAddress, context.evidence.hosts.size(), symptoms);
  return symptoms;
}

}  // namespace fabscope::rules
