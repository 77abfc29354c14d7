// A host's GPUs and network cards, with the PCIe bridges above them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabscope::model {

/// As one of its two ends reports it.
struct PcieLink {
  std::string address;  ///< "0000:3b:00.1", if known
  unsigned lanes = 0;
  unsigned max_lanes = 0;
  double gigatransfers = 0;  ///< a second, on each lane
  double max_gigatransfers = 0;
};

/// "0000:3b:00" from "0000:3b:00.1": what the functions of one card share.
inline std::string pci_slot(const std::string& address) { return address.substr(0, address.rfind('.')); }

inline constexpr unsigned kNvidia = 0x10de;
inline constexpr unsigned kAmd = 0x1002;

struct PciFunction {
  enum class Type : std::uint8_t { bridge, gpu, network };

  std::string address;
  Type type = Type::bridge;
  /// The address of the bridge above it. Empty on a root bus.
  std::string parent;
  unsigned vendor = 0;
  unsigned device = 0;
  std::string driver;
  std::optional<unsigned> numa_node;
  /// Of a GPU's link. It lowers its speed when it is idle, so only the width says anything.
  unsigned lanes = 0;
  unsigned max_lanes = 0;
  /// Access Control Services send what passes this bridge up to the root complex. Only root can read that.
  std::optional<bool> has_acs_redirect;
  /// The IOMMU translates its addresses, where with `iommu=pt` it would pass them through.
  std::optional<bool> is_translated;
  /// Only root can read it.
  std::optional<unsigned> max_read_request_bytes;
};

/// What a function of that vendor and 16-bit class is. Nothing for others, such as a server's own graphics.
std::optional<PciFunction::Type> pci_type_of(unsigned vendor, unsigned pci_class);

/// Nearest first. nvidia-smi and NCCL call them PIX or PXB, PHB or NODE, and SYS.
enum class PciDistance : std::uint8_t { same_switch, same_numa_node, other_numa_node };

struct PciPath {
  PciDistance distance = PciDistance::other_numa_node;
  /// Within one switch or one tree of switches: the bridges that a packet crosses.
  std::vector<const PciFunction*> bridges;
};

struct PciTree {
  /// Null if the tree lacks it.
  [[nodiscard]] const PciFunction* find(std::string_view address) const;
  /// The nearest first.
  [[nodiscard]] std::vector<const PciFunction*> bridges_above(const PciFunction& function) const;
  [[nodiscard]] PciPath path(const PciFunction& one, const PciFunction& other) const;
  [[nodiscard]] std::vector<const PciFunction*> gpus() const;

  /// In the order of their addresses.
  std::vector<PciFunction> functions;
};

}  // namespace fabscope::model
