// Chooses each end's RDMA port and GID, and checks that the two can talk.
#pragma once

#include "bench/protocol/messages.h"
#include "bench/protocol/net.h"
#include "verbs/device.h"

namespace fabscope::bench {

struct PortRequest {
  Side side;
  /// The one that the control connection uses.
  HostBytes address{};
  /// The first InfiniBand port, whichever has the address: stock qperf at the other end takes its first too.
  bool prefer_infiniband = false;
  /// The peer's, if it chose first.
  std::optional<model::TestGid> like;
  std::optional<std::uint16_t> pkey;
};

struct ChosenPort {
  verbs::Device device;
  ibv_port_attr state;
  model::TestPort port;
  /// Whether the address in use belongs to it.
  bool has_address = false;
  std::uint16_t pkey_index = 0;
};

/// Of every device that can be opened, with mlx5_2 before mlx5_10.
std::vector<ListedPort> list_ports();

// Any of these may throw Abort.

/// Of the active ports that the wishes allow, the one that has the address, or else the first.
ChosenPort choose_port(const PortRequest& wishes);

/// Where that port of the device has the partition in its table, and the key that is there.
std::pair<std::uint16_t, std::uint16_t> find_pkey(const verbs::Device& device, unsigned number,
                                                  std::uint16_t pkey);

/// The port that rdma_cm chose for a connection from `source`.
ChosenPort port_of(ibv_context* context, unsigned number, const HostBytes& source);

/// Refuses ports that cannot exchange packets.
void compare_ports(const model::TestPort& client, const model::TestPort& server);
/// The same for their partitions, where rdma_cm does not choose those.
void compare_pkeys(const model::TestPort& client, const model::TestPort& server);

}  // namespace fabscope::bench
