#include "verdict/slurm/resume.h"

#include "base/text/host_list.h"
#include "base/text/parse.h"
#include "verdict/slurm/drain.h"
#include "verdict/slurm/needs.h"
#include "verdict/symptoms.h"

namespace fabscope::verdict {
namespace {

using model::Kind;
using model::Origin;

/// Such a fault shows in one look, with no earlier counters to compare with.
bool is_a_state(const OwnReason& reason) {
  const std::optional<Kind> kind = reason.kind();
  return kind && info_of(*kind).has(model::KindInfo::kIsState);
}

class Clearance {
 public:
  Clearance(const model::Verdict& verdict, const model::Evidence& evidence, const model::Policy& policy)
      : evidence_(evidence),
        policy_(policy),
        compared_(verdict.coverage.compared_hosts),
        oldest_(policy.now - kMaxAgeOfEvidence) {
    for (const model::Finding& finding : verdict.findings) {
      if (!is_over(finding)) add_finding(finding);
    }
    for (const auto& [finding, entry] : verdict.ignored) ignored_.insert(finding.id);
    if (evidence.fabric) add_fabric(*evidence.fabric);
    for (const model::Mesh& mesh : evidence.meshes) {
      for (const model::PairResult& result : mesh.results) {
        if (result.at < oldest_ || result.outcome != model::PairResult::Outcome::measured) continue;
        for (const std::uint32_t rank : {result.from, result.to})
          meshed_.insert(plain_host_name(mesh.ranks.at(rank).host));
      }
    }
  }

  /// Empty if nothing keeps the host drained. Nothing if the evidence is not of the sort that drained it.
  [[nodiscard]] std::optional<std::string> objection(const std::string& host, const OwnReason& reason) const {
    if (!is_examined(host, reason)) return std::nullopt;
    if (const auto found = troubled_.find(host); found != troubled_.end()) return "it has " + found->second;
    if (open_.contains(reason.finding_id))
      return fmt::format("it still has {}, as a note", reason.finding_id);
    if (reason.kind() == Kind::module_alarm && !has_module_readings(host, reason))
      return "this check did not read the light and heat of its cable";
    if (reason.origin == Origin::fabric || reason.origin == Origin::fabric_store)
      return objection_of_fabric(host, reason);
    if (!is_of_host_check(reason.origin) || ignored_.contains(reason.finding_id)) return "";
    std::string unmet;
    for (const model::Host& seen : evidence_.hosts) {
      if (!can_clear(seen, host, reason)) continue;
      unmet = unmet_need(reason, seen, policy_, compared_.contains(&seen));
      if (unmet.empty()) break;
    }
    return unmet;
  }

 private:
  void add_finding(const model::Finding& finding) {
    open_.insert(finding.id);
    if (finding.severity != model::Severity::info && finding.kind != Kind::congestion) {
      for (const std::string& host : finding.hosts) troubled_.emplace(plain_host_name(host), finding.id);
    }
    if (finding.kind != Kind::link_degraded) return;
    for (const std::string& host : finding.hosts) degraded_.emplace(plain_host_name(host), finding.id);
    for (const model::Cable& cable : finding.cables) {
      for (const model::NamedPort& end : cable.ends) {
        if (end.host) degraded_.emplace(plain_host_name(*end.host), finding.id);
      }
    }
  }

  [[nodiscard]] std::string objection_of_fabric(const std::string& host, const OwnReason& reason) const {
    if (!on_fabric_.contains(host)) return "it is not on the fabric";
    // A slow link becomes a note, with another id, once others are as slow or its better past is forgotten.
    if (const auto found = degraded_.find(host);
        found != degraded_.end() && reason.kind() == Kind::link_degraded)
      return fmt::format("it still has {}, as a note", found->second);
    if (unread_.contains(host)) return "its counters were not compared";
    return has_link(reason.finding_id) ? "" : "the port of " + reason.finding_id + " has no link";
  }

  [[nodiscard]] bool has_fresh_fabric() const {
    return evidence_.fabric &&
           std::ranges::any_of(evidence_.fabric->subnets, [&](const model::Subnet& subnet) {
             return subnet.source_of(model::Subnet::Field::counters).seen_at >= oldest_;
           });
  }

  [[nodiscard]] bool can_clear(const model::Host& seen, const std::string& host,
                               const OwnReason& reason) const {
    return plain_host_name(seen.name.value_or("")) == host && seen.at >= oldest_ &&
           (seen.earlier || is_a_state(reason));
  }

  void add_fabric(const model::Fabric& fabric) {
    for (const model::PortRef port : fabric.ports()) {
      const auto& host = fabric.nodes[port.node].host;
      const auto& peer = fabric[port].peer;
      if (!host || !peer ||
          fabric.subnets[fabric[port].subnet].source_of(model::Subnet::Field::counters).seen_at < oldest_)
        continue;
      on_fabric_.insert(plain_host_name(*host));
      for (const model::PortRef end : {port, *peer}) {
        if (fabric.earlier.at(end).empty() || fabric.latest.at(end).empty())
          unread_.insert(plain_host_name(*host));
      }
    }
  }

  [[nodiscard]] bool has_store(bool of_fabric) const {
    return std::ranges::count(evidence_.histories, of_fabric, &model::History::is_of_fabric) > 0;
  }

  [[nodiscard]] bool is_examined(const std::string& host, const OwnReason& reason) const {
    switch (reason.origin) {
      case Origin::fabric: return has_fresh_fabric();
      case Origin::fabric_store: return has_fresh_fabric() && has_store(true);
      case Origin::mesh: return meshed_.contains(host);
      case Origin::capture:
      case Origin::manager_log:
      case Origin::kernel_log:
      case Origin::job_log: return false;
      case Origin::host:
      case Origin::host_store: break;
    }
    return (reason.origin == Origin::host || has_store(false)) &&
           std::ranges::any_of(evidence_.hosts,
                               [&](const model::Host& seen) { return can_clear(seen, host, reason); });
  }

  /// A lost cable is forgotten after a day, and never shows without a baseline, so the lack of a finding is
  /// not enough. The id has the switch's port, as in "link-missing/0x0002c902000008c0:13".
  [[nodiscard]] bool has_link(std::string_view id) const {
    const std::optional<model::PortRef> port = port_in_id(id);
    return port && evidence_.fabric && (*evidence_.fabric)[*port].peer;
  }

  [[nodiscard]] std::optional<model::PortRef> port_in_id(std::string_view id) const {
    const std::size_t start = id.find("/0x");
    const std::size_t colon = id.find(':', start);
    if (colon == std::string_view::npos || !evidence_.fabric) return std::nullopt;
    const auto node =
        evidence_.fabric->find(Guid::parse(id.substr(start + 1, colon - start - 1)).value_or(Guid{}));
    const auto number = parse_count(id.substr(colon + 1, id.find('/', colon) - colon - 1), 1,
                                    model::Node::kMaxInfinibandPorts);
    if (!node || !number) return std::nullopt;
    const model::PortRef port{*node, static_cast<unsigned>(*number)};
    return evidence_.fabric->has(port) ? std::optional(port) : std::nullopt;
  }

  /// Most checks read only some modules, or none, and then cannot show that an alarm is over.
  [[nodiscard]] bool has_module_readings(const std::string& host, const OwnReason& reason) const {
    if (const auto port = port_in_id(reason.finding_id); port && evidence_.fabric) {
      const model::Fabric& fabric = *evidence_.fabric;
      return fabric.physical.contains(*port) || fabric.physical.contains(fabric[*port].peer.value_or(*port));
    }
    const auto has_readings = [](const model::HostAdapter& adapter) {
      return std::ranges::any_of(adapter.ports,
                                 [](const model::HostPort& port) { return port.physical.has_value(); });
    };
    return std::ranges::any_of(evidence_.hosts, [&](const model::Host& seen) {
      return can_clear(seen, host, reason) && std::ranges::any_of(seen.adapters, has_readings);
    });
  }

  const model::Evidence& evidence_;
  const model::Policy& policy_;
  const std::set<const model::Host*>& compared_;
  Time oldest_;
  std::set<std::string> open_;                   ///< the ids of the findings that are not over, notes too
  std::set<std::string> ignored_;                ///< the ids of those that the site has accepted
  std::map<std::string, std::string> degraded_;  ///< the id of a link-degraded that names each host
  std::map<std::string, std::string> troubled_;  ///< the id of each host's worst finding
  std::set<std::string> on_fabric_;
  std::set<std::string> unread_;
  std::set<std::string> meshed_;
};

}  // namespace

ResumeList hosts_to_resume(const model::Verdict& verdict, const model::Evidence& evidence,
                           const model::Policy& policy, const SlurmNodes& nodes) {
  ResumeList list;
  // A large fabric always has some silent node, which says nothing of the others. That doubt is the last.
  const model::Coverage& coverage = verdict.coverage;
  if (coverage.doubts.size() > (coverage.silent.empty() ? 0 : 1)) {
    list.remarks.push_back("no host is resumed, since the check is incomplete: " + coverage.doubts.front());
    return list;
  }
  const Clearance clearance(verdict, evidence, policy);
  std::set<std::string> job;
  for (const std::string& host : evidence.job) job.insert(plain_host_name(host));
  std::map<Origin, std::vector<std::string>> unexamined;
  for (const auto& [host, node] : nodes) {
    const std::optional<OwnReason> reason = node.own_reason();
    if (!reason || !node.is_drained() || (!job.empty() && !job.contains(host))) continue;
    const std::optional<std::string> objection = clearance.objection(host, *reason);
    if (!objection) unexamined[reason->origin].push_back(node.name);
    if (objection && objection->empty()) list.hosts.push_back(node.name);
    if (objection && !objection->empty())
      list.remarks.push_back(fmt::format("{} stays drained: {}", node.name, *objection));
  }
  for (auto& [origin, names] : unexamined)
    list.remarks.push_back(
        fmt::format("{} can be cleared only by fresh evidence of the sort '{}', and this check has none",
                    host_list(std::move(names)), name_of(origin)));
  return list;
}

}  // namespace fabscope::verdict
