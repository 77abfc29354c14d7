// One active InfiniBand port, whose SA answers with the file FAKE_SA_REPLY as the kernel hands over a reply
// of many segments: joined, and only to a buffer that holds it.
#include <infiniband/umad.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <utility>
#include <vector>

namespace {

constexpr std::uint16_t kManagerLid = 1;
std::vector<char> pending;
bool joins_segments = false;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, concurrency-mt-unsafe)
extern "C" {

umad_device_node* umad_get_ca_device_list() {
  static umad_device_node device{nullptr, "mlx5_0"};
  return &device;
}

int umad_get_ca(const char* /*name*/, umad_ca_t* adapter) {
  static std::uint16_t pkey = 0xffff;
  static umad_port_t port{.ca_name = "mlx5_0",
                          .portnum = 1,
                          .base_lid = 2,
                          .sm_lid = kManagerLid,
                          .state = 4,
                          .phys_state = 5,
                          .pkeys_size = 1,
                          .pkeys = &pkey,
                          .link_layer = "InfiniBand"};
  adapter->ports[1] = &port;
  return 0;
}

void umad_free_ca_device_list(umad_device_node* /*list*/) {}
int umad_release_ca(umad_ca_t* /*adapter*/) { return 0; }
int umad_open_port(const char* /*name*/, int /*port*/) { return 0; }
int umad_close_port(int /*port*/) { return 0; }

int umad_register(int /*port*/, int /*mad_class*/, int /*version*/, std::uint8_t rmpp_version,
                  long* /*methods*/) {
  joins_segments = rmpp_version == 1;
  return 0;
}

int umad_send(int /*port*/, int /*agent*/, void* umad, int /*length*/, int /*timeout*/, int /*retries*/) {
  std::ifstream file(std::getenv("FAKE_SA_REPLY"), std::ios::binary);
  pending.assign(std::istreambuf_iterator<char>(file), {});
  constexpr std::size_t kTransaction = 8;
  std::copy_n(static_cast<const char*>(umad_get_mad(umad)) + kTransaction, 8, &pending.at(kTransaction));
  if (!joins_segments) pending.resize(std::min<std::size_t>(pending.size(), 256));
  return 0;
}

int umad_recv(int /*port*/, void* umad, int* length, int /*timeout*/) {
  const int room = std::exchange(*length, static_cast<int>(pending.size()));
  errno = pending.empty() ? ETIMEDOUT : ENOSPC;
  if (pending.empty() || room < *length) return -errno;
  std::ranges::copy(std::exchange(pending, {}), static_cast<char*>(umad_get_mad(umad)));
  umad_set_addr(umad, kManagerLid, 1, 0, 0);
  return 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, concurrency-mt-unsafe)
