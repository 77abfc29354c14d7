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

/// Errors further apart than this are not one spell, and a spell that ended longer ago is old.
constexpr Duration kQuietSpell = 10min;

/// One burst raises several counters, so the largest rise stands for them all.
std::uint64_t errors_between(const PortCounters& before, const PortCounters& after) {
  std::uint64_t most = 0;
  for (const Counter counter : integrity_errors()) most = std::max(most, delta(before, after, counter));
  return most;
}

class ErrorSearch {
 public:
  ErrorSearch(Images& images, Fabric& fabric) : images_(images), fabric_(fabric) {}

  Result<> run(const Image& newest, bool find_bursts) {
    for (const PortRef port : fabric_.ports()) {
      const PortCounters& latest = fabric_.latest.at(port);
      const bool rising = errors_between(fabric_.earlier.at(port), latest) > 0;
      const bool scarred =
          std::ranges::any_of(integrity_errors(), [&](Counter counter) { return latest.get(counter) > 0U; });
      if (rising || (find_bursts && scarred)) trails_[port] = {latest, rising};
    }
    if (!trails_.empty() && find_bursts) {
      if (Result<> done = drop_long_quiet(newest); !done) return done;
    }
    if (trails_.empty()) return {};
    const Deadline deadline(kSearchPatience);
    return images_.walk_back(newest, [&](const Image& image) -> Result<bool> {
      const Result<> done =
          visit(image, [&](PortRef port, const PortCounters& then) { return step_back(port, then, newest); });
      if (!done) return fail(done.error());
      if (trails_.empty() || !deadline.passed()) return !trails_.empty();
      note_cut(fabric_, image.start);
      return false;
    });
  }

 private:
  struct Trail {
    PortCounters later;
    bool is_rising = false;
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
                                                                return at && trails_.contains(*at);
                                                              })});
    if (!reading) return fail(reading.error());
    for (const ImagePort& port : reading->ports) {
      const auto at = port_in(fabric_, port.guid, port.number);
      if (at && port.counters() && trails_.contains(*at) &&
          !follow(*at, counters_in(port, reading->image.start)))
        trails_.erase(*at);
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
      return trails_[port].is_rising || errors_between(then, trails_[port].later) > 0;
    });
  }

  bool step_back(PortRef port, const PortCounters& then, const Image& newest) {
    Trail& trail = trails_[port];
    model::LinkHealth& health = fabric_.health[port];
    if (const std::uint64_t errors = errors_between(then, trail.later); errors > 0) {
      trail.longest_pause =
          std::max(trail.longest_pause, elapsed(trail.later.at, trail.quiet_until.value_or(Time())));
      trail.quiet_until = then.at;
      health.errors_since = trail.later.at;
      const auto burst = health.burst.value_or(model::LinkHealth::Burst{trail.later.at});
      if (!trail.is_rising)
        health.burst = {burst.last, burst.span + elapsed(then.at, trail.later.at), burst.errors + errors};
    }
    trail.later = then;
    health.errors_may_be_older =
        trail.quiet_until && elapsed(then.at, *trail.quiet_until) <= trail.longest_pause &&
        std::ranges::any_of(integrity_errors(), [&](Counter counter) { return then.get(counter) > 0U; });
    return health.errors_since.value_or(newest.start) - then.at <= kQuietSpell;
  }

  Images& images_;
  Fabric& fabric_;
  std::map<PortRef, Trail> trails_;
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
