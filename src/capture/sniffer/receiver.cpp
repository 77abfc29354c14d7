#include "capture/sniffer/receiver.h"

#include <poll.h>

#include "verbs/queues.h"

namespace fabscope::capture {

Receiver::Receiver(const Shape& shape, verbs::Owned<ibv_pd> domain, verbs::Region memory,
                   verbs::StampedQueue queue)
    : shape_(shape), domain_(std::move(domain)), memory_(std::move(memory)), queue_(std::move(queue)) {
  for (std::size_t index = 0; index < kBatch; ++index) {
    pieces_[index] = {0, shape_.buffer_size, memory_.local_key()};
    requests_[index] = {0, index + 1 < kBatch ? &requests_[index + 1] : nullptr, &pieces_[index], 1};
  }
}

Result<std::unique_ptr<Receiver>> Receiver::create(const verbs::Device& device, const Shape& shape) {
  auto domain = verbs::allocate_domain(device.context());
  if (!domain) return fail(domain.error());
  auto queue = verbs::StampedQueue::create(device.context(), shape.buffers);
  if (!queue) return fail(queue.error());
  auto memory = verbs::Region::allocate(domain->get(), std::size_t{shape.buffers} * shape.buffer_size,
                                        IBV_ACCESS_LOCAL_WRITE);
  if (!memory)
    return fail("{}, have the capability CAP_IPC_LOCK, or ask for a smaller buffer", memory.error().message);
  auto receiver =
      std::make_unique<Receiver>(shape, std::move(*domain), std::move(*memory), std::move(*queue));
  if (const Result<> connected = receiver->connect(); !connected) return fail(connected.error());
  return receiver;
}

Result<> Receiver::connect() {
  ibv_qp_init_attr wanted{
      .send_cq = queue_.get(),
      .recv_cq = queue_.get(),
      .cap = {.max_send_wr = 1, .max_recv_wr = shape_.buffers, .max_send_sge = 1, .max_recv_sge = 1},
      .qp_type = shape_.ethernet ? IBV_QPT_RAW_PACKET : IBV_QPT_UD};
  auto pair = verbs::create_queue_pair(domain_.get(), wanted);
  // An mlx5 adapter that stamps only in real time refuses a queue pair whose queue asks for ticks.
  if (!pair && errno == EOPNOTSUPP && has_adapter_clock()) {
    if (Result<> plain = queue_.use_host_clock(shape_.buffers); !plain) return plain;
    wanted.send_cq = wanted.recv_cq = queue_.get();
    pair = verbs::create_queue_pair(domain_.get(), wanted);
  }
  if (!pair && errno == EPERM) return fail("capturing needs the capability CAP_NET_RAW; run it with sudo");
  if (!pair) return fail(pair.error());
  pair_ = std::move(*pair);

  constexpr std::uint32_t kIbdumpQkey = 0x12345;
  Result<> done = verbs::change_state(
      pair_.get(), {.qp_state = IBV_QPS_INIT, .qkey = kIbdumpQkey, .port_num = shape_.port},
      IBV_QP_PORT | (shape_.ethernet ? 0 : IBV_QP_PKEY_INDEX | IBV_QP_QKEY));
  for (std::uint32_t buffer = 0; done && buffer < shape_.buffers; ++buffer) {
    const Arrival unused{.id = buffer};
    done = give_back({&unused, 1});
  }
  return done ? verbs::change_state(pair_.get(), {.qp_state = IBV_QPS_RTR}, 0) : done;
}

Result<std::span<const Receiver::Arrival>> Receiver::poll() {
  const int count = queue_.poll(arrivals_);
  if (count < 0) return fail("the completion queue has failed");
  return std::span(arrivals_).first(static_cast<std::size_t>(count));
}

Result<> Receiver::give_back(std::span<const Arrival> arrivals) {
  // The chain is linked once and for all, so a short batch takes its tail.
  const std::size_t first = kBatch - arrivals.size();
  for (std::size_t index = 0; index < arrivals.size(); ++index) {
    requests_[first + index].wr_id = arrivals[index].id;
    pieces_[first + index].addr = memory_.address() + (arrivals[index].id * shape_.buffer_size);
  }
  ibv_recv_wr* refused = nullptr;
  return verbs::checked(ibv_post_recv(pair_.get(), &requests_[first], &refused), "post a receive buffer");
}

Result<> Receiver::read_device_event() const {
  ibv_async_event event{};
  if (ibv_get_async_event(pair_->context, &event) != 0) return fail("the device is gone");
  const ibv_event_type type = event.event_type;
  ibv_ack_async_event(&event);
  if (type == IBV_EVENT_DEVICE_FATAL || type == IBV_EVENT_QP_FATAL || type == IBV_EVENT_CQ_ERR)
    return fail("the adapter reports: {}", ibv_event_type_str(type));
  return {};
}

Result<bool> Receiver::sleep(std::chrono::milliseconds limit) {
  const auto awake = [](const Result<>& result) {
    return result ? Result<bool>(true) : fail(result.error());
  };
  if (!std::exchange(armed_, true)) return awake(queue_.arm());
  std::array<pollfd, 2> events{{{queue_.descriptor(), POLLIN, 0}, {pair_->context->async_fd, POLLIN, 0}}};
  if (::poll(events.data(), events.size(), static_cast<int>(limit.count())) <= 0) return false;
  if (events[1].revents != 0) return awake(read_device_event());
  queue_.take_event();
  armed_ = false;
  return true;
}

}  // namespace fabscope::capture
