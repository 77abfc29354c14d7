#include "diagnose/join/drain.h"

#include "base/text.h"
#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

/// The rest are faults of the job, of the routing or of the plan, which another host would share.
bool is_cured_by_draining(evidence::Kind kind) {
  using evidence::Kind;
  constexpr std::array kKinds{Kind::duplicate_id, Kind::port_down,     Kind::no_response, Kind::link_missing,
                              Kind::quarantined,  Kind::link_flapping, Kind::link_errors, Kind::link_degraded,
                              Kind::slow_link,    Kind::slow_host,     Kind::peer_silent, Kind::pause_storm,
                              Kind::corruption,   Kind::packet_loss,   Kind::host_config, Kind::mtu_mismatch};
  return std::ranges::count(kKinds, kind) > 0;
}

/// Counters may only have paused, but a link that is back at its rate is mended.
bool is_mended(const evidence::Finding& finding) {
  using evidence::Kind;
  constexpr std::array kStates{Kind::duplicate_id, Kind::port_down,   Kind::no_response,
                               Kind::link_missing, Kind::quarantined, Kind::link_degraded};
  return finding.until && std::ranges::count(kStates, finding.kind) > 0;
}

/// Any host can give its adapter any description, and to Slurm "ALL" is every node.
bool is_safe_name(const std::string& name) {
  const auto is_alphanumeric = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0;
  };
  const bool is_word = std::ranges::all_of(name, [&](char letter) {
    return is_alphanumeric(letter) || letter == '-' || letter == '_' || letter == '.';
  });
  return is_word && !name.empty() && is_alphanumeric(name.front()) && lower_case(name) != "all" &&
         !Address::parse(name);
}

/// Whether the fault may lie somewhere other than with the hosts that the finding names.
bool may_lie_elsewhere(const evidence::Finding& finding) {
  using evidence::Kind;
  const bool is_open = finding.certainty == evidence::Certainty::one_of;
  // In a capture, silence may be a process that ended, and a pause may be from a switch in front of the host.
  if (!finding.addresses.empty())
    return is_open || finding.addresses.size() > 1 ||
           (finding.kind != Kind::packet_loss && finding.kind != Kind::corruption);
  if (finding.may_lie_elsewhere) return true;
  if (finding.cables.empty() && !finding.ports.empty()) return is_open;
  return is_open && (finding.hosts.size() > 1 || finding.cables.size() != 1);
}

void note_nameless_adapters(const evidence::Finding& finding, DrainList& list) {
  std::vector<evidence::NamedPort> ports = finding.ports;
  for (const evidence::Cable& cable : finding.cables)
    ports.insert(ports.end(), cable.ends.begin(), cable.ends.end());
  if (!finding.hosts.empty() &&
      std::ranges::none_of(ports, [](const auto& port) { return port.host.has_value(); }))
    return;
  for (const evidence::NamedPort& port : ports) {
    if (port.is_adapter && !port.host)
      list.remarks.push_back(fmt::format("{} is at {}, whose host is not known", finding.id, port.text()));
  }
}

}  // namespace

DrainList hosts_to_drain(const evidence::Verdict& verdict) {
  DrainList list;
  for (const evidence::Finding& finding : verdict.findings) {
    if (finding.severity == evidence::Severity::info || !is_cured_by_draining(finding.kind)) continue;
    if (is_mended(finding)) continue;
    if (!finding.hosts.empty() && may_lie_elsewhere(finding)) {
      list.remarks.push_back(fmt::format("{} involves {}, but is not certain enough to drain a host",
                                         finding.id, listed(finding.hosts)));
      continue;
    }
    for (const std::string& host : finding.hosts) {
      if (is_safe_name(host)) {
        list.hosts.insert(host);
      } else {
        list.remarks.push_back(fmt::format("{} is at '{}', which is not a host's name", finding.id, host));
      }
    }
    note_nameless_adapters(finding, list);
  }
  return list;
}

}  // namespace fabscope::diagnose
