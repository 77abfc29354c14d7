// Sends a number of RoCEv2 frames on an interface at a steady rate, and prints the seconds that it took.
#include <fmt/core.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>

#include <thread>

#include "base/text/parse.h"
#include "support/frames.h"

namespace fabscope {
namespace {

/// A rate of zero is as fast as it can.
Result<> send_frames(const char* interface, std::uint64_t count, std::uint64_t rate, std::uint32_t payload) {
  constexpr std::size_t kBatch = 64;
  const int line = socket(AF_PACKET, SOCK_RAW, 0);
  const sockaddr_ll address{.sll_family = AF_PACKET,
                            .sll_ifindex = static_cast<int>(if_nametoindex(interface))};
  if (line < 0 || bind(line, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return fail("{}: {}", interface, errno_text());

  test::Buffer frame = test::frame_of({.opcode = test::op::kWriteMiddle, .size = payload});
  iovec piece{frame.data(), frame.size()};
  std::vector<mmsghdr> messages(kBatch, {.msg_hdr = {.msg_iov = &piece, .msg_iovlen = 1}});
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t sent = 0; sent < count;) {
    if (rate > 0) std::this_thread::sleep_until(start + Duration(sent * 1'000'000'000 / rate));
    const int more =
        sendmmsg(line, messages.data(), static_cast<unsigned>(std::min(kBatch, count - sent)), 0);
    if (more < 0) return fail("{}: {}", interface, errno_text());
    sent += static_cast<unsigned>(more);
  }
  fmt::print("{}\n", in_seconds(std::chrono::steady_clock::now() - start));
  return {};
}

}  // namespace
}  // namespace fabscope

int main(int argc, char** argv) try {
  const auto number = [&](int index) { return fabscope::whole_number(argv[index]).value_or(0); };
  const auto sent =
      argc == 5 ? fabscope::send_frames(argv[1], number(2), number(3), static_cast<std::uint32_t>(number(4)))
                : fabscope::fail("usage: send_frames INTERFACE COUNT RATE PAYLOAD");
  if (!sent) fmt::print(stderr, "{}\n", sent.error().message);
  return sent ? 0 : 1;
} catch (...) {
  return 1;
}
