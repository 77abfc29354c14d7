#include "collect/mgmt/ib/port_rates.h"

#include "collect/mgmt/code_names.h"

namespace fabscope::mgmt {
namespace {

/// In LinkSpeedExtEnabled, where it is no set of bits.
constexpr unsigned kExtendedSpeedsDisabled = 30;

bool has_extended_speeds(const NodeAccess& node) {
  return (node.capabilities & NodeAccess::kHasExtendedSpeeds) != 0;
}

bool has_second_extended_speeds(const NodeAccess& node) {
  return (node.second_capabilities & NodeAccess::kHasSecondExtendedSpeeds) != 0;
}

}  // namespace

model::LinkRate active_rate(wire::View<wire::kPortInfo> info, const NodeAccess& node) {
  model::LinkRate rate =
      model::LinkRate::parse(wire::name_of(wire::kLinkWidths, info.get<"linkwidthactive">()));
  if (rate.lanes == 0) rate.width_code = info.get<"linkwidthactive">();
  if (has_second_extended_speeds(node) && info.get<"linkspeedextactive2">() != 0) {
    rate.speed = name_or_number(wire::kSecondExtendedLinkSpeeds, info.get<"linkspeedextactive2">());
  } else if (has_extended_speeds(node) && info.get<"linkspeedextactive">() != 0) {
    rate.speed = name_or_number(wire::kExtendedLinkSpeeds, info.get<"linkspeedextactive">());
  } else {
    rate.speed = name_or_number(wire::kLinkSpeeds, info.get<"linkspeedactive">());
  }
  return rate;
}

void read_possible_rates(wire::View<wire::kPortInfo> info, const NodeAccess& node, model::Port& port) {
  port.supported = port.enabled = {};
  const auto add = [&](std::span<const wire::Code> codes, unsigned supported, unsigned enabled) {
    add_rates(port.supported, codes, supported);
    // All ones stands for whatever is supported.
    add_rates(port.enabled, codes, enabled & supported);
  };
  add(wire::kLinkWidths, info.get<"linkwidthsupported">(), info.get<"linkwidthenabled">());
  add(wire::kLinkSpeeds, info.get<"linkspeedsupported">(), info.get<"linkspeedenabled">());
  if (has_extended_speeds(node)) {
    const unsigned enabled = info.get<"linkspeedextenabled">();
    add(wire::kExtendedLinkSpeeds, info.get<"linkspeedextsupported">(),
        enabled == kExtendedSpeedsDisabled ? 0 : enabled);
  }
  if (has_second_extended_speeds(node))
    add(wire::kSecondExtendedLinkSpeeds, info.get<"linkspeedextsupported2">(),
        info.get<"linkspeedextenabled2">());
}

}  // namespace fabscope::mgmt
