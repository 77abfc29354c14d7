#include "collect/host/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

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

}  // namespace

model::NamedCounters link_statistics(const std::string& interface, bool with_frames) {
  ethtool_drvinfo driver{.cmd = ETHTOOL_GDRVINFO};
  if (!ask_driver(interface, &driver) || driver.n_stats == 0) return {};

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
  if (!ask_driver(interface, names.data()) || !ask_driver(interface, values.data())) return {};

  const std::size_t count =
      load<std::uint32_t>(word(names, offsetof(ethtool_gstrings, len)), std::endian::native);
  if (count > room ||
      count != load<std::uint32_t>(word(values, offsetof(ethtool_stats, n_stats)), std::endian::native))
    return {};
  model::NamedCounters counters;
  for (std::size_t index = 0; index < count; ++index) {
    const std::string_view name = padded_text(
        up_to(after(names, sizeof(ethtool_gstrings) + (index * ETH_GSTRING_LEN)), ETH_GSTRING_LEN));
    if (!is_about_the_link(name) || (!with_frames && model::role_of(name) == model::Role::received_frames))
      continue;
    counters.add(name,
                 load<std::uint64_t>(word(values, sizeof(ethtool_stats) + (index * sizeof(std::uint64_t))),
                                     std::endian::native));
  }
  return counters;
}

}  // namespace fabscope::host
