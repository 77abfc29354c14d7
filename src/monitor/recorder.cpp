#include "monitor/recorder.h"

#include <thread>

#include "base/os/interrupt.h"
#include "store/format/event_table.h"

namespace fabscope::monitor {
namespace {

struct PortTally {
  std::uint64_t read = 0;
  std::uint64_t silent = 0;

  void add(bool was_read, bool is_active) {
    read += was_read ? 1 : 0;
    silent += !was_read && is_active ? 1 : 0;
  }
};

PortTally tally_of(const model::Fabric& fabric) {
  PortTally tally;
  for (const model::PortRef port : fabric.ports())
    tally.add(!fabric.latest.at(port).empty(), fabric[port].state == model::PortState::active);
  return tally;
}

PortTally tally_of(const store::Hosts& hosts) {
  PortTally tally;
  for (const model::Host& host : hosts.read) {
    for (const model::HostAdapter& adapter : host.adapters) {
      for (const model::HostPort& port : adapter.ports) tally.add(!port.counters.empty(), port.is_active());
    }
  }
  return tally;
}

}  // namespace

bool Recorder::run() {
  bool has_warned = false;
  Clock::time_point next = Clock::now();
  for (std::uint64_t turns = 0; !interrupted();) {
    const Clock::time_point start = Clock::now();
    const std::set<std::string> said = std::exchange(troubles_, {});
    const std::uint64_t discoveries = health_.discoveries;
    turns += take_turn() ? 1U : 0U;
    for (const std::string& trouble : troubles_) {
      if (listener_.repeats || !said.contains(trouble)) listener_.trouble(trouble);
    }
    if (!writer_ || turns == schedule_.count || (health_.sweeps == 0 && health_.sweep_failures > 0)) break;

    const Duration took = Clock::now() - start;
    const bool was_plain_sweep =
        turns > 1 && (health_.discoveries == discoveries || source_.kind() == "host");
    if (took > schedule_.interval && was_plain_sweep && !std::exchange(has_warned, true))
      listener_.trouble(fmt::format(
          "warning: a sweep took {}, which is longer than the interval of {}; the next starts when it ends",
          readable(took), readable(schedule_.interval)));
    next = std::max(next + schedule_.interval, Clock::now());
    while (!interrupted() && Clock::now() < next)
      std::this_thread::sleep_until(std::min(next, Clock::now() + 100ms));
  }
  if (writer_) keep_store(false);
  // A textfile outlives the recorder.
  if (exporter_ != nullptr && !writer_ && health_.store_failures > 0) {
    if (const Result<> published = exporter_->publish_failure(health_); !published)
      listener_.trouble(published.error().message);
  }
  if (writer_ && !writer_->finish())
    listener_.trouble(fmt::format(
        "{0} is being read, so its newest sweeps stay in {0}-wal; keep the two together", place_.path));
  return health_.sweep_failures == 0 && health_.store_failures == 0 && !export_failed_;
}

bool Recorder::take_turn() {
  const Clock::time_point start = Clock::now();
  const Result<SweepResult> swept = source_.sweep(start >= next_discovery_);
  // Half a sweep would read as ports that did not answer.
  if (interrupted()) return false;
  bool was_stored = false;
  if (swept) {
    for (const model::Problem& problem : swept->problems)
      troubles_.insert(problem.source + ": " + problem.text);
    is_snapshot_new_ = is_snapshot_new_ || swept->rediscovered;
    if (swept->snapshot == nullptr) return false;
    health_.sweeping = Clock::now() - start;
    keep_store(true);
    if (!writer_) return false;
    was_stored = store(*swept);
  } else {
    troubles_.insert(swept.error().message);
    ++health_.sweep_failures;
  }
  if (exporter_ == nullptr) return true;
  if (const Result<> published = exporter_->publish(swept ? swept->snapshot : nullptr, was_stored, health_);
      !published) {
    troubles_.insert(published.error().message);
    export_failed_ = true;
  }
  troubles_.insert(exporter_->remarks().begin(), exporter_->remarks().end());
  return true;
}

void Recorder::keep_store(bool has_more_sweeps) {
  using store::Fate;
  const Fate fate = writer_->store().check_place();
  if (fate == Fate::in_place) return;
  const store::RetentionChoice retention = writer_->retention();
  writer_.reset();
  const auto tell = [&](std::string_view text) {
    listener_.trouble(fmt::format("{}: {}", place_.path, text));
  };
  if (fate == Fate::deleted || fate == Fate::replaced) ++health_.store_failures;
  if (fate == Fate::replaced)
    return tell("the store is gone: it was replaced by another file, which is left alone; recording stops");
  if (fate == Fate::log_removed) {
    tell("its -wal or -shm file was removed; the sweeps in it were saved");
  } else {
    tell(fmt::format("the store is gone: {}{}",
                     fate == Fate::renamed ? "it was renamed, and has its sweeps under its new name"
                                           : "it was deleted, and its sweeps with it",
                     has_more_sweeps ? "; making it again" : ""));
    if (!has_more_sweeps) return;
  }
  auto again = store::Writer::open(place_, source_.kind(), retention);
  if (again) {
    writer_ = std::move(*again);
  } else {
    ++health_.store_failures;
    tell(again.error().message + "; recording stops");
  }
}

bool Recorder::store(const SweepResult& swept) {
  const PortTally tally = std::visit([](const auto& seen) { return tally_of(seen); }, *swept.snapshot);
  const bool rediscovered = std::exchange(is_snapshot_new_, false);
  ++health_.sweeps;
  health_.discoveries += rediscovered ? 1 : 0;
  health_.swept_at = swept.moment.time;
  health_.ports = tally.read;
  health_.silent = tally.silent;
  if (tally.read == 0) troubles_.insert("no port gave its counters; 'fabscope check' says why");

  const Clock::time_point start = Clock::now();
  Result<store::Writer::Stored> stored = writer_->append(*swept.snapshot, rediscovered, swept.moment);
  if (rediscovered) plan_discovery(stored && std::ranges::any_of(stored->events, store::is_of_topology));
  if (writer_->is_damaged()) {
    troubles_.insert(place_.path +
                     ": is damaged, and may neither take sweeps nor drop old ones; keep it to read, "
                     "and record to a new store");
    ++health_.store_failures;
  } else if (!stored) {
    troubles_.insert(fmt::format("{}: {}; sweeps are being lost, and those that were stored are safe",
                                 place_.path, stored.error().message));
    ++health_.store_failures;
  }
  if (!stored) return false;
  if (std::ranges::count(stored->events, model::change::kManager, &model::Event::kind) > 0) {
    ++health_.manager_changes;
    if (exporter_ != nullptr) exporter_->judge_next_sweep();
  }
  health_.store_bytes = stored->store_bytes;
  for (const std::string& remark : stored->remarks) troubles_.insert(place_.path + ": " + remark);
  listener_.stored({stored->sweep, swept.moment.time, health_.sweeping, Clock::now() - start, tally.read,
                    tally.silent, std::move(stored->events)});
  return true;
}

/// A manager sets new routes some time after a change, and a host names its adapter some time after it has a
/// link.
void Recorder::plan_discovery(bool changed) {
  constexpr int kBackOff = 8;
  discovery_pause_ = std::min<Duration>(
      changed ? 1s : std::min<Duration>(discovery_pause_, 24h * 365) * kBackOff, schedule_.rediscover);
  next_discovery_ = Clock::now() + discovery_pause_;
}

}  // namespace fabscope::monitor
