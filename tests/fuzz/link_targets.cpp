#include "fuzz/link_targets.h"

#include "base/text/key_file.h"
#include "bench/acceptance.h"
#include "bench/protocol/control.h"
#include "bench/protocol/request_reader.h"
#include "bench/protocol/statistics.h"
#include "bench/rail_pairing.h"
#include "bench/rdma/endpoint.h"
#include "bench/server/server.h"
#include "bench/session/machine.h"
#include "compat/qperf/options.h"
#include "compat/qperf/text.h"
#include "fuzz/promise.h"
#include "report/link_test/link_test.h"

namespace fabscope::fuzz {
namespace {

template <typename Record>
Record record_from(Bytes bytes) {
  wire::qperf::Encoded<Record> padded{};
  std::ranges::copy(up_to(bytes, padded.size()), padded.begin());
  return wire::qperf::decode<Record>(padded);
}

void check_plan(const bench::Plan& plan) {
  const bench::ServerRules rules;
  if (!permit(rules, plan) || plan.test().transport == bench::Transport::none) return;
  promise(plan.duration <= rules.longest_test && (plan.duration > 0s || plan.count > 0), "a test ends");
  promise(
      !plan.uses_gpu() || (plan.test().is_rdma() && plan.test().operation != bench::Operation::bare_write),
      "no test has the processor work in a GPU's memory");
  promise(plan.server.rail < std::max<std::size_t>(plan.server.rails.size(), 1),
          "a rail is one of those listed");
  const bench::Job job{.plan = plan, .size = plan.test().is_atomic() ? 8 : plan.wanted_size()};
  const bench::Geometry geometry(job, {.max_qp_wr = 4096, .max_cqe = 8192});
  promise(geometry.slots > 0 && geometry.send_depth > 0 && geometry.receive_depth > 0, "no queue is empty");
  promise(std::uint64_t{geometry.slots} * geometry.slot_size * plan.streams * plan.group_size() <=
              5 * rules.largest_size,
          "a permitted test takes bounded memory");
}

void check_reports(model::TestResult result) {
  for (const char* name : {"udp_bw", "rc_fetch_add_mr"}) {
    result.measured = true;
    result.client.line_bits_per_second = 1'000'000;
    add_figures(*bench::find_test(name), result);
    const std::string text = report::test_text(result, {}) + report::sweep_text({&result, 1}, {}) +
                             report::rails_text({&result, 1}, {}) + report::test_json(result);
    promise(
        std::ranges::none_of(as_bytes(text), [](std::uint8_t byte) { return byte < ' ' && byte != '\n'; }),
        "a peer's text cannot act on a terminal");
    promise(!compat::qperf_lines(result, true, {}, {.debug = true, .statistics = 2, .times = 2}).empty(),
            "there is always a headline");
  }
}

}  // namespace

void qperf_records(Bytes input) {
  check_plan(bench::from_request(record_from<wire::qperf::Request>(input)));
  model::TestResult result;
  const auto statistics = record_from<wire::qperf::Statistics>(after(input, wire::qperf::Request::kSize));
  if (bench::read_statistics(statistics, result.server)) check_reports(result);
}

void bench_frames(Bytes input) {
  std::array<int, 2> ends{};
  promise(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "there are descriptors to spare");
  const Descriptor peer(ends[1]);
  bench::Control control(Descriptor{ends[0]}, "peer", 1s);
  send(peer.get(), input.data(), input.size(), MSG_DONTWAIT);
  shutdown(peer.get(), SHUT_WR);
  model::TestResult result;
  try {
    control.use_frames({});
    check_plan(control.receive<bench::Plan>(bench::Tag::plan, "a plan"));
    result.client.port = control.receive<bench::PortOffer>(bench::Tag::port, "a port").port;
    control.receive<bench::Done>(bench::Tag::done, "the end");
    auto report = control.receive<bench::Report>(bench::Tag::report, "a report");
    result.server = std::move(report.end);
    bench::merge_intervals(result.intervals, report.intervals);
  } catch (const bench::Abort& abort) {
    result.failure = abort.failure;
  }
  check_reports(result);
}

void server_identity(Bytes input) {
  bench::Identity identity;
  if (!wire::tagged::read(input, identity)) return;
  const std::vector<bench::ListedPort> ours{{"mlx5_0", 1, true}, {"mlx5_1", 1, true}, {"mlx5_2", 1, false}};
  const auto rails = bench::pair_rails({}, ours, identity.ports);
  if (!rails) return;
  promise(rails->size() >= 2 && rails->size() <= bench::kMaxRails,
          "each active port is a rail, within the limit");
  const auto is_first = [](const bench::Rail& rail) { return rail.client.text() == "mlx5_0:1"; };
  promise(std::ranges::count_if(*rails, is_first) == 1, "an active port is on one rail");
}

void qperf_arguments(Bytes input) {
  std::vector<std::string> words(1);
  for (const char letter : as_text(input)) letter == '\0' ? words.emplace_back() : words.back() += letter;
  compat::QperfOptions options;
  for (std::span<const std::string> rest = words; !rest.empty();) {
    const std::size_t before = rest.size();
    if (!options.take(rest)) return;
    promise(rest.size() < before, "an option is used up");
  }
  for (const compat::QperfOptions::Loop& loop : options.loops)
    promise((loop.multiplies ? loop.first * loop.step : loop.first + loop.step) > loop.first, "a loop ends");
  for (const char* name : {"udp_bw", "ver_rc_fetch_add"}) {
    const bench::Test& test = *bench::find_test(name);
    options.unused_after(test);
    check_plan(options.plan_for(test));
  }
}

void first_request(Bytes input) {
  const auto outcome = [&](std::size_t piece_size) -> std::string {
    bench::RequestReader reader;
    for (Bytes rest = input; !rest.empty();) {
      promise(reader.wanted() > 0 && reader.wanted() <= bench::RequestReader::kMaxPlanSize,
              "a request that is not complete wants more, within the limit");
      const Bytes piece = up_to(rest, std::min(piece_size, reader.wanted()));
      rest = after(rest, piece.size());
      const auto progress = reader.take(piece);
      if (!progress) return progress.error().message;
      if (*progress != bench::RequestReader::Progress::complete) continue;
      promise(reader.plan_frame().empty() == (reader.request().version.patch != bench::kOffer),
              "a plan comes from a fabscope, and from nobody else");
      return fmt::format("{} left after {}", rest.size(), as_text(reader.plan_frame()));
    }
    return "cut short";
  };
  promise(outcome(1) == outcome(SIZE_MAX) && outcome(1) == outcome(7),
          "the size of the pieces changes nothing");
}

void key_files(Bytes input) {
  Lines lines(as_text(input));
  const Result<std::uint64_t> key = read_key(lines, "m_key");
  if (!key) return promise(key.error().message.size() < 120, "an error is in our own words");
  const std::string written = fmt::format("{:#x}", *key);
  Lines again(written);
  promise(read_key(again, "m_key") == *key, "a key reads back as itself");
}

void bench_values(Bytes input) {
  const std::string text(as_text(input));
  if (const auto sizes = bench::parse_sizes(text))
    promise(!sizes->empty() && std::ranges::max(*sizes) <= bench::kLargestSize, "sizes are within the limit");
  if (const auto limit = bench::BandwidthLimit::parse(text))
    promise(limit->least >= 0, "a limit is a number");
  if (const auto limit = bench::LatencyLimit::parse(text)) promise(limit->most >= 0s, "a limit is a time");
  if (const auto memory = bench::MemoryChoice::parse(text))
    promise(memory->is_gpu() == text.starts_with("cuda"), "only cuda is a GPU");
  if (const auto network = bench::Network::parse(text)) {
    const bench::HostBytes four{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, 1};
    promise(!network->holds(four) || !network->holds({0x20, 0x01}), "a network is of one family");
  }
  if (bench::AllowList list; list.add(text) && text.find_first_of("yY/") == std::string::npos)
    promise(!list.holds({0x20, 0x01, 0x0d, 0xb8, 0x5e, 0x11, 0xfa, 0xb5, 9, 9}),
            "only a network or 'any' admits a stranger");
  promise(bench::describe_processors(text).find('\n') == std::string::npos, "a processor's name is one line");
}

}  // namespace fabscope::fuzz
