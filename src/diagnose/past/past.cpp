#include "diagnose/past/past.h"

namespace fabscope::diagnose {

std::uint64_t amount_within(const std::vector<evidence::Spell>& spells, Duration age) {
  std::uint64_t amount = 0;
  for (const evidence::Spell& spell : spells) amount += spell.first_age < age ? spell.amount : 0;
  return amount;
}

std::uint64_t Trail::risen_within(Duration age) const {
  std::uint64_t most = 0;
  for (const auto& [name, spells] : counters) most = std::max(most, amount_within(*spells, age));
  return most;
}

std::vector<evidence::Spell> Trail::spells() const {
  std::vector<evidence::Spell> all;
  for (const auto& [name, spells] : counters) all.insert(all.end(), spells->begin(), spells->end());
  std::ranges::stable_sort(all, std::greater(), &evidence::Spell::first_age);
  return all;
}

bool counts_falls(std::string_view counter) {
  return counter == "link_downed" || counter == "carrier_down_count" || counter == "link_down_events_phy" ||
         counter == evidence::kSeenDown;
}

Trail Past::trail(std::span<const evidence::PortId> ports, const Choice& choice) const {
  for (const evidence::History& history : histories_) {
    Trail found{&history};
    for (const evidence::PortId& port : ports) {
      const auto counters = history.spells.find(port);
      if (counters == history.spells.end()) continue;
      for (const auto& [name, spells] : counters->second) {
        if (!spells.empty() && choice(name)) found.counters.emplace_back(name, &spells);
      }
    }
    if (!found.counters.empty()) return found;
  }
  return {};
}

}  // namespace fabscope::diagnose
