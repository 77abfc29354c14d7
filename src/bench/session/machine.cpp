#include "bench/session/machine.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include <fstream>
#include <memory>
#include <set>
#include <sstream>
#include <utility>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "bench/session/abort.h"

namespace fabscope::bench {
namespace {

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

/// The text after the colon, for each line that starts with `key`.
std::vector<std::string> values_of(std::string_view cpuinfo, std::string_view key) {
  std::vector<std::string> values;
  std::istringstream lines{std::string(cpuinfo)};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key))
      values.emplace_back(trimmed(std::string_view(line).substr(line.find(':') + 1)));
  }
  return values;
}

std::string without_boilerplate(std::string model) {
  for (const std::string_view noise : {"(r)", "(tm)", "cpu ", "processor "}) {
    for (std::size_t at = 0; (at = lower_case(model).find(noise)) != std::string::npos;)
      model.erase(at, noise.size());
  }
  const auto both_spaces = [](char left, char right) { return left == ' ' && right == ' '; };
  model.erase(std::unique(model.begin(), model.end(), both_spaces), model.end());
  return model;
}

std::optional<std::uint64_t> speed_of(const std::string& interface) {
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ethtool_cmd settings{.cmd = ETHTOOL_GSET};
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&settings);
  if (ioctl(socket.get(), SIOCETHTOOL, &request) != 0) return std::nullopt;
  const std::uint64_t megabits = ethtool_cmd_speed(&settings);
  if (megabits == 0 || megabits == UINT32_MAX) return std::nullopt;
  return megabits * 1'000'000;
}

}  // namespace

model::TestEnd identify_host() {
  return {.host = system_names().nodename,
          .version = FABSCOPE_VERSION,
          .processors = static_cast<std::uint32_t>(sysconf(_SC_NPROCESSORS_ONLN))};
}

std::string describe_processors(std::string_view cpuinfo) {
  const std::vector<std::string> models = values_of(cpuinfo, "model name");
  const std::vector<std::string> speeds = values_of(cpuinfo, "cpu MHz");
  if (models.empty()) return "";
  const std::string count = models.size() == 1 ? "" : fmt::format("{} Cores: ", models.size());
  if (std::set(models.begin(), models.end()).size() > 1) return count + "Mixed CPUs";
  const std::string text = count + without_boilerplate(models.front());
  const auto megahertz = speeds.empty() || text.ends_with("Hz") ? std::nullopt : real_number(speeds.front());
  if (!megahertz) return text;
  return *megahertz < 1000 ? fmt::format("{} {:.0f}MHz", text, *megahertz)
                           : fmt::format("{} {:.1f}GHz", text, *megahertz / 1000);
}

wire::qperf::Configuration describe_host() {
  const utsname names = system_names();
  const wire::qperf::Version version;
  std::ostringstream cpuinfo;
  cpuinfo << std::ifstream("/proc/cpuinfo").rdbuf();
  return {names.nodename, describe_processors(cpuinfo.str()),
          fmt::format("{} {}", names.sysname, names.release),
          fmt::format("{}.{}.{}", version.major, version.minor, version.patch)};
}

model::CpuTimes read_cpu_times() {
  model::CpuTimes times{.real = Clock::now().time_since_epoch()};
  const Duration tick = Duration(1s) / sysconf(_SC_CLK_TCK);
  std::ifstream file("/proc/stat");
  std::string label;
  file >> label;
  for (const auto kind : std::span(kCpuClasses).subspan(1)) {
    std::uint64_t ticks = 0;
    file >> ticks;
    // The sum over many processors can pass three centuries. It wraps, and differences still hold.
    times.*kind = Duration(ticks * static_cast<std::uint64_t>(tick.count()));
  }
  return times;
}

model::CpuTimes operator-(const model::CpuTimes& end, const model::CpuTimes& start) {
  model::CpuTimes spent;
  for (const auto kind : kCpuClasses) {
    const auto change =
        static_cast<std::uint64_t>((end.*kind).count()) - static_cast<std::uint64_t>((start.*kind).count());
    // The kernel's count of waiting for I/O can go back.
    spent.*kind = std::max(Duration(change), Duration::zero());
  }
  return spent;
}

Interface interface_with(const HostBytes& address) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(first, freeifaddrs);
  Interface found;
  for (const OwnAddress& own : own_addresses()) {
    if (own.address.host() == address) found.name = own.interface.substr(0, own.interface.find(':'));
  }
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_PACKET ||
        found.name != entry->ifa_name)
      continue;
    // An IPoIB address is a queue pair and a GID, 20 bytes that run past the end of sockaddr_ll.
    const auto* link = reinterpret_cast<const sockaddr_ll*>(entry->ifa_addr);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(link) + offsetof(sockaddr_ll, sll_addr);
    if (link->sll_hatype == ARPHRD_INFINIBAND && link->sll_halen == 20)
      found.port_guid = load<std::uint64_t>(bytes + 12, std::endian::big);
    found.bits_per_second = speed_of(found.name);
  }
  return found;
}

CpuPinning::CpuPinning(const cpu_set_t& processors) {
  cpu_set_t allowed{};
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
      sched_setaffinity(0, sizeof processors, &processors) == 0)
    before_ = allowed;
}

CpuPinning::CpuPinning(std::optional<std::uint32_t> cpu) {
  if (!cpu) return;
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  before_ = allowed;
  CPU_ZERO(&allowed);
  CPU_SET(*cpu, &allowed);
  if (sched_setaffinity(0, sizeof allowed, &allowed) != 0)
    give_up("choosing a processor",
            fmt::format("cannot set processor affinity (cpu {}): {}", *cpu, errno_text()));
}

CpuPinning::~CpuPinning() {
  if (before_) sched_setaffinity(0, sizeof *before_, &*before_);
}

}  // namespace fabscope::bench
