#include "collect/host/dcb.h"

#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include <array>
#include <cstddef>

namespace fabscope::host {
namespace {

// Since Linux 6.2.
constexpr std::uint16_t kTrustTable = 11;
constexpr std::uint8_t kPcpSelector = 255;

/// The priorities that the APP table gives each DSCP value.
using DscpEntries = std::array<model::PriorityMask, model::kDscpValues>;

DscpEntries dscp_entries_in(Bytes table) {
  DscpEntries entries{};
  for (const auto& [type, entry] : netlink_attributes(table)) {
    if (type != DCB_ATTR_IEEE_APP || entry.size() < sizeof(dcb_app) ||
        entry[offsetof(dcb_app, selector)] != IEEE_8021QAZ_APP_SEL_DSCP)
      continue;
    const unsigned priority = entry[offsetof(dcb_app, priority)];
    const unsigned dscp = load<std::uint16_t>(&entry[offsetof(dcb_app, protocol)], std::endian::native);
    if (dscp < entries.size() && priority < model::kPriorities) entries.at(dscp) |= 1U << priority;
  }
  return entries;
}

/// On mlx5 a value without an entry keeps the firmware's priority, which is an eighth of the value at first
/// and 0 once an entry for it has been deleted. Only for the first eight do the two agree.
std::string dscp_map_of(const DscpEntries& entries, bool is_mlx5) {
  std::string digits;
  for (const model::PriorityMask listed : entries) {
    const bool is_zero_anyway = is_mlx5 && listed == 0 && digits.size() < 8;
    if (!is_zero_anyway && !std::has_single_bit(listed)) return {};
    digits.push_back(static_cast<char>('0' + (is_zero_anyway ? 0 : std::countr_zero(listed))));
  }
  return digits;
}

/// The table is in order of precedence. With PCP before DSCP, it depends on whether a packet is tagged.
std::string trust_in(Bytes table) {
  std::vector<std::uint8_t> selectors;
  for (const NetlinkAttribute& entry : netlink_attributes(table)) {
    if (!entry.value.empty()) selectors.push_back(entry.value.front());
  }
  if (!selectors.empty() && selectors.front() == IEEE_8021QAZ_APP_SEL_DSCP) return "dscp";
  return selectors.size() == 1 && selectors.front() == kPcpSelector ? "pcp" : "";
}

}  // namespace

NetlinkReply ask_dcb(const std::string& interface) {
  return ask_netlink(NETLINK_ROUTE, RTM_GETDCB, [&](nlmsghdr* request) {
    static_cast<dcbmsg*>(mnl_nlmsg_put_extra_header(request, sizeof(dcbmsg)))->cmd = DCB_CMD_IEEE_GET;
    mnl_attr_put_strz(request, DCB_ATTR_IFNAME, interface.c_str());
  });
}

model::Qos qos_in_dcb_reply(Bytes reply, std::string_view driver) {
  const Bytes settings = netlink_value(reply, DCB_ATTR_IEEE);
  if (settings.empty()) return {};
  model::Qos qos{.trust = trust_in(netlink_value(settings, kTrustTable))};
  if (const Bytes pfc = netlink_value(settings, DCB_ATTR_IEEE_PFC); pfc.size() > offsetof(ieee_pfc, pfc_en))
    qos.pfc = pfc[offsetof(ieee_pfc, pfc_en)];
  const DscpEntries entries = dscp_entries_in(netlink_value(settings, DCB_ATTR_IEEE_APP_TABLE));
  // mlx5 changes to DSCP with the first entry, and back with the last.
  const bool is_mlx5 = driver == "mlx5_core";
  if (is_mlx5 && qos.trust.empty()) qos.trust = entries == DscpEntries{} ? "pcp" : "dscp";
  qos.dscp_priorities = dscp_map_of(entries, is_mlx5);
  return qos;
}

}  // namespace fabscope::host
