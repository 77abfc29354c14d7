#include "host/sysfs.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <future>
#include <thread>

#include "base/parse.h"
#include "base/text.h"
#include "host/attributes.h"
#include "host/ethtool.h"

namespace fabscope::host {
namespace {

namespace fs = std::filesystem;
using evidence::HostAdapter;
using evidence::HostPort;
using evidence::LinkLayer;

constexpr std::string_view kDeviceClass = "/sys/class/infiniband";
constexpr Duration kPatience = 4s;

/// Empty if it cannot be read.
std::string attribute(const fs::path& file) {
  // A saved tree may hold anything, a pipe included.
  const int descriptor = ::open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return {};
  std::array<char, 256> text{};
  const ssize_t size = ::read(descriptor, text.data(), text.size());
  ::close(descriptor);
  return size <= 0 ? "" : std::string(trimmed({text.data(), static_cast<std::size_t>(size)}));
}

/// Shortest first, so that mlx5_2 comes before mlx5_10.
std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error))
    names.push_back(entry->path().filename());
  std::ranges::sort(names, {},
                    [](const std::string& name) { return std::pair(name.size(), std::string_view(name)); });
  return names;
}

bool is_folder(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

std::string link_target(const fs::path& link) {
  std::error_code error;
  return fs::read_symlink(link, error).filename();
}

std::optional<unsigned> small_number(std::string_view text) {
  const auto number = parse_count(text, 0, UINT32_MAX);
  return number ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
}

class AdapterReader {
 public:
  AdapterReader(fs::path folder, bool live) : folder_(std::move(folder)), live_(live) {}

  [[nodiscard]] HostAdapter adapter() const {
    HostAdapter adapter{.name = folder_.filename(),
                        .description = attribute(folder_ / "node_desc"),
                        .model = attribute(folder_ / "hca_type"),
                        .board = attribute(folder_ / "board_id"),
                        .driver = driver(),
                        .guid = Guid::parse(attribute(folder_ / "node_guid")).value_or(Guid{}),
                        .pcie = pcie()};
    for (const std::string& name : names_in(folder_ / "ports")) {
      if (const auto number = small_number(name)) adapter.ports.push_back(port(*number));
    }
    return adapter;
  }

  [[nodiscard]] HostPort port(unsigned number) const {
    const fs::path folder = folder_ / "ports" / std::to_string(number);
    HostPort port{.number = number,
                  .state = state_name(attribute(folder / "state")),
                  .physical_state = state_name(attribute(folder / "phys_state")),
                  .lid = {small_number(attribute(folder / "lid")).value_or(0)}};
    std::tie(port.rate, port.bits_per_second) = port_rate(attribute(folder / "rate"));
    if (evidence::is_omni_path_device(folder_.filename().string(), driver()))
      port.link_layer = LinkLayer::omni_path;
    if (attribute(folder / "link_layer") == "Ethernet") port.link_layer = LinkLayer::ethernet;

    port.gids = gids(folder);
    for (const char* set : {"counters", "hw_counters"}) {
      for (const std::string& name : names_in(folder / set)) {
        if (name != "lifespan") add_counter(port, name, folder / set / name);
      }
    }
    // Older vendor drivers keep their 64-bit counters apart.
    for (const std::string& name : names_in(folder / "counters_ext")) {
      if (name.ends_with("_64"))
        add_counter(port, name.substr(0, name.size() - 3), folder / "counters_ext" / name);
    }
    if (port.link_layer == LinkLayer::ethernet) add_interface(port);
    return port;
  }

 private:
  [[nodiscard]] std::string driver() const { return link_target(folder_ / "device" / "driver"); }

  [[nodiscard]] std::optional<evidence::PcieLink> pcie() const {
    const fs::path device = folder_ / "device";
    const evidence::PcieLink link{link_target(device),
                                  small_number(attribute(device / "current_link_width")).value_or(0),
                                  small_number(attribute(device / "max_link_width")).value_or(0),
                                  leading_number(attribute(device / "current_link_speed")).value_or(0),
                                  leading_number(attribute(device / "max_link_speed")).value_or(0)};
    // A virtual function has no link of its own, and reports a width of 0, 63 or 255.
    constexpr unsigned kWidest = 32;
    if (link.lanes == 0 || link.lanes > kWidest || link.most_lanes > kWidest) return std::nullopt;
    return link;
  }

  static std::optional<std::vector<evidence::GidEntry>> gids(const fs::path& port) {
    if (!is_folder(port / "gids")) return std::nullopt;
    std::vector<evidence::GidEntry> entries;
    // The kernel fills the lowest free entry of up to 1,024, so a long gap is the end.
    constexpr unsigned kLongestGap = 32;
    for (unsigned index = 0, end = kLongestGap; index < end; ++index) {
      const std::string name = std::to_string(index);
      const auto address = gid_in_use(attribute(port / "gids" / name));
      if (!address) continue;
      entries.push_back({index, *address, attribute(port / "gid_attrs" / "types" / name),
                         attribute(port / "gid_attrs" / "ndevs" / name)});
      end = index + 1 + kLongestGap;
    }
    return entries;
  }

  static void add_counter(HostPort& port, const std::string& name, const fs::path& file) {
    const auto value = whole_number(attribute(file));
    if (value) port.counters[name] = *value;
    if (!value) port.unreadable_counters.push_back(name);
  }

  void add_interface(HostPort& port) const {
    if (port.gids && !port.gids->empty()) port.interface = port.gids->front().interface;
    if (port.interface.empty()) port.interface = attribute(folder_ / "parent");
    if (const auto own = names_in(folder_ / "device" / "net"); port.interface.empty() && own.size() == 1)
      port.interface = own.front();
    if (port.interface.empty() || port.interface.find('/') != std::string::npos) return;

    const fs::path net = folder_.parent_path().parent_path() / "net" / port.interface;
    if (!is_folder(net)) return;
    port.interface_mtu = small_number(attribute(net / "mtu"));
    for (const fs::path& file : {net / "carrier_down_count", net / "statistics" / "rx_crc_errors"}) {
      if (const auto value = whole_number(attribute(file))) port.counters[file.filename()] = *value;
    }
    if (live_) port.counters.merge(link_statistics(port.interface));
  }

  fs::path folder_;
  bool live_;
};

/// Each counter of a real adapter is a firmware command, so the adapters are read side by side.
evidence::Host read_class(const fs::path& folder, bool live, std::vector<evidence::Problem>& problems) {
  constexpr std::size_t kMostAdapters = 1024;
  evidence::Host host{.source = folder, .at = std::chrono::system_clock::now()};
  std::vector<std::pair<std::string, std::future<HostAdapter>>> readings;
  for (const std::string& name : names_in(folder)) {
    if (!is_folder(folder / name / "ports")) continue;
    if (readings.size() == kMostAdapters) {
      problems.push_back({host.source, "only the first 1,024 adapters were read"});
      break;
    }
    std::packaged_task<HostAdapter()> task(
        [reader = AdapterReader(folder / name, live)] { return reader.adapter(); });
    readings.emplace_back(name, task.get_future());
    std::thread(std::move(task)).detach();
  }
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (auto& [name, reading] : readings) {
    if (reading.wait_until(deadline) != std::future_status::ready) {
      problems.push_back({name, "its driver did not answer in " + readable(kPatience)});
      continue;
    }
    host.adapters.push_back(reading.get());
  }
  return host;
}

}  // namespace

evidence::Host read_this_machine(std::vector<evidence::Problem>& problems) {
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets the environment
  const bool under_slurm = std::getenv("SLURMD_NODENAME") != nullptr;

  evidence::Host host = read_class(kDeviceClass, true, problems);
  host.name = attribute("/proc/sys/kernel/hostname");
  host.boot_id = attribute("/proc/sys/kernel/random/boot_id");
  host.locked_memory = {limit.rlim_cur == RLIM_INFINITY ? std::nullopt : std::optional(limit.rlim_cur),
                        ::geteuid() != 0 || under_slurm};
  return host;
}

evidence::Host read_saved_tree(const std::string& folder, std::vector<evidence::Problem>& problems) {
  if (!is_folder(folder)) {
    problems.push_back({folder, "is not a folder"});
    return {.source = folder};
  }
  for (const char* below : {"sys/class/infiniband", "class/infiniband", "infiniband"}) {
    if (is_folder(fs::path(folder) / below)) return read_class(fs::path(folder) / below, false, problems);
  }
  return read_class(folder, false, problems);
}

evidence::NamedCounters read_port_counters(const std::string& device, unsigned port) {
  return AdapterReader(fs::path(kDeviceClass) / device, true).port(port).counters;
}

}  // namespace fabscope::host
