// The options that qperf has, and the tests that each applies to.
#include "compat/qperf/options.h"

namespace fabscope::compat {

std::span<const QperfSetting> qperf_settings() {
  using enum QperfSetting::Value;
  using Set = wire::qperf::Settings;
  // In the order in which qperf shows them.
  static constexpr std::array<QperfSetting, 18> kSettings{{
      {"access_recv",
       "ar",
       count,
       &Set::access_recv,
       {},
       "access_recv",
       false,
       true,
       "Read the data that arrives"},
      {"cpu_affinity",
       "ca",
       count,
       &Set::affinity,
       {},
       "affinity",
       true,
       false,
       "Run on this processor, counted from 1"},
      {"alt_port",
       "ap",
       count,
       &Set::alt_port,
       {},
       "alt_port",
       true,
       false,
       "Port of an alternate path, for failover"},
      {"flip", "f", count, &Set::flip, {}, "flip", false, true, "Accepted, and used by no test"},
      {"id", "i", text, {}, &Set::id, "id", true, false, "RDMA device, or device:port"},
      {"msg_size", "m", size, &Set::msg_size, {}, "msg_size", false, false, "Size of each message"},
      {"mtu_size", "mt", size, &Set::mtu_size, {}, "mtu_size", false, false, "Path MTU of an RDMA test"},
      {"no_msgs", "n", count, &Set::no_msgs, {}, "no_msgs", false, false, "End after this many messages"},
      {"cq_poll",
       "cp",
       count,
       &Set::poll_mode,
       {},
       "poll_mode",
       true,
       true,
       "Poll for completions, and never sleep"},
      {"ip_port", "ip", count, &Set::port, {}, "port", false, false, "Port for the data of a socket test"},
      {"rd_atomic",
       "nr",
       count,
       &Set::rd_atomic,
       {},
       "rd_atomic",
       true,
       false,
       "Reads and atomics in flight"},
      {"service_level",
       "sl",
       count,
       &Set::sl,
       {},
       "service_level",
       true,
       false,
       "Service level, from 0 to 15"},
      {"sock_buf_size",
       "sb",
       size,
       &Set::sock_buf_size,
       {},
       "sock_buf_size",
       true,
       false,
       "Size of the socket buffers"},
      {"src_path_bits",
       "sp",
       size,
       &Set::src_path_bits,
       {},
       "src_path_bits",
       true,
       false,
       "Low bits of the source LID"},
      {"static_rate",
       "sr",
       text,
       {},
       &Set::static_rate,
       "",
       true,
       false,
       "Highest rate: 2.5 to 120, or 1xSDR to 8xQDR"},
      {"time", "t", seconds, &Set::time, {}, "time", false, false, "Length of each test (2 s)"},
      {"timeout",
       "to",
       seconds,
       &Set::timeout,
       {},
       "timeout",
       true,
       false,
       "Longest wait for the peer (5 s)"},
      {"use_cm", "cm", count, &Set::use_cm, {}, "use_cm", false, true, "Connect RC tests with rdma_cm"},
  }};
  return kSettings;
}

std::span<const QperfControl> qperf_controls() {
  static constexpr std::array<QperfControl, 23> kControls{{
      {"allow", "al", "NETWORK,...", "Whom the server serves, as for 'fabscope serve'"},
      {"debug", "D", "", "Show every count, and log on the server"},
      {"help", "h", "", "Help on a topic; 'categories' lists them"},
      {"host", "H", "HOST", "The server"},
      {"listen_port", "lp", "PORT", "The server's control port (19765)"},
      {"loop", "oo", "VAR:FIRST:LAST:STEP", "Repeat each test; a step of *N multiplies"},
      {"precision", "e", "N", "Significant digits (3)"},
      {"unify_nodes", "un", "", "Say loc and rem, never send and recv"},
      {"unify_units", "uu", "", "Base units, for scripts"},
      {"use_bits_per_sec", "ub", "", "Bandwidth in bits"},
      {"user", "us", "NAME", "Whom a server that starts as root becomes"},
      {"verbose", "v", "", "All of -vc, -vs, -vt and -vu"},
      {"verbose_conf", "vc", "", "Accepted, and adds nothing"},
      {"verbose_stat", "vs", "", "Show the message rate"},
      {"verbose_time", "vt", "", "Show processor use and cost"},
      {"verbose_used", "vu", "", "Show the settings that were given"},
      {"verbose_more", "vv", "", "All of -vvc, -vvs, -vvt and -vvu"},
      {"verbose_more_conf", "vvc", "", "Accepted, and adds nothing"},
      {"verbose_more_stat", "vvs", "", "Show bytes, messages and errors too"},
      {"verbose_more_time", "vvt", "", "Show each class of processor time too"},
      {"verbose_more_used", "vvu", "", "Show the default settings too"},
      {"version", "V", "", "The version of qperf that this stands in for"},
      {"wait_server", "ws", "TIME", "How long to wait for a server to start (5 s)"},
  }};
  return kControls;
}

std::optional<std::string_view> QperfOptions::renamed(std::string_view option) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 44> kRenamed{{
      {"--affinity", "--cpu_affinity"},
      {"--loc_affinity", "--loc_cpu_affinity"},
      {"--rem_affinity", "--rem_cpu_affinity"},
      {"--rate", "--static_rate"},
      {"--loc_rate", "--loc_static_rate"},
      {"--rem_rate", "--rem_static_rate"},
      {"--poll", "--cq_poll"},
      {"--loc_poll", "--loc_cq_poll"},
      {"--rem_poll", "--rem_cq_poll"},
      {"--port", "--ip_port"},
      {"--wait", "--wait_server"},
      {"-a", "-ca"},
      {"-la", "-lca"},
      {"-ra", "-rca"},
      {"-r", "-sr"},
      {"-lr", "-lsr"},
      {"-rr", "-rsr"},
      {"-P", "-cp"},
      {"-lP", "-lcp"},
      {"-rP", "-rcp"},
      {"-R", "-nr"},
      {"-lR", "-lnr"},
      {"-rR", "-rnr"},
      {"-T", "-to"},
      {"-lT", "-lto"},
      {"-rT", "-rto"},
      {"-S", "-sb"},
      {"-lS", "-lsb"},
      {"-rS", "-rsb"},
      {"-p", "-ip"},
      {"-W", "-ws"},
      {"-vC", "-vvc"},
      {"-vS", "-vvs"},
      {"-vT", "-vvt"},
      {"-vU", "-vvu"},
      {"-aro", "-ar1"},
      {"-cmo", "-cm1"},
      {"-fo", "-f1"},
      {"-cpo", "-cp1"},
      {"-lcpo", "-lcp1"},
      {"-rcpo", "-rcp1"},
      {"-Ar", "-ar"},
      {"-M", "-mt"},
      {"-u", "-uu"},
  }};
  for (const auto& [old, current] : kRenamed) {
    if (old == option) return current;
  }
  return std::nullopt;
}

bool QperfOptions::uses(const bench::Test& test, const QperfSetting& setting) const {
  const auto is = [&](auto... letters) { return ((setting.letters == letters) || ...); };
  if (is("ca", "t", "to")) return true;
  if (test.transport == bench::Transport::none || is("f")) return false;
  if (is("n")) return true;
  if (is("m")) return !test.is_atomic() || test.always_verifies();
  if (is("ar")) return test.is_bandwidth() && test.operation != bench::Operation::write;
  if (is("ip", "sb")) return !test.is_rdma();
  if (!test.is_rdma()) return false;
  const bool reliable = test.transport == bench::Transport::rc;
  if (is("cm")) return reliable;
  if (is("cp")) return !reliable || test.operation != bench::Operation::bare_write;
  if (is("nr")) return test.is_one_sided() && test.shape != bench::Shape::latency;
  if (reliable && ends_[0].use_cm != 0) return false;
  return !is("ap") || reliable || test.transport == bench::Transport::uc;
}

}  // namespace fabscope::compat
