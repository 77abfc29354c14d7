// What a port's counters increased by, from a state file or from a store.
#pragma once

#include "model/counters/catalogue.h"
#include "model/host_memory.h"
#include "rules/host/rules.h"

namespace fabscope::rules {

/// Of some of a port's counters, in one interval.
struct Increase {
  Increase(const LocalPort& local, const model::CounterInterval& interval,
           std::initializer_list<model::Role> roles);

  /// Unless nothing increased.
  void support(Symptom& symptom, const HostExamination& exam) const;

  /// One event may raise several of the counters, so the largest stands for them all.
  std::uint64_t most = 0;
  /// The keys of those that increased.
  std::vector<std::string> counters;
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

/// By their ids.
using TransportFaults = std::map<std::string, Symptom>;

/// The rules of `find_transport_faults` on one interval. A symptom that is there already only gets worse.
void judge_transport(const HostExamination& exam, const LocalPort& local,
                     const model::CounterInterval& interval, TransportFaults& found);

/// The same on each stretch of the range that the user chose.
void judge_worst_stretches(const HostExamination& exam, const LocalPort& local, TransportFaults& found);

}  // namespace fabscope::rules
