// What one run of a host's tool printed, and what is known of where and when it ran.
#pragma once

#include "model/host.h"
#include "model/problem.h"

namespace fabscope::importers::host_tools {

/// What a tool says of one adapter. It may know it by its RDMA name, its PCI address or an interface, or not
/// at all. A port whose number it does not know has the number 0.
struct Sighting {
  model::HostAdapter adapter;
  std::string interface;
  /// Of `interface`, if known.
  unsigned port = 0;
  /// Where the tool gives no node GUID: what it probably is, by an address of the port.
  std::vector<Guid> likely_guids;
  /// What to call it if nothing else names it.
  std::string fallback_name;
  /// The same for all sightings of one adapter, once `identify_adapters` has run.
  std::size_t identity = 0;
};

struct Timestamp {
  Time time;
  /// Without a zone, it can be compared only with others of the same host.
  bool has_zone = false;
};

/// What a tool's output is good for.
enum class Scope : std::uint8_t {
  /// It names the host's RDMA devices, and gives their ports' states.
  devices,
  /// It adds to what is known of a port or a card.
  detail,
  /// It only tells which names mean the same adapter.
  names,
};

struct Report {
  /// The file.
  std::string source;
  std::string_view tool;
  Scope scope = Scope::detail;
  /// From a prompt, a command line or pdsh's prefix. Empty if unknown.
  std::string host;
  /// Sets apart the hosts of one file that have no names, as the task numbers of `srun -l` do.
  std::string label;
  std::optional<Timestamp> at;
  std::optional<Duration> uptime;
  /// Its date, its file's name or the order in which the user named the files says when it was made.
  bool has_place_in_time = false;
  bool is_in_sosreport = false;
  /// It is cut short, or the tool was asked about only some of the adapters.
  bool is_partial = false;
  /// The tool was given an address on the fabric, and not one of the host's devices.
  bool is_remote = false;
  std::vector<Sighting> sightings;
  /// Of lspci.
  model::PciTree pci;
  /// The adapters that the user asked about. Empty for all.
  std::vector<DeviceChoice> chosen;
};

inline constexpr std::size_t kMaxAdapters = 1024;
inline constexpr unsigned kMaxPortNumber = 255;

/// Sorts reports by host, and makes one `Host` of each.
std::vector<model::Host> hosts_of(std::vector<Report> reports, std::vector<model::Problem>& problems);

/// `reports` are of one host, the oldest first. The caller gives it its source.
model::Host merge_reports(std::vector<Report> reports, std::optional<std::string> name,
                          std::vector<model::Problem>& problems);

}  // namespace fabscope::importers::host_tools
