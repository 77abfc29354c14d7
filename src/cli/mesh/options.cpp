#include "cli/mesh/options.h"

#include "mesh/results_file.h"

namespace fabscope::cli {
namespace {

constexpr std::uint32_t kSmallMessage = 8;
constexpr std::uint32_t kLargeMessage = 64 << 10;
/// Of a test that does not saturate. Ten times as many full packets show a loss of one in a thousand.
constexpr std::uint64_t kRoundTrips = 200;
constexpr Duration kLongestLoad = 10min;

}  // namespace

void MeshOptions::add_to(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"TEST",
        "",
        "Any of bench's (default: a light probe, over verbs with --device and else over sockets)",
        &tests_,
        {},
        test_names()},
       {"-d,--device", "NAME[:PORT],...", "The RDMA port to test; with several, one for each rank of a host",
        each_into(settings_.devices, parse_device)},
       {"-i,--interface", "NAME,...",
        "The network interface to test, or one for each rank (that of the host's name)",
        each_into(settings_.interfaces, [](const std::string& name) { return Result<std::string>(name); })},
       {"--pattern",
        "PATTERN",
        "pairs (the default), rails, ring, incast or cover",
        &pattern_,
        {"pairs", "rails", "ring", "incast", "cover"}},
       {"--cover", "", "Short for --pattern cover: few pairs that cross and tell apart every cable", &cover_},
       {"--saturate", "", "Allow bandwidth tests and incast, which slow other jobs", &saturate_},
       {"--senders", "N", "To each rank in an incast (8)",
        into(mesh_plan_.senders, count_from<std::uint32_t>(2, 64))},
       {"--retests", "ROUNDS", "At most this many rounds of retesting suspect pairs alone (24)",
        into(mesh_plan_.max_retest_rounds, count_from<std::uint32_t>(0, 10'000))},
       {"-t,--time", "TIME", "The length of a bandwidth test (1s), and the time limit of any other (250ms)",
        into(duration_, parse_duration)},
       {"-n,--count", "N", "End a test after this many messages (200 round trips; 2000 of full datagrams)",
        into(count_, count_from<std::uint64_t>(1, std::uint64_t{1} << 32))},
       {"--min-bandwidth", "RATE", "Exit 4 if a pair is below this: 90Gb/s, 11GB/s, or 95% of line rate",
        into(settings_.min_bandwidth, bench::BandwidthLimit::parse)},
       {"-p,--port", "PORT", "The first TCP port that a host's ranks listen on (any)",
        into(settings_.first_port, count_from<std::uint16_t>(1, UINT16_MAX))},
       {"--user", "NAME", "The user that root switches to once its ports are open (who ran sudo, or nobody)",
        &settings_.user}});
  std::vector<Option> of_bench;
  test_options_.add_to(of_bench);
  constexpr std::array kShared{"-s,--size", "--streams", "--verify",    "--depth",         "--poll",
                               "--events",  "--timeout", "--gid-index", "--traffic-class", "--service-level",
                               "--mtu",     "--pkey",    "--memory",    "--registration"};
  std::ranges::copy_if(of_bench, std::back_inserter(options),
                       [&](const Option& option) { return std::ranges::count(kShared, option.names) > 0; });
}

Result<mesh::MeshPlan> MeshOptions::mesh_plan() const {
  mesh::MeshPlan mesh_plan = mesh_plan_;
  mesh_plan.pattern = pattern_.value_or(cover_ ? "cover" : "pairs");
  if (cover_ && mesh_plan.pattern != "cover")
    return fail("--cover and --pattern {} exclude each other", mesh_plan.pattern);
  if (mesh_plan.pattern == "incast" && !saturate_)
    return fail("an incast slows other jobs, and needs --saturate");
  return mesh_plan;
}

std::vector<std::string> MeshOptions::tests() const {
  const bool verbs = !settings_.devices.empty() || test_options_.uses_gpu();
  if (!tests_.empty()) return tests_;
  if (saturate_) return {verbs ? "rc_bw" : "tcp_bw"};
  return {verbs ? "ud_lat" : "udp_lat", verbs ? "rc_lat" : "tcp_lat"};
}

Result<> MeshOptions::permit(const bench::Test& test) const {
  if (test.transport == bench::Transport::none) return fail("{} measures nothing", test.name);
  if (test.shape != bench::Shape::latency && !saturate_)
    return fail("{} fills every link at once, which slows other jobs, and needs --saturate", test.name);
  if (pattern_ == "incast" && (test.shape != bench::Shape::one_way || test.is_one_sided()))
    return fail("an incast needs a test that sends one way, such as rc_bw or tcp_bw, and not {}", test.name);
  if (!test.is_rdma() && !settings_.devices.empty() && settings_.interfaces.empty())
    return fail("{} runs over sockets, and would not use --device; name an --interface", test.name);
  if (duration_ && (*duration_ == 0s || *duration_ > kLongestLoad))
    return fail("--time must be above 0, and at most 10m");
  return {};
}

Result<> MeshOptions::add_probes(bench::Plan plan, mesh::Settings& settings) const {
  const bench::Test& test = plan.test();
  const bool is_light = test.shape == bench::Shape::latency;
  plan.duration = duration_.value_or(is_light ? Duration(250ms) : 1s);
  plan.count = count_.value_or(is_light ? kRoundTrips : 0);
  plan.warm_up = 0s;
  plan.server.gid_index = plan.client.gid_index;
  if (!is_light || plan.size) {
    settings.probes.push_back({plan});
    return validate(plan);
  }
  // Some faults drop only large packets. The default probe's datagrams have shown the small ones.
  plan.size = kSmallMessage;
  if (test.is_lossy() || !tests_.empty()) settings.probes.push_back({plan});
  if (test.is_lossy()) plan.count = count_.value_or(10 * kRoundTrips);
  if (!test.is_lossy()) plan.size = kLargeMessage;
  settings.probes.push_back({plan, test.is_lossy()});
  return validate(plan);
}

Result<mesh::Settings> MeshOptions::settings() const {
  mesh::Settings settings = settings_;
  if (pattern_ == "incast") settings.servers = mesh_plan_.senders;
  for (const std::string& name : tests()) {
    const auto plans = test_options_.plans_for(name);
    if (!plans) return fail(plans.error());
    if (const Result<> permitted = permit(plans->front().test()); !permitted) return fail(permitted.error());
    for (const bench::Plan& plan : *plans) {
      if (const Result<> added = add_probes(plan, settings); !added) return fail(added.error());
    }
  }
  if (settings.probes.size() > mesh::kMaxProbes)
    return fail("more than {} tests and sizes", mesh::kMaxProbes);
  const auto is_bandwidth = [](const mesh::Settings::Probe& probe) {
    return probe.plan.test().is_bandwidth();
  };
  if (settings.min_bandwidth && std::ranges::none_of(settings.probes, is_bandwidth))
    return fail("--min-bandwidth needs a bandwidth test, and so --saturate");
  if (const auto& floor = settings.min_bandwidth;
      floor && (floor->least <= 0 || (floor->of_line_rate && floor->least > 1)))
    return fail("--min-bandwidth must be above zero and at most 100%, not {}", floor->text);
  if (settings.min_bandwidth && pattern_ == "incast")
    return fail("the senders of an incast share one link, so --min-bandwidth needs another pattern");
  return settings;
}

}  // namespace fabscope::cli
