// Carries each request to the peer's process, and waits for its answer.
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <memory>
#include <utility>

#include "objects.h"

namespace fake {
namespace {

const std::string kFault = setting("FAULT");

constexpr std::size_t kRoutingHeader = 40;
constexpr std::size_t kLargestScatter = 64;

struct Answer {
  ibv_wc_status status;
  std::array<std::uint8_t, kLargestMessage> data;
};

sockaddr_un address_of(const Pair& pair, std::uint32_t number) {
  sockaddr_un address{AF_UNIX};
  ("fake-verbs-" + setting("FABRIC") + '-' + std::to_string(rail_of(pair.context)) + '-' +
   std::to_string(number))
      .copy(&address.sun_path[1], 100);
  return address;
}

bool is_reliable(const Pair& pair) { return pair.qp_type != IBV_QPT_UC && pair.qp_type != IBV_QPT_UD; }

bool fetches(ibv_wr_opcode opcode) { return opcode >= IBV_WR_RDMA_READ; }

bool is_send(ibv_wr_opcode opcode) { return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM; }

/// Faults if that is on a GPU.
void touch_by_processor(const ibv_sge& piece) {
  if (piece.length > 0) std::ignore = *reinterpret_cast<const volatile std::uint8_t*>(piece.addr) + 0;
}

/// Null unless the key allows that access to all of it. The lock is held here and in the next three.
std::uint8_t* memory_at(std::uint32_t key, std::uint64_t address, std::uint64_t size, unsigned access) {
  const auto found = world().regions.find(key);
  if (found == world().regions.end() || (found->second->access & access) != access) return nullptr;
  std::uint8_t* start = found->second->bytes;
  const std::uint64_t offset = address - reinterpret_cast<std::uintptr_t>(found->second->addr);
  return offset <= found->second->length && size <= found->second->length - offset ? start + offset : nullptr;
}

void complete(Queue& queue, const Queue::Entry& entry) {
  if (std::ssize(queue.entries) >= queue.cqe) std::abort();  // A real queue would be lost, too.
  queue.entries.push_back(entry);
  if (std::exchange(queue.armed, false)) eventfd_write(queue.channel->fd, 1);
}

/// Gives it the next receive.
void deliver(Inbox& inbox, const Packet::Header& header, const std::uint8_t* data, std::size_t headroom) {
  const Receive receive = inbox.receives.front();
  inbox.receives.pop_front();
  const ibv_send_wr& request = header.request;
  const bool write = !is_send(request.opcode);
  const std::size_t length = header.length + headroom;
  std::uint8_t* into =
      write ? memory_at(request.wr.rdma.rkey, request.wr.rdma.remote_addr, length, 0)
            : memory_at(receive.piece.lkey, receive.piece.addr, length, IBV_ACCESS_LOCAL_WRITE);
  const bool fits = length == 0 || (into != nullptr && (write || length <= receive.piece.length));
  if (fits && header.length > 0) std::memcpy(into + headroom, data, header.length);
  ibv_wc completion{.wr_id = receive.id,
                    .status = fits ? IBV_WC_SUCCESS : IBV_WC_LOC_LEN_ERR,
                    .opcode = write ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
                    .byte_len = static_cast<std::uint32_t>(length)};
  if (request.opcode != IBV_WR_SEND) completion.imm_data = request.imm_data;
  complete(*inbox.queue, {completion});
}

bool is_addressed_to(const Pair& pair, const Packet::Header& header) {
  const ibv_ah_attr& path = header.path;
  const bool has_gid = std::ranges::any_of(gid_table(), [&](const ibv_gid_entry& entry) {
    return entry.gid_type == header.gid_type && std::ranges::equal(entry.gid.raw, path.grh.dgid.raw);
  });
  if (!setting("ROCE").empty()) return has_gid;
  const auto has_lid = [&](unsigned port) { return path.dlid >> kLmc == lid_of(port) >> kLmc; };
  return (has_lid(pair.attributes.port_num) ||
          (pair.has_alternate && has_lid(pair.attributes.alt_port_num))) &&
         (has_gid || path.is_global == 0);
}

ibv_wc_status access_memory(const Pair& pair, const Packet& packet, Answer& answer) {
  const ibv_send_wr& request = packet.header.request;
  const std::uint32_t length = packet.header.length;
  const bool atomic = request.opcode > IBV_WR_RDMA_READ;
  const unsigned access = atomic                    ? IBV_ACCESS_REMOTE_ATOMIC
                          : fetches(request.opcode) ? IBV_ACCESS_REMOTE_READ
                                                    : IBV_ACCESS_REMOTE_WRITE;
  std::uint8_t* memory =
      atomic ? memory_at(request.wr.atomic.rkey, request.wr.atomic.remote_addr, length, access)
             : memory_at(request.wr.rdma.rkey, request.wr.rdma.remote_addr, length, access);
  if (memory == nullptr || (pair.attributes.qp_access_flags & access) == 0) return IBV_WC_REM_ACCESS_ERR;
  if (fetches(request.opcode)) std::memcpy(answer.data.data(), memory, length);
  // In order of address, as adapters write.
  volatile std::uint8_t* const into = memory;
  for (std::size_t at = 0; request.opcode == IBV_WR_RDMA_WRITE && at < length; ++at)
    into[at] = packet.data[at];
  if (!atomic) return IBV_WC_SUCCESS;
  auto& value = *reinterpret_cast<std::uint64_t*>(memory);
  if (request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
    value += request.wr.atomic.compare_add;
  } else if (value == request.wr.atomic.compare_add) {
    value = request.wr.atomic.swap;
  }
  return IBV_WC_SUCCESS;
}

ibv_wc_status respond(Pair& pair, const Packet& packet, Answer& answer) {
  const std::scoped_lock lock(world().mutex);
  const Packet::Header& header = packet.header;
  const ibv_send_wr& request = header.request;
  const bool datagram = pair.qp_type == IBV_QPT_UD;
  if (pair.state < IBV_QPS_RTR || pair.qp_type == IBV_QPT_XRC_SEND || !is_addressed_to(pair, header))
    return IBV_WC_RETRY_EXC_ERR;
  if (datagram && request.wr.ud.remote_qkey != pair.attributes.qkey) return IBV_WC_RETRY_EXC_ERR;
  if (is_reliable(pair) && header.psn != pair.attributes.rq_psn) return IBV_WC_RETRY_EXC_ERR;
  if (!datagram && header.mtu != pair.attributes.path_mtu) return IBV_WC_REM_INV_REQ_ERR;
  if (!is_send(request.opcode)) {
    const ibv_wc_status status = access_memory(pair, packet, answer);
    if (status != IBV_WC_SUCCESS || request.opcode != IBV_WR_RDMA_WRITE_WITH_IMM) return status;
  }
  Inbox* inbox = &pair.inbox;
  if (pair.qp_type == IBV_QPT_XRC_RECV) {
    const auto found = world().shared_queues.find(request.qp_type.xrc.remote_srqn);
    if (found == world().shared_queues.end()) return IBV_WC_REM_INV_REQ_ERR;
    inbox = &found->second->inbox;
  }
  if (!inbox->receives.empty()) {
    if (pair.scatters && is_send(request.opcode) && header.length <= kLargestScatter)
      touch_by_processor(inbox->receives.front().piece);
    deliver(*inbox, header, packet.data.data(), datagram ? kRoutingHeader : 0);
  } else if (is_reliable(pair)) {
    inbox->held.emplace_back(header, std::vector(packet.data.begin(), packet.data.begin() + header.length));
  }
  return IBV_WC_SUCCESS;
}

void answer_requests(Pair& pair) {
  const auto packet = std::make_unique<Packet>();
  const auto answer = std::make_unique<Answer>();
  for (;;) {
    sockaddr_un sender{};
    socklen_t size = sizeof sender;
    auto* address = reinterpret_cast<sockaddr*>(&sender);
    if (recvfrom(pair.listener, packet.get(), sizeof(Packet), 0, address, &size) <= 0) return;
    answer->status = respond(pair, *packet, *answer);
    const std::size_t length = fetches(packet->header.request.opcode) ? packet->header.length : 0;
    sendto(pair.listener, answer.get(), offsetof(Answer, data) + length, 0, address, size);
  }
}

ibv_wc_status call(const Pair& pair, std::uint32_t number, const Packet& packet, Answer& answer) {
  const sockaddr_un peer = address_of(pair, number);
  const std::size_t size =
      offsetof(Packet, data) + (fetches(packet.header.request.opcode) ? 0 : packet.header.length);
  const bool answered =
      TEMP_FAILURE_RETRY(
          sendto(pair.caller, &packet, size, 0, reinterpret_cast<const sockaddr*>(&peer), sizeof peer)) > 0 &&
      TEMP_FAILURE_RETRY(recv(pair.caller, &answer, sizeof answer, 0)) > 0;
  return answered ? answer.status : IBV_WC_RETRY_EXC_ERR;
}

/// False if the message is lost.
bool suffer(Pair& pair, Packet& packet) {
  const bool tenth = pair.posted % 10 == 0;
  const bool late = pair.posted > 20;
  if (kFault == "corrupt" && tenth) packet.data[packet.header.length / 2] ^= 1;
  if (kFault == "key" && late) ++packet.header.request.wr.rdma.rkey;
  if (kFault == "repeat" && late) packet.header.request.wr.atomic.compare_add *= 2;
  if (kFault == "cut" && late && packet.header.path.port_num == 1) {
    pair.migrated = pair.has_alternate && pair.attributes.alt_port_num != 1;
    packet.header.path = pair.attributes.alt_ah_attr;
    return pair.migrated;
  }
  return kFault != "drop" || !tenth;
}

ibv_wc_status carry(Pair& pair, const ibv_send_wr& request) {
  thread_local Packet packet;
  thread_local Answer answer;
  const bool datagram = pair.qp_type == IBV_QPT_UD;
  const ibv_sge piece = request.num_sge > 0 ? *request.sg_list : ibv_sge{};
  const ibv_ah_attr path = datagram ? static_cast<Handle*>(request.wr.ud.ah)->path : pair.attributes.ah_attr;
  packet.header = {request,
                   path,
                   piece.length,
                   pair.attributes.sq_psn,
                   gid_table().at(path.grh.sgid_index).gid_type,
                   pair.attributes.path_mtu};
  if (piece.length > kLargestMessage) return IBV_WC_LOC_LEN_ERR;
  std::unique_lock lock(world().mutex);
  std::uint8_t* memory =
      memory_at(piece.lkey, piece.addr, piece.length, fetches(request.opcode) ? IBV_ACCESS_LOCAL_WRITE : 0);
  lock.unlock();
  if (memory == nullptr && piece.length > 0) return IBV_WC_LOC_PROT_ERR;
  if ((request.send_flags & IBV_SEND_INLINE) != 0 ||
      (pair.scatters && fetches(request.opcode) && piece.length <= kLargestScatter))
    touch_by_processor(piece);
  if (pair.is_slow) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  if (!fetches(request.opcode)) std::copy_n(memory, piece.length, packet.data.begin());
  const ibv_wc_status status =
      suffer(pair, packet)
          ? call(pair, datagram ? request.wr.ud.remote_qpn : pair.attributes.dest_qp_num, packet, answer)
          : IBV_WC_RETRY_EXC_ERR;
  if (status == IBV_WC_SUCCESS && fetches(request.opcode))
    std::copy_n(answer.data.begin(), piece.length, memory);
  return is_reliable(pair) ? status : IBV_WC_SUCCESS;
}

int post_send(ibv_qp* base, ibv_send_wr* request, ibv_send_wr** /*refused*/) {
  if (kFault == "negated") return -EINVAL;
  Pair& pair = *static_cast<Pair*>(base);
  for (; request != nullptr; request = request->next) {
    const bool inlined = (request->send_flags & IBV_SEND_INLINE) != 0 && request->num_sge > 0;
    if (pair.state < IBV_QPS_RTS || (inlined && request->sg_list->length > pair.capacity.max_inline_data))
      return EINVAL;
    if (pair.posted - pair.retired >= pair.capacity.max_send_wr) return ENOMEM;
    ++pair.posted;
    const ibv_wc_status status = pair.state == IBV_QPS_ERR ? IBV_WC_WR_FLUSH_ERR : carry(pair, *request);
    const std::scoped_lock lock(world().mutex);
    if (status != IBV_WC_SUCCESS) pair.state = IBV_QPS_ERR;
    if (status != IBV_WC_SUCCESS || (request->send_flags & IBV_SEND_SIGNALED) != 0)
      complete(*static_cast<Queue*>(pair.send_cq),
               {{.wr_id = request->wr_id, .status = status, .qp_num = pair.qp_num}, &pair, pair.posted});
  }
  return 0;
}

int post_to(Inbox& inbox, const ibv_recv_wr* request) {
  const std::scoped_lock lock(world().mutex);
  for (; request != nullptr; request = request->next) {
    if (inbox.receives.size() >= inbox.depth) return ENOMEM;
    inbox.receives.push_back({request->wr_id, request->num_sge > 0 ? *request->sg_list : ibv_sge{}});
    if (inbox.held.empty()) continue;
    deliver(inbox, inbox.held.front().first, inbox.held.front().second.data(), 0);
    inbox.held.pop_front();
  }
  return 0;
}

int poll_queue(ibv_cq* base, int room, ibv_wc* into) {
  auto& entries = static_cast<Queue*>(base)->entries;
  std::unique_lock lock(world().mutex);
  int count = 0;
  for (; count < room && !entries.empty(); entries.pop_front()) {
    into[count++] = entries.front().completion;
    if (entries.front().pair != nullptr) entries.front().pair->retired = entries.front().posted;
  }
  lock.unlock();
  if (count == 0) std::this_thread::yield();  // to the thread that plays the adapter
  return count;
}

}  // namespace

void plug_in(Pair& pair) {
  pair.listener = socket(AF_UNIX, SOCK_DGRAM, 0);
  for (pair.qp_num = 0x100;; ++pair.qp_num) {
    const sockaddr_un address = address_of(pair, pair.qp_num);
    if (bind(pair.listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) break;
  }
  pair.caller = socket(AF_UNIX, SOCK_DGRAM, 0);
  const sockaddr unnamed{AF_UNIX};
  const timeval patience{10, 0};
  if (bind(pair.caller, &unnamed, sizeof unnamed.sa_family) != 0) std::abort();
  setsockopt(pair.caller, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  // Signals are for the program's own threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  pair.adapter = std::thread(answer_requests, std::ref(pair));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void unplug(Pair& pair) {
  shutdown(pair.listener, SHUT_RD);
  pair.adapter.join();
  close(pair.listener);
  close(pair.caller);
}

void install_transport(ibv_context_ops& operations) {
  operations.post_send = post_send;
  operations.poll_cq = poll_queue;
  operations.post_recv = [](ibv_qp* pair, ibv_recv_wr* request, ibv_recv_wr**) {
    return pair->state < IBV_QPS_INIT ? EINVAL : post_to(static_cast<Pair*>(pair)->inbox, request);
  };
  operations.post_srq_recv = [](ibv_srq* queue, ibv_recv_wr* request, ibv_recv_wr**) {
    return post_to(static_cast<SharedQueue*>(queue)->inbox, request);
  };
  operations.req_notify_cq = [](ibv_cq* queue, int) {
    const std::scoped_lock lock(world().mutex);
    static_cast<Queue*>(queue)->armed = true;
    return 0;
  };
}

}  // namespace fake
