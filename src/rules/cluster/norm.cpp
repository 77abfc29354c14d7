#include "rules/cluster/norm.h"

#include <algorithm>

#include "model/host_memory.h"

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

using IsSameCard = bool (*)(const HostAdapter&, const HostAdapter&);

bool is_in_same_slot(const HostAdapter& one, const HostAdapter& other) {
  return !one.pci_address.empty() && one.pci_address == other.pci_address;
}

bool has_same_chip(const HostAdapter& one, const HostAdapter& other) {
  return chip_of(one) == chip_of(other);
}

/// The surest first. Names shift when a card drops out, and a guest's PCI addresses may be random.
constexpr auto kWaysToMatch = std::to_array<IsSameCard>({
    is_in_same_slot,
    [](const HostAdapter& one, const HostAdapter& other) {
      return one.name == other.name && has_same_chip(one, other);
    },
    has_same_chip,
    [](const HostAdapter& one, const HostAdapter& other) { return one.name == other.name; },
});

void add_settings(Tallies& tallies, const Compared& compared) {
  for (const PropertyInfo& info : all_properties()) {
    if (is_of_host(info.property) != (compared.port == nullptr)) continue;
    // The settings of a port that is down may be left from anything.
    if (compared.port != nullptr && !compared.port->is_active() && info.property > Property::link_layer)
      return;
    if (const std::optional<Setting> setting = info.read(compared))
      tallies.all.at(static_cast<std::size_t>(info.property)).add(*setting);
  }
}

}  // namespace

void Tally::close() {
  std::size_t most = 0;
  for (const auto& [setting, count] : counts_) {
    total_ += count;
    if (count > most || (count == most && setting.amount > usual_->amount)) usual_ = &setting;
    most = std::max(most, count);
  }
  if (2 * most < total_) usual_ = nullptr;
}

std::size_t Tally::count_of(const Setting& setting) const {
  const auto found = counts_.find(setting);
  return found == counts_.end() ? 0 : found->second;
}

Norm::Norm(HostGroup of) : group(std::move(of)) {
  for (const HostAdapter* card : cards_of(typical_host(models()))) {
    for (const model::HostPort& port : card->ports) positions.push_back({{}, card, &port});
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
  std::ranges::for_each(of_host.all, &Tally::close);
  for (std::size_t index = 0; index < positions.size(); ++index) {
    std::ranges::for_each(positions[index].all, &Tally::close);
    positions[index].is_in_use = 2 * in_use[index] >= models().size();
  }
}

std::vector<Compared> Norm::place(const model::Host& host) const {
  std::vector<Compared> placed(positions.size(), {&host});
  std::vector<const HostAdapter*> unplaced = cards_of(host);
  for (const IsSameCard is_same : kWaysToMatch) {
    for (std::size_t index = 0; index < positions.size(); ++index) {
      const HostAdapter& usual = *positions[index].adapter;
      Compared& own = placed[index];
      if (index > 0 && positions[index - 1].adapter == &usual) own.adapter = placed[index - 1].adapter;
      if (own.adapter != nullptr) continue;
      const auto found =
          std::ranges::find_if(unplaced, [&](const HostAdapter* card) { return is_same(usual, *card); });
      if (found == unplaced.end()) continue;
      own.adapter = *found;
      unplaced.erase(found);
    }
  }
  for (std::size_t index = 0; index < positions.size(); ++index) {
    if (placed[index].adapter == nullptr) continue;
    const std::vector<model::HostPort>& ports = placed[index].adapter->ports;
    const auto port = std::ranges::find(ports, positions[index].port->number, &model::HostPort::number);
    if (port != ports.end()) placed[index].port = &*port;
  }
  return placed;
}

std::string_view Norm::on_others() const {
  if (is_baseline()) return "in the baseline";
  return group.members.size() == 2 ? "on a similar host" : "on similar hosts";
}

}  // namespace fabscope::rules
