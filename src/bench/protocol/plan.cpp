#include "bench/protocol/plan.h"

#include <charconv>

#include "base/text/units.h"
#include "verbs/device.h"
#include "wire/pkey.h"

namespace fabscope::bench {
namespace {

struct AllowedRange {
  std::string_view what;
  std::uint64_t value, least, most;
};

Result<> within(std::initializer_list<AllowedRange> bounds) {
  for (const AllowedRange& bound : bounds) {
    if (bound.value < bound.least || bound.value > bound.most) {
      return fail("{} must be from {} to {}, not {}", bound.what, grouped(bound.least), grouped(bound.most),
                  grouped(bound.value));
    }
  }
  return {};
}

Result<> validate_side(const Side& side) {
  if (!static_rate_code(side.static_rate)) return fail("bad static rate: {}", side.static_rate);
  if (side.timeout <= 0s || side.timeout > kLongestTest)
    return fail("the timeout must be from 1 ms to 7 days");
  if (side.memory.is_gpu() && side.memory.type != MemoryChoice::kCuda)
    return fail("this fabscope knows no memory of the type '{:.20}'", side.memory.type);
  return within({{"the RDMA port", side.port, 0, 255},
                 {"the GPU", side.memory.gpu.value_or(0), 0, UINT16_MAX},
                 {"the number of rails", side.rails.size(), 0, kMaxRails},
                 {"the rail", side.rail, 0, std::max<std::size_t>(side.rails.size(), 1) - 1},
                 {"the alternate port", side.alternate_port, 0, 255},
                 {"the GID index", side.gid_index.value_or(0), 0, 255},
                 {"the traffic class", side.traffic_class, 0, 255},
                 {"the service level", side.service_level, 0, 15},
                 {"the source path bits", side.path_bits, 0, 127},
                 {"the number of outstanding reads", side.read_depth, 0, 255},
                 {"the socket buffer", side.socket_buffer, 0, INT32_MAX},
                 {"the processor", side.cpu.value_or(0), 0, CPU_SETSIZE - 1}});
}

Result<> validate_memory_and_rails(const Plan& plan) {
  const Test& test = plan.test();
  if (plan.uses_gpu() && !test.is_rdma())
    return fail("{} runs over sockets, which cannot use GPU memory; name an RDMA test such as rc_bw",
                test.name);
  if (plan.uses_gpu() && test.operation == Operation::bare_write) {
    return fail(
        "{} has the processor watch the buffer, which it cannot do in GPU memory; use {}_rdma_write_lat",
        test.name, test.name.substr(0, 2));
  }
  if (plan.group && !test.is_rdma())
    return fail("{} runs over sockets, and would not use the rails of --device", test.name);
  if (plan.group_size() == 0) return fail("a group of tests needs rails");
  return {};
}

std::uint32_t least_size(const Test& test) {
  if (test.is_atomic()) return test.always_verifies() ? 8 : 0;
  return test.is_rdma() && test.operation != Operation::bare_write ? 0 : 1;
}

std::uint32_t whole_seconds(Duration duration) {
  return static_cast<std::uint32_t>(std::chrono::ceil<std::chrono::seconds>(duration).count());
}

}  // namespace

Result<> validate(const Plan& plan) {
  if (plan.test_number >= all_tests().size()) return fail("bad request index: {}", plan.test_number);
  const Test& test = plan.test();
  if (test.transport == Transport::none) return {};
  if (auto sound = validate_memory_and_rails(plan); !sound) return sound;
  if (plan.duration == 0s && plan.count == 0)
    return fail("{} needs a duration, or it would never end", test.name);
  if (plan.duration > kLongestTest) return fail("a test may take at most 7 days");
  if (plan.interval < 10ms) return fail("the interval must be at least 10 ms");
  if (plan.mtu && !verbs::mtu_code(*plan.mtu))
    return fail("bad MTU: {}; must be 256/512/1K/2K/4K", *plan.mtu);
  if (plan.pkey && wire::partition_of(*plan.pkey) == 0)
    return fail("the P_Key {:#06x} names no partition", *plan.pkey);
  const std::uint32_t largest =
      test.transport == Transport::udp ? kLargestDatagram : kLargestSize / std::max(plan.streams, 1U);
  const std::string size = fmt::format("the message size for {}", test.name);
  if (auto sound = within({{"the number of streams", plan.streams, 1, kMaxStreams},
                           {size, plan.wanted_size(), least_size(test), largest},
                           {"the batch", plan.batch, 1, kLargestBatch},
                           {"the depth", plan.depth, 0, kGreatestDepth},
                           {"the data port", plan.data_port, 0, std::uint64_t{65536} - plan.streams}});
      !sound) {
    return sound;
  }
  if (auto sound = validate_side(plan.client); !sound) return sound;
  return validate_side(plan.server);
}

wire::qperf::Request to_request(const Plan& plan) {
  const Side& side = plan.server;
  const bool counted = plan.test().counted_by_qperf() && plan.count <= UINT32_MAX;
  return {.test = plan.test_number,
          .settings = {.access_recv = plan.touch ? 1U : 0U,
                       .affinity = side.cpu ? *side.cpu + 1 : 0,
                       .alt_port = side.alternate_port,
                       .msg_size = plan.wanted_size(),
                       .mtu_size = plan.mtu.value_or(wire::qperf::kDefaultMtu),
                       .no_msgs = counted ? static_cast<std::uint32_t>(plan.count) : 0,
                       .poll_mode = side.waiting == Waiting::events ? 0U : 1U,
                       .port = plan.data_port,
                       .rd_atomic = side.read_depth,
                       .sl = side.service_level,
                       .sock_buf_size = side.socket_buffer,
                       .src_path_bits = side.path_bits,
                       .time = whole_seconds(plan.duration),
                       .timeout = whole_seconds(side.timeout),
                       .use_cm = plan.use_cm && plan.test().transport == Transport::rc ? 1U : 0U,
                       .id = side.port == 0 ? side.device : fmt::format("{}:{}", side.device, side.port),
                       .static_rate = side.static_rate}};
}

Side side_from(const wire::qperf::Settings& settings, const Test& test) {
  Side side{.socket_buffer = settings.sock_buf_size,
            .waiting = Waiting::events,
            .timeout = std::chrono::seconds(std::max(settings.timeout, 1U))};
  if (settings.affinity != 0) side.cpu = settings.affinity - 1;
  // A client keeps the settings of earlier tests, which mean nothing to this one.
  if (!test.is_rdma()) return side;

  const std::size_t colon = settings.id.find(':');
  side.device = settings.id.substr(0, colon);
  if (colon != std::string::npos) {
    std::from_chars(settings.id.data() + colon + 1, settings.id.data() + settings.id.size(), side.port);
    if (side.port == 0) side.port = UINT16_MAX;
  }
  side.service_level = settings.sl;
  side.path_bits = settings.src_path_bits;
  side.alternate_port = settings.alt_port;
  side.read_depth = settings.rd_atomic;
  side.static_rate = settings.static_rate;
  if (settings.poll_mode != 0) side.waiting = Waiting::poll;
  return side;
}

Plan from_request(const wire::qperf::Request& request) {
  const wire::qperf::Settings& settings = request.settings;
  Plan plan{.test_number = request.test,
            .size = settings.msg_size,
            .duration = std::chrono::seconds(settings.time),
            .warm_up = 0s,
            .data_port = settings.port,
            .touch = settings.access_recv != 0,
            .qperf_defaults = true,
            .counters = false};
  if (request.test >= all_tests().size()) return plan;
  const Test& test = plan.test();
  plan.use_cm = settings.use_cm != 0 && test.transport == Transport::rc;
  if (test.is_rdma() && !plan.use_cm) plan.mtu = settings.mtu_size;
  if (test.counted_by_qperf()) plan.count = settings.no_msgs;
  plan.server = side_from(settings, test);
  return plan;
}

std::optional<std::uint8_t> static_rate_code(std::string_view word) {
  static constexpr std::array<std::pair<std::string_view, ibv_rate>, 20> kRates{{
      {"", IBV_RATE_MAX},          {"max", IBV_RATE_MAX},       {"2.5", IBV_RATE_2_5_GBPS},
      {"5", IBV_RATE_5_GBPS},      {"10", IBV_RATE_10_GBPS},    {"20", IBV_RATE_20_GBPS},
      {"30", IBV_RATE_30_GBPS},    {"40", IBV_RATE_40_GBPS},    {"60", IBV_RATE_60_GBPS},
      {"80", IBV_RATE_80_GBPS},    {"120", IBV_RATE_120_GBPS},  {"1xSDR", IBV_RATE_2_5_GBPS},
      {"4xSDR", IBV_RATE_10_GBPS}, {"8xSDR", IBV_RATE_20_GBPS}, {"1xDDR", IBV_RATE_5_GBPS},
      {"4xDDR", IBV_RATE_20_GBPS}, {"8xDDR", IBV_RATE_40_GBPS}, {"1xQDR", IBV_RATE_10_GBPS},
      {"4xQDR", IBV_RATE_40_GBPS}, {"8xQDR", IBV_RATE_80_GBPS},
  }};
  for (const auto& [name, code] : kRates) {
    if (name == word) return code;
  }
  return std::nullopt;
}

}  // namespace fabscope::bench
