#include "capture/session.h"

#include "capture/process/signals.h"
#include "capture/source/ports.h"
#include "collect/host/sysfs.h"

namespace fabscope::capture {
namespace {

using model::CaptureEnd;
using model::CaptureSummary;
using Clock = std::chrono::steady_clock;

/// How long a packet may wait in our own buffer. A source that falls silent adds a tick to it.
constexpr Duration kFlushInterval = 20ms;
/// A recorder with no limit runs for months.
constexpr std::size_t kMaxIncidentsListed = 10'000;

/// From the source, through the selector and perhaps the recorder, to the output.
class Pipeline final : public Sink {
 public:
  Pipeline(const Plan& plan, FileMaker maker, const Source& source, const Listener& listener)
      : listener_(listener),
        duration_(plan.duration),
        summary_{.tap = source.tap()},
        output_(plan.output, std::move(maker), source.link_type(), summary_),
        selector_(plan.selection) {
    if (!plan.selection.triggers.any()) return;
    recorder_.emplace(plan.recorder, output_, summary_);
    summary_.incidents.emplace();
  }

  /// Creates the first file, so that a bad path shows now.
  Result<> open() {
    output_.open();
    return summary_.error ? fail(Error{*summary_.error}) : Result<>();
  }

  CaptureSummary run(Source& source) {
    summary_.started = std::chrono::system_clock::now();
    started_ = next_progress_ = Clock::now();
    const Result<> ran = source.run(*this);
    if (recorder_) recorder_->finish();
    output_.close();
    summary_.ended = std::chrono::system_clock::now();
    if (!ran && summary_.error) warn(*summary_.error);
    if (!ran) summary_.error = ran.error().message;
    const CaptureEnd end = end_ ? *end_ : reason_to_end().value_or(CaptureEnd::input);
    // A signal is how a live capture is meant to end, but it leaves a file half read.
    const bool is_partial = end == CaptureEnd::signal ? source.is_file() : source.was_cut_short();
    output_.conclude(!summary_.error && !is_partial, source.is_file());
    summary_.end = summary_.error ? CaptureEnd::error : end;
    return summary_;
  }

  void take(const packets::Record& record) override {
    const Selector::Verdict verdict = selector_.judge(record);
    if (!verdict.keep) {
      summary_.other_traffic += verdict.is_other_traffic ? 1 : 0;
      return count_filtered(1);
    }
    packets::Record kept = record;
    kept.data = verdict.data;
    if (!recorder_) return output_.add(kept);

    latest_packet_ = record.time;
    recorder_->advance(record.time);
    if (verdict.trigger && recorder_->is_fired_by(selector_.symptom())) [[unlikely]] {
      fire({record.time, *verdict.trigger, selector_.describe_trigger()}, &kept);
    }
    recorder_->add(kept, selector_.symptom());
  }

  void count_dropped(model::DropPlace place, std::uint64_t count) override {
    summary_.drops.add(place, count);
    if (recorder_) return recorder_->add_drops(place, count);
    output_.add_drops(place, count);
  }

  void count_filtered(std::uint64_t count) override { summary_.filtered += count; }
  void warn(const std::string& message) override { listener_.warn(message); }

  bool proceed(bool idle) override {
    if (recorder_) {
      if (take_trigger_signal() && recorder_->is_waiting()) fire({time_now(), model::Trigger::signal});
      recorder_->work(idle);
    }
    const Clock::time_point now = Clock::now();
    if (now >= next_flush_) {
      output_.flush();
      next_flush_ = now + kFlushInterval;
    }
    if (now >= next_progress_ && listener_.progressed) {
      listener_.progressed(summary_);
      next_progress_ = now + 1s;
    }
    end_ = reason_to_end();
    if (!end_ && duration_ && now - started_ >= *duration_) end_ = CaptureEnd::duration;
    return !end_;
  }

 private:
  [[nodiscard]] std::optional<CaptureEnd> reason_to_end() const {
    if (output_.end()) return output_.end();
    if (recorder_ && recorder_->is_done()) return CaptureEnd::incidents;
    return stop_signal() != 0 ? std::optional(CaptureEnd::signal) : std::nullopt;
  }

  /// By the packets' clock, as far as that can be told.
  [[nodiscard]] Time time_now() const {
    const bool is_foreign = summary_.tap.clock == model::CaptureClock::stream ||
                            summary_.tap.clock == model::CaptureClock::adapter;
    return is_foreign && latest_packet_ ? *latest_packet_ : std::chrono::system_clock::now();
  }

  void fire(model::Incident incident, const packets::Record* trigger = nullptr) {
    if (!recorder_ || !summary_.incidents) return;
    recorder_->fire(incident.time, trigger);
    incident.file = output_.file_name();
    if (listener_.fired) listener_.fired(incident);
    if (summary_.incidents->size() < kMaxIncidentsListed) summary_.incidents->push_back(std::move(incident));
  }

  const Listener& listener_;
  std::optional<Duration> duration_;
  CaptureSummary summary_;
  PacketOutput output_;
  Selector selector_;
  std::optional<Recorder> recorder_;

  std::optional<Time> latest_packet_;
  Clock::time_point started_;
  Clock::time_point next_flush_;
  Clock::time_point next_progress_;
  std::optional<CaptureEnd> end_;
};

Result<std::unique_ptr<Source>> open_source(const SourcePlan& plan, const Listener& listener) {
  if (plan.stream) return open_stream(plan, *plan.stream);
  std::vector<model::Problem> problems;
  const model::Host host = host::read_this_machine(problems);
  for (const model::Problem& problem : problems) listener.warn(problem.source + ": " + problem.text);
  if (plan.interface) {
    auto source = open_interface(plan, *plan.interface, nullptr);
    if (const auto warning = bypass_warning(host, *plan.interface); warning && source)
      listener.warn(*warning);
    return source;
  }
  const auto port = choose_port(host, plan.device);
  if (!port) return fail(port.error());
  if (port->method == model::CaptureMethod::interface)
    return open_interface(plan, port->interface.value_or(""), &*port);
  return open_sniffer(plan, *port);
}

/// A recorder that is started again, perhaps by a service manager, must not replace what it caught.
void spare_last_incident(Plan& plan, std::span<const std::string> inputs, const Listener& listener) {
  FileMaker::Plan& files = plan.output.files;
  if (!plan.selection.triggers.any() || files.numbered || is_among(files.path, inputs) ||
      !holds_packets(files.path))
    return;
  files.numbered = true;
  listener.warn(files.path + " already holds packets, so the next incident gets a numbered file");
}

}  // namespace

Result<CaptureSummary> run_capture(Plan plan, const Listener& listener) {
  catch_capture_signals();
  std::vector<std::string> inputs;
  if (plan.source.stream) inputs.push_back(*plan.source.stream);
  spare_last_incident(plan, inputs, listener);
  const auto account = account_to_become(plan.user);
  if (!account) return fail(account.error());
  auto maker = FileMaker::prepare(plan.output.files, *account, inputs);
  if (!maker) return fail(maker.error());

  plan.source.bytes_needed = plan.selection.bytes_needed();
  plan.source.sflow_bytes_needed = std::max(plan.source.bytes_needed, plan.selection.snap_length);
  plan.output.format.snap_length = plan.selection.snap_length;
  auto opened = open_source(plan.source, listener);
  if (!opened) return fail(opened.error());
  Source& source = **opened;
  if (const Result<> suits = listener.opened ? listener.opened(source) : Result<>(); !suits)
    return fail(suits.error());

  // The kernel's ring bridges a slow disk. A sniffer's buffers are too few, and compressing takes too long.
  const model::CaptureMethod method = source.tap().method;
  const bool is_sniffer = method == model::CaptureMethod::verbs || method == model::CaptureMethod::firmware;
  if (Buffering& buffering = plan.output.buffering;
      (is_sniffer || plan.output.format.compress) && !buffering.threaded && !buffering.hold) {
    buffering = {.chunk_size = std::size_t{2} << 20, .threaded = true};
  }

  if (plan.duration) plan.output.buffering.stop_at = Clock::now() + *plan.duration;
  Pipeline pipeline(plan, std::move(*maker), source, listener);
  if (const Result<> ready = pipeline.open(); !ready) return fail(ready.error());
  if (const Result<> dropped = give_up_privileges(*account); !dropped) listener.warn(dropped.error().message);
  if (listener.started) listener.started(source.tap());
  return pipeline.run(source);
}

}  // namespace fabscope::capture
