#include "rules/cluster/groups.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text/host_list.h"

namespace fabscope::rules {
namespace {

/// With fewer cards, one more or less is as likely another role as a fault.
constexpr std::size_t kManyCards = 4;

/// "gpu" from "gpu017", "rack-n" from "rack3-n12".
std::string name_without_digits(const model::Host& host) {
  std::string name = plain_host_name(host.name.value_or(host.presumed_name.value_or("")));
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return name;
}

/// What a host is built of. Settings are no part of it, since they are what is compared.
struct Build {
  auto operator<=>(const Build&) const = default;

  /// Its name without digits. Empty for a GPU server, whose hardware tells its role, and if no other host has
  /// such a name.
  std::string role;
  std::string product;
  unsigned gpu_chip = 0;
  std::size_t gpus = 0;
  /// Each card's chip, and whether it is on Ethernet. Sorted.
  std::vector<std::pair<std::string, bool>> cards;
};

Build build_of(const model::Host& host, std::string role) {
  const std::vector<const model::PciFunction*> gpus = host.pci.gpus();
  Build build{gpus.empty() ? std::move(role) : "", host.machine.product, 0, gpus.size()};
  for (const model::PciFunction* gpu : gpus) build.gpu_chip = std::max(build.gpu_chip, gpu->device);
  for (const model::HostAdapter& adapter : host.adapters) {
    if (adapter.is_physical() && !adapter.may_be_duplicate && !adapter.ports.empty())
      build.cards.emplace_back(chip_of(adapter), adapter.ports.front().is_ethernet());
  }
  std::ranges::sort(build.cards);
  return build;
}

/// The share of its cards, or of its GPUs, that a host of the `usual` build must lose or change to become
/// `odd`.
double difference(const Build& odd, const Build& usual) {
  decltype(odd.cards) common;
  std::ranges::set_intersection(odd.cards, usual.cards, std::back_inserter(common));
  const auto differing = [](std::size_t same, std::size_t one, std::size_t other) {
    return one == 0 && other == 0
               ? 0
               : 1 - (static_cast<double>(same) / static_cast<double>(std::max(one, other)));
  };
  return std::max(differing(common.size(), odd.cards.size(), usual.cards.size()),
                  differing(std::min(odd.gpus, usual.gpus), odd.gpus, usual.gpus));
}

bool is_same_model(const Build& one, const Build& other) {
  return one.gpu_chip == other.gpu_chip &&
         (one.product == other.product || one.product.empty() || other.product.empty());
}

struct BuildGroup {
  Build build;
  /// Those of that very build come first.
  HostList hosts;
  std::size_t exact = 0;
};

class Grouping {
 public:
  explicit Grouping(const HostList& hosts) {
    std::map<std::string, std::size_t> uses;
    for (const model::Host* host : hosts) ++uses[name_without_digits(*host)];
    std::map<Build, HostList> by_build;
    for (const model::Host* host : hosts) {
      const std::string role = name_without_digits(*host);
      by_build[build_of(*host, uses[role] > 1 ? role : "")].push_back(host);
    }
    std::vector<BuildGroup> exact;
    for (auto& [build, members] : by_build) {
      of_role_[role_key(build)] += members.size();
      if (build.gpus == 0) roles_without_gpus_.insert(role_key(build));
      exact.push_back({build, members, members.size()});
    }
    has_telling_names_ =
        uses.size() > 1 && std::ranges::any_of(uses, [](const auto& use) { return use.second > 1; });
    std::ranges::stable_sort(exact, std::greater(), [](const BuildGroup& group) {
      return std::tuple(group.exact, group.build.cards.size() + group.build.gpus, !group.build.role.empty());
    });
    for (BuildGroup& group : exact) add(std::move(group));
  }

  std::vector<BuildGroup> groups;

 private:
  using RoleKey = std::tuple<std::string, std::string, unsigned>;
  static RoleKey role_key(const Build& build) { return {build.role, build.product, build.gpu_chip}; }

  /// `usual` has at least as many hosts.
  [[nodiscard]] bool is_variant_of(const BuildGroup& odd, const BuildGroup& usual) const {
    if (!is_same_model(odd.build, usual.build)) return false;
    const double apart = difference(odd.build, usual.build);
    const bool has_many_cards = usual.build.cards.size() >= kManyCards;
    if (odd.build.role != usual.build.role) return odd.build.role.empty() && has_many_cards && apart <= 0.25;
    if (apart <= 0.25) return odd.exact < usual.exact || odd.exact <= 2;
    if (apart < 0.5 && has_many_cards) return 4 * odd.exact <= usual.exact;
    // So much is missing that only a rare host of a role with one build can be taken for a broken one.
    const bool is_rare = usual.exact >= 3 && 10 * (odd.exact - 1) <= usual.exact &&
                         4 * usual.exact >= 3 * of_role_.at(role_key(usual.build));
    const bool is_role_known = usual.build.gpus > 0 || (has_telling_names_ && !usual.build.role.empty()) ||
                               (!usual.build.product.empty() && roles_without_gpus_.size() > 1);
    return is_rare && (is_role_known || (apart <= 0.5 && has_many_cards));
  }

  void add(BuildGroup group) {
    // The largest come first, and a site has far fewer builds than this.
    constexpr std::size_t kMaxTried = 256;
    BuildGroup* nearest = nullptr;
    for (BuildGroup& usual : std::span(groups).first(std::min(groups.size(), kMaxTried))) {
      if (is_variant_of(group, usual) && (nearest == nullptr || difference(group.build, usual.build) <
                                                                    difference(group.build, nearest->build)))
        nearest = &usual;
    }
    if (nearest == nullptr) return groups.push_back(std::move(group));
    nearest->hosts.insert(nearest->hosts.end(), group.hosts.begin(), group.hosts.end());
  }

  std::map<RoleKey, std::size_t> of_role_;
  std::set<RoleKey> roles_without_gpus_;
  bool has_telling_names_ = false;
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
const BuildGroup* baseline_for(const BuildGroup& group, const std::vector<BuildGroup>& baselines,
                               bool is_alone) {
  const auto rank = [&](const BuildGroup& good) {
    const bool has_other_name =
        name_without_digits(*good.hosts.front()) != name_without_digits(*group.hosts.front());
    return std::tuple(!is_same_model(group.build, good.build), difference(group.build, good.build),
                      has_other_name);
  };
  const auto nearest = std::ranges::min_element(baselines, {}, rank);
  if (nearest == baselines.end()) return nullptr;
  const auto [is_other_model, apart, has_other_name] = rank(*nearest);
  const bool is_plain = nearest->build.gpus == 0 && nearest->build.cards.size() < kManyCards;
  return is_alone || (!is_other_model && apart < 0.5 && !(is_plain && has_other_name)) ? &*nearest : nullptr;
}

}  // namespace

std::string chip_of(const model::HostAdapter& adapter) {
  for (const std::string* name : {&adapter.model, &adapter.pci_id, &adapter.driver}) {
    if (!name->empty()) return *name;
  }
  return {};
}

std::vector<HostGroup> group_hosts(std::span<const model::Host> hosts,
                                   std::span<const model::Host> baseline) {
  const std::vector<BuildGroup> found = Grouping(comparable_hosts(hosts)).groups;
  const std::vector<BuildGroup> baselines = Grouping(comparable_hosts(baseline)).groups;
  std::vector<HostGroup> groups;
  groups.reserve(found.size());
  for (const BuildGroup& group : found) {
    const BuildGroup* good = baseline_for(group, baselines, found.size() == 1);
    groups.push_back({group.hosts, good == nullptr ? HostList() : good->hosts});
  }
  return groups;
}

}  // namespace fabscope::rules
