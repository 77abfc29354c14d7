// One machine's RDMA adapters, as its kernel or its tools describe them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/ids.h"
#include "base/time.h"
#include "model/counters/named_counters.h"
#include "model/host_setup.h"
#include "model/link_layer.h"
#include "model/link_rate.h"
#include "model/pci_tree.h"
#include "model/physical_layer.h"

namespace fabscope::model {

/// The kernel calls Omni-Path's link layer InfiniBand. A device is named hfi..., or by udev opa..., or as the
/// site likes; and a saved tree may lack the driver.
constexpr bool is_omni_path_device(std::string_view name, std::string_view driver) {
  return driver.empty() ? name.starts_with("hfi") || name.starts_with("opa") : driver.starts_with("hfi");
}

struct GidEntry {
  /// Not in fe80::/64 or 169.254.0.0/16, which an interface gives itself.
  [[nodiscard]] bool is_routable() const;

  unsigned index = 0;
  Address address;
  std::string type;       ///< "RoCE v2", "IB/RoCE v1", or empty
  std::string interface;  ///< empty off Ethernet
};

/// One of the links of a bond that the adapter shows as a single port.
struct BondMember {
  std::string interface;
  bool is_up = false;
  std::optional<std::uint64_t> bits_per_second;
};

struct HostPort {
  [[nodiscard]] bool is_active() const { return state.starts_with("ACTIVE"); }
  [[nodiscard]] bool is_ethernet() const { return link_layer == LinkLayer::ethernet; }
  [[nodiscard]] bool is_bond() const { return !members.empty(); }
  /// A RoCE port's IP address, other than a link-local one.
  [[nodiscard]] bool has_address() const;
  /// Since its counters were last reset. Other Ethernet traffic does not count.
  [[nodiscard]] bool has_carried_rdma() const;
  /// Of one cable, and nothing unless it is up. The kernel's rate for a bond follows one member, even one
  /// that is down, so this takes the fastest.
  [[nodiscard]] std::optional<std::uint64_t> link_bits_per_second() const;

  unsigned number = 0;
  LinkLayer link_layer = LinkLayer::infiniband;
  std::string state;           ///< "ACTIVE", "INIT", "DOWN"; empty if unknown
  std::string physical_state;  ///< "LinkUp", "Polling", "Disabled"
  LinkRate rate;
  std::optional<std::uint64_t> bits_per_second;
  Lid lid;
  Lid manager_lid;
  std::optional<std::vector<GidEntry>> gids;  ///< those in use; nothing if the table cannot be read
  std::string interface;                      ///< the network interface of a RoCE port
  std::optional<unsigned> interface_mtu;
  /// The adapter's own interface, which may lie under `interface`. Empty if another namespace has it.
  std::string physical_interface;
  /// Whether that has been set up, as by `ip link set up`.
  std::optional<bool> is_enabled;
  /// The bond or bridge that has enslaved it.
  std::string master;
  std::vector<BondMember> members;
  /// Those of a bond's members are named by `member_counter`.
  NamedCounters counters;
  /// The counters that the kernel lists, and gives no possible number for.
  std::vector<std::string> unreadable_counters;
  FecMode fec;
  std::optional<CableIdentity> cable;
  std::optional<PhysicalLayer> physical;
  /// The active one, where a tool gives it in place of the interface's.
  std::optional<unsigned> rdma_mtu;
  /// A tool was asked about this very port, as mlxlink is.
  bool was_singled_out = false;
  /// The fastest that both its settings and its cable allow. Empty if no tool says.
  LinkRate best_rate;

  // A store keeps none of these.
  /// Of its network interfaces, IPoIB's too: "10.1.0.7/24".
  std::vector<std::string> addresses;
  std::string bond_mode;  ///< "802.3ad"
  Qos qos;
  /// One for each member of a bond.
  std::vector<Neighbour> neighbours;
};

enum class AdapterRole : std::uint8_t {
  /// Also a virtual function, in the guest or the container that it was given to.
  physical,
  /// An SR-IOV or scalable function, on the host that hands it out.
  virtual_function,
  /// An "smi" device, whose ports are the planes of another adapter's port.
  planes,
};

/// Whether programs can open an adapter.
enum class VerbsAccess : std::uint8_t { unknown, present, not_registered, no_module, no_device_file };

struct HostAdapter {
  [[nodiscard]] bool is_physical() const { return role == AdapterRole::physical; }
  /// It is on the PCI bus and has no RDMA device, so it goes by its address.
  [[nodiscard]] bool lacks_driver() const {
    return name == pci_address && ports.empty() && !has_unknown_ports;
  }

  std::string name;  ///< "mlx5_0"
  std::string description;
  std::string model;   ///< "MT4129"
  std::string board;   ///< the vendor's id for the card
  std::string driver;  ///< "mlx5_core"; empty for a software device
  Guid guid;
  std::optional<PcieLink> pcie;
  /// Empty also for a virtual function that was passed over.
  std::vector<HostPort> ports;
  AdapterRole role = AdapterRole::physical;
  Guid system_guid;         ///< shared by the functions of one card
  std::string pci_address;  ///< empty if unknown
  std::string pci_id;       ///< the chip's: "0x1021"
  /// From the card's slot up to the root port.
  std::vector<PcieLink> bridges;
  VerbsAccess verbs = VerbsAccess::unknown;
  /// Its driver did not answer, so little more than its name is known.
  bool has_timed_out = false;
  /// Whatever its role, it is a part of another function, and may be taken back at any time.
  bool is_virtual = false;
  /// Differs each time that the driver is loaded, which may reset the counters. Zero if unknown.
  std::uint64_t generation = 0;
  std::string firmware;  ///< "28.40.1000"
  /// Its source shows the card and not its ports, as lspci does.
  bool has_unknown_ports = false;
  /// What a tool said when it could not read the adapter.
  std::string failure;
  /// Nothing ties it to one of the host's RDMA devices, though it is probably one of them.
  bool may_be_duplicate = false;
  /// Empty for a driver that came with the kernel.
  std::string driver_version;
};

/// The deltas of a port's counters between two readings.
struct CounterInterval {
  Time until;
  /// From `until` to the reading that is being checked, by a clock that never steps.
  Duration age{};
  Duration span{};
  /// The link came up in it, with the errors of its training.
  bool has_link_up = false;
  NamedCounters increases;
};

/// What earlier readings showed of one port.
struct PortMemory {
  [[nodiscard]] std::string name() const { return DeviceChoice{device, number}.text(); }

  std::string device;
  unsigned number = 0;
  Guid guid;
  std::string pci_address;
  /// It is among the host's ports now, under this name. Another port may have taken the name of one that is
  /// not.
  bool is_present = false;
  bool was_in_use = false;
  bool had_address = false;
  bool is_bond = false;
  std::optional<std::uint64_t> best_bits_per_second;
  std::optional<unsigned> best_interface_mtu;

  /// The last reading, and how long ago it was.
  NamedCounters counters;
  std::uint64_t generation = 0;
  bool was_active = false;
  Duration age{};
  /// The reading that is being checked could be compared with an earlier one.
  bool is_compared = false;
  std::vector<CounterInterval> intervals;  ///< oldest first
};

struct HostMemory {
  std::vector<PortMemory> ports;
  /// A saved tree has the host's name only in its adapters, and loses it with the last of them.
  std::optional<std::string> host_name;
  /// Nothing unless a reading from before the reboot showed that there was one.
  std::optional<Duration> since_reboot;
};

struct Host {
  struct LockedMemory {
    std::optional<std::uint64_t> limit_bytes;  ///< nothing if unlimited
    bool is_of_root = false;
    /// It is slurmd's limit or a job's, and not only the caller's.
    bool is_under_slurm = false;
  };

  /// Whether the port was asked about.
  [[nodiscard]] bool is_chosen(std::string_view device, std::optional<unsigned> port = std::nullopt) const;

  std::string source;
  std::optional<std::string> name;
  Time at;
  std::vector<HostAdapter> adapters;
  std::optional<LockedMemory> locked_memory;  ///< not known of a saved tree
  /// From a state file or a store.
  std::optional<HostMemory> earlier;
  /// An index into `Evidence::histories`, if it comes from a store.
  std::optional<std::size_t> history;
  /// As given with `--device`. If there are any, no other was read.
  std::vector<DeviceChoice> chosen;
  /// The PCI addresses of the functions that a guest or a container has been given whole.
  std::vector<std::string> lent_functions;
  /// It was put together from saved output of tools, each of which shows only a part. Its counters are then
  /// judged as totals.
  bool is_from_tools = false;
  /// Some of that output lists all of its RDMA devices.
  bool lists_all_adapters = true;
  /// False if `at` is not known.
  bool is_dated = true;
  std::optional<Duration> uptime;
  /// From the name of its file or folder. It becomes `name` unless another source has one.
  std::optional<std::string> presumed_name;
  /// Tells it from other hosts that have no name. Empty if there are none.
  std::string label;
  /// What a summary calls it if it has no name, where that is not `label`: "task 2 of job.out".
  std::string title;
  /// Its adapters are switches or other devices that a tool reached over the fabric. It never has a name.
  bool is_remote = false;
  /// All of the tools' output is older than this. Nothing unless all of it has a date, with a zone or
  /// without.
  std::optional<Time> read_before;
  PciTree pci;
  Machine machine;
  std::vector<Unread> unread;
  /// It is what `collect` wrote. Its counters are then judged as totals too.
  bool is_collected = false;
};

}  // namespace fabscope::model
