// ibdump's flags, output and exit codes, on `capture`.
#include <unistd.h>

#include <cstdio>

#include "base/text/text.h"
#include "capture/process/signals.h"
#include "capture/session.h"
#include "cli/command.h"
#include "cli/console.h"
#include "compat/commands/long_options.h"
#include "packets/file/pcap_format.h"
#include "report/capture/live_capture.h"
#include "wire/link.h"

namespace fabscope::cli {
namespace {

constexpr std::string_view kIbdumpUsage =
    R"(   ibdump - Capture the traffic of an RDMA port into a pcap file, with fabscope

Usage:
  ibdump [options]

Options:
  -d, --ib-dev=<dev>          the device (default: the first that can be captured)
  -i, --ib-port=<port>        its port (default 1)
  -w, --write=<file>          the file (default "sniffer.pcap"); '-' is standard output
  -o, --output=<file>         the same as -w
  -b, --max-burst=<log2>      post 2^<log2> receive buffers (default 12)
  -s, --silent                print nothing but the final count
  -M, --mem-mode <size>       hold packets in memory; stop and write them at <size> bytes
  -p, --writer-thread <size>  write on a second thread, with twice <size> bytes of buffers
  -I, --direction <rx|tx>     only what the port receives, or sends
  -j, --jumbo-mtu             16 KiB for each packet
  -m, --mst-dev=<dev>         mstflint's name for the adapter
  -E, --decap                 unwrap the packets that a switch has mirrored
      --erf <0|1>             ERF records (default: for InfiniBand, and not for Ethernet)
      --firmware              allow the firmware sniffer, which writes to the adapter; the
                              InfiniBand ports of ConnectX-4 and later need it
      --all-traffic           keep more than RDMA and flow control: TCP, IPoIB and the rest
  -h, --help                  this text
  -v, --version               the version

-q, -T and --a0-mode are for hardware and libraries that are obsolete.
'fabscope capture' adds filters, rotation, pcapng and a flight recorder.
)";

class Ibdump {
 public:
  explicit Ibdump(Console& console) : console_(console) {
    plan_.selection.snap_length = UINT16_MAX;
    plan_.output.files.path = "sniffer.pcap";
    plan_.output.format.container = packets::Writer::Format::pcap;
  }

  int run(const std::vector<std::string>& arguments) {
    scan_long_options("ibdump", arguments, "p:w:d:i:o:b:hM:vEI:q:sm:jT", long_names(),
                      [&](int code, const std::string& value) {
                        take(code, value);
                        return !status_;
                      });
    if (!status_) settle();
    const int status = status_ ? *status_ : capture();
    return console_.flush() ? status : kFailure;
  }

 private:
  enum Code : std::uint16_t { erf_code = 1000, a0_code, firmware_code, all_traffic_code };
  /// ibdump returns -1 from `main` for these.
  static constexpr int kOddFailure = 255;

  static std::vector<option> long_names() {
    return {{"ib-dev", 1, nullptr, 'd'},
            {"mst-dev", 1, nullptr, 'm'},
            {"ib-port", 1, nullptr, 'i'},
            {"output", 1, nullptr, 'o'},
            {"write", 1, nullptr, 'w'},
            {"max-burst", 1, nullptr, 'b'},
            {"mem-mode", 1, nullptr, 'M'},
            {"writer-thread", 1, nullptr, 'p'},
            {"direction", 1, nullptr, 'I'},
            {"decap", 0, nullptr, 'E'},
            {"src_qp", 1, nullptr, 'q'},
            {"silent", 0, nullptr, 's'},
            {"conti", 0, nullptr, 'T'},
            {"jumbo-mtu", 0, nullptr, 'j'},
            {"help", 0, nullptr, 'h'},
            {"version", 0, nullptr, 'v'},
            {"erf", 1, nullptr, erf_code},
            {"a0-mode", 0, nullptr, a0_code},
            {"firmware", 0, nullptr, firmware_code},
            {"all-traffic", 0, nullptr, all_traffic_code}};
  }

  static std::string shown(std::string_view text, int descriptor = STDOUT_FILENO) {
    return isatty(descriptor) != 0 ? printable(text) : std::string(text);
  }

  static void complain(std::string_view line) {
    static_cast<void>(std::fputs((shown(line, STDERR_FILENO) + '\n').c_str(), stderr));
  }

  void end_with(int status, std::string_view text) {
    console_.print(text);
    status_ = status;
  }

  void refuse(std::string_view reason) {
    complain(reason);
    end_with(kFailure, kIbdumpUsage);
  }

  /// In any base that C knows, as ibdump reads them.
  static std::optional<std::uint64_t> c_number(const std::string& text, std::uint64_t most) {
    char* end = nullptr;
    const std::uint64_t value = std::strtoull(text.c_str(), &end, 0);
    return !text.empty() && *end == '\0' && value <= most ? std::optional(value) : std::nullopt;
  }

  std::uint64_t number(const std::string& text, std::uint64_t most, std::string_view flag) {
    const auto value = c_number(text, most);
    if (!value) refuse(fmt::format("-E- Bad parameter for {} flag. Expected 0 to {}", flag, most));
    return value.value_or(0);
  }

  void take(int code, const std::string& value) {
    constexpr std::uint64_t kMaxMemory = std::uint64_t{1} << 42;
    constexpr unsigned kLargestBurst = 24;
    capture::SourcePlan& source = plan_.source;
    switch (code) {
      case 'd': device_.name = value; break;
      case 'i': device_.port = static_cast<unsigned>(number(value, UINT8_MAX, "--ib-port")); break;
      case 'm': source.firmware_device = value; break;
      case 'o':
      case 'w': plan_.output.files.path = value; break;
      case 'b': buffers_ = 1U << number(value, kLargestBurst, "--max-burst"); break;
      case 'M': memory_size_ = number(value, kMaxMemory, "--mem-mode"); break;
      case 'p': thread_buffer_size_ = number(value, kMaxMemory, "--writer-thread"); break;
      case 'I':
        source.direction = value == "rx" ? capture::Direction::received : capture::Direction::sent;
        if (value != "rx" && value != "tx") refuse("-E- Bad parameter for direction flag");
        break;
      case 'q': source_queue_pairs_ = value; break;
      case 'T':
        complain("-W- --conti needs the experimental verbs of old MLNX_OFED; using ordinary pages");
        break;
      case 'j': source.jumbo = true; break;
      case 'E': source.decapsulate = true; break;
      case 's': silent_ = true; break;
      case erf_code:
        erf_ = value == "1";
        if (value != "0" && value != "1") refuse("-E- Bad parameter for --erf flag. Expected 0 or 1");
        break;
      case a0_code: a0_mode_ = true; break;
      case firmware_code: source.firmware = true; break;
      case all_traffic_code: plan_.selection.all_traffic = true; break;
      case 'h': end_with(kSuccess, kIbdumpUsage); break;
      case 'v': end_with(kSuccess, "ibdump, fabscope " FABSCOPE_VERSION "\n"); break;
      default: end_with(kFailure, kIbdumpUsage);
    }
  }

  static Result<> check_queue_pairs(const std::string& list) {
    constexpr int kMax = 16;
    int count = 0;
    for (std::size_t start = 0; (start = list.find_first_not_of(',', start)) != std::string::npos;) {
      const std::string word = list.substr(start, list.find(',', start) - start);
      if (++count > kMax) return fail("Too many csv elements");
      if (!c_number(word, UINT32_MAX)) return fail("\"{}\" is not a numerical value", word);
      start += word.size();
    }
    return {};
  }

  void settle() {
    if (memory_size_ && thread_buffer_size_) {
      complain("-E- You can not use mem-mode and writer-thread simultaneously.");
      return end_with(kFailure, "");
    }
    if (const Result<> valid = check_queue_pairs(source_queue_pairs_.value_or("")); !valid) {
      complain("-E- " + valid.error().message);
      complain("-E- Failed to parse source QPs list");
      return end_with(kOddFailure, "");
    }
    if (a0_mode_) {
      complain("-E- This tool does not support A0 mode, which only ConnectX-2 needs");
      return end_with(kFailure, "");
    }
    if (source_queue_pairs_)
      complain("-W- Only the A0 mode of ConnectX-2 can select source QPs; capturing all QPs");

    plan_.source.device = device_;
    plan_.source.buffer_count = buffers_;
    capture::OutputPlan& output = plan_.output;
    silent_ = silent_ || output.files.path == "-";
    output.format.ethernet_as_erf = erf_.value_or(false);
    if (const std::uint64_t size = memory_size_.value_or(0); size > 0) {
      output.buffering = {.chunk_size = size + packets::kLargestRecord, .hold = true};
      output.max_bytes = packets::pcap::kFileHeaderSize + size - 1;
      output.pass_max_bytes = true;
    }
    // The same memory, as the five chunks that go round.
    if (const std::uint64_t size = thread_buffer_size_.value_or(0); size > 0)
      output.buffering = {.chunk_size = 2 * size / 5, .threaded = true};
  }

  void tell(std::string_view text) {
    if (silent_) return;
    console_.print(text);
    console_.flush();
  }

  Result<> show_source(const capture::Source& source) {
    const bool is_infiniband = source.link_type() == wire::link_type::kInfiniband;
    const std::string rule = ' ' + std::string(48, '-') + '\n';
    const auto row = [](std::string_view label, const auto& value) {
      return fmt::format(" {:<31}: {}\n", label, value);
    };
    tell(rule + row("Device", '"' + shown(source.tap().device.value_or("")) + '"') +
         row("Physical port", source.tap().port.value_or(1)) +
         row("Link layer", is_infiniband ? "Infiniband" : "Ethernet") +
         row("Dump file", shown(plan_.output.files.path)) + row("Sniffer WQEs (max burst size)", buffers_) +
         rule + '\n');
    if (!is_infiniband || erf_.value_or(true)) return {};
    status_ = kOddFailure;
    return fail("Can not dump Infiniband traffic without an ERF header (--erf 0)");
  }

  void show_progress(const model::CaptureSummary& so_far) {
    if (std::exchange(packets_shown_, so_far.written) == so_far.written) return;
    const std::uint64_t size = memory_size_.value_or(thread_buffer_size_.value_or(0));
    tell(fmt::format("\rCaptured:  {:8} packets, {:8}{} bytes     ", so_far.written, so_far.written_bytes,
                     size > 0 ? fmt::format("/{}", size) : ""));
  }

  int capture() {
    tell("Initiating resources ...\nsearching for IB devices in host\n");
    const auto summary = capture::run_capture(
        plan_, {.warn = [](const std::string& message) { complain("-W- " + message); },
                .opened = [&](const capture::Source& source) { return show_source(source); },
                .started = [&](const model::Tap&) { tell("\nReady to capture (Press ^c to stop):\n"); },
                .progressed = [&](const model::CaptureSummary& so_far) { show_progress(so_far); }});
    if (!summary) {
      complain("-E- " + summary.error().message);
      if (!status_) complain("-E- failed to create resources");
      return status_.value_or(kFailure);
    }
    if (summary->end == model::CaptureEnd::signal)
      tell(fmt::format("\n\nInterrupted (signal {}) - exiting ...\n", capture::stop_signal()));
    tell(summary->end == model::CaptureEnd::size ? "\nBuffer full ...\n" : "\n");
    if (const auto& error = summary->error) complain("-E- " + *error);
    if (summary->other_traffic > 0) complain("-I- " + report::other_traffic_line(*summary));
    complain("");
    complain(fmt::format("Captured:  {:8} packets, {:8} bytes", summary->written, summary->written_bytes));
    complain("Dropped:   " + summary->tap.drops_by_place(summary->drops));
    if (summary->error) return kFailure;
    if (plan_.output.buffering.hold && summary->written > 0)
      tell("-I- Wrote file " + shown(plan_.output.files.path) + '\n');
    return kSuccess;
  }

  Console& console_;
  capture::Plan plan_;
  DeviceChoice device_{"", 1};
  std::uint32_t buffers_ = 1U << 12;
  std::optional<std::uint64_t> memory_size_;
  std::optional<std::uint64_t> thread_buffer_size_;
  std::optional<std::string> source_queue_pairs_;
  std::optional<bool> erf_;
  bool silent_ = false;
  bool a0_mode_ = false;
  std::uint64_t packets_shown_ = 1;
  std::optional<int> status_;
};

int run_ibdump(const std::vector<std::string>& arguments, Console& console) {
  return Ibdump(console).run(arguments);
}

const RegisteredDropIn kIbdump({"ibdump", "Capture with ibdump's flags and output", run_ibdump});

}  // namespace
}  // namespace fabscope::cli
