#include "rules/cluster/groups.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text/host_list.h"

namespace fabscope::rules {
namespace {

/// With fewer cards, one more or less is as likely another role as a fault.
constexpr std::size_t kManyCards = 4;

/// What a host is built of. Settings are no part of it, since they are what is compared.
struct Build {
  auto operator<=>(const Build&) const = default;

  [[nodiscard]] bool is_plain() const { return gpus == 0 && cards.size() < kManyCards; }

  std::string product;
  unsigned gpu_chip = 0;
  std::size_t gpus = 0;
  /// Each card's chip, and whether it is on Ethernet. Sorted.
  std::vector<std::pair<std::string, bool>> cards;
};

Build build_of(const model::Host& host) {
  const std::vector<const model::PciFunction*> gpus = host.pci.gpus();
  Build build{host.machine.product, 0, gpus.size()};
  for (const model::PciFunction* gpu : gpus) build.gpu_chip = std::max(build.gpu_chip, gpu->device);
  for (const model::HostAdapter& adapter : host.adapters) {
    if (adapter.is_physical() && !adapter.may_be_duplicate && !adapter.ports.empty())
      build.cards.emplace_back(chip_of(adapter), adapter.ports.front().is_ethernet());
  }
  std::ranges::sort(build.cards);
  return build;
}

/// The share of its cards, or of its GPUs, that a host of one build must lose or change to become the other.
double difference(const Build& one, const Build& other) {
  decltype(one.cards) common;
  std::ranges::set_intersection(one.cards, other.cards, std::back_inserter(common));
  const auto differing = [](std::size_t same, std::size_t all) {
    return all == 0 ? 0 : 1 - (static_cast<double>(same) / static_cast<double>(all));
  };
  return std::max(differing(common.size(), std::max(one.cards.size(), other.cards.size())),
                  differing(std::min(one.gpus, other.gpus), std::max(one.gpus, other.gpus)));
}

bool is_same_product(const Build& one, const Build& other) {
  return one.product == other.product || one.product.empty() || other.product.empty();
}

bool is_same_model(const Build& one, const Build& other) {
  return one.gpu_chip == other.gpu_chip && is_same_product(one, other);
}

struct BuildGroup {
  Build build;
  /// By `role_in_name`, with the number of hosts of each. A name that no other host shares is no role.
  std::map<std::string, std::size_t> roles;
  /// Those of that very build come first.
  HostList hosts;
  std::size_t exact = 0;
};

class Grouping {
 public:
  /// A build that one of the `baselines` has is no broken form of another.
  Grouping(const HostList& hosts, std::span<const BuildGroup> baselines) {
    for (const model::Host* host : hosts) ++with_role_[role_in_name(*host)];
    std::map<std::pair<Build, std::string>, HostList> by_build;
    for (const model::Host* host : hosts) {
      const std::string role = role_in_name(*host);
      by_build[{build_of(*host), with_role_[role] > 1 ? role : ""}].push_back(host);
      ++with_product_[host->machine.product];
    }
    std::vector<BuildGroup> exact;
    exact.reserve(by_build.size());
    for (const auto& [key, members] : by_build)
      exact.push_back({key.first, {{key.second, members.size()}}, members, members.size()});
    std::ranges::stable_sort(exact, std::greater(), [](const BuildGroup& group) {
      return std::tuple(group.exact, group.build.cards.size() + group.build.gpus, !group.roles.contains(""));
    });
    for (BuildGroup& group : exact) {
      const bool is_sound =
          std::ranges::any_of(baselines, [&](const BuildGroup& good) { return good.build == group.build; });
      add(std::move(group), is_sound);
    }
  }

  [[nodiscard]] bool has_telling_names() const { return with_role_.size() > 1; }

  std::vector<BuildGroup> groups;

 private:
  /// So much of `odd` is missing that it may be a role of its own, unless it is rare and something says which
  /// role it has.
  [[nodiscard]] bool is_wreck_of(const BuildGroup& odd, const BuildGroup& usual, double apart) const {
    const std::string& role = odd.roles.begin()->first;
    const bool is_lone = odd.exact == 1;
    if (usual.exact < 2 || (!is_lone && 4 * odd.exact > usual.exact)) return false;
    const bool has_lost_gpus = odd.build.gpus == 0 && usual.build.gpus > 0;
    if (has_lost_gpus)
      return odd.build.cards == usual.build.cards && odd.build.product == usual.build.product;
    const bool is_most_of_role = !role.empty() && 3 * usual.roles.at(role) >= 2 * with_role_.at(role);
    const bool is_most_of_product = !odd.build.product.empty() && odd.build.product == usual.build.product &&
                                    3 * usual.exact >= 2 * with_product_.at(odd.build.product);
    if (usual.build.gpus > 0 || (is_most_of_role && has_telling_names())) return true;
    return is_lone && (is_most_of_product || (is_most_of_role && apart <= 0.5));
  }

  /// `usual` has at least as many hosts.
  [[nodiscard]] bool belongs_to(const BuildGroup& odd, const BuildGroup& usual) const {
    const std::string& role = odd.roles.begin()->first;
    const bool has_role = usual.roles.contains(role);
    const double apart = difference(odd.build, usual.build);
    if (odd.build.gpus > 0 && odd.build.gpu_chip != usual.build.gpu_chip) return false;
    // A new mainboard may call itself something else.
    if (!is_same_product(odd.build, usual.build))
      return apart == 0 && has_role && !odd.build.is_plain() && odd.exact == 1;
    // A GPU server's hardware tells its role, and its name may only tell its rack.
    if (!has_role)
      return (apart == 0 && odd.build.gpus > 0) || (role.empty() && !usual.build.is_plain() && apart <= 0.25);
    if (apart <= 0.25) return odd.exact < usual.exact || odd.exact <= 2;
    if (apart < 0.5 && !usual.build.is_plain()) return odd.exact == 1 || 4 * odd.exact <= usual.exact;
    return is_wreck_of(odd, usual, apart);
  }

  void add(BuildGroup group, bool is_sound) {
    // The largest come first, and a site has far fewer builds than this.
    constexpr std::size_t kMaxTried = 256;
    BuildGroup* nearest = nullptr;
    double least = is_sound ? 0 : 1;
    for (BuildGroup& usual : std::span(groups).first(std::min(groups.size(), kMaxTried))) {
      const double apart = difference(group.build, usual.build);
      if ((nearest == nullptr ? apart <= least : apart < least) && belongs_to(group, usual))
        std::tie(nearest, least) = std::pair(&usual, apart);
    }
    if (nearest == nullptr) return groups.push_back(std::move(group));
    nearest->hosts.insert(nearest->hosts.end(), group.hosts.begin(), group.hosts.end());
    if (least > 0) return;
    nearest->exact += group.exact;
    nearest->roles[group.roles.begin()->first] += group.exact;
  }

  std::map<std::string, std::size_t> with_role_, with_product_;
};

/// A store's hosts are left to their own past.
HostList comparable_hosts(std::span<const model::Host> hosts) {
  HostList all;
  std::set<std::string> names;
  for (const bool is_collected : {true, false}) {
    for (const model::Host& host : hosts) {
      const bool shows_ports = std::ranges::none_of(host.adapters, &model::HostAdapter::has_unknown_ports);
      if (host.is_collected == is_collected && !host.history && !host.is_remote && host.lists_all_adapters &&
          shows_ports && (host.at != Time() || host.is_from_tools) &&
          (!host.name || names.insert(plain_host_name(*host.name)).second))
        all.push_back(&host);
    }
  }
  return all;
}

/// Null if none is like the group. A check of just one kind of host is always meant for the baseline.
const BuildGroup* baseline_for(const BuildGroup& group, std::span<const BuildGroup> all,
                               std::span<const BuildGroup> baselines) {
  const auto is_named_like = [](const BuildGroup& good, const BuildGroup& hosts) {
    return role_in_name(*good.hosts.front()) == role_in_name(*hosts.hosts.front());
  };
  const auto rank = [&](const BuildGroup& good) {
    return std::tuple(!is_same_model(group.build, good.build), difference(group.build, good.build),
                      !is_named_like(good, group));
  };
  const auto nearest = std::ranges::min_element(baselines, {}, rank);
  if (nearest == baselines.end()) return nullptr;
  if (all.size() == 1) return &*nearest;
  const auto [is_other_model, apart, has_other_name] = rank(*nearest);
  // Login and storage hosts may be built alike. The baseline is then for those that it is named like, or else
  // for the most.
  const auto is_its_own = [&](const BuildGroup& other) {
    return &other != &group &&
           (is_named_like(*nearest, other) || (&other < &group && other.build == group.build));
  };
  const bool is_for_others =
      nearest->build.is_plain() && has_other_name && std::ranges::any_of(all, is_its_own);
  return !is_other_model && apart < 0.5 && !is_for_others ? &*nearest : nullptr;
}

}  // namespace

std::string role_in_name(const model::Host& host) {
  std::string name = plain_host_name(host.name.value_or(host.presumed_name.value_or("")));
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return name;
}

std::string chip_of(const model::HostAdapter& adapter) {
  for (const std::string* name : {&adapter.model, &adapter.pci_id, &adapter.driver}) {
    if (!name->empty()) return *name;
  }
  return {};
}

std::vector<HostGroup> group_hosts(std::span<const model::Host> hosts,
                                   std::span<const model::Host> baseline) {
  const std::vector<BuildGroup> baselines = Grouping(comparable_hosts(baseline), {}).groups;
  const Grouping grouping(comparable_hosts(hosts), baselines);
  const std::vector<BuildGroup>& found = grouping.groups;
  std::vector<HostGroup> groups;
  groups.reserve(found.size());
  for (const BuildGroup& group : found) {
    const BuildGroup* good = baseline_for(group, found, baselines);
    groups.push_back({group.hosts, good == nullptr ? HostList() : good->hosts, grouping.has_telling_names()});
  }
  return groups;
}

}  // namespace fabscope::rules
