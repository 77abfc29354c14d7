#include "collect/host/module_eeprom.h"

#include <libmnl/libmnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>

#include "collect/host/netlink.h"

namespace fabscope::host {
namespace {

void put_command(nlmsghdr* request, std::uint8_t command) {
  *static_cast<genlmsghdr*>(mnl_nlmsg_put_extra_header(request, sizeof(genlmsghdr))) = {.cmd = command,
                                                                                        .version = 1};
}

tl::expected<std::uint16_t, std::errc> ethtool_family() {
  const NetlinkReply reply = ask_netlink(NETLINK_GENERIC, GENL_ID_CTRL, [](nlmsghdr* request) {
    put_command(request, CTRL_CMD_GETFAMILY);
    mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, ETHTOOL_GENL_NAME);
  });
  if (!reply && reply.error() != std::errc::no_such_file_or_directory) return tl::unexpected(reply.error());
  const Bytes id = reply ? netlink_value(*reply, CTRL_ATTR_FAMILY_ID) : Bytes();
  if (id.size() != sizeof(std::uint16_t)) return tl::unexpected(std::errc::operation_not_supported);
  return load<std::uint16_t>(id.data(), std::endian::native);
}

NetlinkReply ask_for_memory(std::uint16_t family, const std::string& interface, std::uint8_t device,
                            wire::MemoryRange range) {
  return ask_netlink(NETLINK_GENERIC, family, [&](nlmsghdr* request) {
    put_command(request, ETHTOOL_MSG_MODULE_EEPROM_GET);
    nlattr* header = mnl_attr_nest_start(request, ETHTOOL_A_MODULE_EEPROM_HEADER);
    mnl_attr_put_strz(request, ETHTOOL_A_HEADER_DEV_NAME, interface.c_str());
    mnl_attr_nest_end(request, header);
    mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_OFFSET, range.address);
    mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_LENGTH, range.size);
    mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_PAGE, range.page);
    mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, device);
  });
}

}  // namespace

tl::expected<modules::Module, std::errc> read_module_of(const std::string& interface, unsigned link_lanes) {
  const auto family = ethtool_family();
  if (!family) return tl::unexpected(family.error());
  std::errc error = std::errc::bad_message;
  const auto read = [&](std::uint8_t device, wire::MemoryRange range) {
    const NetlinkReply reply = ask_for_memory(*family, interface, device, range);
    if (!reply) error = reply.error();
    const Bytes data = reply ? netlink_value(*reply, ETHTOOL_A_MODULE_EEPROM_DATA) : Bytes();
    return std::vector(data.begin(), data.end());
  };
  if (auto module = modules::read_module(read, link_lanes)) return std::move(*module);
  return tl::unexpected(error);
}

}  // namespace fabscope::host
