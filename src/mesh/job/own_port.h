// The port that one rank tests, as its own host sees it.
#pragma once

#include "model/mesh.h"

namespace fabscope::mesh {

struct OwnPort {
  model::MeshRank rank;
  /// Where its server listens and others find it: an address of the interface, or empty for the host's name.
  std::string address;
  /// The largest payload of one packet, over UDP and over verbs. Zero if it is not known.
  std::uint32_t udp_bytes = 0;
  std::uint32_t verbs_bytes = 0;
};

/// The one that its name leads to, or loopback if that is none of its own.
std::string address_of_this_host(const std::string& name);

/// `interface` may be empty. With a `device` that has no name, it is the one that `bench` would choose. What
/// is wrong with the port is its rank's `fault`.
OwnPort examine_port(const std::string& host, const std::string& interface,
                     const std::optional<DeviceChoice>& device, std::optional<std::uint32_t> gid_index);

}  // namespace fabscope::mesh
