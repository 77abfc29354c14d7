// Preloaded, it answers ethtool's ioctl as mlx5 does, for each INTERFACE that has a file INTERFACE.dcb in the
// current folder. The link uses Reed-Solomon FEC, and each priority has sent as many packets as its number.
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>
#include <cstring>
#include <string>

namespace {

constexpr unsigned kStatistics = 8;

void answer(void* command) {
  const __u32 type = *static_cast<__u32*>(command);
  if (type == ETHTOOL_GDRVINFO) {
    *static_cast<ethtool_drvinfo*>(command) = {
        .cmd = type, .driver = {'m', 'l', 'x', '5', '_', 'c', 'o', 'r', 'e'}, .n_stats = kStatistics};
  } else if (type == ETHTOOL_GFECPARAM) {
    static_cast<ethtool_fecparam*>(command)->active_fec = ETHTOOL_FEC_RS;
  } else if (type == ETHTOOL_GSTRINGS) {
    auto* names = static_cast<ethtool_gstrings*>(command);
    for (names->len = 0; names->len < kStatistics; ++names->len) {
      const std::string name = "tx_prio" + std::to_string(names->len) + "_packets";
      std::memcpy(&names->data[std::size_t{names->len} * ETH_GSTRING_LEN], name.c_str(), name.size() + 1);
    }
  } else if (type == ETHTOOL_GSTATS) {
    auto* values = static_cast<ethtool_stats*>(command);
    for (values->n_stats = 0; values->n_stats < kStatistics; ++values->n_stats)
      values->data[values->n_stats] = values->n_stats;
  }
}

}  // namespace

extern "C" int ioctl(int descriptor, unsigned long request, ...) {
  va_list arguments;
  va_start(arguments, request);
  auto* interface = va_arg(arguments, ifreq*);
  va_end(arguments);
  if (request != SIOCETHTOOL || ::access((interface->ifr_name + std::string(".dcb")).c_str(), F_OK) != 0)
    return static_cast<int>(::syscall(SYS_ioctl, descriptor, request, interface));
  answer(interface->ifr_data);
  return 0;
}
