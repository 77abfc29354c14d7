// Hosts with fewer links than their like, where no baseline says what they should have.
#include "base/text/host_list.h"
#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

/// By the host's name: its ports that have a cable.
using HostLinks = std::map<std::string, std::vector<PortRef>>;

/// "gpu07" is of the family "gpu".
std::map<std::string, HostLinks> families_of_hosts(const model::Fabric& fabric) {
  std::map<std::string, HostLinks> families;
  for (const PortRef port : fabric.ports()) {
    const auto& host = fabric.nodes[port.node].host;
    if (!host || !fabric[port].peer) continue;
    std::string family = plain_host_name(*host);
    std::erase_if(family, [](char letter) { return letter >= '0' && letter <= '9'; });
    families[family][*host].push_back(port);
  }
  return families;
}

/// The number of links that at least three hosts, and three quarters of all, have. Zero if there is none.
std::pair<std::size_t, std::size_t> usual_links_and_hosts(const HostLinks& hosts) {
  std::map<std::size_t, std::size_t> hosts_by_links;
  for (const auto& [host, ports] : hosts) ++hosts_by_links[ports.size()];
  const auto [links, count] =
      *std::ranges::max_element(hosts_by_links, {}, [](const auto& entry) { return entry.second; });
  return {count >= 3 && 4 * count >= 3 * hosts.size() ? links : 0, count};
}

}  // namespace

void find_missing_rails(Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  // A topology file may hold only some rails, and does not show which hosts were starting.
  if (fabric.latest.empty()) return;
  if (!exam.has_only_own_past()) return;
  // The missing ones may be among the adapters whose host is not known.
  const auto nameless =
      static_cast<std::size_t>(std::ranges::count_if(fabric.nodes, [](const model::Node& node) {
        return node.type == model::NodeType::adapter && !node.host;
      }));
  const auto word = [nameless](Symptom& finding, Symptom::Members members) {
    std::uint64_t missing = 0;
    for (const Symptom* member : members) missing += member->amount;
    if (nameless >= missing) finding.severity = Severity::info;
    finding.id += '/' + fingerprint(finding.hosts);
    finding.summary =
        fmt::format("{} fewer links than similar hosts: some are down, or were never meant to be there",
                    listed(finding.hosts) + (finding.hosts.size() == 1 ? " has" : " have"));
  };
  for (const auto& [family, hosts] : families_of_hosts(fabric)) {
    const auto [usual, like_hosts] = usual_links_and_hosts(hosts);
    for (const auto& [host, ports] : hosts) {
      if (ports.size() >= usual) continue;
      Symptom& symptom =
          exam.add(Kind::link_missing, Fault::missing_rail, Severity::warning, Certainty::one_of, "rails");
      symptom.use = Use::finding;
      symptom.hosts = {host};
      symptom.amount = usual - ports.size();
      symptom.may_be_restart = true;
      symptom.action = "Run 'fabscope check --local' there. If that is how it was built, give a --baseline.";
      exam.observe(symptom, ports.front(),
                   fmt::format("{} has {}, and {} named like it have {}", host, counted(ports.size(), "link"),
                               counted(like_hosts, "host"), usual),
                   {{"links", std::uint64_t{ports.size()}}, {"expected_links", std::uint64_t{usual}}});
      symptom.group = symptom.id;
      symptom.finish = word;
    }
  }
}

}  // namespace fabscope::rules
