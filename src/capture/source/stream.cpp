// A capture that another program writes, on standard input or in a file.
#include <fcntl.h>
#include <sys/stat.h>

#include "capture/process/signals.h"
#include "capture/process/wait.h"
#include "capture/source/bpf.h"
#include "capture/source/plan.h"
#include "packets/file/erf_record.h"
#include "packets/file/parts.h"

namespace fabscope::capture {
namespace {

using model::DropPlace;

/// Keeps the sink's clock going while the writer is silent, and ends the stream when the sink has had enough.
class WatchedInput final : public input::Source {
 public:
  WatchedInput(int descriptor, bool is_regular, Sink& sink)
      : descriptor_(descriptor), sink_(sink), is_regular_(is_regular) {}

  Result<std::size_t> read(MutableBytes into) override {
    for (bool idle = false; goes_on(idle);) {
      idle = wait_for(descriptor_, POLLIN, kTick) == 0;
      if (idle) continue;
      const ssize_t count = ::read(descriptor_, into.data(), into.size());
      if (count >= 0) return static_cast<std::size_t>(count);
      if (errno != EINTR && errno != EAGAIN) return fail("cannot read: {}", errno_text());
    }
    return 0;
  }

  [[nodiscard]] bool was_stopped() const { return last_moment_.has_value(); }

 private:
  /// Ctrl-C reaches the writer too, which then sends what it had buffered, and its drop counts.
  bool goes_on(bool idle) {
    const auto now = std::chrono::steady_clock::now();
    if (!last_moment_ && !sink_.proceed(idle))
      last_moment_ = now + (stop_signal() != 0 && !is_regular_ ? 500ms : 0ms);
    return !last_moment_ || now < *last_moment_;
  }

  int descriptor_;
  Sink& sink_;
  bool is_regular_;
  std::optional<std::chrono::steady_clock::time_point> last_moment_;
};

/// `Reader` owns its source, and destroys it if the stream is no capture.
class BorrowedInput final : public input::Source {
 public:
  explicit BorrowedInput(input::Source& source) : source_(source) {}
  Result<std::size_t> read(MutableBytes into) override { return source_.read(into); }

 private:
  input::Source& source_;
};

class StreamSource final : public Source {
 public:
  StreamSource(Descriptor input, const std::string& name, const std::string& bpf)
      : input_(std::move(input)), bpf_(bpf) {
    tap_.method = model::CaptureMethod::stream;
    tap_.clock = model::CaptureClock::stream;
    tap_.stream = name;
    tap_.places = {DropPlace::upstream, DropPlace::output};
  }

  [[nodiscard]] bool is_file() const override {
    struct stat status{};
    return fstat(input_.get(), &status) == 0 && S_ISREG(status.st_mode);
  }

  [[nodiscard]] bool was_cut_short() const override { return was_cut_short_; }

  Result<> run(Sink& sink) override {
    WatchedInput input(input_.get(), is_file(), sink);
    auto reader = packets::Reader::open(std::make_unique<BorrowedInput>(input), tap_.stream);
    if (!reader)
      return input.was_stopped() ? Result<>() : fail("{}: {}", tap_.stream, reader.error().message);

    for (bool more = true; more;) {
      const auto records = reader->next();
      more = !records.empty();
      for (const packets::Record& record : records) {
        if (Result<> delivered = deliver(record, sink); !delivered) return delivered;
      }
      if (const auto total = reader->container().dropped(); total && *total >= drops_reported_)
        sink.count_dropped(DropPlace::upstream, *total - std::exchange(drops_reported_, *total));
    }

    was_cut_short_ = reader->was_cut_short() && !input.was_stopped();
    Result<> result;
    for (const model::Problem& problem : reader->problems()) {
      if (problem.loses_evidence && result) {
        result = fail("{}: {}", problem.source, problem.text);
      } else if (!input.was_stopped()) {
        sink.warn(problem.source + ": " + problem.text);
      }
    }
    return result;
  }

 private:
  /// Filters and the snap length apply to the packet, and not to an ERF record around it.
  Result<> deliver(packets::Record record, Sink& sink) {
    if (record.link_type == wire::link_type::kErf) {
      const auto content = packets::unwrap_erf(record.data);
      if (!content) {
        sink.count_filtered(1);
        return {};
      }
      // ibdump writes zero whatever it has lost.
      if (content->lost_before > 0) sink.count_dropped(DropPlace::upstream, content->lost_before);
      record = content->packet;
    }
    if (Result<> prepared = bpf_.prepare(record.link_type); !prepared) return prepared;
    if (bpf_.matches(record)) {
      sink.take(record);
    } else {
      sink.count_filtered(1);
    }
    return {};
  }

  Descriptor input_;
  BpfFilter bpf_;
  std::uint64_t drops_reported_ = 0;
  bool was_cut_short_ = false;
};

}  // namespace

Result<std::unique_ptr<Source>> open_stream(const SourcePlan& plan, const std::string& path) {
  const std::string name = input_name(path);
  // Without O_NONBLOCK, opening a named pipe would wait for its writer, past any limit.
  Descriptor input(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!input) return fail("{}: cannot open: {}", name, errno_text());
  if (isatty(input.get()) != 0) return fail("{}: it is a terminal; pipe a capture in, or name a file", name);
  return std::make_unique<StreamSource>(std::move(input), name, plan.bpf);
}

}  // namespace fabscope::capture
