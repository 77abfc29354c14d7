// libibverbs for one receiving queue pair, with the rules of order that real adapters have.
//
//   mlx4_0  InfiniBand, a sniffer flow                    mlx5_0  InfiniBand, firmware
//   mlx4_1  InfiniBand, a sniffer flow, no time stamps    mlx5_1  Ethernet, a sniffer flow
#include <infiniband/verbs.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <utility>
#include <vector>

#include "adapter.h"

#undef ibv_reg_mr

namespace fake_adapter {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::uint32_t kQueuePair = 0x1a2b;
constexpr std::uint64_t kTickMask = (std::uint64_t{1} << 48) - 1;
/// The counter wraps among the first packets.
constexpr std::uint64_t kFirstTick = kTickMask - 5000;
constexpr std::uint64_t kKilohertz = 500'000;
constexpr std::size_t kMaxBuffers = 1 << 15;

struct Frame {
  std::uint64_t nanoseconds = 0;
  std::vector<char> bytes;
};

struct Posted {
  std::uint64_t id = 0;
  char* memory = nullptr;
  std::uint32_t size = 0;
};

struct Provider {
  [[nodiscard]] bool is(std::string_view name) const { return name == verbs.context.device->name; }

  verbs_context verbs{};
  ibv_pd domain{};
  ibv_mr region{};
  ibv_comp_channel channel{};
  ibv_cq_ex queue{};
  ibv_qp pair{};
  ibv_flow flow{};
  bool has_region = false;
  bool has_pair = false;
  bool has_flow = false;
  bool had_flow = false;
  bool polling = false;
  unsigned unacknowledged_events = 0;

  std::vector<Frame> frames;
  std::vector<Posted> posted;  ///< a ring
  std::uint64_t posts = 0;
  std::uint64_t completions = 0;
  std::uint64_t packets = 0;
  Clock::time_point first_arrival;
  bool copies = true;
  const Frame* current = nullptr;
} provider;

bool is_attached() {
  return provider.has_flow || hardware().sniffer_queue_pair != std::array<std::uint32_t, 2>{};
}

void read_traffic() {
  std::ifstream file(path_of("traffic"), std::ios::binary);
  file.ignore(24);
  for (std::array<std::uint32_t, 4> header{};
       file.read(reinterpret_cast<char*>(header.data()), sizeof header);) {
    Frame& frame = provider.frames.emplace_back((header[0] * 1'000'000'000ULL) + header[1],
                                                std::vector<char>(header[2]));
    file.read(frame.bytes.data(), header[2]);
  }
  provider.packets = setting("FAKE_ADAPTER_PACKETS", provider.frames.size());
  provider.copies = setting("FAKE_ADAPTER_NULL", 0) == 0;
}

/// What has arrived stays in the queue when the flow is gone.
bool has_begun() { return (provider.had_flow || is_attached()) && Clock::now() >= provider.first_arrival; }

/// Completes the next receive, if there is a packet and a buffer for it.
bool advance() {
  if (provider.completions == provider.packets || provider.completions == provider.posts) return false;
  const Posted& buffer = provider.posted[provider.completions % kMaxBuffers];
  provider.current = &provider.frames[provider.completions % provider.frames.size()];
  const std::vector<char>& bytes = provider.current->bytes;
  const bool fits = bytes.size() <= buffer.size;
  if (fits && (provider.copies || provider.completions < kMaxBuffers))
    std::copy(bytes.begin(), bytes.end(), buffer.memory);
  provider.queue.wr_id = buffer.id;
  provider.queue.status = fits ? IBV_WC_SUCCESS : IBV_WC_LOC_LEN_ERR;
  ++provider.completions;
  return true;
}

int post_receives(ibv_qp* pair, ibv_recv_wr* request, ibv_recv_wr** /*refused*/) {
  require(pair->state != IBV_QPS_RESET, "buffers are posted from INIT on");
  const auto start = reinterpret_cast<std::uintptr_t>(provider.region.addr);
  for (; request != nullptr; request = request->next) {
    const ibv_sge& piece = *request->sg_list;
    if (piece.lkey != provider.region.lkey || piece.addr < start || piece.addr % 4096 != 0 ||
        piece.addr + piece.length > start + provider.region.length ||
        provider.posts - provider.completions >= static_cast<unsigned>(provider.queue.cqe)) {
      require(false, "a buffer is whole pages of registered memory, and has room in the queue");
    }
    provider.posted[provider.posts++ % kMaxBuffers] = {
        request->wr_id, static_cast<char*>(provider.region.addr) + (piece.addr - start), piece.length};
  }
  return 0;
}

int poll_plain(ibv_cq* /*queue*/, int most, ibv_wc* into) {
  int count = 0;
  for (const bool begun = has_begun(); begun && count < most && advance(); ++count) {
    into[count] = {.wr_id = provider.queue.wr_id,
                   .status = provider.queue.status,
                   .byte_len = static_cast<std::uint32_t>(provider.current->bytes.size())};
  }
  return count;
}

/// The channel is a timer, which fires when the traffic begins.
int request_event(ibv_cq* /*queue*/, int /*solicited*/) {
  if (provider.completions == provider.packets) {
    if (has_fault("fatal_event")) eventfd_write(provider.verbs.context.async_fd, 1);
    return 0;
  }
  const auto due = std::chrono::nanoseconds(provider.first_arrival.time_since_epoch()).count();
  const itimerspec when{{}, {due / 1'000'000'000, due % 1'000'000'000}};
  return timerfd_settime(provider.channel.fd, TFD_TIMER_ABSTIME, &when, nullptr);
}

ibv_cq_ex* create_extended_queue(ibv_context* context, ibv_cq_init_attr_ex* wanted) {
  require((wanted->wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK) == 0, "stamps are in ticks");
  errno = EOPNOTSUPP;
  if (provider.is("mlx4_1")) return nullptr;
  ibv_cq_ex& queue = provider.queue;
  if (ibv_create_cq(context, static_cast<int>(wanted->cqe), nullptr, wanted->channel, 0) == nullptr)
    return nullptr;
  queue.start_poll = [](ibv_cq_ex*, ibv_poll_cq_attr*) {
    require(!provider.polling, "a poll is ended before the next starts");
    provider.polling = has_begun() && advance();
    return provider.polling ? 0 : ENOENT;
  };
  queue.next_poll = [](ibv_cq_ex*) { return advance() ? 0 : ENOENT; };
  queue.end_poll = [](ibv_cq_ex*) {
    require(std::exchange(provider.polling, false), "only a started poll is ended");
  };
  queue.read_byte_len = [](ibv_cq_ex*) { return static_cast<std::uint32_t>(provider.current->bytes.size()); };
  queue.read_completion_ts = [](ibv_cq_ex*) {
    const std::uint64_t elapsed = provider.current->nanoseconds - provider.frames.front().nanoseconds;
    return (kFirstTick + (elapsed * kKilohertz / 1'000'000)) & kTickMask;
  };
  return &queue;
}

void fill_extended_operations(verbs_context& verbs) {
  verbs.create_cq_ex = create_extended_queue;
  verbs.query_port = [](ibv_context*, std::uint8_t, ibv_port_attr* port, std::size_t) {
    *port = {.state = IBV_PORT_ACTIVE, .active_mtu = IBV_MTU_1024, .lid = 4, .lmc = 1};
    port->link_layer = provider.is("mlx5_1") ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
    return 0;
  };
  verbs.query_device_ex = [](ibv_context*, const ibv_query_device_ex_input*, ibv_device_attr_ex* device,
                             std::size_t) {
    device->completion_timestamp_mask = provider.is("mlx4_1") ? 0 : kTickMask;
    device->hca_core_clock = kKilohertz;
    return 0;
  };
  verbs.query_rt_values = [](ibv_context*, ibv_values_ex* values) {
    values->raw_clock = {0, kFirstTick};
    return 0;
  };
  verbs.ibv_create_flow = [](ibv_qp* pair, ibv_flow_attr* wanted) {
    require(pair->state == IBV_QPS_RTR && provider.posts > 0, "a flow goes to a queue pair that is ready");
    require(wanted->type == IBV_FLOW_ATTR_SNIFFER && wanted->size == sizeof *wanted && wanted->port == 1 &&
                wanted->num_of_specs == 0 && !provider.is("mlx5_0"),
            "the flow is a bare sniffer, on a port that has one");
    provider.flow.context = pair->context;
    provider.had_flow = provider.has_flow = call("create_flow");
    return provider.has_flow ? &provider.flow : nullptr;
  };
  verbs.ibv_destroy_flow = [](ibv_flow*) {
    provider.has_flow = !call("destroy_flow");
    return 0;
  };
}

int status_of(bool succeeded) { return succeeded ? 0 : errno; }

}  // namespace
}  // namespace fake_adapter

using namespace fake_adapter;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

ibv_device** ibv_get_device_list(int* count) {
  static std::array<ibv_device, 4> devices{
      {{.name = "mlx4_0"}, {.name = "mlx4_1"}, {.name = "mlx5_0"}, {.name = "mlx5_1"}}};
  static std::array<ibv_device*, 5> list{devices.data(), &devices[1], &devices[2], &devices[3], nullptr};
  *count = devices.size();
  return list.data();
}

void ibv_free_device_list(ibv_device** /*list*/) {}
const char* ibv_get_device_name(ibv_device* device) { return device->name; }

ibv_context* ibv_open_device(ibv_device* device) {
  if (!call("open", device->name)) return nullptr;
  hardware();
  read_traffic();
  provider.posted.resize(kMaxBuffers);
  provider.verbs.sz = sizeof provider.verbs;
  fill_extended_operations(provider.verbs);
  ibv_context& context = provider.verbs.context;
  context.device = device;
  context.abi_compat = __VERBS_ABI_IS_EXTENDED;
  context.async_fd = eventfd(0, 0);
  context.ops.post_recv = post_receives;
  context.ops.poll_cq = poll_plain;
  context.ops.req_notify_cq = request_event;
  return &context;
}

int ibv_close_device(ibv_context* /*context*/) { return status_of(call("close")); }

int ibv_query_device(ibv_context* /*context*/, ibv_device_attr* device) {
  *device = {.max_qp_wr = kMaxBuffers, .max_cqe = 1 << 20, .phys_port_cnt = 1};
  std::string_view(has_fault("old_firmware") ? "2.9.1000" : "16.35.2000").copy(device->fw_ver, 16);
  return 0;
}

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  provider.domain.context = context;
  return call("alloc_pd") ? &provider.domain : nullptr;
}

int ibv_dealloc_pd(ibv_pd* /*domain*/) {
  require(!provider.has_region && !provider.has_pair, "the domain goes after all that is in it");
  return status_of(call("dealloc_pd"));
}

ibv_mr* ibv_reg_mr(ibv_pd* domain, void* memory, std::size_t size, int access) {
  require(access == IBV_ACCESS_LOCAL_WRITE, "the buffers are for the adapter to write, and for no peer");
  provider.region = {domain->context, domain, memory, size, 0, 0x77};
  provider.has_region = call("reg_mr", std::to_string(size));
  return provider.has_region ? &provider.region : nullptr;
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* memory, std::size_t size, std::uint64_t /*iova*/,
                         unsigned access) {
  return ibv_reg_mr(domain, memory, size, static_cast<int>(access));
}

int ibv_dereg_mr(ibv_mr* /*region*/) {
  require(!provider.has_pair, "the memory goes after the queue pair");
  provider.has_region = false;
  return status_of(call("dereg_mr"));
}

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  provider.channel = {context, timerfd_create(CLOCK_MONOTONIC, 0)};
  return &provider.channel;
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel) { return close(channel->fd); }

ibv_cq* ibv_create_cq(ibv_context* context, int entries, void* /*owner*/, ibv_comp_channel* /*channel*/,
                      int /*vector*/) {
  provider.queue = {.context = context, .cqe = entries};
  return call("create_cq") ? ibv_cq_ex_to_cq(&provider.queue) : nullptr;
}

int ibv_destroy_cq(ibv_cq* /*queue*/) {
  require(!provider.has_pair && provider.unacknowledged_events == 0,
          "the queue goes unused, its events acknowledged");
  return status_of(call("destroy_cq"));
}

int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** queue, void** /*owner*/) {
  std::uint64_t expirations = 0;
  *queue = ibv_cq_ex_to_cq(&provider.queue);
  ++provider.unacknowledged_events;
  return read(channel->fd, &expirations, sizeof expirations) > 0 ? 0 : -1;
}

void ibv_ack_cq_events(ibv_cq* /*queue*/, unsigned count) { provider.unacknowledged_events -= count; }

int ibv_get_async_event(ibv_context* /*context*/, ibv_async_event* event) {
  event->event_type = IBV_EVENT_DEVICE_FATAL;
  return 0;
}

void ibv_ack_async_event(ibv_async_event* /*event*/) {}

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
  require(wanted->qp_type == (provider.is("mlx5_1") ? IBV_QPT_RAW_PACKET : IBV_QPT_UD),
          "the type suits the link");
  errno = EOPNOTSUPP;
  if (has_fault("real_time_only") && provider.queue.read_completion_ts != nullptr) return nullptr;
  provider.pair = {
      .context = domain->context, .qp_num = kQueuePair, .state = IBV_QPS_RESET, .qp_type = wanted->qp_type};
  provider.has_pair = call("create_qp", std::to_string(wanted->cap.max_recv_wr));
  return provider.has_pair ? &provider.pair : nullptr;
}

int ibv_modify_qp(ibv_qp* pair, ibv_qp_attr* wanted, int mask) {
  const bool to_init = pair->state == IBV_QPS_RESET;
  const int init_mask = IBV_QP_PORT | (pair->qp_type == IBV_QPT_UD ? IBV_QP_PKEY_INDEX | IBV_QP_QKEY : 0);
  require(wanted->qp_state == (to_init ? IBV_QPS_INIT : IBV_QPS_RTR) &&
              mask == (IBV_QP_STATE | (to_init ? init_mask : 0)),
          "the states are INIT and then RTR, each with just its own attributes");
  if (!call(to_init ? "init" : "rtr")) return errno;
  pair->state = wanted->qp_state;
  if (!to_init) hardware().ready_queue_pair = pair->qp_num;
  provider.first_arrival = Clock::now() + std::chrono::milliseconds(setting("FAKE_ADAPTER_DELAY_MS", 0));
  return 0;
}

int ibv_destroy_qp(ibv_qp* /*pair*/) {
  require(!is_attached(), "the queue pair goes after the sniffer");
  provider.has_pair = false;
  hardware().ready_queue_pair = 0;
  return status_of(call("destroy_qp"));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
