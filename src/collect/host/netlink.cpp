#include "collect/host/netlink.h"

#include <libmnl/libmnl.h>

#include <cerrno>
#include <memory>

namespace fabscope::host {
namespace {

constexpr std::size_t kFamilyHeaderSize = 4;

tl::unexpected<std::errc> last_error() { return tl::unexpected(static_cast<std::errc>(errno)); }

int keep_attributes(const nlmsghdr* message, void* attributes) {
  const Bytes payload{static_cast<const std::uint8_t*>(mnl_nlmsg_get_payload(message)),
                      mnl_nlmsg_get_payload_len(message)};
  const Bytes rest = after(payload, kFamilyHeaderSize);
  static_cast<std::vector<std::uint8_t>*>(attributes)->assign(rest.begin(), rest.end());
  return MNL_CB_STOP;
}

}  // namespace

NetlinkReply ask_netlink(int bus, std::uint16_t type, const std::function<void(nlmsghdr*)>& fill) {
  constexpr std::size_t kMaxMessage = 32768;
  constexpr unsigned kSequence = 1;
  // The reply is there as soon as the request has been sent.
  const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket(
      mnl_socket_open2(bus, SOCK_CLOEXEC | SOCK_NONBLOCK), mnl_socket_close);
  if (!socket || mnl_socket_bind(socket.get(), 0, MNL_SOCKET_AUTOPID) < 0) return last_error();

  std::vector<std::uint8_t> buffer(kMaxMessage);
  nlmsghdr* request = mnl_nlmsg_put_header(buffer.data());
  request->nlmsg_type = type;
  request->nlmsg_flags = NLM_F_REQUEST;
  request->nlmsg_seq = kSequence;
  fill(request);
  if (mnl_socket_sendto(socket.get(), request, request->nlmsg_len) < 0) return last_error();

  const ssize_t size = mnl_socket_recvfrom(socket.get(), buffer.data(), buffer.size());
  std::vector<std::uint8_t> attributes;
  if (size < 0 || mnl_cb_run(buffer.data(), static_cast<std::size_t>(size), kSequence,
                             mnl_socket_get_portid(socket.get()), keep_attributes, &attributes) < 0)
    return last_error();
  return attributes;
}

std::vector<NetlinkAttribute> netlink_attributes(Bytes bytes) {
  std::vector<NetlinkAttribute> attributes;
  while (bytes.size() >= sizeof(nlattr)) {
    const auto* attribute = reinterpret_cast<const nlattr*>(bytes.data());
    if (!mnl_attr_ok(attribute, static_cast<int>(bytes.size()))) break;
    const std::size_t size = mnl_attr_get_payload_len(attribute);
    attributes.push_back({mnl_attr_get_type(attribute), bytes.subspan(sizeof(nlattr), size)});
    bytes = after(bytes, sizeof(nlattr) + ((size + 3) / 4 * 4));
  }
  return attributes;
}

Bytes netlink_value(Bytes bytes, std::uint16_t type) {
  for (const NetlinkAttribute& attribute : netlink_attributes(bytes)) {
    if (attribute.type == type) return attribute.value;
  }
  return {};
}

}  // namespace fabscope::host
