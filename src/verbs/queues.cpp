#include "verbs/queues.h"

namespace fabscope::verbs {

Result<Owned<ibv_pd>> allocate_domain(ibv_context* context) {
  return own(ibv_alloc_pd(context), "allocate a protection domain");
}

Result<CompletionQueue> CompletionQueue::create(ibv_context* context, unsigned entries) {
  auto channel = own(ibv_create_comp_channel(context), "create a completion channel");
  if (!channel) return fail(channel.error());
  auto queue = own(ibv_create_cq(context, static_cast<int>(entries), nullptr, channel->get(), 0),
                   "create a completion queue");
  if (!queue) return fail(queue.error());
  return CompletionQueue(std::move(*channel), std::move(*queue));
}

Result<> CompletionQueue::arm() const {
  return checked(ibv_req_notify_cq(queue_.get(), 0), "ask for a completion event");
}

Result<bool> CompletionQueue::take_event() const {
  ibv_cq* queue = nullptr;
  void* unused = nullptr;
  if (ibv_get_cq_event(channel_.get(), &queue, &unused) != 0) {
    if (errno == EINTR) return false;
    return fail("cannot wait for a completion: {}", errno_text());
  }
  ibv_ack_cq_events(queue, 1);
  return true;
}

Result<Owned<ibv_qp>> create_queue_pair(ibv_pd* domain, ibv_qp_init_attr& wanted) {
  return own(ibv_create_qp(domain, &wanted), "create a queue pair");
}

Result<> change_state(ibv_qp* pair, ibv_qp_attr attributes, int mask) {
  const char* action = "change the state of a queue pair";
  if (attributes.qp_state == IBV_QPS_INIT) action = "bind a queue pair to its port (INIT)";
  if (attributes.qp_state == IBV_QPS_RTR) action = "make a queue pair ready to receive (RTR)";
  if (attributes.qp_state == IBV_QPS_RTS) action = "make a queue pair ready to send (RTS)";
  return checked(ibv_modify_qp(pair, &attributes, mask | IBV_QP_STATE), action);
}

}  // namespace fabscope::verbs
