#include "bench/rdma/work_queues.h"

#include <sched.h>

namespace fabscope::bench {
namespace {

/// Longer than a round trip on any healthy fabric, and short enough not to starve a software adapter.
constexpr Duration kSpin = 50us;
constexpr Duration kBetweenOrders = 500us;

ibv_send_wr model_send(const Job& job, const Endpoint& end, unsigned flags) {
  constexpr std::array kOpcodes{IBV_WR_SEND,      IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_WRITE,
                                IBV_WR_RDMA_READ, IBV_WR_ATOMIC_CMP_AND_SWP,  IBV_WR_ATOMIC_FETCH_AND_ADD};
  const Test& test = job.plan.test();
  ibv_send_wr request{.opcode = kOpcodes.at(static_cast<std::size_t>(test.operation)), .send_flags = flags};
  if (test.transport == Transport::ud) {
    request.wr.ud = {end.destination.get(), end.peer.qp, wire::qperf::kQueueKey};
  } else if (test.is_atomic()) {
    request.wr.atomic = {.remote_addr = end.peer.address, .rkey = end.peer.key};
  } else {
    request.wr.rdma = {end.peer.address, end.peer.key};
  }
  if (test.transport == Transport::xrc) request.qp_type.xrc.remote_srqn = end.peer.srq;
  return request;
}

struct StatusMeaning {
  ibv_wc_status status;
  std::string_view meaning, advice;
};

constexpr std::array<StatusMeaning, 11> kStatusMeanings{{
    {IBV_WC_RETRY_EXC_ERR, "the peer acknowledged nothing, however often it was sent",
     "Check that the two ports can reach each other, that every switch between them carries this MTU and "
     "traffic "
     "class, and that nothing blocks UDP port 4791 on RoCE. If a latency test passes, suspect the MTU."},
    {IBV_WC_RNR_RETRY_EXC_ERR, "the peer never had a buffer ready",
     "Check that the peer's process is running and has a processor to itself."},
    {IBV_WC_REM_INV_REQ_ERR, "the peer refused the request as malformed or unsupported",
     "Check that both ends use the same MTU and message size, and that the peer allows this many reads."},
    {IBV_WC_REM_ACCESS_ERR, "the peer refused access to its memory",
     "Check that the peer is still running the test; then look in its kernel log for IOMMU faults."},
    {IBV_WC_REM_OP_ERR, "the peer's adapter could not carry out the request",
     "Look in the peer's kernel log."},
    {IBV_WC_LOC_LEN_ERR, "a message was larger than its buffer or than the port allows",
     "Check that both ends use the same message size, and for UD that it fits the MTU."},
    {IBV_WC_LOC_PROT_ERR, "this adapter could not reach the registered memory",
     "Look in the kernel log for IOMMU faults."},
    {IBV_WC_LOC_QP_OP_ERR, "this adapter refused the request",
     "Look in the kernel log, and try a smaller --depth."},
    {IBV_WC_BAD_RESP_ERR, "the peer's answer did not fit the request",
     "Check that both ends use the same MTU."},
    {IBV_WC_WR_FLUSH_ERR, "the queue pair had already failed or been disconnected",
     "Look for an error at the peer, and for a link that went down."},
    {IBV_WC_FATAL_ERR, "the adapter failed", "Look in the kernel log."},
}};

}  // namespace

WorkQueues::WorkQueues(const Job& job, const Endpoint& end)
    : end_(end),
      waiting_(job.side().waiting),
      send_flags_(end.can_inline ? unsigned{IBV_SEND_INLINE} : 0U),
      sends_(model_send(job, end, send_flags_),
             job.plan.test().is_one_sided()
                 ? ibv_sge{end.sink.address(), job.size, end.sink.local_key()}
                 : ibv_sge{end.source.address(), job.size, end.source.local_key()}),
      receives_({.wr_id = kReceive}, {end.sink.address(), end.geometry.slot_size, end.sink.local_key()}) {
  while (end.geometry.receives && receives_posted_ < end.geometry.receive_depth)
    post_receives(std::min<std::size_t>(kLargestBatch, end.geometry.receive_depth - receives_posted_));
}

void WorkQueues::post_receives(std::size_t count) {
  const std::span<ibv_recv_wr> chain = receives_.last(count);
  if (const Geometry& geometry = end_.geometry; geometry.slots > 1) {
    for (std::uint64_t index = receives_posted_; const ibv_recv_wr& request : chain)
      request.sg_list->addr = end_.sink.address() + (index++ % geometry.slots * geometry.slot_size);
  }
  receives_posted_ += count;
  ibv_recv_wr* refused = nullptr;
  const int status = end_.xrc_queue ? ibv_post_srq_recv(end_.xrc_queue.get(), chain.data(), &refused)
                                    : ibv_post_recv(end_.sender.get(), chain.data(), &refused);
  if (status != 0) failed_to("post a receive", status);
}

std::span<const ibv_wc> WorkQueues::wait_longer() {
  if (waiting_ != Waiting::events) {
    const Instant enough = Clock::now() + (waiting_ == Waiting::poll ? kBetweenOrders : kSpin);
    for (unsigned polls = 1; polls % 64 != 0 || Clock::now() < enough; ++polls) {
      if (const auto found = poll(); !found.empty()) return found;
    }
  }
  if (waiting_ == Waiting::poll) {
    sched_yield();
    return {};
  }
  if (!armed_) {
    if (auto armed = end_.completions.arm(); !armed) give_up("running the test", armed.error().message);
    armed_ = true;
    // One that came before the request gives no event.
    if (const auto found = poll(); !found.empty()) return found;
  }
  armed_ = !need(end_.completions.take_event(), "running the test");
  return poll();
}

void WorkQueues::failed_to(std::string_view action, int status) {
  give_up("running the test", verbs::checked(status, action).error().message);
}

void WorkQueues::explain(const ibv_wc& completion) const {
  const auto* known = std::ranges::find(kStatusMeanings, completion.status, &StatusMeaning::status);
  const bool explained = known != kStatusMeanings.end();
  give_up(
      completion.wr_id == kReceive ? "receiving" : "sending",
      fmt::format("completion status {} ({}) from queue pair {:#08x} to {:#08x}{}{}",
                  static_cast<int>(completion.status), ibv_wc_status_str(completion.status),
                  completion.qp_num, end_.peer.qp, explained ? ": " : "", explained ? known->meaning : ""),
      explained ? std::string(known->advice)
                : fmt::format("Look in the kernel log; the vendor's code is {:#x}.", completion.vendor_err));
}

}  // namespace fabscope::bench
