// What a port's counters rose by, from a state file or from a store.
#pragma once

#include "diagnose/host/rules.h"
#include "model/counters/catalogue.h"
#include "model/host_memory.h"

namespace fabscope::diagnose {

/// Of some of a port's counters, in one interval.
struct Increase {
  Increase(const LocalPort& local, const model::CounterInterval& interval,
           std::initializer_list<model::Role> roles);

  /// Unless nothing rose.
  void support(model::Finding& finding, const HostExamination& exam) const;

  /// One event may raise several of the counters, so the largest stands for them all.
  std::uint64_t most = 0;
  ErrorCounts by_sort;
  std::string text;
  model::Values values;
};

/// The largest increase of those counters.
std::uint64_t largest_increase(const model::CounterInterval& interval, model::Role role);

bool has_counter(const model::HostPort& port, model::Role role);

/// Whether that counter tells when this port's link went down. The carrier also drops for a change of
/// settings, so it counts only where the driver has no physical counter.
bool shows_link_downs(const model::HostPort& port, std::string_view counter);

/// The link went down or came up in it.
bool has_link_change(const model::HostPort& port, const model::CounterInterval& interval);

/// Oldest first, with at least the link-downs of the last day and the physical errors of `kErrorWindow`.
/// What a reboot or a reload of the driver left in the counters is not among them, nor is what another
/// member of a bond counted.
std::vector<model::CounterInterval> link_intervals(const HostExamination& exam, const LocalPort& local);

/// The host's store, with each reload of the driver as an outage of this link, and without what another
/// member of its bond counted. Nothing if that would change nothing. It is a copy, and so slow.
std::optional<model::History> history_of_link(const HostExamination& exam, const LocalPort& local);

/// How long after its last sign a fault is held, if it showed `count` times over `length`.
Duration hold_time(std::uint64_t count, Duration length);

/// A store's findings are dated later, from all that it holds.
void date_by_interval(model::Finding& finding, const HostExamination& exam,
                      const model::CounterInterval& first);

/// The rules of `find_transport_faults` on one interval. A finding that is there already only gets worse.
void judge_transport(HostExamination& exam, const LocalPort& local, const model::CounterInterval& interval);

}  // namespace fabscope::diagnose
