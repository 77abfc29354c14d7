#include "rules/cluster/norm.h"

#include <algorithm>

#include "base/text/host_list.h"
#include "base/text/parse.h"
#include "model/host_memory.h"
#include "rules/cluster/qos_differences.h"

namespace fabscope::rules {
namespace {

using model::HostAdapter;

std::vector<const HostAdapter*> cards_of(const model::Host& host) {
  std::vector<const HostAdapter*> cards;
  for (const HostAdapter& adapter : host.adapters) {
    if (adapter.is_physical() && !adapter.may_be_duplicate) cards.push_back(&adapter);
  }
  return cards;
}

/// One with the most common number of cards, in the most common slots and under the most common names.
const model::Host& typical_host(const HostList& hosts) {
  std::map<std::size_t, std::size_t> with_count;
  std::map<std::string, std::size_t> with_layout;
  std::vector<std::pair<std::size_t, const std::size_t*>> of_host;
  for (const model::Host* host : hosts) {
    std::string layout;
    std::size_t ports = 0;
    for (const HostAdapter* card : cards_of(*host)) {
      layout += card->pci_address + card->name + '\n';
      ports += card->ports.size();
    }
    ++with_count[ports];
    of_host.emplace_back(ports, &++with_layout[layout]);
  }
  const auto best = std::ranges::max_element(of_host, {}, [&](const auto& host) {
    return std::tuple(with_count[host.first], host.first, *host.second);
  });
  return *hosts[static_cast<std::size_t>(best - of_host.begin())];
}

/// The domain and the bus, as one number. Nothing without an address.
std::optional<std::int64_t> bus_of(const HostAdapter& card) {
  std::string digits = card.pci_address.substr(0, card.pci_address.rfind(':'));
  std::erase(digits, ':');
  const auto number = whole_number(digits, 16);
  return number ? std::optional(static_cast<std::int64_t>(*number & UINT32_MAX)) : std::nullopt;
}

using Cards = std::vector<const HostAdapter*>;

/// For each of the `usual` cards, the one with the same `key`. Empty unless each has one, and none is left
/// over.
Cards match_all(const Cards& usual, const Cards& own, std::string HostAdapter::* key) {
  if (usual.size() != own.size()) return {};
  Cards matched;
  for (const HostAdapter* card : usual) {
    const auto found = std::ranges::find(own, card->*key, key);
    if ((card->*key).empty() || found == own.end() || std::ranges::count(matched, *found) > 0) return {};
    matched.push_back(*found);
  }
  return matched;
}

/// For each of the `usual` cards, the host's own or null. Names shift when a card drops out, bus numbers when
/// a device is added, and a guest's PCI addresses may be random.
Cards match_cards(const Cards& usual, const Cards& own) {
  for (const auto key : {&HostAdapter::pci_address, &HostAdapter::name}) {
    if (Cards matched = match_all(usual, own, key); !matched.empty()) return matched;
  }
  using Cost = std::tuple<bool, bool, std::int64_t, bool, bool>;
  std::vector<std::tuple<Cost, std::size_t, std::size_t>> pairs;
  for (std::size_t slot = 0; slot < usual.size(); ++slot) {
    for (std::size_t index = 0; index < own.size(); ++index) {
      const HostAdapter& one = *usual[slot];
      const HostAdapter& other = *own[index];
      const bool is_in_slot = !one.pci_address.empty() && one.pci_address == other.pci_address;
      const bool has_other_chip = chip_of(one) != chip_of(other);
      if (has_other_chip && !is_in_slot && one.name != other.name) continue;
      const Cost cost{has_other_chip, one.board != other.board,
                      std::abs(bus_of(one).value_or(0) - bus_of(other).value_or(0)), !is_in_slot,
                      one.name != other.name};
      pairs.emplace_back(cost, slot, index);
    }
  }
  std::ranges::sort(pairs);
  Cards matched(usual.size());
  std::vector<bool> is_taken(own.size());
  for (const auto& [cost, slot, index] : pairs) {
    if (matched[slot] != nullptr || is_taken[index]) continue;
    matched[slot] = own[index];
    is_taken[index] = true;
  }
  return matched;
}

void add_settings(Tallies& tallies, const Compared& compared) {
  for (const PropertyInfo& info : all_properties()) {
    if (is_of_host(info.property) != (compared.port == nullptr)) continue;
    if (compared.port != nullptr && !is_shown_by(info.property, *compared.port)) return;
    if (is_part_of_lossy_setup(info.property, compared)) continue;
    if (const std::optional<Setting> setting = info.read(compared))
      tallies.all.at(static_cast<std::size_t>(info.property)).add(*setting, compared);
  }
}

}  // namespace

void Tally::close(bool prefers_more) {
  std::size_t most = 0;
  for (const auto& [setting, holders] : counts_) {
    const std::size_t count = holders.count;
    total_ += count;
    if (count > most || (count == most && setting.amount > usual_->amount)) usual_ = &setting;
    most = std::max(most, count);
  }
  if (2 * most < total_) usual_ = nullptr;
  if (!prefers_more || counts_.empty()) return;
  if (const auto& [best, holders] = *counts_.rbegin(); holders.count > 1 && 3 * holders.count > total_)
    usual_ = &best;
}

void Tallies::close() {
  // A job runs at the pace of its slowest host, however many of those there are.
  for (const PropertyInfo& info : all_properties())
    all.at(static_cast<std::size_t>(info.property))
        .close(info.property == Property::rate || info.property == Property::pcie);
}

std::size_t Tally::count_of(const Setting& setting) const {
  const auto found = counts_.find(setting);
  return found == counts_.end() ? 0 : found->second.count;
}

Norm::Norm(HostGroup of) : group(std::move(of)) {
  for (const HostAdapter* card : cards_of(typical_host(models()))) {
    for (const model::HostPort& port : card->ports) positions.push_back({{}, card, &port});
  }
  for (const model::Host* host : group.members) ++with_role_[role_in_name(*host)];
  for (const model::Host* host : group.baseline) {
    if (host->name) baseline_by_name_.emplace(plain_host_name(*host->name), host);
  }
  std::vector<std::size_t> in_use(positions.size());
  for (const model::Host* host : models()) {
    add_settings(of_host, {host});
    const std::vector<Compared> placed = place(*host);
    for (std::size_t index = 0; index < placed.size(); ++index) {
      const model::HostPort* port = placed[index].port;
      if (port == nullptr) continue;
      add_settings(positions[index], placed[index]);
      // Tools do not show an Ethernet port's address or traffic.
      in_use[index] +=
          port->is_active() && (shows_use(*port) || !port->master.empty() || host->is_from_tools) ? 1U : 0U;
    }
  }
  of_host.close();
  for (std::size_t index = 0; index < positions.size(); ++index) {
    positions[index].close();
    positions[index].is_in_use = 2 * in_use[index] >= models().size();
  }
}

std::vector<Compared> Norm::place(const model::Host& host) const {
  Cards usual;
  for (const Position& position : positions) {
    if (usual.empty() || usual.back() != position.adapter) usual.push_back(position.adapter);
  }
  const Cards own = match_cards(usual, cards_of(host));
  std::vector<Compared> placed;
  placed.reserve(positions.size());
  for (std::size_t card = 0; const Position& position : positions) {
    card += usual[card] == position.adapter ? 0U : 1U;
    Compared& there = placed.emplace_back(Compared{&host, own[card]});
    if (there.adapter == nullptr) continue;
    const auto port =
        std::ranges::find(there.adapter->ports, position.port->number, &model::HostPort::number);
    if (port != there.adapter->ports.end()) there.port = &*port;
  }
  return placed;
}

const model::Host* Norm::baseline_of(const model::Host& host) const {
  const auto found = baseline_by_name_.find(plain_host_name(host.name.value_or("")));
  return found == baseline_by_name_.end() ? nullptr : found->second;
}

std::string_view Norm::on_others() const {
  if (is_baseline()) return "in the baseline";
  return group.members.size() == 2 ? "on a similar host" : "on similar hosts";
}

}  // namespace fabscope::rules
