#include "collect/host/addresses.h"

#include <ifaddrs.h>
#include <netinet/in.h>

#include <bit>
#include <memory>

#include "model/host.h"

namespace fabscope::host {
namespace {

/// Empty unless it is IPv4's or IPv6's.
Bytes bytes_of_ip(const sockaddr* address) {
  const auto* start = reinterpret_cast<const std::uint8_t*>(address);
  if (address == nullptr) return {};
  if (address->sa_family == AF_INET) return {start + offsetof(sockaddr_in, sin_addr), sizeof(in_addr)};
  if (address->sa_family == AF_INET6) return {start + offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr)};
  return {};
}

}  // namespace

Result<InterfaceAddresses> read_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return fail("the kernel does not list them: {}", errno_text());
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  InterfaceAddresses addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const Bytes bytes = bytes_of_ip(entry->ifa_addr);
    if (bytes.empty()) continue;
    const Address address = bytes.size() == sizeof(in_addr)
                                ? Address::ipv4(load<std::uint32_t>(bytes.data(), std::endian::big))
                                : Address::gid(bytes);
    if (!model::GidEntry{.address = address}.is_routable()) continue;
    int prefix = 0;
    for (const std::uint8_t byte : bytes_of_ip(entry->ifa_netmask)) prefix += std::popcount(byte);
    // An IPv4 address goes by its label, such as "eth0:1".
    const std::string label = entry->ifa_name;
    addresses[label.substr(0, label.find(':'))].push_back(fmt::format("{}/{}", address.text(), prefix));
  }
  return addresses;
}

}  // namespace fabscope::host
