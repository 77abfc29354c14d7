#include "model/host.h"

#include <algorithm>

#include "model/counters/catalogue.h"

namespace fabscope::model {

bool GidEntry::is_routable() const {
  constexpr Address kLinkLocalIpv4 = Address::ipv4(169U << 24U | 254U << 16U);
  if (address.is_ipv4()) return address.interface_id() >> 16U != kLinkLocalIpv4.interface_id() >> 16U;
  return !address.text().starts_with("fe80:");
}

bool HostPort::has_address() const {
  return is_ethernet() && gids && std::ranges::any_of(*gids, &GidEntry::is_routable);
}

bool HostPort::has_carried_rdma() const {
  return std::ranges::any_of(counters, [](const auto& counter) {
    return counter.second > 0 && role_of(counter.first) == Role::rdma_packets;
  });
}

std::optional<std::uint64_t> HostPort::link_bits_per_second() const {
  if (!is_active()) return std::nullopt;
  if (!is_bond()) return bits_per_second;
  std::optional<std::uint64_t> fastest;
  for (const BondMember& member : members) {
    if (member.is_up) fastest = std::max(fastest, member.bits_per_second);
  }
  return fastest;
}

bool Host::is_chosen(std::string_view device, std::optional<unsigned> port) const {
  return chosen.empty() || std::ranges::any_of(chosen, [&](const DeviceChoice& choice) {
           return (choice.name.empty() || choice.name == device) &&
                  (!choice.port || !port || choice.port == port);
         });
}

}  // namespace fabscope::model
