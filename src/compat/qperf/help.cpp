#include "compat/qperf/help.h"

#include "compat/qperf/options.h"

namespace fabscope::compat {
namespace {

constexpr std::string_view kQperfMain = R"(Synopsis
    qperf
    qperf SERVERNODE [OPTIONS] TESTS

Description
    This is fabscope, standing in for qperf. With no host it is the server. With
    a host it runs each test against that server, which may be either program.
    An option holds for the tests that come after it.

    qperf --help examples       A few commands
    qperf --help options        Every option
    qperf --help tests          Every test
    qperf --help TESTNAME       One test, and the options that it uses

    'fabscope bench' adds percentiles, loss, port counters and JSON.
)";

constexpr std::string_view kQperfExamples = R"(qperf                                          Serve, on node7
qperf node7 tcp_bw tcp_lat                     TCP bandwidth and latency
qperf node7 -t 10 -v rc_bw                     Ten seconds of RC, with processor use
qperf node7 -cm1 rc_lat                        Connect with rdma_cm
qperf node7 -oo msg_size:1:64K:*2 -vu rc_lat   Each size from 1 byte to 64 KiB
qperf node7 quit                               Stop the server
)";

std::string help_line(std::string_view term, std::string_view text) {
  return fmt::format("    {:<36}{}\n", term, text);
}

std::string setting_help(const compat::QperfSetting& setting) {
  const char* value = std::array{"N", "SIZE", "TIME", "TEXT"}.at(static_cast<std::size_t>(setting.value));
  std::string out =
      help_line(fmt::format("--{} {} (-{})", setting.name, value, setting.letters), setting.help);
  if (setting.is_switch) out += help_line(fmt::format("  -{}1", setting.letters), "The same, turned on");
  if (!setting.sided) return out;
  return out +
         help_line(fmt::format("  --loc_{} (-l{})", setting.name, setting.letters), "For this end only") +
         help_line(fmt::format("  --rem_{} (-r{})", setting.name, setting.letters), "For the server only");
}

std::string options_help() {
  std::string out;
  for (const compat::QperfSetting& setting : compat::qperf_settings()) out += setting_help(setting);
  for (const compat::QperfControl& control : qperf_controls()) {
    out += help_line(fmt::format("--{} {}{}(-{})", control.name, control.value_name,
                                 control.value_name.empty() ? "" : " ", control.letters),
                     control.help);
  }
  return out +
         "\nA SIZE may end in k, m or g (powers of 1000) or K, M or G (powers of 1024).\n"
         "A TIME is in seconds, or ends in m, h or d.\n";
}

}  // namespace

std::optional<std::string> qperf_help(std::string_view topic) {
  if (topic == "main") return std::string(kQperfMain);
  if (topic == "examples") return std::string(kQperfExamples);
  if (topic == "opts" || topic == "options") return options_help();
  std::string out;
  if (topic == "tests" || topic == "categories") {
    if (topic == "categories")
      out = "Topics: categories, examples, options, opts, tests, and each of these tests:\n";
    for (const bench::Test& test : bench::all_tests()) out += help_line(test.name, test.summary);
    return out;
  }
  const bench::Test* test = bench::find_test(topic);
  if (test == nullptr) return std::nullopt;
  out = fmt::format("Purpose\n    {}\nOptions\n", test->summary);
  for (const compat::QperfSetting& setting : compat::qperf_settings()) {
    if (compat::QperfOptions().uses(*test, setting)) out += setting_help(setting);
  }
  return out;
}

}  // namespace fabscope::compat
