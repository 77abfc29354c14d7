#include "mesh/job/own_port.h"

#include <net/if.h>
#include <sys/ioctl.h>

#include "bench/rdma/ports.h"
#include "bench/session/machine.h"

namespace fabscope::mesh {
namespace {

/// IPv4 first, and none that is link-local.
std::vector<bench::SocketAddress> addresses_on(const std::string& interface) {
  std::vector<bench::SocketAddress> found;
  for (const bench::OwnAddress& own : bench::own_addresses()) {
    if (own.interface == interface && own.address.host()[0] != 0xfe) found.push_back(own.address);
  }
  std::ranges::stable_partition(found, [](const auto& address) { return address.family() == AF_INET; });
  return found;
}

Result<bench::SocketAddress> examine_interface(OwnPort& port) {
  const std::string& name = port.rank.interface;
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  if (name.size() >= IFNAMSIZ || ioctl(socket.get(), SIOCGIFFLAGS, &request) != 0)
    return fail("there is no interface {}", name);
  const std::vector<bench::SocketAddress> addresses = addresses_on(name);
  for (const bench::SocketAddress& address : addresses)
    port.rank.addresses.push_back(Address::gid(address.host()));
  if ((request.ifr_flags & IFF_UP) == 0) return fail("{} is down", name);
  if ((request.ifr_flags & IFF_RUNNING) == 0) return fail("{} has no carrier", name);
  if (addresses.empty()) return fail("{} has no IP address", name);

  const bench::SocketAddress& address = addresses.front();
  port.address = address.text();
  port.rank.line_bits_per_second = bench::interface_with(address.host()).bits_per_second.value_or(0);
  const int headers = address.family() == AF_INET ? 28 : 48;
  if (ioctl(socket.get(), SIOCGIFMTU, &request) == 0)
    port.udp_bytes =
        static_cast<std::uint32_t>(std::clamp(request.ifr_mtu - headers, 0, int{bench::kLargestDatagram}));
  return address;
}

Result<> examine_device(OwnPort& port, const bench::PortRequest& wishes) {
  model::MeshRank& rank = port.rank;
  const auto identify = [&](const verbs::Device& device) {
    const std::uint64_t guid = device.limits().node_guid;
    rank.guid = {load<std::uint64_t>(reinterpret_cast<const std::uint8_t*>(&guid), std::endian::big)};
  };
  try {
    const bench::ChosenPort chosen = bench::choose_port(wishes);
    identify(chosen.device);
    rank.device = chosen.port.device;
    rank.port = chosen.port.number;
    rank.lid = {chosen.port.lid};
    rank.line_bits_per_second = chosen.device.bits_per_second(rank.port).value_or(0);
    for (const ibv_gid_entry& entry : chosen.device.gids(rank.port).value_or(std::vector<ibv_gid_entry>())) {
      const Address address = Address::gid(entry.gid.raw);
      if (std::ranges::count(rank.addresses, address) == 0) rank.addresses.push_back(address);
    }
    port.verbs_bytes = chosen.port.mtu;
    return {};
  } catch (const bench::Abort& abort) {
    if (rank.device.empty()) return fail("{}", abort.failure.cause);
    if (const auto device = verbs::Device::open(rank.device)) identify(*device);
    return fail("{}", abort.failure.cause);
  }
}

}  // namespace

std::string address_of_this_host(const std::string& name) {
  const std::vector<bench::OwnAddress> own = bench::own_addresses();
  for (const auto& address :
       bench::SocketAddress::resolve(name).value_or(std::vector<bench::SocketAddress>())) {
    if (std::ranges::any_of(own, [&](const auto& each) { return each.address.host() == address.host(); }))
      return address.text();
  }
  return "127.0.0.1";
}

OwnPort examine_port(const std::string& host, const std::string& interface,
                     const std::optional<DeviceChoice>& device, std::optional<std::uint32_t> gid_index) {
  OwnPort port{{.host = host, .interface = interface}};
  bench::PortRequest wishes{.side = {.gid_index = gid_index}, .prefer_infiniband = interface.empty()};
  if (!interface.empty()) {
    const Result<bench::SocketAddress> address = examine_interface(port);
    if (address) wishes.address = address->host();
    if (!address) port.rank.fault = address.error().message;
  }
  if (!device) return port;
  port.rank.device = wishes.side.device = device->name;
  port.rank.port = device->name.empty() ? 0 : device->port.value_or(1);
  wishes.side.port = device->port.value_or(0);
  if (const Result<> usable = examine_device(port, wishes); !usable) port.rank.fault = usable.error().message;
  return port;
}

}  // namespace fabscope::mesh
