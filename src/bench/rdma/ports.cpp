#include "bench/rdma/ports.h"

#include <fmt/format.h>

#include <tuple>

#include "base/text/text.h"
#include "bench/session/machine.h"
#include "wire/pkey.h"

namespace fabscope::bench {
namespace {

using model::GidType;
using model::TestGid;
using model::TestPort;

constexpr std::string_view kChoosing = "choosing an RDMA port";

TestGid to_gid(const ibv_gid_entry& entry) {
  TestGid gid{.index = entry.gid_index};
  std::ranges::copy(entry.gid.raw, gid.bytes.begin());
  if (entry.gid_type == IBV_GID_TYPE_ROCE_V1) gid.type = GidType::roce_v1;
  if (entry.gid_type == IBV_GID_TYPE_ROCE_V2) gid.type = GidType::roce_v2;
  return gid;
}

bool is_link_local(const HostBytes& address) { return address[0] == 0xfe && (address[1] & 0xc0) == 0x80; }

std::string_view family_of(const TestGid& gid) { return is_ipv4(gid.bytes) ? "IPv4" : "IPv6"; }

/// Higher is better.
auto rank(const TestGid& gid, const PortRequest& wishes) {
  const HostBytes& model = wishes.like ? wishes.like->bytes : wishes.address;
  return std::tuple(!wishes.like || gid.type == wishes.like->type,
                    !wishes.like || is_ipv4(gid.bytes) == is_ipv4(model),
                    is_link_local(gid.bytes) == is_link_local(model), gid.bytes == wishes.address,
                    gid.type == GidType::roce_v2, is_ipv4(gid.bytes) == is_ipv4(model));
}

ChosenPort inspect_port(verbs::Device device, unsigned number, const PortRequest& wishes) {
  const ibv_port_attr state = need(device.port(number), kChoosing);
  const bool ethernet = state.link_layer == IBV_LINK_LAYER_ETHERNET;
  TestPort port{.device = device.name(),
                .number = number,
                .link_layer = ethernet ? model::LinkLayer::ethernet : model::LinkLayer::infiniband,
                .mtu = verbs::mtu_bytes(state.active_mtu),
                .lid = state.lid + (wishes.side.path_bits & ((1U << state.lmc) - 1))};
  const auto guid = ethernet ? std::nullopt : interface_with(wishes.address).port_guid;
  bool has_address = false;
  for (const ibv_gid_entry& entry : need(device.gids(number), kChoosing)) {
    const TestGid gid = to_gid(entry);
    has_address |=
        gid.bytes == wishes.address || guid == load<std::uint64_t>(&gid.bytes[8], std::endian::big);
    const bool better = !port.gid || (ethernet && rank(gid, wishes) > rank(*port.gid, wishes));
    if (wishes.side.gid_index ? gid.index == wishes.side.gid_index : better) port.gid = gid;
  }
  return {std::move(device), state, std::move(port), has_address};
}

void check_usable(const ChosenPort& chosen, const Side& side) {
  const std::string name = chosen.port.name();
  if (chosen.state.state != IBV_PORT_ACTIVE) {
    const bool unmanaged = chosen.state.state == IBV_PORT_INIT || chosen.state.state == IBV_PORT_ARMED;
    give_up(kChoosing, fmt::format("{} is not active", name),
            unmanaged ? "The link is up, but no subnet manager has configured it."
                      : "Check its cable and the switch port, or choose another with --device.");
  }
  if (side.gid_index && !chosen.port.gid) {
    give_up(kChoosing, fmt::format("{} has no GID at index {}", name, *side.gid_index),
            "'ibv_devinfo -v' lists the GIDs. Without --gid-index, one is chosen from the address.");
  }
  if (chosen.port.is_ethernet() && !chosen.port.gid)
    give_up(kChoosing, fmt::format("{} has no GID", name), "Give its network device an IP address.");
}

void choose_pkey(ChosenPort& chosen, std::optional<std::uint16_t> wanted) {
  TestPort& port = chosen.port;
  if (port.is_ethernet()) {
    if (!wanted) return;
    give_up(Failure::Kind::unsupported, kChoosing,
            fmt::format("{} is Ethernet, which has no partitions", port.name()),
            "Leave out --pkey. For a VLAN, give the server's address on it.");
  }
  if (wanted) {
    std::tie(chosen.pkey_index, port.pkey) = find_pkey(chosen.device, port.number, *wanted);
  } else if (const std::vector<std::uint16_t> table = chosen.device.pkeys(port.number); !table.empty()) {
    port.pkey = table.front();
  }
}

[[noreturn]] void mismatch(std::string cause, std::string advice) {
  give_up(Failure::Kind::mismatch, "comparing the two ports", std::move(cause), std::move(advice));
}

}  // namespace

std::vector<ListedPort> list_ports() {
  std::vector<std::string> names = verbs::device_names();
  std::ranges::sort(names, {}, device_order);
  std::vector<ListedPort> ports;
  for (const std::string& name : names) {
    const auto device = verbs::Device::open(name);
    for (unsigned number = 1; device && number <= device->limits().phys_port_cnt; ++number)
      ports.push_back(
          {name, number, device->port(number).value_or(ibv_port_attr{}).state == IBV_PORT_ACTIVE});
  }
  return ports;
}

ChosenPort choose_port(const PortRequest& wishes) {
  const auto merit = [&](const ChosenPort& chosen) {
    const bool preferred = wishes.prefer_infiniband && !chosen.port.is_ethernet();
    return std::tuple(chosen.state.state == IBV_PORT_ACTIVE, preferred, !preferred && chosen.has_address);
  };
  const Side& side = wishes.side;
  std::optional<ChosenPort> best;
  Error trouble{fmt::format("no RDMA device has a port {}", side.port)};
  for (const std::string& name : side.device.empty() ? verbs::device_names() : std::vector{side.device}) {
    for (unsigned number = std::max(side.port, 1U), last = number; number <= last; ++number) {
      auto device = verbs::Device::open(name);
      const Result<ibv_port_attr> exists = device ? device->port(number) : fail(device.error());
      if (!exists) {
        trouble = exists.error();
        break;
      }
      if (side.port == 0) last = device->limits().phys_port_cnt;
      ChosenPort candidate = inspect_port(std::move(*device), number, wishes);
      if (!best || merit(candidate) > merit(*best)) best = std::move(candidate);
    }
  }
  if (!best) give_up(kChoosing, trouble.message);
  check_usable(*best, side);
  choose_pkey(*best, wishes.pkey);
  return std::move(*best);
}

std::pair<std::uint16_t, std::uint16_t> find_pkey(const verbs::Device& device, unsigned number,
                                                  std::uint16_t pkey) {
  std::vector<std::uint16_t> table = device.pkeys(number);
  if (const auto index = wire::pkey_index(table, pkey)) return {*index, table[*index]};
  std::erase_if(table, [](std::uint16_t entry) { return wire::partition_of(entry) == 0; });
  give_up(Failure::Kind::mismatch, kChoosing,
          fmt::format("{}:{} is not in the partition {:#06x}; its P_Keys are [{:#06x}]", device.name(),
                      number, pkey, fmt::join(table, ", ")),
          "Give one of those with --pkey, or add the port to the partition at the subnet manager.");
}

ChosenPort port_of(ibv_context* context, unsigned number, const HostBytes& source) {
  ChosenPort chosen =
      inspect_port(need(verbs::Device::borrow(context), kChoosing), number, {.address = source});
  if (chosen.port.gid && chosen.port.gid->bytes != source) chosen.port.gid.reset();
  return chosen;
}

void compare_pkeys(const TestPort& client, const TestPort& server) {
  if (!client.pkey || !server.pkey || client.lid == server.lid) return;
  const std::string advice =
      "Give --pkey a partition that both ports are in, and at least one as a full member.";
  if (wire::partition_of(*client.pkey) != wire::partition_of(*server.pkey))
    mismatch(
        fmt::format("the client's P_Key is {:#06x}, and the server's is {:#06x}", *client.pkey, *server.pkey),
        advice);
  if (!wire::is_full_member(*client.pkey) && !wire::is_full_member(*server.pkey))
    mismatch(fmt::format("both ports are limited members of the partition {:#06x}, which cannot talk",
                         *client.pkey),
             advice);
}

void compare_ports(const TestPort& client, const TestPort& server) {
  if (client.link_layer != server.link_layer) {
    mismatch(fmt::format("the client's {} is {}, and the server's {} is {}", client.name(),
                         client.link_name(), server.name(), server.link_name()),
             "Choose ports on one fabric with --device and --remote-device.");
  }
  if (!client.is_ethernet() || !client.gid || !server.gid) return;
  const std::string advice = "Leave out --gid-index and --remote-gid-index, or give two GIDs of one kind.";
  if (client.gid->type != server.gid->type) {
    mismatch(fmt::format("the client's GID is {}, and the server's is {}", name_of(client.gid->type),
                         name_of(server.gid->type)),
             advice);
  }
  if (client.gid->type == GidType::roce_v2 && family_of(*client.gid) != family_of(*server.gid)) {
    mismatch(fmt::format("the client's GID is {}, and the server's is {}", family_of(*client.gid),
                         family_of(*server.gid)),
             advice);
  }
}

}  // namespace fabscope::bench
