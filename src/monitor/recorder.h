// Sweeps, stores and exports, at an interval.
#pragma once

#include <set>

#include "monitor/exporter.h"
#include "monitor/source.h"
#include "report/recording/tables.h"

namespace fabscope::monitor {

struct Schedule {
  Duration interval = 10s;
  std::optional<std::uint64_t> count;
  /// The longest that a topology is kept without being read again.
  Duration rediscover = 10min;
};

class Recorder {
 public:
  struct Listener {
    std::function<void(const report::SweepNote&)> stored;
    /// Something is wrong. Unless `repeats`, it is reported again only if it cleared in between.
    std::function<void(const std::string&)> trouble;
    bool repeats = false;
  };

  /// `writer` is of the store at `place`. `exporter` may be null; it and `source` must outlive this.
  Recorder(Source& source, std::unique_ptr<store::Writer> writer, store::Location place, Exporter* exporter,
           const Schedule& schedule, Listener listener)
      : source_(source),
        writer_(std::move(writer)),
        place_(std::move(place)),
        exporter_(exporter),
        schedule_(schedule),
        listener_(std::move(listener)),
        health_{schedule.interval} {}

  /// Until the count is reached or it is interrupted, or at once if the first sweep fails or another file
  /// takes the place of the store. False if any sweep was lost.
  bool run();

 private:
  using Clock = std::chrono::steady_clock;

  /// False if there was nothing new.
  bool take_turn();
  /// Opens the store again if its file was removed or renamed.
  void keep_store(bool has_more_sweeps);
  /// False if the sweep was lost.
  bool store(const SweepResult& swept);
  void plan_discovery(bool changed);

  Source& source_;
  /// Null once there is no store to write to.
  std::unique_ptr<store::Writer> writer_;
  store::Location place_;
  Exporter* exporter_;
  Schedule schedule_;
  Listener listener_;
  report::RecorderHealth health_;
  bool export_failed_ = false;
  /// The writer has not heard of the last discovery.
  bool is_snapshot_new_ = false;
  std::set<std::string> troubles_;
  Duration discovery_pause_ = schedule_.rediscover;
  Clock::time_point next_discovery_ = Clock::now() + schedule_.rediscover;
};

}  // namespace fabscope::monitor
