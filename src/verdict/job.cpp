#include "verdict/job.h"

#include "base/text/host_list.h"
#include "topology/paths/reach.h"
#include "verdict/places.h"
#include "verdict/symptoms.h"

namespace fabscope::verdict {
namespace {

using model::HostIndex;

class JobFootprint {
 public:
  explicit JobFootprint(const Context& context) : inventory_(context.inventory) {
    const model::Evidence& evidence = context.evidence;
    for (const std::string& host : evidence.job) hosts.insert(inventory_.add_host(host));
    const bool was_rerouted = std::ranges::any_of(evidence.histories, [&](const model::History& history) {
      return history.is_chosen_range &&
             std::ranges::any_of(context.events_of(history), [&](const auto& event) {
               return event.kind == model::change::kRoutes && event.at > history.first;
             });
    });
    if (evidence.fabric) is_exact = add_routes(*evidence.fabric, inventory_.of_fabric, was_rerouted);
    // A cable that has since gone is on the baseline's routes.
    if (evidence.baseline) add_routes(*evidence.baseline, inventory_.of_baseline, was_rerouted);
  }

  [[nodiscard]] bool is_touched_by(const Symptom& finding) const {
    const auto is_ours = [&](const std::string& host) { return hosts.contains(inventory_.add_host(host)); };
    // Nothing says that an address with no name is not the job's.
    const auto may_be_ours = [&](Address address) {
      const auto host = inventory_.owner_of(address).host;
      return !host || hosts.contains(*host);
    };
    Symptom affected{{.cables = finding.cables, .ports = finding.ports}};
    affected.ports.insert(affected.ports.end(), finding.held_up.begin(), finding.held_up.end());
    const Places places = subjects_of(affected, inventory_);
    return !finding.jobs.empty() || info_of(finding.kind).has(model::KindInfo::kIsEverywhere) ||
           (places.empty() && finding.hosts.empty() && finding.flows.empty()) ||
           std::ranges::any_of(finding.hosts, is_ours) ||
           std::ranges::any_of(finding.addresses, may_be_ours) ||
           std::ranges::any_of(places, [&](model::PortIndex port) { return ports_.contains(port); }) ||
           std::ranges::any_of(finding.flows, [&](const auto* flow) {
             return may_be_ours(flow->src) && may_be_ours(flow->dst);
           });
  }

  std::set<HostIndex> hosts;
  bool is_exact = true;

 private:
  bool add_routes(const model::Fabric& fabric, std::span<const model::DeviceIndex> devices,
                  bool was_rerouted) {
    std::vector<model::PortRef> ends = fabric.ports();
    std::erase_if(ends, [&](model::PortRef port) {
      const auto host = inventory_[devices[port.node]].host;
      return !host || !hosts.contains(*host) || !fabric[port].peer;
    });
    const topology::Reach reach = topology::reach_between(fabric, ends, ends, was_rerouted);
    for (const model::PortRef port : reach.ports)
      ports_.insert({{devices[port.node], port.number}, {devices[port.node], fabric.addressed(port).number}});
    return reach.is_exact;
  }

  model::Inventory& inventory_;
  Places ports_;
};

std::vector<std::string> unknown_hosts(std::set<HostIndex> hosts, const Context& context) {
  const model::Inventory& inventory = context.inventory;
  hosts.erase(hosts.begin(), hosts.lower_bound(static_cast<HostIndex>(inventory.examined_hosts)));
  for (const model::Capture& capture : context.evidence.captures) {
    for (const model::Path& path : capture.paths) {
      for (const Address end : {path.src, path.dst})
        hosts.erase(inventory.owner_of(end).host.value_or(UINT32_MAX));
    }
  }
  std::set<std::string> names;
  for (const HostIndex host : hosts) names.insert(plain_host_name(inventory.hosts()[host].name));
  std::erase_if(names, [&](const std::string& name) { return context.policy.expected_down.contains(name); });
  return {names.begin(), names.end()};
}

}  // namespace

std::vector<Symptom> keep_those_of_job(std::vector<Symptom>& findings, const Context& context) {
  const JobFootprint footprint(context);
  model::Coverage& coverage = context.coverage;
  coverage.examined["job_hosts"] = footprint.hosts.size();
  coverage.examined["findings_elsewhere"] = 0;
  std::vector<Symptom> elsewhere;
  for (Symptom& finding : std::exchange(findings, {})) {
    const bool is_ours = footprint.is_touched_by(finding);
    coverage.examined["findings_elsewhere"] +=
        is_ours || finding.severity == Severity::info || !finding.possible_cause.empty() ? 0 : 1;
    (is_ours ? findings : elsewhere).push_back(std::move(finding));
  }
  if (const std::vector<std::string> unknown = unknown_hosts(footprint.hosts, context); !unknown.empty()) {
    const std::string hosts =
        fmt::format("{} of the job: {}", counted(unknown.size(), "host"), rules::some_hosts(unknown));
    // A job's log holds the errors of all its hosts, whether or not it names them.
    if (coverage.examined.contains("jobs") && coverage.examined.contains("logs")) {
      coverage.skipped.push_back({"job-hosts", "there is only the job's log for " + hosts});
    } else {
      coverage.doubts.push_back("nothing is known of " + hosts);
    }
  }
  if (!footprint.is_exact)
    coverage.skipped.push_back({"job-routes",
                                "the job's routes are not known for the whole time, so every shortest path "
                                "between its hosts counts"});
  return elsewhere;
}

}  // namespace fabscope::verdict
