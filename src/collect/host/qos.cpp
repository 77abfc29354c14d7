#include "collect/host/qos.h"

#include "base/text/parse.h"
#include "collect/host/dcb.h"
#include "collect/host/ethtool.h"
#include "collect/host/port_interfaces.h"
#include "collect/host/unread.h"

namespace fabscope::host {
namespace {

using model::Qos;

/// `folder` has a file for each priority.
std::optional<model::PriorityMask> enabled_priorities(const SysfsFiles& files, const std::string& folder) {
  model::PriorityMask mask = 0;
  for (unsigned priority = 0; priority < model::kPriorities; ++priority) {
    const unsigned is_enabled = files.number_attribute(below(folder, std::to_string(priority))).value_or(2);
    if (is_enabled > 1) return std::nullopt;
    mask |= is_enabled << priority;
  }
  return mask;
}

/// Only NVIDIA's own driver has these files, and the one for trust only in its release 4.1.
void add_vendor_files(const SysfsFiles& files, const std::string& interface, Qos& qos) {
  qos.ecn_notification = enabled_priorities(files, below(interface, "ecn/roce_np/enable"));
  qos.ecn_reaction = enabled_priorities(files, below(interface, "ecn/roce_rp/enable"));
  if (const std::string trust = files.attribute(below(interface, "qos/trust"));
      trust == "dscp" || trust == "pcp")
    qos.trust = trust;
}

Qos ask_for_qos(const std::string& interface, const model::HostAdapter& adapter,
                std::vector<model::Unread>& unread) {
  const NetlinkReply reply = ask_dcb(interface);
  Qos qos = reply ? qos_in_dcb_reply(*reply, driver_of_interface(interface)) : Qos{};
  qos.sent_packets = sent_packets_by_priority(interface);
  if (!reply && reply.error() != std::errc::operation_not_supported) {
    note_unread(unread,
                {"qos", fmt::format("{}: {}", interface, std::make_error_code(reply.error()).message())});
  } else if (!qos.pfc && !adapter.driver.empty()) {
    note_unread(unread, {"qos", fmt::format("the driver of {} does not report PFC", interface)});
  }
  return qos;
}

std::optional<unsigned> traffic_class_in(std::string_view text) {
  const auto value = whole_number(text);
  return value && *value <= UINT8_MAX ? std::optional(static_cast<unsigned>(*value)) : std::nullopt;
}

/// Rules for single addresses may follow the first line, and count only if there is no global class.
std::optional<unsigned> global_traffic_class(std::string_view text) {
  constexpr std::string_view kStart = "Global tclass=";
  if (!text.starts_with(kStart)) return std::nullopt;
  text.remove_prefix(kStart.size());
  return traffic_class_in(text.substr(0, text.find('\n')));
}

/// Keeps what a further member of a bond agrees with, and adds its packets. False if they disagree on
/// anything.
bool merge_member(Qos& bond, const Qos& member) {
  bool agrees = true;
  const auto keep_if_same = [&]<typename Value>(Value Qos::* setting) {
    if (bond.*setting == member.*setting) return;
    bond.*setting = Value{};
    agrees = false;
  };
  keep_if_same(&Qos::trust);
  keep_if_same(&Qos::dscp_priorities);
  keep_if_same(&Qos::pfc);
  keep_if_same(&Qos::ecn_notification);
  keep_if_same(&Qos::ecn_reaction);
  if (bond.sent_packets.size() != member.sent_packets.size()) bond.sent_packets.clear();
  for (std::size_t priority = 0; priority < bond.sent_packets.size(); ++priority)
    bond.sent_packets[priority] += member.sent_packets[priority];
  return agrees;
}

}  // namespace

Qos read_qos(const SysfsFiles& files, const std::string& folder, bool is_live,
             const model::HostAdapter& adapter, const model::HostPort& port,
             std::vector<model::Unread>& unread) {
  Qos qos;
  const std::vector<std::string> interfaces = cabled_interfaces(port);
  if (is_live && interfaces.empty())
    note_unread(unread, {"qos", fmt::format("{} has no interface in this network namespace", adapter.name)});
  for (const std::string& interface : interfaces) {
    Qos own = is_live ? ask_for_qos(interface, adapter, unread) : Qos{};
    add_vendor_files(files, below(folder, "../net/" + interface), own);
    if (&interface == &interfaces.front()) {
      qos = std::move(own);
    } else if (!merge_member(qos, own)) {
      note_unread(unread, {"qos", fmt::format("the members of {} have different settings, which are left out",
                                              adapter.name)});
    }
  }
  qos.forced_traffic_class = global_traffic_class(
      files.attribute(fmt::format("{}/{}/tc/{}/traffic_class", folder, adapter.name, port.number)));
  // The adapter has a folder there only while someone has made one.
  qos.cm_traffic_class = traffic_class_in(files.attribute(fmt::format(
      "{}/../../kernel/config/rdma_cm/{}/ports/{}/default_roce_tos", folder, adapter.name, port.number)));
  return qos;
}

}  // namespace fabscope::host
