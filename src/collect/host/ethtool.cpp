#include "collect/host/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <bitset>
#include <cstddef>

#include "model/counters/catalogue.h"

namespace fabscope::host {
namespace {

bool ask_driver(const std::string& interface, void* command) {
  const int socket = ::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (socket < 0) return false;
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = static_cast<char*>(command);
  const bool answered = ::ioctl(socket, SIOCETHTOOL, &request) == 0;
  ::close(socket);
  return answered;
}

/// A driver also has hundreds of counters for its queues, which say nothing of the link.
bool is_about_the_link(std::string_view name) {
  using enum model::Role;
  const model::Role role = model::likely_role_of(name);
  return (model::role_of(name) != none && role != no_receive_buffer) || shows_link_faults(role) ||
         role == corrected_errors || role == paused_time || role == pause_frames;
}

/// Visits each name and value that `ethtool -S` lists.
void for_each_statistic(const std::string& interface, const auto& visit) {
  ethtool_drvinfo driver{.cmd = ETHTOOL_GDRVINFO};
  if (!ask_driver(interface, &driver) || driver.n_stats == 0) return;

  // The kernel writes as many as the driver has at that moment, and a change of queues can add to them.
  const std::size_t room = (std::size_t{driver.n_stats} * 4) + 4096;
  std::vector<std::uint8_t> names(sizeof(ethtool_gstrings) + (room * ETH_GSTRING_LEN));
  std::vector<std::uint8_t> values(sizeof(ethtool_stats) + (room * sizeof(std::uint64_t)));
  const auto word = [](std::vector<std::uint8_t>& buffer, std::size_t offset) { return &buffer[offset]; };
  put_bytes<std::uint32_t>(word(names, offsetof(ethtool_gstrings, cmd)), ETHTOOL_GSTRINGS,
                           std::endian::native);
  put_bytes<std::uint32_t>(word(names, offsetof(ethtool_gstrings, string_set)), ETH_SS_STATS,
                           std::endian::native);
  put_bytes<std::uint32_t>(word(values, offsetof(ethtool_stats, cmd)), ETHTOOL_GSTATS, std::endian::native);
  if (!ask_driver(interface, names.data()) || !ask_driver(interface, values.data())) return;

  const std::size_t count =
      load<std::uint32_t>(word(names, offsetof(ethtool_gstrings, len)), std::endian::native);
  if (count > room ||
      count != load<std::uint32_t>(word(values, offsetof(ethtool_stats, n_stats)), std::endian::native))
    return;
  for (std::size_t index = 0; index < count; ++index) {
    const std::string_view name = padded_text(
        up_to(after(names, sizeof(ethtool_gstrings) + (index * ETH_GSTRING_LEN)), ETH_GSTRING_LEN));
    visit(name, load<std::uint64_t>(word(values, sizeof(ethtool_stats) + (index * sizeof(std::uint64_t))),
                                    std::endian::native));
  }
}

}  // namespace

model::NamedCounters link_statistics(const std::string& interface, bool with_frames) {
  model::NamedCounters counters;
  for_each_statistic(interface, [&](std::string_view name, std::uint64_t value) {
    if (is_about_the_link(name) && (with_frames || model::role_of(name) != model::Role::received_frames))
      counters.add(name, value);
  });
  return counters;
}

std::optional<unsigned> priority_of_sent_packets(std::string_view statistic) {
  constexpr std::string_view kEnd = "_packets";
  // mlx5's and mlx4's. bnxt_en's "tx_packets_priN" count a queue, which priorities share.
  for (const std::string_view start : {"tx_prio", "tx_prio_"}) {
    if (statistic.size() != start.size() + 1 + kEnd.size() || !statistic.starts_with(start) ||
        !statistic.ends_with(kEnd))
      continue;
    const auto priority = static_cast<unsigned>(statistic[start.size()] - '0');
    if (priority < model::kPriorities) return priority;
  }
  return std::nullopt;
}

std::vector<std::uint64_t> sent_packets_by_priority(const std::string& interface) {
  std::vector<std::uint64_t> packets(model::kPriorities);
  std::bitset<model::kPriorities> counted;
  for_each_statistic(interface, [&](std::string_view name, std::uint64_t value) {
    if (const auto priority = priority_of_sent_packets(name)) {
      packets[*priority] = value;
      counted.set(*priority);
    }
  });
  if (!counted.all()) packets.clear();
  return packets;
}

std::string driver_of_interface(const std::string& interface) {
  ethtool_drvinfo driver{.cmd = ETHTOOL_GDRVINFO};
  if (!ask_driver(interface, &driver)) return {};
  return std::string(padded_text(as_bytes({driver.driver, sizeof driver.driver})));
}

std::optional<std::uint32_t> active_fec_bits(const std::string& interface) {
  ethtool_fecparam fec{.cmd = ETHTOOL_GFECPARAM};
  return ask_driver(interface, &fec) ? std::optional(fec.active_fec) : std::nullopt;
}

model::FecMode::Code fec_code_of(std::uint32_t bits, std::optional<std::uint64_t> bits_per_second,
                                 unsigned lanes) {
  using Code = model::FecMode::Code;
  constexpr std::uint64_t kSlowestPam4Lane = 50'000'000'000;
  if (bits == ETHTOOL_FEC_OFF) return Code::none;
  if (bits == ETHTOOL_FEC_BASER) return Code::fire_code;
  if (bits == ETHTOOL_FEC_LLRS) return Code::low_latency;
  if (bits != ETHTOOL_FEC_RS || !bits_per_second) return Code::unknown;
  if (*bits_per_second < kSlowestPam4Lane) return Code::rs_528;
  if (*bits_per_second >= 4 * kSlowestPam4Lane) return Code::rs_544;
  if (lanes == 0) return Code::unknown;
  return *bits_per_second / lanes < kSlowestPam4Lane ? Code::rs_528 : Code::rs_544;
}

}  // namespace fabscope::host
