// Was it the fabric that slowed this job?
#include "diagnose/join/join.h"
#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

class JobFootprint {
 public:
  JobFootprint(std::span<const std::string> job, const model::Evidence& evidence) {
    for (const std::string& host : job) hosts_.insert(plain_host_name(host));
    const bool was_rerouted = std::ranges::any_of(evidence.histories, [](const model::History& history) {
      return history.is_chosen_range && was_rerouted_since(history.first, {&history, 1});
    });
    // A cable that has since gone is on the baseline's routes.
    for (const auto* fabric : {&evidence.fabric, &evidence.baseline}) {
      if (*fabric) add_routes(**fabric, was_rerouted);
    }
    for (const model::Mesh& mesh : evidence.meshes) {
      for (const model::MeshRank& rank : mesh.ranks) known_.insert(plain_host_name(rank.host));
    }
    for (const model::Host& host : evidence.hosts) known_.insert(plain_host_name(host.name.value_or("")));
  }

  void add_ends(const model::Capture& capture, const AddressMap& addresses) {
    for (const model::Path& path : capture.paths) {
      for (const Address end : {path.src, path.dst})
        known_.insert(plain_host_name(addresses.host_at(end).value_or("")));
    }
  }

  [[nodiscard]] bool is_touched_by(const model::Finding& finding, const AddressMap& addresses) const {
    const auto is_ours = [&](const std::string& host) { return hosts_.contains(plain_host_name(host)); };
    // Nothing says that an address with no name is not the job's.
    const auto may_be_ours = [&](Address address) {
      const auto host = addresses.host_at(address);
      return !host || is_ours(*host);
    };
    const std::set<PortKey> blamed = keys_affected(finding);
    const bool is_everywhere = finding.kind == model::Kind::subnet_manager ||
                               finding.kind == model::Kind::credit_loop ||
                               (blamed.empty() && finding.hosts.empty() && finding.flows.empty());
    return is_everywhere || std::ranges::any_of(finding.hosts, is_ours) ||
           std::ranges::any_of(finding.addresses, may_be_ours) ||
           std::ranges::any_of(blamed, [&](const PortKey& key) { return ports_.contains(key); }) ||
           std::ranges::any_of(finding.flows, [&](const auto* flow) {
             return may_be_ours(flow->src) && may_be_ours(flow->dst);
           });
  }

  [[nodiscard]] std::vector<std::string> unknown() const {
    std::vector<std::string> names;
    std::ranges::set_difference(hosts_, known_, std::back_inserter(names));
    return names;
  }
  [[nodiscard]] std::size_t size() const { return hosts_.size(); }

  bool is_exact = true;

 private:
  void add_routes(const model::Fabric& fabric, bool was_rerouted) {
    std::vector<model::PortRef> ends;
    for (const model::PortRef port : fabric.ports()) {
      const auto& host = fabric.nodes[port.node].host;
      if (!host || !hosts_.contains(plain_host_name(*host))) continue;
      known_.insert(plain_host_name(*host));
      if (fabric[port].peer) ends.push_back(port);
    }
    topology::Reach reach = topology::reach_between(fabric, ends, ends, was_rerouted);
    if (ports_.empty()) is_exact = reach.is_exact;
    // A whole switch is its port 0.
    for (const model::PortRef port : std::set(reach.ports)) reach.ports.insert(fabric.addressed(port));
    ports_.merge(keys_of(fabric, reach.ports));
  }

  std::set<std::string> hosts_;
  std::set<std::string> known_;
  std::set<PortKey> ports_;
};

}  // namespace

std::vector<model::Finding> keep_those_of_job(std::vector<model::Finding>& findings,
                                              std::span<const std::string> job,
                                              const model::Evidence& evidence, const AddressMap& addresses,
                                              model::Coverage& coverage) {
  JobFootprint footprint(job, evidence);
  for (const model::Capture& capture : evidence.captures) footprint.add_ends(capture, addresses);
  coverage.examined["job_hosts"] = footprint.size();
  coverage.examined["findings_elsewhere"] = 0;
  std::vector<model::Finding> elsewhere;
  for (model::Finding& finding : std::exchange(findings, {})) {
    const bool is_ours = footprint.is_touched_by(finding, addresses);
    coverage.examined["findings_elsewhere"] += is_ours || finding.severity == model::Severity::info ? 0 : 1;
    (is_ours ? findings : elsewhere).push_back(std::move(finding));
  }
  if (const std::vector<std::string> unknown = footprint.unknown(); !unknown.empty())
    coverage.doubts.push_back(fmt::format("nothing is known of {} of the job: {}",
                                          counted(unknown.size(), "host"), listed(unknown)));
  if (!footprint.is_exact)
    coverage.skipped.push_back({"job-routes",
                                "the job's routes are not known for the whole time, so every shortest path "
                                "between its hosts counts"});
  return elsewhere;
}

}  // namespace fabscope::diagnose
