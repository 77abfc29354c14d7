#include "capture/source/packet_socket.h"

#include <linux/filter.h>
#include <linux/if_packet.h>
#include <sys/socket.h>

namespace fabscope::capture {

void stop_accepting(int socket) {
  sock_filter refuse{BPF_RET | BPF_K, 0, 0, 0};
  const sock_fprog program{1, &refuse};
  setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

void ignore_outgoing(int socket) {
  const int yes = 1;
  setsockopt(socket, SOL_PACKET, PACKET_IGNORE_OUTGOING, &yes, sizeof yes);
}

Result<PacketCounter> PacketCounter::beside(int socket, bool incoming_only) {
  // With protocol 0 it receives nothing until it is bound.
  Descriptor duplicate(::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
  if (duplicate && incoming_only) ignore_outgoing(duplicate.get());
  const int no_room = 0;
  sockaddr_ll address{};
  socklen_t size = sizeof address;
  if (!duplicate || setsockopt(duplicate.get(), SOL_SOCKET, SO_RCVBUF, &no_room, sizeof no_room) != 0 ||
      getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0 ||
      bind(duplicate.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return fail("cannot count the filtered packets: {}", errno_text());
  }
  return PacketCounter(std::move(duplicate));
}

std::uint64_t PacketCounter::read() {
  // Reading clears them, and the packets include the drops.
  tpacket_stats statistics{};
  socklen_t size = sizeof statistics;
  getsockopt(socket_.get(), SOL_PACKET, PACKET_STATISTICS, &statistics, &size);
  return total_ += statistics.tp_packets;
}

}  // namespace fabscope::capture
