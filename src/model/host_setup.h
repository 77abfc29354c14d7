// How a host is set up around its adapters. What was not read is empty.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace fabscope::model {

inline constexpr unsigned kPriorities = 8;
inline constexpr unsigned kDscpValues = 64;

/// A bit for each priority.
using PriorityMask = unsigned;

/// Of a RoCE port.
struct Qos {
  /// Which field of a packet gives its priority: "dscp", or "pcp" for the VLAN tag's.
  std::string trust;
  /// The priority of each DSCP value, as 64 digits.
  std::string dscp_priorities;
  /// The lossless priorities.
  std::optional<PriorityMask> pfc;
  /// Where it answers ECN marks with CNPs, and where it slows down for CNPs.
  std::optional<PriorityMask> ecn_notification, ecn_reaction;
  /// The IP traffic class, with the DSCP in its upper six bits, that the driver forces on all RDMA traffic.
  std::optional<unsigned> forced_traffic_class;
  /// The same for connections through rdma_cm that choose none.
  std::optional<unsigned> cm_traffic_class;
  /// Of all kinds of traffic, for each priority.
  std::vector<std::uint64_t> sent_packets;
};

/// The other end of a cable, by LLDP.
struct Neighbour {
  /// Its system name, or else its chassis id.
  std::string system;
  std::string port;
};

/// A time, with what it takes to tell a step of the clock and a reboot from time that has passed.
struct ClockReading {
  Time at;
  /// When the machine started, by the clock as it was set `at` that time. It moves only if the clock steps.
  std::optional<Time> booted;
  std::string boot_id;
};

struct Machine {
  /// The server's model, by its firmware: "DGXH100".
  std::string product;
  std::string kernel;        ///< as `uname -r`
  std::string architecture;  ///< "x86" or "aarch64"
  std::optional<bool> is_virtual;
  /// The CPUs of each NUMA node: "0-55,112-167".
  std::vector<std::string> numa_nodes;
  /// The version of NVIDIA's or AMD's kernel module.
  std::string gpu_driver;
  /// NVIDIA's closed module cannot export GPU memory as a dma-buf.
  std::optional<bool> is_gpu_driver_open;
  /// A module such as nvidia-peermem has registered GPU memory with the RDMA core.
  std::optional<bool> has_peer_memory;
  /// NCCL_IB_TC in /etc/nccl.conf.
  std::optional<unsigned> nccl_traffic_class;
};

/// A part of a host that could not be read.
struct Unread {
  /// "qos", "modules", "kernel-log"
  std::string part;
  std::string reason;
};

}  // namespace fabscope::model
