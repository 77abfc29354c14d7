#include "diagnose/join/causes.h"

#include "diagnose/join/places.h"

namespace fabscope::diagnose {
namespace {

/// A lossless fabric that only makes packets wait loses none.
bool may_have_discarded(const model::Finding& congestion) {
  bool was_counted = false;
  for (const model::Observation& seen : congestion.evidence) {
    const auto* discards = value_in<std::uint64_t>(seen, "port_xmit_discards_rise");
    if (discards != nullptr && *discards > 0) return true;
    was_counted = was_counted || discards != nullptr;
  }
  return !was_counted;
}

}  // namespace

bool can_explain(const model::Finding& cause, model::Kind effect) {
  using enum model::Kind;
  const auto is = [&](std::initializer_list<model::Kind> kinds) {
    return std::ranges::count(kinds, cause.kind) > 0;
  };
  const auto is_setting = [&](std::string_view topic) {
    return is({host_config}) && cause.id.ends_with(topic);
  };
  const bool is_dead = is({link_missing, no_response, port_down, quarantined});
  const bool is_sick = is({link_errors, link_flapping});
  const bool was_down = is({link_flapping, restart});
  const bool is_narrow = is({link_degraded, slow_link, slow_host, pause_storm}) || is_setting("/pcie");
  switch (effect) {
    case slow_link:
    case slow_host: return is_sick || is_narrow || is({congestion, packet_loss});
    case packet_loss:
      return is_sick || was_down || is({packet_loss, corruption, slow_link, slow_host}) ||
             (is({congestion}) && may_have_discarded(cause));
    case corruption: return is({link_errors, corruption});
    case peer_silent: return is_dead || was_down || is({route_broken, peer_silent, mtu_mismatch});
    case mtu_mismatch: return is({mtu_mismatch}) || is_setting("/mtu");
    case congestion: return is_narrow || is({congestion});
    case pause_storm: return is({pause_storm}) || is_setting("/pcie");
    case receiver_not_ready: return is({receiver_not_ready});
    case port_down: return is_dead;
    case link_errors:
    case link_flapping:
    case link_degraded: return is_dead || is_sick || is({link_degraded});
    default: return false;
  }
}

bool is_only_felt_by_host(model::Kind kind) {
  using enum model::Kind;
  return kind == packet_loss || kind == peer_silent || kind == congestion || kind == receiver_not_ready;
}

}  // namespace fabscope::diagnose
