#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/text/text.h"
#include "base/text/units.h"
#include "capture/session.h"
#include "capture/sniffer/firmware.h"
#include "capture/source/bpf.h"
#include "capture/source/ports.h"
#include "cli/command.h"
#include "cli/console.h"
#include "collect/host/sysfs.h"
#include "report/capture/live_capture.h"
#include "wire/link.h"

namespace fabscope::cli {
namespace {

auto capture_size_from(std::uint64_t min, std::uint64_t max) {
  return [=](std::string_view text) -> Result<std::uint64_t> {
    auto size = parse_size(text);
    if (!size || (*size >= min && *size <= max)) return size;
    return fail("'{}' is not from {} to {}", text, readable_bytes(static_cast<double>(min)),
                readable_bytes(static_cast<double>(max)));
  };
}

Result<Duration> capture_time_span(std::string_view text) {
  auto span = parse_duration(text);
  return span && *span == Duration::zero() ? fail("'{}' is no time at all", text) : span;
}

/// A line on a terminal that the next one replaces.
class CaptureProgress {
 public:
  void show(const model::CaptureSummary& summary) {
    if (!is_terminal_) return;
    put(fmt::format("\r{} written, {} dropped\x1b[K", grouped(summary.written),
                    grouped(summary.drops.counted())));
    shown_ = true;
  }
  void say(const std::string& message) {
    clear();
    Console::say(message);
  }
  void clear() {
    if (std::exchange(shown_, false)) put("\r\x1b[K");
  }
  static void put(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
};

class Capture final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"capture", "Capture packets from an adapter, an interface or a stream, and account for every one",
            "Examples:\n"
            "  fabscope capture --list\n"
            "  fabscope capture --device mlx5_0 --headers-only --duration 30 --write job.pcapng\n"
            "  fabscope capture --interface eth2 --bpf 'udp port 4791' --write - | fabscope decode -\n"
            "  fabscope capture --device rxe0 --trigger nak,resend --incidents 0 --write night.pcapng.zst\n"
            "  ssh node7 ibdump -w - | fabscope capture --read - --trigger rnr --write rnr.pcap\n\n"
            "Exits 0, 1 on failure, or 2 on bad usage. Drops do not change the exit code."};
  }

  std::vector<Option> options() override {
    capture::SourcePlan& source = plan_.source;
    capture::Selection& selection = plan_.selection;
    capture::OutputPlan& output = plan_.output;
    const auto at_least_one = count_from<std::uint64_t>(1, UINT64_MAX);
    const auto file_size = capture_size_from(1000, UINT64_MAX / 4);
    std::vector<Option> options{
        {"--list", "", "Show each RDMA port and how it can be captured", &list_},
        {"-d,--device", "NAME[:PORT]", "An RDMA port; the default is the first that can be captured",
         into(source.device, parse_device)},
        {"-i,--interface", "NAME", "A network interface, or any", &source.interface},
        {"-r,--read", "FILE", "A capture that another program writes; - is standard input", &source.stream},
        {"-w,--write", "FILE",
         "pcap if it ends in .pcap, else pcapng; then .zst compresses. - is standard output", &path_},
        {"--file-format", "FORMAT", "pcap or pcapng, whatever the name", &container_, {"pcap", "pcapng"}},
        {"--zstd", "", "Compress, whatever the name", &output.format.compress},
        {"-s,--snap-length", "BYTES", "Keep this much of each packet; 0 for all",
         into(selection.snap_length, count_from<std::uint32_t>(0, packets::kLargestRecord))},
        {"--headers-only", "", "Keep each packet's headers and none of its user's data",
         &selection.headers_only},
        {"--all-traffic", "", "Keep more than RDMA and flow control: TCP and the rest, with any passwords",
         &selection.all_traffic},
        {"-f,--bpf", "EXPR", "Keep only the packets that match a filter of tcpdump's", &bpf_},
        {"-Y,--filter", "EXPR", "Keep only the packets that match a filter of decode's",
         into(selection.filter, packets::Filter::parse)},
        {"--direction", "WAY", "rx, tx or both (the default)", &direction_, {"rx", "tx", "both"}},
        {"-c,--count", "N", "Stop after writing this many packets", into(output.max_packets, at_least_one)},
        {"--max-size", "SIZE", "Stop before writing more than this", into(output.max_bytes, file_size)},
        {"--duration", "TIME", "Stop after this long", into(plan_.duration, capture_time_span)},
        {"--rotate-size", "SIZE", "Start the next numbered file at this size",
         into(output.rotate_bytes, file_size)},
        {"--rotate-time", "TIME", "Start the next numbered file after this long",
         into(output.rotate_time, capture_time_span)},
        {"--keep", "N", "Keep only the latest N numbered files", into(output.files.keep, at_least_one)},
        {"-t,--trigger", "WHEN",
         "Write only around a nak, resend, rnr or signal, or a packet that matches a filter",
         ValueParser([&selection](const std::string& text) { return selection.triggers.add(text); })},
        {"--before", "SIZE", "Memory for the packets before a trigger (default 64MB)",
         into(before_, capture_size_from(1'000'000, 1'000'000'000'000))},
        {"--after", "TIME",
         "Go on writing this long after a trigger (default 2s, and on while a sender retries)",
         into(after_, parse_duration)},
        {"--incidents", "N",
         "Stop after this many, each in a numbered file; 0 for no limit (default 1, or with resend until a "
         "connection fails)",
         into(incidents_, count_from<std::uint64_t>(0, UINT64_MAX))},
        {"-B,--buffer", "SIZE", "Room for packets that wait to be read (default 64MiB)",
         into(source.buffer_size, capture_size_from(1'000'000, std::uint64_t{1} << 30))},
        {"--jumbo", "", "Give a sniffer 16 KiB for each packet, whatever the port's MTU", &source.jumbo},
        {"--decap", "", "Unwrap the InfiniBand packets that a switch has mirrored", &source.decapsulate},
        {"--no-promiscuous", "", "Leave the interface's address filter on", &not_promiscuous_},
        {"--firmware", "", "Allow the firmware sniffer, which writes to the adapter", &source.firmware},
        {"--detach", "", "Detach a firmware sniffer that was left attached, and exit", &detach_},
        {"--user", "NAME", "The user that root switches to (default: who ran sudo, or else nobody)",
         &plan_.user},
    };
    format_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    if (list_) return list(console);
    if (detach_) return detach();
    Result<> understood = read_source();
    if (understood) understood = read_output();
    if (!understood) return refuse(understood.error().message);
    return capture(console);
  }

 private:
  int list(Console& console) const {
    std::vector<model::Problem> problems;
    const auto ports = capture::capture_ports(host::read_this_machine(problems));
    const bool partial = Console::say(problems);
    console.print(format_.json() ? report::capture_ports_json(ports)
                                 : report::capture_ports_text(ports, console.style()));
    return console.flush() && !partial ? kSuccess : kFailure;
  }

  [[nodiscard]] int detach() const {
    if (!plan_.source.device) return refuse("--detach writes to an adapter, so name it with --device");
    std::vector<model::Problem> problems;
    const auto port = capture::choose_port(host::read_this_machine(problems), plan_.source.device);
    Console::say(problems);
    const Result<bool> was_ours = port ? capture::detach_firmware_sniffer(*port) : fail(port.error());
    if (!was_ours) {
      Console::say(was_ours.error().message);
      return kFailure;
    }
    Console::say(port->name() +
                 (*was_ours
                      ? ": the firmware sniffer is detached"
                      : ": fabscope has no record of attaching a sniffer. The firmware took the command to "
                        "detach, but may keep another program's"));
    return kSuccess;
  }

  Result<> read_source() {
    capture::SourcePlan& source = plan_.source;
    if (source.device ? source.interface || source.stream : source.interface && source.stream)
      return fail("give only one of --device, --interface and --read");
    if (source.interface == "-") source.stream = std::exchange(source.interface, std::nullopt);
    if ((source.interface || source.stream) && (source.firmware || source.jumbo || source.decapsulate))
      return fail("--firmware, --jumbo and --decap are for an adapter's sniffer, and need --device");
    if (direction_ == "rx") source.direction = capture::Direction::received;
    if (direction_ == "tx") source.direction = capture::Direction::sent;
    if (source.stream && source.direction != capture::Direction::both)
      return fail("a stream does not say which way its packets went; use --filter in place of --direction");
    source.promiscuous = !not_promiscuous_;
    source.bpf = bpf_.value_or("");
    // The link type is not known yet. Ethernet takes the most words, and the cooked one the rest.
    const auto on_ethernet = capture::BpfProgram::compile(wire::link_type::kEthernet, source.bpf);
    if (!on_ethernet && !capture::BpfProgram::compile(wire::link_type::kLinuxCooked2, source.bpf))
      return fail(on_ethernet.error());
    if (plan_.selection.snap_length == 0) plan_.selection.snap_length = packets::kLargestRecord;
    return {};
  }

  Result<> read_output() {
    if (!path_) return fail("name a file with --write");
    if (!plan_.selection.triggers.any() && (before_ || after_ || incidents_))
      return fail("--before, --after and --incidents need a --trigger");
    capture::RecorderPlan& recorder = plan_.recorder;
    recorder = {before_.value_or(recorder.before), after_.value_or(recorder.after),
                incidents_.value_or(recorder.incidents)};
    recorder.follows_retries = plan_.selection.triggers.retransmission && !after_;
    recorder.awaits_failure = recorder.follows_retries && !incidents_;

    capture::OutputPlan& output = plan_.output;
    output.files.path = *path_;
    output.files.numbered = output.rotate_bytes || output.rotate_time || recorder.incidents != 1;
    if (output.files.numbered && path_ == "-")
      return fail("rotating, and more incidents than one, need a file's name to number");
    if (output.files.keep && !output.files.numbered)
      return fail("--keep needs --rotate-size, --rotate-time or --incidents");

    std::filesystem::path name(lower_case(*path_));
    if (name.extension() == ".gz") return fail("{}: only zstd is written; end the name in .zst", *path_);
    if (name.extension() == ".zst") {
      output.format.compress = true;
      name.replace_extension();
    }
    if (container_ ? container_ == "pcap" : name.extension() == ".pcap")
      output.format.container = packets::Writer::Format::pcap;
    return {};
  }

  int capture(Console& console) {
    const bool to_standard_output = path_ == "-";
    CaptureProgress progress;
    capture::Listener listener{
        .warn = [&](const std::string& message) { progress.say("warning: " + message); },
        .started =
            [&](const model::Tap& tap) {
              progress.say(report::tap_line(tap));
              if (plan_.recorder.awaits_failure)
                progress.say(
                    "recording until a connection fails; --incidents 1 stops after the first incident");
            },
        .fired = [&](const model::Incident& incident) { progress.say(report::incident_line(incident)); }};
    // Whoever reads the pipe is likely to print on the same terminal.
    if (!to_standard_output) listener.progressed = [&](const auto& so_far) { progress.show(so_far); };

    const auto summary = capture::run_capture(plan_, listener);
    progress.clear();
    if (!summary) {
      Console::say(summary.error().message);
      return kFailure;
    }
    if (const auto& error = summary->error) Console::say(*error);
    if (summary->drops.counted() > 0 && plan_.output.format.container == packets::Writer::Format::pcap)
      Console::say("warning: only pcapng is sure to keep the count of drops, which 'check' needs");
    if (!format_.json()) {
      if (summary->other_traffic > 0) Console::say(report::other_traffic_line(*summary));
      Console::say(report::ending_line(*summary));
      Console::say(report::counts_line(*summary));
    } else if (to_standard_output) {
      CaptureProgress::put(report::capture_summary_json(*summary));
    } else {
      console.print(report::capture_summary_json(*summary));
    }
    return console.flush() && !summary->error ? kSuccess : kFailure;
  }

  capture::Plan plan_;
  std::optional<std::string> path_;
  std::optional<std::string> container_;
  std::optional<std::string> bpf_;
  std::optional<std::string> direction_;
  std::optional<std::uint64_t> before_;
  std::optional<Duration> after_;
  std::optional<std::uint64_t> incidents_;
  bool list_ = false;
  bool detach_ = false;
  bool not_promiscuous_ = false;
  FormatOptions format_;
};

const Registered<Capture> kCapture;

}  // namespace
}  // namespace fabscope::cli
