// One active InfiniBand port, whose SA answers with the file FAKE_SA_REPLY as the kernel hands over a reply
// of many segments: joined, and only to a buffer that holds it. FAKE_SA_PLANES makes it a port of
// several planes, with a second device for subnet management.
#include <endian.h>
#include <infiniband/umad.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <utility>
#include <vector>

namespace {

constexpr std::uint16_t kManagerLid = 1;
std::vector<char> pending;
bool joins_segments = false;
int plane_descriptor = -1;

bool has_planes() { return std::getenv("FAKE_SA_PLANES") != nullptr; }  // NOLINT(concurrency-mt-unsafe)

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, concurrency-mt-unsafe)
extern "C" {

umad_device_node* umad_get_ca_device_list() {
  static umad_device_node device{nullptr, "mlx5_0"};
  static umad_device_node planes{&device, "smi0"};
  return has_planes() ? &planes : &device;
}

int umad_get_ca(const char* name, umad_ca_t* adapter) {
  static std::uint16_t pkey = 0xffff;
  static umad_port_t port{.ca_name = "mlx5_0",
                          .portnum = 1,
                          .base_lid = 2,
                          .sm_lid = kManagerLid,
                          .state = 4,
                          .phys_state = 5,
                          .port_guid = 7,
                          .pkeys_size = 1,
                          .pkeys = &pkey,
                          .link_layer = "InfiniBand"};
  std::ranges::fill(port.ca_name, '\0');
  std::string_view(name).copy(port.ca_name, sizeof port.ca_name - 1);
  port.capmask = htobe32(has_planes() && std::string_view(name) == "mlx5_0" ? 0x400 : 0);
  adapter->ports[1] = &port;
  return 0;
}

void umad_free_ca_device_list(umad_device_node* /*list*/) {}
int umad_release_ca(umad_ca_t* /*adapter*/) { return 0; }
int umad_close_port(int /*port*/) { return 0; }

int umad_open_port(const char* name, int /*port*/) {
  const int descriptor = eventfd(0, EFD_NONBLOCK);
  if (std::string_view(name) == "smi0") plane_descriptor = descriptor;
  return descriptor;
}

int umad_register(int port, int mad_class, int /*version*/, std::uint8_t rmpp_version, long* /*methods*/) {
  errno = EINVAL;
  if (has_planes() && (mad_class == 0x81) != (port == plane_descriptor)) return -errno;
  joins_segments = rmpp_version == 1;
  return 0;
}

int umad_send(int port, int /*agent*/, void* umad, int /*length*/, int /*timeout*/, int /*retries*/) {
  std::ifstream file(std::getenv("FAKE_SA_REPLY"), std::ios::binary);
  pending.assign(std::istreambuf_iterator<char>(file), {});
  constexpr std::size_t kTransaction = 8;
  std::copy_n(static_cast<const char*>(umad_get_mad(umad)) + kTransaction, 8, &pending.at(kTransaction));
  if (!joins_segments) pending.resize(std::min<std::size_t>(pending.size(), 256));
  return eventfd_write(port, 1);
}

int umad_recv(int port, void* umad, int* length, int /*timeout*/) {
  const int room = std::exchange(*length, static_cast<int>(pending.size()));
  errno = pending.empty() ? ETIMEDOUT : ENOSPC;
  if (pending.empty() || room < *length) return -errno;
  eventfd_t sent = 0;
  if (eventfd_read(port, &sent) != 0) return -errno;
  std::ranges::copy(std::exchange(pending, {}), static_cast<char*>(umad_get_mad(umad)));
  umad_set_addr(umad, kManagerLid, 1, 0, 0);
  return 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, concurrency-mt-unsafe)
