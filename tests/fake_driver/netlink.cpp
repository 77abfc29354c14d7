// Preloaded, it answers for a driver that has DCB and modules, which no virtual interface does. In the
// current folder, INTERFACE.dcb has the attributes of a DCB reply, and INTERFACE.module a module's memory,
// page after page. Without such a file the kernel answers.
#include <dlfcn.h>
#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>

#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <utility>

namespace {

thread_local std::string waiting_reply;

std::string content_of(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

int note_attribute(const nlattr* attribute, void* attributes) {
  (*static_cast<std::map<int, const nlattr*>*>(attributes))[mnl_attr_get_type(attribute)] = attribute;
  return MNL_CB_OK;
}

/// Empty if the kernel is to answer.
std::string reply_to(const nlmsghdr* request) {
  std::map<int, const nlattr*> asked;
  mnl_attr_parse(request, sizeof(genlmsghdr), note_attribute, &asked);
  std::string buffer(8192, '\0');
  nlmsghdr* reply = mnl_nlmsg_put_header(buffer.data());
  reply->nlmsg_type = request->nlmsg_type;
  reply->nlmsg_seq = request->nlmsg_seq;
  mnl_nlmsg_put_extra_header(reply, sizeof(genlmsghdr));
  if (request->nlmsg_type == RTM_GETDCB) {
    const std::string settings =
        content_of(mnl_attr_get_str(asked.at(DCB_ATTR_IFNAME)) + std::string(".dcb"));
    if (settings.empty()) return {};
    mnl_attr_put(reply, DCB_ATTR_IEEE, settings.size(), settings.data());
  } else if (static_cast<const genlmsghdr*>(mnl_nlmsg_get_payload(request))->cmd ==
             ETHTOOL_MSG_MODULE_EEPROM_GET) {
    std::map<int, const nlattr*> header;
    mnl_attr_parse_nested(asked.at(ETHTOOL_A_MODULE_EEPROM_HEADER), note_attribute, &header);
    const std::string memory =
        content_of(mnl_attr_get_str(header.at(ETHTOOL_A_HEADER_DEV_NAME)) + std::string(".module"));
    if (memory.empty()) return {};
    const std::string part = memory.substr((128U * mnl_attr_get_u8(asked.at(ETHTOOL_A_MODULE_EEPROM_PAGE))) +
                                               mnl_attr_get_u32(asked.at(ETHTOOL_A_MODULE_EEPROM_OFFSET)),
                                           mnl_attr_get_u32(asked.at(ETHTOOL_A_MODULE_EEPROM_LENGTH)));
    mnl_attr_put(reply, ETHTOOL_A_MODULE_EEPROM_DATA, part.size(), part.data());
  } else {
    return {};
  }
  return buffer.substr(0, reply->nlmsg_len);
}

}  // namespace

ssize_t mnl_socket_sendto(const mnl_socket* nl, const void* req, size_t siz) {
  waiting_reply = reply_to(static_cast<const nlmsghdr*>(req));
  if (!waiting_reply.empty()) return static_cast<ssize_t>(siz);
  return reinterpret_cast<decltype(&mnl_socket_sendto)>(dlsym(RTLD_NEXT, "mnl_socket_sendto"))(nl, req, siz);
}

ssize_t mnl_socket_recvfrom(const mnl_socket* nl, void* buf, size_t siz) {
  if (waiting_reply.empty())
    return reinterpret_cast<decltype(&mnl_socket_recvfrom)>(dlsym(RTLD_NEXT, "mnl_socket_recvfrom"))(nl, buf,
                                                                                                     siz);
  return static_cast<ssize_t>(std::exchange(waiting_reply, {}).copy(static_cast<char*>(buf), siz));
}
