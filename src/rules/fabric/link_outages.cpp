#include "rules/fabric/link_outages.h"

#include "base/text/host_list.h"
#include "rules/past/trail.h"

namespace fabscope::rules {
namespace {

using model::PortRef;

/// A host's link goes down with its power, and again as its firmware and its driver take over.
constexpr std::uint64_t kLinkDownsOfBoot = 4;

/// The outages of each time at which `is_quorum` holds for the ports that were down.
std::vector<std::vector<PortOutage>> simultaneous(
    const std::vector<PortOutage>& all, const std::function<bool(const std::map<PortRef, int>&)>& is_quorum) {
  // Time runs forward, and an outage ends only after another that it meets has begun.
  std::vector<std::tuple<Duration, bool, std::size_t>> edges;
  for (std::size_t index = 0; index < all.size(); ++index) {
    const Outage& outage = *all[index].outage;
    edges.emplace_back(-(outage.down_age + outage.interval), false, index);
    edges.emplace_back(-outage.up_age, true, index);
  }
  std::ranges::sort(edges);
  std::vector<std::vector<PortOutage>> groups;
  std::map<PortRef, int> down;
  std::set<std::size_t> ungrouped;
  bool had_quorum = false;
  for (const auto& [time, is_end, index] : edges) {
    const PortRef port = all[index].port;
    if ((down[port] += is_end ? -1 : 1) == 0) down.erase(port);
    if (is_end) ungrouped.erase(index);
    if (!is_end) ungrouped.insert(index);
    const bool has_quorum = is_quorum(down);
    if (has_quorum && !had_quorum) groups.emplace_back();
    had_quorum = has_quorum;
    if (!has_quorum) continue;
    for (const std::size_t member : std::exchange(ungrouped, {})) groups.back().push_back(all[member]);
  }
  return groups;
}

/// The middle one by each measure, so that one link with a fault of its own does not count.
Outage typical_outage(const std::vector<PortOutage>& group) {
  const auto middle = [&](auto Outage::* member) {
    std::vector<PortOutage> sorted = group;
    const auto at = sorted.begin() + ((std::ssize(sorted) - 1) / 2);
    std::ranges::nth_element(sorted, at, {}, [&](const PortOutage& each) { return each.outage->*member; });
    return *at->outage;
  };
  Outage typical = middle(&Outage::down_age);
  const Outage back = middle(&Outage::up_age);
  std::tie(typical.up_at, typical.up_age) = std::tie(back.up_at, back.up_age);
  std::map<PortRef, std::uint64_t> by_port;
  for (const auto& [port, outage] : group)
    by_port[port] += outage->link_downs + outage->link_downs_of_restart;
  std::vector<std::uint64_t> counts;
  counts.reserve(by_port.size());
  for (const auto& [port, count] : by_port) counts.push_back(count);
  std::ranges::sort(counts);
  typical.link_downs = counts[(counts.size() - 1) / 2];
  return typical;
}

}  // namespace

bool is_between_switches(const model::Fabric& fabric, const model::Fabric* baseline, PortRef port) {
  if (const auto& peer = fabric[port].peer) return fabric.nodes[peer->node].is_switch();
  const auto was = baseline != nullptr ? baseline->find(fabric.nodes[port.node].guid) : std::nullopt;
  if (!was || !baseline->has({*was, port.number})) return false;
  const auto& peer = (*baseline)[{*was, port.number}].peer;
  return peer && baseline->nodes[peer->node].is_switch();
}

const model::History* recording_of(const Context& context, const model::Fabric& fabric, PortRef port) {
  const auto index = fabric.subnets[fabric[port].subnet].history;
  return index && *index < context.evidence.histories.size() ? &context.evidence.histories[*index] : nullptr;
}

/// Links of one device that were down together.
struct LinkOutages::Candidate {
  std::vector<PortOutage> group;
  Outage typical;
  bool is_reset = false;
  /// Too short for a restart, and not part of one.
  bool is_brief = false;
};

LinkOutages::LinkOutages(const model::Fabric& fabric, const model::Fabric* baseline, const Context& context)
    : fabric_(fabric), policy_(context.policy) {
  const std::vector<PortRef> ports = fabric.ports();
  for (const PortRef port : ports) {
    if (fabric.first_end(port) == port)
      read_link(port, recording_of(context, fabric, port), is_between_switches(fabric, baseline, port));
  }
  if (links_.empty()) return;
  // Switches come first: a host whose switch restarted did not.
  std::map<std::pair<bool, std::string_view>, std::vector<PortRef>> devices;
  for (const PortRef port : ports) {
    const model::Node& node = fabric.nodes[port.node];
    if (fabric[port].peer) devices[{!node.is_switch(), node.host ? *node.host : node.name}].push_back(port);
  }
  for (const auto& [device, cabled] : devices)
    find_restarts_of({std::string(device.second), !device.first}, cabled);
}

void LinkOutages::read_link(PortRef link_end, const model::History* history, bool is_trunk) {
  const PortRef far = fabric_[link_end].peer.value_or(link_end);
  Link link;
  if (history != nullptr) {
    link.outages = outages_in(*history, std::array{id_of(fabric_, link_end), id_of(fabric_, far)});
    const Duration window = link_down_window(*history);
    std::erase_if(link.outages, [&](const Outage& outage) { return outage.up_age >= window; });
    for (Outage& outage : link.outages) outage.link_downs = outage.down_age < window ? outage.link_downs : 0;
    if (!link.outages.empty()) link.history = history;
  }
  for (const PortRef end : {link_end, far}) {
    const model::PortCounters& first = fabric_.earlier.at(end);
    const model::PortCounters& last = fabric_.latest.at(end);
    const std::uint64_t count = link.history == nullptr ? delta(first, last, Role::link_downs) : 0;
    if (count > (link.outages.empty() ? 0 : link.outages.front().link_downs))
      link.outages = {{last.at, last.at, {}, {}, elapsed(first.at, last.at), count}};
  }
  if (link.outages.empty()) return;
  for (const Outage& outage : is_trunk ? std::span(link.outages) : std::span<Outage>()) {
    trunk_changes_.insert(outage.down_age);
    if (outage.is_over) trunk_changes_.insert(outage.up_age);
  }
  links_.emplace(link_end, std::move(link));
}

/// A host that restarts loses its adapter's counters, and one whose cable is pulled keeps them.
bool LinkOutages::was_reset(PortRef port, const Outage& outage) const {
  const model::History* history = history_of(port);
  if (history == nullptr) {
    return std::ranges::any_of(fabric_.latest.at(port).entries(), [&](const auto& now) {
      const Role role = info_of(now.counter).role;
      return (role == Role::rdma_packets || role == Role::received_data) &&
             now.value < fabric_.earlier.at(port).get(now.counter).value_or(0);
    });
  }
  // Its counters can be read only once the subnet manager has set the port up.
  constexpr Duration kTimeToSetUp = 1min;
  return std::ranges::any_of(std::array{id_of(fabric_, port), model::kEveryPort}, [&](const auto& id) {
    const auto resets = history->resets.find(id);
    return resets != history->resets.end() && std::ranges::any_of(resets->second, [&](Duration age) {
             return age <= outage.up_age &&
                    outage.up_age - age <= std::min(kTimeToSetUp, 3 * outage.interval);
           });
  });
}

bool LinkOutages::counted_link_down(PortRef port, const Outage& outage) const {
  const model::History* history = history_of(port);
  if (history == nullptr) return false;
  const model::PortId id = id_of(fabric_, port);
  const Trail own = Trail(*history, {&id, 1}, [](std::string_view counter) {
    return model::role_of(counter) == Role::link_downs;
  });
  return std::ranges::any_of(own.error_intervals(),
                             [&](const model::ErrorInterval& interval) { return outage.touches(interval); });
}

std::vector<std::vector<PortOutage>> LinkOutages::outages_of_whole(const RestartedDevice& device,
                                                                   const std::vector<PortRef>& cabled) {
  std::vector<PortOutage> all;
  for (const PortRef port : cabled) {
    const auto link = links_.find(fabric_.first_end(port));
    if (link == links_.end()) continue;
    for (Outage& outage : link->second.outages) all.push_back({port, &outage});
  }
  if (all.empty() || (device.is_switch && cabled.size() < 3)) return {};

  // The hosts of a rack can take most of a leaf's links down, and one neighbour most of a small switch's.
  constexpr std::size_t kLinksOfSmallSwitch = 7;
  const auto is_trunk = [&](PortRef port) {
    return device.is_switch && is_between_switches(fabric_, nullptr, port);
  };
  const std::ptrdiff_t trunks = std::ranges::count_if(cabled, is_trunk);
  const auto is_quorum = [&](const std::map<PortRef, int>& down) {
    if (device.is_switch && (trunks == 0 || cabled.size() <= kLinksOfSmallSwitch))
      return down.size() == cabled.size();
    return 4 * down.size() >= 3 * cabled.size() &&
           4 * std::ranges::count_if(down, is_trunk, &std::pair<const PortRef, int>::first) >= 3 * trunks;
  };
  if (cabled.size() > 1) return simultaneous(all, is_quorum);
  std::vector<std::vector<PortOutage>> each_alone;
  each_alone.reserve(all.size());
  for (const PortOutage& each : all) each_alone.push_back({each});
  return each_alone;
}

std::vector<LinkOutages::Candidate> LinkOutages::possible_restarts(const RestartedDevice& device,
                                                                   const std::vector<PortRef>& cabled) {
  const bool is_lone_link = cabled.size() == 1;
  const bool may_be_off = !device.is_switch && policy_.expected_down.contains(plain_host_name(device.name));
  std::vector<Candidate> found;
  // Of the last true restart.
  Duration booted = Duration::max();
  std::uint64_t bounces = 0;
  for (std::vector<PortOutage>& group : outages_of_whole(device, cabled)) {
    // A host that lost only the links of switches that restarted did not restart itself.
    const auto is_explained = [&](const PortOutage& each) {
      return !device.is_switch && each.outage->is_restart;
    };
    if (std::ranges::all_of(group, is_explained)) continue;
    const Outage typical = typical_outage(group);
    const auto [port, outage] = group.front();
    const bool is_reset = was_reset(port, *outage);
    const bool is_expected = may_be_off && typical.was_seen;
    if (is_lone_link && !is_reset && !is_expected && (!typical.was_seen || counted_link_down(port, *outage)))
      continue;
    // A whole restart fits between two sweeps that are far apart.
    const bool is_whole = is_reset || is_expected || typical.is_long() || typical.interval >= 1min;
    if (is_whole) std::tie(booted, bounces) = std::pair(typical.up_age, 0);
    const bool is_of_boot = !is_whole && booted - typical.down_age <= kTimeToBoot &&
                            bounces + typical.link_downs < kLinkDownsOfBoot;
    bounces += is_of_boot ? typical.link_downs : 0;
    found.push_back({std::move(group), typical, is_reset, !is_whole && !is_of_boot});
  }
  return found;
}

void LinkOutages::find_restarts_of(RestartedDevice device, const std::vector<PortRef>& cabled) {
  // Whoever reloads a driver may try a few times.
  constexpr std::uint64_t kMaxUnseenInAnHour = 3;
  std::vector<Candidate> found = possible_restarts(device, cabled);
  std::uint64_t brief = 0;
  std::uint64_t unseen_in_an_hour = 0;
  for (const Candidate& each : found) {
    brief += each.is_brief ? each.typical.link_downs : 0;
    if (each.is_brief && !each.typical.was_seen && each.typical.up_age < 1h)
      unseen_in_an_hour += each.typical.link_downs;
  }
  const bool is_lone_link = cabled.size() == 1;
  device.keeps_bouncing = static_cast<double>(brief) >= std::max(policy_.thresholds.link_downs_a_day, 2.0) ||
                          unseen_in_an_hour > kMaxUnseenInAnHour;
  if (is_lone_link && std::exchange(device.keeps_bouncing, false))
    std::erase_if(found, std::mem_fn(&Candidate::is_brief));

  std::set<PortRef> ports;
  for (const auto& [group, typical, is_reset, is_brief] : found) {
    // What one link counts beyond the others is its own fault.
    const std::uint64_t share =
        is_lone_link ? (is_reset ? UINT64_MAX : kLinkDownsOfBoot) : typical.link_downs + 1;
    std::map<PortRef, std::uint64_t> explained;
    for (const auto& [port, outage] : group) {
      const std::uint64_t count = std::min(outage->link_downs, share - explained[port]);
      explained[port] += count;
      outage->link_downs -= count;
      outage->link_downs_of_restart += count;
      outage->is_restart = true;
      ports.insert(port);
    }
    device.is_certain = device.is_certain || is_reset || !is_lone_link;
    // The link-downs of one that began before the window are not known.
    if (typical.link_downs > 0) device.restarts.push_back(typical);
  }
  for (const PortRef port : ports) excuse_bounces(port, device.is_switch ? 1 : kLinkDownsOfBoot - 1);
  device.ports.assign(ports.begin(), ports.end());
  if (!device.restarts.empty()) restarted_.push_back(std::move(device));
}

/// Up to `most` link-downs around a restart belong to it. Any more, and none of them does.
void LinkOutages::excuse_bounces(PortRef port, std::uint64_t most) {
  constexpr Duration kTimeToShutDown = 1min;
  std::vector<Outage>& outages = links_.at(fabric_.first_end(port)).outages;
  for (auto restart = outages.begin(); restart != outages.end(); ++restart) {
    if (!restart->is_restart) continue;
    auto first = restart;
    while (first != outages.begin() && !first[-1].is_restart &&
           first[-1].up_age - restart->down_age <= kTimeToShutDown)
      --first;
    const auto end = std::find_if(restart + 1, outages.end(), [&](const Outage& outage) {
      return outage.is_restart || restart->up_age - outage.down_age > kTimeToBoot;
    });
    std::uint64_t count = 0;
    for (auto bounce = first; bounce != end; ++bounce) count += bounce->link_downs;
    for (auto bounce = first; bounce != end && count <= most; ++bounce) bounce->link_downs = 0;
  }
}

std::span<const Outage> LinkOutages::of(PortRef port) const {
  const auto link = links_.find(fabric_.first_end(port));
  return link == links_.end() ? std::span<const Outage>() : link->second.outages;
}

const model::History* LinkOutages::history_of(PortRef port) const {
  const auto link = links_.find(fabric_.first_end(port));
  return link == links_.end() ? nullptr : link->second.history;
}

bool LinkOutages::touches(PortRef port, Duration older, Duration newer) const {
  return any_touches(of(port), older, newer);
}

bool LinkOutages::was_rerouting(Duration older, Duration newer) const {
  constexpr Duration kTimeToReroute = 1min;
  const auto first = trunk_changes_.lower_bound(newer);
  return first != trunk_changes_.end() && *first <= older + kTimeToReroute;
}

}  // namespace fabscope::rules
