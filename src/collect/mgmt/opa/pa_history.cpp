#include "collect/mgmt/opa/pa_history.h"

#include "collect/mgmt/opa/stream.h"
#include "collect/mgmt/sa/decode.h"

namespace fabscope::mgmt {
namespace {

using model::Counter;
using model::Fabric;
using model::PortCounters;
using model::PortRef;

/// The errors that the manager's own integrity score counts.
const std::vector<Counter>& integrity_errors() {
  static const auto kErrors = [] {
    std::vector<Counter> counters;
    for (const model::CounterInfo& info : model::all_counters()) {
      if (!info.title.empty() && is_physical_error(role_of(info, model::LinkLayer::omni_path)))
        counters.push_back(info.counter);
    }
    return counters;
  }();
  return kErrors;
}

/// Errors further apart than this are not one burst, and a burst that ended longer ago is old.
constexpr Duration kQuietSpell = 10min;

/// One burst increases several counters, so the largest delta stands for them all.
std::uint64_t errors_between(const PortCounters& before, const PortCounters& after) {
  std::uint64_t largest = 0;
  for (const Counter counter : integrity_errors()) largest = std::max(largest, delta(before, after, counter));
  return largest;
}

class ErrorSearch {
 public:
  ErrorSearch(Images& images, Fabric& fabric) : images_(images), fabric_(fabric) {}

  Result<> run(const Image& newest, bool find_bursts) {
    for (const PortRef port : fabric_.ports()) {
      const PortCounters& latest = fabric_.latest.at(port);
      const bool increasing = errors_between(fabric_.earlier.at(port), latest) > 0;
      const bool has_old_errors =
          std::ranges::any_of(integrity_errors(), [&](Counter counter) { return latest.get(counter) > 0U; });
      if (increasing || (find_bursts && has_old_errors)) tracked_[port] = {latest, increasing};
    }
    if (!tracked_.empty() && find_bursts) {
      if (Result<> done = drop_long_quiet(newest); !done) return done;
    }
    if (tracked_.empty()) return {};
    const Deadline deadline(kSearchTimeLimit);
    return images_.walk_back(newest, [&](const Image& image) -> Result<bool> {
      const Result<> done =
          visit(image, [&](PortRef port, const PortCounters& then) { return step_back(port, then, newest); });
      if (!done) return fail(done.error());
      if (tracked_.empty() || !deadline.passed()) return !tracked_.empty();
      note_cut(fabric_, image.start);
      return false;
    });
  }

 private:
  struct TrackedPort {
    PortCounters later;
    bool is_increasing = false;
    /// The longest time without errors between two sweeps that had some.
    Duration longest_pause{};
    /// The sweep before the earliest that has shown errors so far.
    std::optional<Time> quiet_until;
  };

  /// Reads the ports that are still followed, and goes on with those for which `follow` is true.
  Result<> visit(const Image& image, const std::function<bool(PortRef, const PortCounters&)>& follow) {
    const Result<ImageReading> reading = images_.read(image, {.choose = choosing([&](const ImagePort& port) {
                                                                const auto at =
                                                                    port_in(fabric_, port.guid, port.number);
                                                                return at && tracked_.contains(*at);
                                                              })});
    if (!reading) return fail(reading.error());
    for (const ImagePort& port : reading->ports) {
      const auto at = port_in(fabric_, port.guid, port.number);
      if (at && port.counters() && tracked_.contains(*at) &&
          !follow(*at, counters_in(port, reading->image.start)))
        tracked_.erase(*at);
    }
    return {};
  }

  /// Most totals are old, which one image shows.
  Result<> drop_long_quiet(const Image& newest) {
    const auto found = images_.find(image_at(newest.start - kQuietSpell));
    if (!found) return fail(found.error());
    const std::optional<Image>& image = *found;
    if (!image) return {};
    return visit(*image, [&](PortRef port, const PortCounters& then) {
      return tracked_[port].is_increasing || errors_between(then, tracked_[port].later) > 0;
    });
  }

  bool step_back(PortRef port, const PortCounters& then, const Image& newest) {
    TrackedPort& tracked = tracked_[port];
    model::LinkHealth& health = fabric_.health[port];
    if (const std::uint64_t errors = errors_between(then, tracked.later); errors > 0) {
      tracked.longest_pause =
          std::max(tracked.longest_pause, elapsed(tracked.later.at, tracked.quiet_until.value_or(Time())));
      tracked.quiet_until = then.at;
      health.errors_since = tracked.later.at;
      const auto burst = health.burst.value_or(model::LinkHealth::Burst{tracked.later.at});
      if (!tracked.is_increasing)
        health.burst = {burst.last, burst.span + elapsed(then.at, tracked.later.at), burst.errors + errors};
    }
    tracked.later = then;
    health.errors_may_be_older =
        tracked.quiet_until && elapsed(then.at, *tracked.quiet_until) <= tracked.longest_pause &&
        std::ranges::any_of(integrity_errors(), [&](Counter counter) { return then.get(counter) > 0U; });
    return health.errors_since.value_or(newest.start) - then.at <= kQuietSpell;
  }

  Images& images_;
  Fabric& fabric_;
  std::map<PortRef, TrackedPort> tracked_;
};

}  // namespace

std::optional<PortRef> port_in(const Fabric& fabric, Guid guid, unsigned number) {
  const auto node = fabric.find(guid);
  return node && number != 0 && fabric.has({*node, number}) ? std::optional(PortRef{*node, number})
                                                            : std::nullopt;
}

PortCounters counters_in(const ImagePort& port, Time at) {
  static const auto kFields = [] {
    std::vector<std::pair<Counter, const wire::Field*>> fields;
    for (const model::CounterInfo& info : model::all_counters()) {
      const auto* field = std::ranges::find(wire::opa::kCounterFields, info.key, &wire::Field::name);
      if (field != wire::opa::kCounterFields.end()) fields.emplace_back(info.counter, field);
    }
    return fields;
  }();
  PortCounters counters;
  counters.at = at;
  for (const auto& [counter, field] : kFields) counters.set(counter, scaled_number(*field, port.record));
  return counters;
}

Result<> date_errors(Images& images, const Image& newest, bool find_bursts, Fabric& fabric) {
  return ErrorSearch(images, fabric).run(newest, find_bursts);
}

void note_cut(Fabric& fabric, Time reached) {
  std::optional<Time>& cut = fabric.subnets.front().history_cut_at;
  cut = std::max(cut.value_or(reached), reached);
}

}  // namespace fabscope::mgmt
