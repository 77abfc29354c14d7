// Wireshark's protocol for outside capture programs, on `capture`.
#include "base/text/text.h"
#include "capture/session.h"
#include "capture/source/bpf.h"
#include "capture/source/ports.h"
#include "cli/command.h"
#include "cli/console.h"
#include "collect/host/sysfs.h"
#include "compat/commands/long_options.h"
#include "report/capture/live_capture.h"
#include "wire/link.h"

namespace fabscope::cli {
namespace {

constexpr std::string_view kExtcapUsage =
    "Wireshark runs this. To let it, link fabscope under the name fabscope-extcap into the\n"
    "folder that 'tshark -G folders' gives as the extcap path.\n";

/// Wireshark's name for a port is this, a dash and ours. On its own it stands for any network interface.
constexpr std::string_view kExtcapName = "fabscope";

class Extcap {
 public:
  explicit Extcap(Console& console) : console_(console) {}

  int run(const std::vector<std::string>& arguments) {
    scan_long_options("fabscope-extcap", arguments, "h", long_names(),
                      [&](int code, const std::string& value) {
                        given_[code] = value;
                        return true;
                      });
    if (has('?') || has(kStrayWord) || has('h') || given_.empty()) {
      console_.print(kExtcapUsage);
      return console_.flush() && has('h') ? kSuccess : kBadUsage;
    }
    const Result<> done = answer();
    if (!done) Console::say(done.error().message);
    return console_.flush() && done ? kSuccess : kFailure;
  }

 private:
  enum Code : std::uint16_t {
    list_code = 1000,
    version_code,
    tap_code,
    link_types_code,
    config_code,
    capture_code,
    fifo_code,
    bpf_code,
    interface_code,
    filter_code,
    snap_code,
    headers_code,
    firmware_code,
    all_traffic_code,
  };

  static std::vector<option> long_names() {
    return {{"extcap-interfaces", no_argument, nullptr, list_code},
            {"extcap-version", optional_argument, nullptr, version_code},
            {"extcap-interface", required_argument, nullptr, tap_code},
            {"extcap-dlts", no_argument, nullptr, link_types_code},
            {"extcap-config", no_argument, nullptr, config_code},
            {"capture", no_argument, nullptr, capture_code},
            {"fifo", required_argument, nullptr, fifo_code},
            {"extcap-capture-filter", required_argument, nullptr, bpf_code},
            {"interface", required_argument, nullptr, interface_code},
            {"filter", required_argument, nullptr, filter_code},
            {"snap-length", required_argument, nullptr, snap_code},
            {"headers-only", no_argument, nullptr, headers_code},
            {"firmware", no_argument, nullptr, firmware_code},
            {"all-traffic", no_argument, nullptr, all_traffic_code},
            {"help", no_argument, nullptr, 'h'}};
  }

  [[nodiscard]] bool has(int code) const { return given_.contains(code); }

  static model::Host this_machine() {
    // Wireshark takes anything on standard error for a failure.
    std::vector<model::Problem> unsaid;
    return host::read_this_machine(unsaid);
  }

  Result<> answer() {
    if (has(list_code) || !has(tap_code)) {
      list();
      return {};
    }
    if (const std::string& tap = given_[tap_code]; tap != kExtcapName) {
      const auto device =
          parse_device(std::string_view(tap).substr(std::min(kExtcapName.size() + 1, tap.size())));
      const auto port = device ? capture::choose_port(this_machine(), *device) : fail(device.error());
      if (!port) return fail(port.error());
      port_ = *port;
    }
    if (has(capture_code)) return capture();
    const bool is_infiniband = port_ && port_->link_layer == "InfiniBand";
    if (has(config_code)) {
      show_options();
    } else if (has(link_types_code)) {
      console_.print(is_infiniband ? "dlt {number=197}{name=ERF}{display=InfiniBand in ERF}\n"
                                   : "dlt {number=1}{name=EN10MB}{display=Ethernet}\n");
    } else {
      // Wireshark checks a filter as it is typed, and takes any output for a fault.
      const auto program = capture::BpfProgram::compile(
          is_infiniband ? wire::link_type::kInfiniband : wire::link_type::kEthernet, given_[bpf_code]);
      if (!program) console_.print(printable(program.error().message) + '\n');
    }
    return {};
  }

  void list() {
    console_.print("extcap {version=" FABSCOPE_VERSION "}\n");
    if (!has(list_code)) return;
    console_.print(
        fmt::format("interface {{value={}}}{{display=fabscope on a network interface}}\n", kExtcapName));
    for (const model::CapturePort& port : capture::capture_ports(this_machine())) {
      // The protocol has no way to quote a brace.
      if (!port.method || port.device.find_first_of("{}") != std::string::npos) continue;
      console_.print(fmt::format("interface {{value={0}-{1}}}{{display=RDMA port {1}, {2}}}\n", kExtcapName,
                                 printable(port.name()), port.link_layer));
    }
  }

  void show_options() {
    console_.print(
        "arg {number=0}{call=--headers-only}{display=Headers only}{type=boolflag}"
        "{tooltip=Keep none of the users' data}\n"
        "arg {number=1}{call=--snap-length}{display=Snap length}{type=unsigned}{range=0,262144}{default=0}"
        "{tooltip=Bytes to keep of each packet; 0 for all}\n"
        "arg {number=2}{call=--filter}{display=Filter}{type=string}{tooltip=An expression of fabscope "
        "decode}\n"
        "arg {number=3}{call=--all-traffic}{display=All traffic}{type=boolflag}"
        "{tooltip=Keep more than RDMA and flow control}\n");
    if (!port_) {
      console_.print("arg {number=4}{call=--interface}{display=Interface}{type=string}{default=any}\n");
    } else if (port_->method == model::CaptureMethod::firmware) {
      console_.print(
          "arg {number=4}{call=--firmware}{display=Allow the firmware sniffer}{type=boolflag}"
          "{tooltip=This port needs it. It writes to the adapter}\n");
    }
  }

  Result<capture::Plan> plan() {
    if (!has(fifo_code)) return fail("--capture needs --fifo");
    capture::Plan plan;
    plan.output.files.path = given_[fifo_code];
    if (port_) plan.source.device = {port_->device, port_->port};
    if (!port_) plan.source.interface = has(interface_code) ? given_[interface_code] : "any";
    plan.source.bpf = given_[bpf_code];
    plan.source.firmware = has(firmware_code);
    plan.selection.headers_only = has(headers_code);
    plan.selection.all_traffic = has(all_traffic_code);
    const auto snap_length =
        parse_count(has(snap_code) ? given_[snap_code] : "0", 0, packets::kLargestRecord);
    if (!snap_length) return fail("--snap-length: {}", snap_length.error().message);
    if (*snap_length > 0) plan.selection.snap_length = static_cast<std::uint32_t>(*snap_length);
    if (given_[filter_code].empty()) return plan;
    auto filter = packets::Filter::parse(given_[filter_code]);
    if (!filter) return fail("--filter: {}", filter.error().message);
    plan.selection.filter = std::move(*filter);
    return plan;
  }

  Result<> capture() {
    auto wanted = plan();
    if (!wanted) return fail(wanted.error());
    const auto summary = capture::run_capture(std::move(*wanted), {.warn = [](const std::string& message) {
                                                Console::say("warning: " + message);
                                              }});
    if (!summary) return fail(summary.error());
    // Wireshark stops reading before it stops us, so what our own output lost is no news to it.
    if (summary->drops.counted() > summary->drops.at(model::DropPlace::output))
      Console::say(report::counts_line(*summary));
    const auto& error = summary->error;
    return error ? fail(Error{*error}) : Result<>();
  }

  Console& console_;
  std::map<int, std::string> given_;
  std::optional<model::CapturePort> port_;
};

int run_extcap(const std::vector<std::string>& arguments, Console& console) {
  return Extcap(console).run(arguments);
}

const RegisteredDropIn kExtcap({"fabscope-extcap", "Let Wireshark capture through fabscope", run_extcap});

}  // namespace
}  // namespace fabscope::cli
