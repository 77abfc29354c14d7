// One machine's RDMA adapters, as its kernel describes them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/ids.h"
#include "base/time.h"
#include "evidence/link_rate.h"

namespace fabscope::evidence {

enum class LinkLayer : std::uint8_t { infiniband, ethernet, omni_path };

/// The kernel calls Omni-Path's link layer InfiniBand. A device is named hfi..., or by udev opa..., or as the
/// site likes; and a saved tree may lack the driver.
constexpr bool is_omni_path_device(std::string_view name, std::string_view driver) {
  return driver.empty() ? name.starts_with("hfi") || name.starts_with("opa") : driver.starts_with("hfi");
}

/// What one count of port_xmit_data or port_rcv_data stands for: a word, or on Omni-Path a flit.
constexpr std::uint64_t data_word_bytes(LinkLayer link_layer) {
  return link_layer == LinkLayer::omni_path ? 8 : 4;
}

/// By the kernel's or the driver's own name, in its own unit. One that cannot be read is absent.
using NamedCounters = std::map<std::string, std::uint64_t, std::less<>>;

struct GidEntry {
  unsigned index = 0;
  Address address;
  std::string type;       ///< "RoCE v2", "IB/RoCE v1", or empty
  std::string interface;  ///< empty off Ethernet
};

struct HostPort {
  [[nodiscard]] bool is_active() const { return state.starts_with("ACTIVE"); }

  unsigned number = 0;
  LinkLayer link_layer = LinkLayer::infiniband;
  std::string state;           ///< "ACTIVE", "INIT", "DOWN"; empty if unknown
  std::string physical_state;  ///< "LinkUp", "Polling", "Disabled"
  LinkRate rate;
  std::optional<std::uint64_t> bits_per_second;
  Lid lid;
  std::optional<std::vector<GidEntry>> gids;  ///< those in use; nothing if the table cannot be read
  std::string interface;                      ///< the network interface under a RoCE port
  std::optional<unsigned> interface_mtu;
  NamedCounters counters;
  /// The counters that the kernel lists, and gives no number for.
  std::vector<std::string> unreadable_counters;
};

struct PcieLink {
  std::string address;  ///< "0000:3b:00.1", if known
  unsigned lanes = 0;
  unsigned most_lanes = 0;
  double gigatransfers = 0;  ///< a second, on each lane
  double most_gigatransfers = 0;
};

struct HostAdapter {
  std::string name;  ///< "mlx5_0"
  std::string description;
  std::string model;   ///< "MT4129"
  std::string board;   ///< the vendor's id for the card
  std::string driver;  ///< "mlx5_core"; empty for a software device
  Guid guid;
  std::optional<PcieLink> pcie;
  std::vector<HostPort> ports;
};

/// What one run leaves for the next to compare with.
struct HostSample {
  struct Port {
    /// The best that the port has been seen to do; nothing if it was never active.
    std::optional<std::uint64_t> best_bits_per_second;
    NamedCounters counters;
  };

  Time at;
  std::string boot_id;
  std::map<std::string, Port> ports;  ///< by "mlx5_0:1"
};

struct Host {
  struct LockedMemory {
    std::optional<std::uint64_t> limit_bytes;  ///< nothing if unlimited
    /// False for root, unless jobs inherit its limit.
    bool binds = true;
  };

  std::string source;
  std::optional<std::string> name;
  Time at;
  std::string boot_id;
  std::vector<HostAdapter> adapters;
  std::optional<LockedMemory> locked_memory;  ///< not known of a saved tree
  std::optional<HostSample> earlier;
};

}  // namespace fabscope::evidence
