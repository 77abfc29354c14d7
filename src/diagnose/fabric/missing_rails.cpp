// Hosts with fewer links than their like, where no baseline says what they should have.
#include "base/text/host_list.h"
#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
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
  const auto is_own_past = [](const model::History& history) { return !history.has_given_baseline; };
  if (exam.baseline && std::ranges::none_of(exam.past.histories(), is_own_past)) return;
  std::set<std::string> explained;
  for (const Finding& finding : exam.findings) {
    if (finding.kind == Kind::link_missing || finding.kind == Kind::no_response)
      explained.insert(finding.hosts.begin(), finding.hosts.end());
  }
  Finding* finding = nullptr;
  std::size_t missing = 0;
  for (const auto& [family, hosts] : families_of_hosts(fabric)) {
    const auto [usual, like_hosts] = usual_links_and_hosts(hosts);
    for (const auto& [host, ports] : hosts) {
      if (ports.size() >= usual || explained.contains(host)) continue;
      if (finding == nullptr)
        finding = &exam.add(Kind::link_missing, Severity::warning, Certainty::one_of, "rails");
      missing += usual - ports.size();
      finding->hosts.push_back(host);
      exam.observe(*finding, ports.front(),
                   fmt::format("{} has {}, and {} named like it have {}", host, counted(ports.size(), "link"),
                               counted(like_hosts, "host"), usual),
                   {{"links", std::uint64_t{ports.size()}}, {"expected_links", std::uint64_t{usual}}});
    }
  }
  if (finding == nullptr) return;
  // The missing ones may be among the adapters whose host is not known.
  const auto nameless = std::ranges::count_if(fabric.nodes, [](const model::Node& node) {
    return node.type == model::NodeType::adapter && !node.host;
  });
  if (static_cast<std::size_t>(nameless) >= missing) finding->severity = Severity::info;
  finding->id += '/' + fingerprint(finding->hosts);
  finding->may_be_restart = true;
  finding->summary =
      fmt::format("{} fewer links than like hosts: some are down, or were never meant to be there",
                  listed(finding->hosts) + (finding->hosts.size() == 1 ? " has" : " have"));
  finding->action = "Run 'fabscope check --local' there. If that is how it was built, give a --baseline.";
}

}  // namespace fabscope::diagnose
