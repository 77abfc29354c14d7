#include "diagnose/join/drain.h"

#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

/// The rest are faults of the job, of the routing or of the plan, which another host would share.
bool is_cured_by_draining(evidence::Kind kind) {
  using evidence::Kind;
  constexpr std::array kKinds{Kind::duplicate_id, Kind::port_down,     Kind::no_response, Kind::link_missing,
                              Kind::quarantined,  Kind::link_flapping, Kind::link_errors, Kind::link_degraded,
                              Kind::slow_link,    Kind::slow_host,     Kind::peer_silent, Kind::pause_storm,
                              Kind::corruption,   Kind::packet_loss,   Kind::host_config};
  return std::ranges::count(kKinds, kind) > 0;
}

bool is_plain_word(std::string_view name) {
  const auto is_alphanumeric = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0;
  };
  return !name.empty() && is_alphanumeric(name.front()) && std::ranges::all_of(name, [&](char letter) {
    return is_alphanumeric(letter) || letter == '-' || letter == '_' || letter == '.';
  });
}

/// Whether the fault may lie somewhere other than with the hosts that the finding names.
bool may_lie_elsewhere(const evidence::Finding& finding) {
  if (finding.addresses.size() > 1) return true;
  if (finding.certainty != evidence::Certainty::one_of) return false;
  return finding.hosts.size() > 1 || std::ranges::any_of(finding.cables, [](const evidence::Cable& cable) {
           return !cable.ends[0].host && !cable.ends[1].host;
         });
}

}  // namespace

DrainList hosts_to_drain(const evidence::Verdict& verdict) {
  DrainList list;
  for (const evidence::Finding& finding : verdict.findings) {
    if (finding.severity == evidence::Severity::info || !is_cured_by_draining(finding.kind)) continue;
    if (!finding.hosts.empty() && may_lie_elsewhere(finding)) {
      list.unnamed.push_back(fmt::format("{} may be {}, which is not certain enough to drain", finding.id,
                                         listed(finding.hosts)));
      continue;
    }
    for (const std::string& host : finding.hosts) {
      const bool is_address = finding.addresses.size() == 1 && finding.addresses.front().text() == host;
      if (!is_address && is_plain_word(host)) {
        list.hosts.insert(host);
      } else {
        list.unnamed.push_back(fmt::format("{} is at '{}', which is not a host's name", finding.id, host));
      }
    }
    for (const evidence::Cable& cable : finding.cables) {
      if (const evidence::NamedPort& end = cable.ends[1]; !end.host && end.is_adapter)
        list.unnamed.push_back(fmt::format("{} is at {}, whose host is not known", finding.id, end.text()));
    }
  }
  return list;
}

}  // namespace fabscope::diagnose
