#include "verbs/stamped_queue.h"

#include <array>

namespace fabscope::verbs {

Time StampedQueue::Ticks::time_of(std::uint64_t reading) {
  // The counter wraps, and the two directions of a port may be stamped a little out of order.
  const std::uint64_t ahead = (reading - std::exchange(latest, reading)) & mask;
  elapsed += static_cast<std::int64_t>(ahead > mask / 2 ? ahead | ~mask : ahead);
  return origin + std::chrono::milliseconds(elapsed / kilohertz) +
         Duration(elapsed % kilohertz * 1'000'000 / kilohertz);
}

std::optional<StampedQueue::Ticks> StampedQueue::read_ticks(ibv_context* context) {
  ibv_device_attr_ex device{};
  ibv_values_ex values{.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
  if (ibv_query_device_ex(context, nullptr, &device) != 0 || device.completion_timestamp_mask == 0 ||
      device.hca_core_clock == 0 || ibv_query_rt_values_ex(context, &values) != 0) {
    return std::nullopt;
  }
  // The providers put the whole reading into `tv_nsec`.
  return Ticks{std::chrono::system_clock::now(), device.completion_timestamp_mask,
               static_cast<std::int64_t>(device.hca_core_clock),
               static_cast<std::uint64_t>(values.raw_clock.tv_nsec)};
}

Result<StampedQueue> StampedQueue::create(ibv_context* context, unsigned entries) {
  StampedQueue made;
  auto channel = own(ibv_create_comp_channel(context), "create a completion channel");
  if (!channel) return fail(channel.error());
  made.channel_ = std::move(*channel);

  if (const std::optional<Ticks> ticks = read_ticks(context)) {
    ibv_cq_init_attr_ex wanted{.cqe = entries,
                               .channel = made.channel_.get(),
                               .wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
                               .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
                               .flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED};
    made.ticks_ = *ticks;
    made.extended_ = ibv_create_cq_ex(context, &wanted);
    made.queue_.reset(ibv_cq_ex_to_cq(made.extended_));
  }
  if (made.has_adapter_clock()) return made;
  if (const Result<> plain = made.use_host_clock(entries); !plain) return fail(plain.error());
  return made;
}

Result<> StampedQueue::use_host_clock(unsigned entries) {
  extended_ = nullptr;
  queue_.reset();
  auto queue = own(ibv_create_cq(channel_->context, static_cast<int>(entries), nullptr, channel_.get(), 0),
                   "create a completion queue");
  if (!queue) return fail(queue.error());
  queue_ = std::move(*queue);
  return {};
}

int StampedQueue::poll_plain(std::span<Arrival, kBatch> into) const {
  std::array<ibv_wc, kBatch> completions;  // NOLINT(*-member-init): the call fills those that are read
  const int count = ibv_poll_cq(queue_.get(), kBatch, completions.data());
  if (count <= 0) return count;
  const Time now = std::chrono::system_clock::now();
  for (std::size_t index = 0; index < static_cast<std::size_t>(count); ++index)
    into[index] = {completions[index].wr_id, now, completions[index].byte_len, completions[index].status};
  return count;
}

int StampedQueue::poll(std::span<Arrival, kBatch> into) {
  if (extended_ == nullptr) return poll_plain(into);
  ibv_poll_cq_attr none{};
  int status = ibv_start_poll(extended_, &none);
  if (status != 0) return status == ENOENT ? 0 : -1;
  std::size_t count = 0;
  while (status == 0) {
    Arrival& arrival = into[count++];
    arrival.id = extended_->wr_id;
    arrival.status = extended_->status;
    if (arrival.status == IBV_WC_SUCCESS) [[likely]] {
      arrival.length = ibv_wc_read_byte_len(extended_);
      arrival.time = ticks_.time_of(ibv_wc_read_completion_ts(extended_));
    }
    status = count < kBatch ? ibv_next_poll(extended_) : ENOENT;
  }
  ibv_end_poll(extended_);
  return static_cast<int>(count);
}

Result<> StampedQueue::arm() const {
  return checked(ibv_req_notify_cq(queue_.get(), 0), "ask for a completion event");
}

void StampedQueue::take_event() const {
  ibv_cq* queue = nullptr;
  void* unused = nullptr;
  if (ibv_get_cq_event(channel_.get(), &queue, &unused) == 0) ibv_ack_cq_events(queue, 1);
}

}  // namespace fabscope::verbs
