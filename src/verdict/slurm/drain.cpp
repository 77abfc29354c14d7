#include "verdict/slurm/drain.h"

#include "base/text/host_list.h"
#include "rules/past/time_coverage.h"
#include "verdict/symptoms.h"

namespace fabscope::verdict {
namespace {

/// Whether the fault may lie somewhere other than with the hosts that the finding names.
bool may_lie_elsewhere(const model::Finding& finding) {
  const bool is_open = finding.certainty == model::Certainty::one_of;
  if (finding.may_lie_elsewhere || finding.may_be_restart) return true;
  if (!finding.addresses.empty()) return is_open || finding.addresses.size() > 1;
  if (finding.cables.empty() && !finding.ports.empty()) return is_open;
  return is_open && (finding.hosts.size() > 1 || finding.cables.size() != 1);
}

void note_nameless_adapters(const model::Finding& finding, DrainList& list) {
  std::vector<model::NamedPort> ports = finding.ports;
  for (const model::Cable& cable : finding.cables)
    ports.insert(ports.end(), cable.ends.begin(), cable.ends.end());
  if (!finding.hosts.empty() &&
      std::ranges::none_of(ports, [](const auto& port) { return port.host.has_value(); }))
    return;
  for (const model::NamedPort& port : ports) {
    if (port.is_adapter && !port.host)
      list.remarks.push_back(fmt::format("{} is at {}, whose host is not known", finding.id, port.text()));
  }
}

/// One sentence for each kind, since congestion may be a finding on every host.
void note_uncured(const std::map<model::Kind, std::vector<const model::Finding*>>& by_kind, DrainList& list) {
  for (const auto& [kind, findings] : by_kind) {
    std::set<std::string> hosts;
    for (const model::Finding* finding : findings) hosts.insert(finding->hosts.begin(), finding->hosts.end());
    list.remarks.push_back(
        fmt::format("{} {}, but draining a host does not cure that",
                    findings.size() == 1
                        ? findings.front()->id + " involves"
                        : fmt::format("{} findings of {} involve", grouped(findings.size()), name_of(kind)),
                    listed(std::vector(hosts.begin(), hosts.end()))));
  }
}

/// Empty if the finding drains its hosts.
std::string why_not_drained(const model::Finding& finding, const model::Evidence& evidence, Time now) {
  if (is_over(finding)) return "it is over";
  for (const model::History* store : finding.stores) {
    if (rules::is_stale(*store, evidence, now))
      return fmt::format("{} does not show whether it is still there", store->source);
  }
  if (finding.host != nullptr && finding.host->is_collected &&
      elapsed(finding.host->at, now) > kMaxAgeOfEvidence)
    return "its snapshot is more than an hour old, and does not show whether it is still there";
  if (finding.may_have_ended) return "it may be from before a repair";
  if (finding.may_be_restart) return "a host or switch that is off or restarting looks the same";
  return may_lie_elsewhere(finding) ? "is not certain enough to drain a host" : "";
}

/// One sentence for all the findings that are reported as one.
class SparedHosts {
 public:
  void add(const model::Finding& finding, const std::string& objection) {
    const bool is_joint = !finding.trait.joint_id.empty();
    hosts_[{is_joint ? finding.trait.joint_id : finding.id, objection}].insert(finding.hosts.begin(),
                                                                               finding.hosts.end());
  }

  void note(DrainList& list) const {
    for (const auto& [key, hosts] : hosts_)
      list.remarks.push_back(
          fmt::format("{} involves {}, but {}", key.first, listed({hosts.begin(), hosts.end()}), key.second));
  }

 private:
  /// By the finding's id and the objection.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> hosts_;
};

/// One finding, and one of its hosts.
struct Charge {
  std::string host;
  const model::Finding* finding = nullptr;
};

std::vector<std::string> hosts_in(std::span<const Charge> charges) {
  std::set<std::string> hosts;
  for (const Charge& charge : charges) hosts.insert(charge.host);
  return {hosts.begin(), hosts.end()};
}

/// The switch at the other end of a host's cable, if the finding has just one.
std::string switch_of(const model::Finding& finding) {
  return finding.cables.size() == 1 && !finding.cables.front().ends[0].is_adapter
             ? finding.cables.front().ends[0].name
             : "";
}

/// Hosts do not fail alike by chance. Takes out those that share a fault and `place`, where there are more
/// than `limit`. An empty place counts for nothing.
void drop_common_causes(std::vector<Charge>& charges, std::size_t limit,
                        const std::function<std::string(const model::Finding&)>& place, DrainList& list) {
  const auto key = [&](const Charge& charge) {
    return std::pair(charge.finding->kind, place(*charge.finding));
  };
  std::map<std::pair<model::Kind, std::string>, std::vector<Charge>> groups;
  for (const Charge& charge : charges) groups[key(charge)].push_back(charge);
  std::erase_if(groups, [&](const auto& group) {
    return group.first.second.empty() || hosts_in(group.second).size() <= limit;
  });
  for (const auto& [shared, group] : groups) {
    const std::vector<std::string> hosts = hosts_in(group);
    list.remarks.push_back(fmt::format(
        "refusing to drain {} {} for {}: so many have a common cause, which draining does not cure: {}",
        counted(hosts.size(), "host"), shared.second, name_of(shared.first), host_list(hosts)));
  }
  std::erase_if(charges, [&](const Charge& charge) { return groups.contains(key(charge)); });
}

void keep_within_share(std::vector<Charge>& charges, std::size_t cluster, double drain_share,
                       const SlurmNodes& nodes, DrainList& list) {
  constexpr std::size_t kAlwaysAllowed = 3;
  constexpr std::size_t kMaxAlikeOnOneSwitch = 4;
  if (drain_share >= 1) return;
  const auto limit =
      std::max(kAlwaysAllowed, static_cast<std::size_t>(drain_share * static_cast<double>(cluster)));
  drop_common_causes(
      charges, kMaxAlikeOnOneSwitch,
      [](const model::Finding& finding) {
        return !finding.trait.joint_id.empty() ? "of " + finding.trait.joint_id : "";
      },
      list);
  drop_common_causes(charges, limit, [&](const auto& /*finding*/) { return "of " + grouped(cluster); }, list);
  drop_common_causes(
      charges, kMaxAlikeOnOneSwitch,
      [](const model::Finding& finding) {
        return switch_of(finding).empty() ? "" : "on " + switch_of(finding);
      },
      list);
  std::set<std::string> drained;
  for (const auto& [plain, node] : nodes) {
    if (node.own_reason()) drained.insert(plain);
  }
  const std::size_t already = drained.size();
  for (const Charge& charge : charges) drained.insert(plain_host_name(charge.host));
  if (drained.size() <= limit || drained.size() == already) return;
  list.remarks.push_back(
      fmt::format("refusing to drain {}: fabscope would then have drained {} of {}, and drain_share = {:g} "
                  "in --thresholds allows {}",
                  host_list(hosts_in(charges)), grouped(drained.size()), counted(cluster, "host"),
                  drain_share, grouped(limit)));
  charges.clear();
}

/// Slurm knows a node by its short name, unless its own list or the job's spells it otherwise.
class NodeNames {
 public:
  NodeNames(const SlurmNodes& nodes, std::span<const std::string> job) : nodes_(nodes) {
    for (const std::string& host : job) of_job_.emplace(plain_host_name(host), host);
  }

  /// An error ends the sentence "ID is at NAME, ...".
  [[nodiscard]] Result<std::string> to_drain(const std::string& host) const {
    const std::string plain = plain_host_name(host);
    const auto of_job = of_job_.find(plain);
    const std::string name = of_job == of_job_.end() ? std::string(without_domain(host)) : of_job->second;
    if (!is_safe_node_name(host) || !is_safe_node_name(name)) return fail("which is not a host's name");
    if (nodes_.empty()) return name;
    const auto node = nodes_.find(plain);
    if (node == nodes_.end()) return fail("which is not one of Slurm's nodes");
    if (!node->second.reason.empty() && !node->second.own_reason())
      return fail("which keeps the reason that it has: {}", node->second.reason);
    return node->second.name;
  }

 private:
  const SlurmNodes& nodes_;
  std::map<std::string, std::string> of_job_;
};

}  // namespace

bool is_over(const model::Finding& finding) {
  // Errors come in bursts, but a link that is back at its rate is mended.
  constexpr Duration kLongestPause = 15min;
  if (!finding.until) return false;
  return info_of(finding.kind).has(model::KindInfo::kIsState) ||
         std::ranges::any_of(finding.stores, [&](const model::History* store) {
           return elapsed(*finding.until, store->last) > kLongestPause;
         });
}

DrainList hosts_to_drain(const model::Verdict& verdict, const model::Evidence& evidence,
                         const model::Policy& policy, const SlurmNodes& nodes) {
  DrainList list;
  const NodeNames names(nodes, evidence.job);
  std::vector<Charge> charges;
  SparedHosts spared;
  std::map<model::Kind, std::vector<const model::Finding*>> uncured;
  for (const model::Finding& finding : verdict.findings) {
    if (finding.severity == model::Severity::info) continue;
    if (finding.host != nullptr && finding.host->is_remote) {
      list.remarks.push_back(finding.id +
                             " is on a device that was read over the fabric, so it drains nobody");
      continue;
    }
    if (finding.hosts.empty() && is_of_host_check(finding.origin)) {
      list.remarks.push_back(finding.id + " is on a host whose name is not known, so it drains nobody");
      continue;
    }
    if (!info_of(finding.kind).has(model::KindInfo::kDrains)) {
      if (!finding.hosts.empty()) uncured[finding.kind].push_back(&finding);
      continue;
    }
    const std::string objection = finding.hosts.empty() ? "" : why_not_drained(finding, evidence, policy.now);
    if (!objection.empty()) {
      spared.add(finding, objection);
      continue;
    }
    for (const std::string& host : finding.hosts) {
      const Result<std::string> name = names.to_drain(host);
      if (name) charges.push_back({*name, &finding});
      if (!name)
        list.remarks.push_back(fmt::format("{} is at '{}', {}", finding.id, host, name.error().message));
    }
    if (!is_over(finding)) note_nameless_adapters(finding, list);
  }
  spared.note(list);
  note_uncured(uncured, list);
  keep_within_share(charges, std::max(inventory_of(evidence).examined_hosts, nodes.size()),
                    policy.thresholds.drain_share, nodes, list);
  // The findings are in order, the worst first.
  for (const Charge& charge : charges) list.hosts.emplace(charge.host, charge.finding);
  return list;
}

}  // namespace fabscope::verdict
