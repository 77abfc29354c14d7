#include "rules/logs/accusations.h"

#include "base/text/text.h"
#include "rules/logs/link_history.h"

namespace fabscope::rules::logs {
namespace {

/// mpirun and srun name the first process to end, so a peer that had died would be the one.
bool has_launcher_as_witness(const Ending& ending, const std::vector<std::string>& reporters) {
  const Seen* first = earliest(ending.with({Sign::exited}));
  if (first == nullptr ||
      (!contains(first->entry->quote, "process") && !first->entry->quote.starts_with("srun")))
    return false;
  return first->host.empty() || std::ranges::binary_search(reporters, first->host);
}

}  // namespace

Accusations::Accusations(const Job& job, const Ending& ending, const SeenList& timeouts)
    : reporters(hosts_of(timeouts)), is_witnessed(has_launcher_as_witness(ending, reporters)) {
  std::set<std::pair<std::string, std::set<std::string>>> known;
  for (const Seen* seen : timeouts) {
    Accusation accusation{seen, job.peers_of(*seen)};
    if (!accusation.peers.empty() && known.emplace(seen->host, accusation.peers).second)
      all.push_back(std::move(accusation));
  }
  name_address_by_its_role();
  drop_late_ones();
  for (const Accusation& each : all) {
    for (const std::string& peer : each.peers) {
      if (peer == each.seen->host) continue;
      partners[peer].insert(each.seen->host);
      if (!each.seen->host.empty()) partners[each.seen->host].insert(peer);
    }
  }
}

bool Accusations::has_reported(const std::string& host) const {
  return std::ranges::binary_search(reporters, host);
}

std::vector<std::string> Accusations::suspects() const {
  constexpr std::size_t kMaxTried = 8;
  std::vector<std::string> busiest;
  busiest.reserve(partners.size());
  for (const auto& [host, others] : partners) busiest.push_back(host);
  std::ranges::stable_sort(busiest, std::greater(),
                           [&](const std::string& host) { return partners.at(host).size(); });
  busiest.resize(std::min(busiest.size(), kMaxTried));
  std::vector<std::string> found;
  std::ranges::copy_if(busiest, std::back_inserter(found), [&](const std::string& host) {
    return std::ranges::all_of(all, [&](const Accusation& each) { return each.involves(host); });
  });
  if (!found.empty()) return found;
  std::erase_if(busiest, [&](const std::string& host) { return !explains_the_rest(host); });
  const auto own_count = [&](const std::string& host) {
    return std::ranges::count_if(all, [&](const Accusation& each) { return each.involves(host); });
  };
  std::ranges::stable_sort(busiest, std::greater(), own_count);
  if (busiest.size() > 1 && own_count(busiest[0]) == own_count(busiest[1])) return {};
  busiest.resize(std::min<std::size_t>(busiest.size(), 1));
  return busiest;
}

std::vector<std::string> Accusations::separate_suspects() const {
  std::vector<std::string> found;
  for (const auto& [host, others] : partners) {
    const auto has_only_it = [&](const std::string& other) {
      return other.empty() || partners.at(other).size() == 1;
    };
    if (others.size() > 1 && std::ranges::all_of(others, has_only_it)) found.push_back(host);
  }
  const bool is_all = std::ranges::all_of(all, [&](const Accusation& each) {
    return std::ranges::binary_search(found, each.seen->host) ||
           (each.peers.size() == 1 && std::ranges::binary_search(found, *each.peers.begin()));
  });
  return is_all ? found : std::vector<std::string>();
}

std::vector<model::NamedPort> Accusations::common_switches(const model::Inventory& inventory) const {
  std::map<model::DeviceIndex, std::size_t> counts;
  for (const Accusation& each : all) {
    std::set<model::DeviceIndex> switches = switches_of(each.seen->host, inventory);
    for (const std::string& peer : each.peers) switches.merge(switches_of(peer, inventory));
    for (const model::DeviceIndex device : switches) ++counts[device];
  }
  std::vector<model::NamedPort> switches;
  for (const auto& [device, count] : counts) {
    if (count == all.size()) switches.push_back(inventory.named({device, 0}));
  }
  return switches;
}

void Accusations::name_address_by_its_role() {
  std::map<std::string, std::set<std::string>> accused_by;
  for (const Accusation& each : all) accused_by[each.seen->host].insert(each.peers.begin(), each.peers.end());
  std::map<std::string, std::size_t> sole_accusers;
  for (const auto& [host, peers] : accused_by) sole_accusers[*peers.begin()] += peers.size() == 1 ? 1U : 0U;
  if (accused_by.size() < 3) return;
  const auto [address, accusers] =
      *std::ranges::max_element(sole_accusers, {}, [](const auto& peer) { return peer.second; });
  if (accusers + 1 != accused_by.size() || !Address::parse(address)) return;
  const std::set<std::string> of_victims{address};
  const auto [suspect, peers] =
      *std::ranges::find_if(accused_by, [&](const auto& host) { return host.second != of_victims; });
  // Its one peer might be a victim that has given up, unless the launcher would then have ended the job.
  if (suspect.empty() || peers.size() - peers.count(address) < (is_witnessed ? 1U : 2U)) return;
  guessed = {address, suspect};
  for (Accusation& each : all) {
    if (each.peers.erase(address) > 0) each.peers.insert(suspect);
  }
}

void Accusations::drop_late_ones() {
  constexpr Duration kShortestUsualTimeout = 8s;
  std::map<std::string, const Accusation*> first_by;
  std::set<std::pair<std::string_view, std::string_view>> pairs;
  for (const Accusation& each : all) {
    first_by.try_emplace(each.seen->host, &each);
    for (const std::string& peer : each.peers) pairs.emplace(each.seen->host, peer);
  }
  std::vector<Accusation> kept;
  std::ranges::copy_if(all, std::back_inserter(kept), [&](const Accusation& each) {
    const auto own = each.peers.size() == 1 ? first_by.find(*each.peers.begin()) : first_by.end();
    if (own == first_by.end() || pairs.contains({own->first, each.seen->host})) return true;
    const std::optional<Time> gave_up = own->second->seen->entry->first.at;
    const std::optional<Time> accused = each.seen->entry->first.at;
    return !gave_up || !accused || elapsed(*gave_up, *accused) < kShortestUsualTimeout;
  });
  all = std::move(kept);
}

bool Accusations::explains_the_rest(const std::string& suspect) const {
  std::map<std::string_view, std::vector<const Accusation*>> by_peer;
  for (const Accusation& each : all) {
    for (const std::string& peer : each.peers) by_peer[peer].push_back(&each);
  }
  std::set<const Accusation*> explained;
  std::set<std::string_view> victims{suspect};
  for (std::vector<std::string_view> open{suspect}; !open.empty();) {
    const std::string_view host = open.back();
    open.pop_back();
    for (const Accusation* each : by_peer[host]) {
      explained.insert(each);
      if (victims.insert(each->seen->host).second) open.emplace_back(each->seen->host);
    }
  }
  // Where all accuse several others, some chain leads to any of them. A cascade has one cause for each
  // victim.
  std::set<std::string_view> accusers;
  std::size_t direct = 0;
  bool has_one_cause_each = true;
  for (const Accusation& each : all) {
    direct += each.involves(suspect) ? 1U : 0U;
    if (each.seen->host != suspect && !accusers.insert(each.seen->host).second) has_one_cause_each = false;
  }
  if (!has_one_cause_each && 2 * direct < all.size()) return false;
  return by_peer[suspect].size() >= 2 && std::ranges::all_of(all, [&](const Accusation& each) {
           return explained.contains(&each) || each.seen->host == suspect;
         });
}

}  // namespace fabscope::rules::logs
