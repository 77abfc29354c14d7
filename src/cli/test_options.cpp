#include "cli/test_options.h"

#include "base/text/parse.h"
#include "bench/acceptance.h"

namespace fabscope::cli {
namespace {

auto up_to_count(std::uint32_t max) { return count_from<std::uint32_t>(0, max); }

Result<std::uint32_t> parse_small_size(std::string_view text) {
  const auto size = parse_size(text);
  if (!size) return fail(size.error());
  if (*size > bench::kLargestSize) return fail("'{}' is over 1 GiB", text);
  return static_cast<std::uint32_t>(*size);
}

/// In hexadecimal with "0x", as the tools print it, or in decimal.
Result<std::uint16_t> parse_pkey(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const auto pkey = is_hex ? whole_number(text.substr(2), 16) : whole_number(text);
  if (!pkey || *pkey > UINT16_MAX) return fail("'{}' is not a P_Key such as 0x8001", text);
  return static_cast<std::uint16_t>(*pkey);
}

Result<> check_distinct(std::span<const DeviceChoice> ports) {
  for (std::size_t index = 0; index < ports.size(); ++index) {
    const DeviceChoice& port = ports[index];
    const auto is_same = [&](const DeviceChoice& other) {
      return other.name == port.name && (!other.port || !port.port || other.port == port.port);
    };
    if (std::ranges::any_of(ports.first(index), is_same)) return fail("{} is named twice", port.text());
  }
  return {};
}

}  // namespace

void TestOptions::add_to(std::vector<Option>& options) {
  add_shape_options(options);
  add_path_options(options);
}

void TestOptions::add_shape_options(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"-s,--size", "SIZES", "Message size: 4KiB, a list (64,1KiB) or a range that doubles (1:1MiB)",
        into(sizes_, bench::parse_sizes)},
       {"-t,--time", "TIME", "Of each test (2s)", into(duration_, parse_duration)},
       {"-n,--count", "N", "End after this many messages or round trips in each stream",
        into(plan_.count, count_from<std::uint64_t>(1, std::uint64_t{1} << 48))},
       {"--warm-up", "TIME", "Leave the first round trips out (100ms, or a tenth of the time)",
        into(warm_up_, parse_duration)},
       {"--interval", "TIME", "Show bandwidth at this interval (1s)", into(plan_.interval, parse_duration)},
       {"--streams", "N", "Sockets or queue pairs, each with a thread (1)",
        into(plan_.streams, count_from<std::uint32_t>(1, bench::kMaxStreams))},
       {"--verify", "", "Check every byte that arrives", &plan_.verify},
       {"--batch", "N", "Most datagrams for one system call, or requests for one post (64)",
        into(plan_.batch, count_from<std::uint32_t>(1, bench::kLargestBatch))},
       {"--depth", "N", "RDMA requests in flight (as many as the link needs, up to 512)",
        into(plan_.depth, count_from<std::uint32_t>(1, bench::kGreatestDepth))},
       {"--poll", "", "Never sleep while waiting for a message", &poll_},
       {"--events", "", "Sleep at once, where RDMA would first poll for 50 us", &events_},
       {"--cpu", "N", "Run on this processor, and further streams on the next ones",
        into(client_.cpu, up_to_count(1023))},
       {"--remote-cpu", "N", "The same for the server", into(server_.cpu, up_to_count(1023))},
       {"--timeout", "TIME", "The time limit for each step, and for traffic that stops (5s)",
        into(side_.timeout, parse_duration)}});
}

void TestOptions::add_path_options(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"-d,--device", "NAME[:PORT],...",
        "This end's RDMA port (the one with the address in use); several, or 'all', run at once",
        each_into(client_.devices, parse_device)},
       {"--remote-device", "NAME[:PORT],...", "The server's, in the same order",
        each_into(server_.devices, parse_device)},
       {"--memory",
        "MEMORY",
        "For RDMA tests, at both ends: host (the default), cuda for the nearest GPU, or cuda:N",
        into(client_.memory, bench::MemoryChoice::parse),
        {},
        {"host", "cuda"}},
       {"--remote-memory",
        "MEMORY",
        "The server's, if it is to differ",
        into(server_.memory, bench::MemoryChoice::parse),
        {},
        {"host", "cuda"}},
       {"--registration",
        "WAY",
        "Of GPU memory: dmabuf or peermem (the first that works)",
        into(registration_, bench::parse_registration),
        {},
        {"dmabuf", "peermem"}},
       {"--gid-index", "N", "This end's GID (that of the address in use)",
        into(client_.gid_index, up_to_count(255))},
       {"--remote-gid-index", "N", "The server's", into(server_.gid_index, up_to_count(255))},
       {"--traffic-class", "N", "The DSCP and ECN byte, for RoCE and for sockets",
        into(side_.traffic_class, up_to_count(255))},
       {"--service-level", "N", "From 0 to 15", into(side_.service_level, up_to_count(15))},
       {"--pkey", "KEY", "The InfiniBand partition, such as 0x8001 (the first in each port's table)",
        into(plan_.pkey, parse_pkey)},
       {"--mtu", "SIZE", "The MTU of the RDMA path (the smaller of the two ports')",
        into(plan_.mtu, parse_small_size)},
       {"--alt-port", "N", "InfiniBand port of an alternate path, at both ends",
        into(side_.alternate_port, up_to_count(255))},
       {"--cm", "", "Connect RC tests with rdma_cm", &plan_.use_cm},
       {"--data-port", "PORT", "The server's port for a socket test's first stream (any)",
        into(plan_.data_port, up_to_count(UINT16_MAX))},
       {"--socket-buffer", "SIZE", "For sending and for receiving",
        into(side_.socket_buffer, parse_small_size)}});
}

Result<> TestOptions::check_devices(const bench::Test& test) const {
  if (std::ranges::count(server_.devices, "all", &DeviceChoice::name) > 0 ||
      (has_all_rails() &&
       (client_.devices.size() > 1 || client_.devices[0].port || !server_.devices.empty())))
    return fail("'--device all' pairs the ports of both ends itself, and takes no other port");
  if (!server_.devices.empty() && server_.devices.size() != std::max<std::size_t>(client_.devices.size(), 1))
    return fail("--remote-device needs one port for each of --device");
  if (client_.devices.size() > bench::kMaxRails)
    return fail("there may be at most {} rails", bench::kMaxRails);
  if (has_rails() && !test.is_rdma() && test.transport != bench::Transport::none)
    return fail("{} runs over sockets, and would not use the rails of --device", test.name);
  return check_distinct(client_.devices);
}

Result<> TestOptions::fill_sides(bench::Plan& plan) const {
  for (const auto& [side, end] : {std::pair(&plan.client, &client_), {&plan.server, &server_}}) {
    *side = side_;
    if (!has_rails() && !end->devices.empty()) {
      side->device = end->devices.front().name;
      side->port = end->devices.front().port.value_or(0);
    }
    side->gid_index = end->gid_index;
    side->cpu = end->cpu;
    side->memory = end->memory.value_or(client_.memory.value_or(bench::MemoryChoice()));
    side->memory.registration = registration_;
    if (poll_ || events_) side->waiting = poll_ ? bench::Waiting::poll : bench::Waiting::events;
    if (plan.use_cm && plan.test().transport == bench::Transport::rc &&
        (!end->devices.empty() || side->gid_index || side->service_level != 0 || side->alternate_port != 0 ||
         plan.mtu || plan.pkey))
      return fail(
          "with --cm, rdma_cm chooses the device, GID, service level, partition, path and MTU from the "
          "address");
  }
  if (registration_ && !plan.uses_gpu())
    return fail("--registration is for GPU memory, and needs --memory cuda");
  return {};
}

Result<std::vector<bench::Plan>> TestOptions::plans_for(const std::string& name) const {
  const bench::Test* test = bench::find_test(name);
  if (test == nullptr) return fail("there is no test '{}'", name);
  if (poll_ && events_) return fail("--poll and --events exclude each other");
  bench::Plan plan = plan_;
  plan.test_number = test->number();
  plan.duration = duration_.value_or(plan.count == 0 ? plan.duration : 0s);
  plan.warm_up =
      warm_up_.value_or(plan.duration == 0s ? plan.warm_up : std::min(plan.warm_up, plan.duration / 10));
  if (plan.duration > 0s && plan.warm_up >= plan.duration)
    return fail("--warm-up must be shorter than --time");
  if (const Result<> sound = check_devices(*test); !sound) return fail(sound.error());
  if (const Result<> filled = fill_sides(plan); !filled) return fail(filled.error());

  std::vector<bench::Plan> plans;
  for (const std::uint32_t size :
       test->transport == bench::Transport::none || test->is_atomic() ? decltype(sizes_)() : sizes_) {
    plans.push_back(plan);
    plans.back().size = size;
  }
  if (plans.empty()) plans.push_back(plan);
  for (const bench::Plan& each : plans) {
    if (const Result<> valid = validate(each); !valid) return fail(valid.error());
  }
  return plans;
}

std::vector<std::string> test_names() {
  std::vector<std::string> names;
  for (const bench::Test& test : bench::all_tests()) names.emplace_back(test.name);
  return names;
}

}  // namespace fabscope::cli
