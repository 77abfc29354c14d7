#include "model/finding.h"

namespace fabscope::model {
namespace {

constexpr std::array<std::string_view, 6> kOriginNames{"fabric",     "fabric-store", "host",
                                                       "host-store", "mesh",         "capture"};

}  // namespace

std::vector<PortId> ports_blamed(const Finding& finding) {
  std::vector<PortId> ports;
  const auto add = [&](const NamedPort& port) {
    ports.push_back(id_of(port));
    if (finding.cables.empty() && id_by_name(port) != ports.back()) ports.push_back(id_by_name(port));
  };
  for (const Cable& cable : finding.cables) std::ranges::for_each(cable.ends, add);
  std::ranges::for_each(finding.ports, add);
  return ports;
}

std::string_view name_of(Kind kind) {
  switch (kind) {
    case Kind::subnet_manager: return "subnet-manager";
    case Kind::duplicate_id: return "duplicate-id";
    case Kind::port_down: return "port-down";
    case Kind::no_response: return "no-response";
    case Kind::link_missing: return "link-missing";
    case Kind::quarantined: return "quarantined";
    case Kind::route_broken: return "route-broken";
    case Kind::credit_loop: return "credit-loop";
    case Kind::restart: return "restart";
    case Kind::link_flapping: return "link-flapping";
    case Kind::link_errors: return "link-errors";
    case Kind::link_degraded: return "link-degraded";
    case Kind::cables_swapped: return "cables-swapped";
    case Kind::link_miswired: return "link-miswired";
    case Kind::slow_link: return "slow-link";
    case Kind::slow_host: return "slow-host";
    case Kind::peer_silent: return "peer-silent";
    case Kind::mtu_mismatch: return "mtu-mismatch";
    case Kind::connection_refused: return "connection-refused";
    case Kind::remote_error: return "remote-error";
    case Kind::pause_storm: return "pause-storm";
    case Kind::corruption: return "corruption";
    case Kind::packet_loss: return "packet-loss";
    case Kind::receiver_not_ready: return "receiver-not-ready";
    case Kind::reordering: return "reordering";
    case Kind::duplication: return "duplication";
    case Kind::congestion: return "congestion";
    case Kind::route_imbalance: return "route-imbalance";
    case Kind::host_config: return "host-config";
    case Kind::counter_saturated: return "counter-saturated";
    case Kind::capture_gaps: return "capture-gaps";
  }
  return {};
}

std::optional<Kind> kind_named(std::string_view name) {
  for (std::uint8_t value = 0; !name_of(Kind{value}).empty(); ++value) {
    if (name_of(Kind{value}) == name) return Kind{value};
  }
  return std::nullopt;
}

std::string_view name_of(Severity severity) {
  constexpr std::array<std::string_view, 3> kNames{"info", "warning", "critical"};
  return kNames.at(static_cast<std::size_t>(severity));
}

std::string_view name_of(Certainty certainty) {
  constexpr std::array<std::string_view, 3> kNames{"one-of", "likely", "confirmed"};
  return kNames.at(static_cast<std::size_t>(certainty));
}

std::string_view name_of(Origin origin) { return kOriginNames.at(static_cast<std::size_t>(origin)); }

std::optional<Origin> origin_named(std::string_view name) {
  const auto* found = std::ranges::find(kOriginNames, name);
  if (found == kOriginNames.end()) return std::nullopt;
  return static_cast<Origin>(found - kOriginNames.begin());
}

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 4> kNames{"ok", "warning", "critical", "unknown"};
  return kNames.at(static_cast<std::size_t>(status));
}

}  // namespace fabscope::model
