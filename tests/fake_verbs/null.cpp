// A provider that does as little as it can, so that what is left to count is the program's own work.
#include <cstdlib>
#include <new>

#include "objects.h"

namespace fake {
namespace {

[[gnu::tls_model("initial-exec")]] thread_local std::uint64_t allocations = 0;
bool floods = false;

int swallow_sends(ibv_qp* base, ibv_send_wr* request, ibv_send_wr** /*refused*/) {
  Pair& pair = *static_cast<Pair*>(base);
  Queue& queue = *static_cast<Queue*>(pair.send_cq);
  if (pair.posts++ == 0) pair.first_allocation = allocations;
  pair.last_allocation = allocations;
  for (; request != nullptr; request = request->next) {
    ++pair.posted;
    ++queue.echoes;
    pair.inlined += (request->send_flags & IBV_SEND_INLINE) != 0 ? 1U : 0U;
    if ((request->send_flags & IBV_SEND_SIGNALED) == 0) continue;
    ++pair.signalled;
    queue.ids[queue.tail++ % queue.ids.size()] = request->wr_id;
  }
  return 0;
}

int swallow_receives(ibv_qp* pair, ibv_recv_wr* request, ibv_recv_wr** /*refused*/) {
  Queue& queue = *static_cast<Queue*>(pair->recv_cq);
  queue.receive_id = request->wr_id;
  for (; request != nullptr; request = request->next) ++queue.receives;
  return 0;
}

int complete_at_once(ibv_cq* base, int room, ibv_wc* into) {
  Queue& queue = *static_cast<Queue*>(base);
  int count = 0;
  const auto give = [&](std::uint64_t id) {
    into[count].wr_id = id;
    into[count++].status = IBV_WC_SUCCESS;
  };
  for (; count < room && queue.receives > 0 && (floods || queue.echoes > 0); --queue.receives, --queue.echoes)
    give(queue.receive_id);
  while (count < room && queue.head != queue.tail) give(queue.ids[queue.head++ % queue.ids.size()]);
  return count;
}

}  // namespace

void install_null(ibv_context_ops& operations) {
  floods = setting("NULL") == "flood";
  operations.post_send = swallow_sends;
  operations.post_recv = swallow_receives;
  operations.poll_cq = complete_at_once;
  operations.req_notify_cq = [](ibv_cq*, int) { return 0; };
}

}  // namespace fake

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++fake::allocations;
  return std::malloc(size);
}

void* operator new(std::size_t size) {
  void* memory = operator new(size, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }

[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
