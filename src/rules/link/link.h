// The rules about one link's counters. They ask for roles, and so serve any port: a host's or a switch's, on
// InfiniBand, Omni-Path or Ethernet.
#pragma once

#include "rules/link/bit_errors.h"
#include "rules/link/outages.h"
#include "rules/symptom.h"

namespace fabscope::rules {

struct LinkEnd {
  void observe(Symptom& symptom, std::string text, const model::Values& values) const {
    add_observation(symptom, blank, std::move(text), values);
  }

  /// "leaf7[23]" or "mlx5_0:1"
  std::string name;
  /// In the link's history.
  model::PortId id;
  /// Between the last two readings.
  model::CounterInterval latest;
  /// With the source, and the values that say which port it is.
  model::Observation blank;
};

struct Link {
  [[nodiscard]] bool is_of_range() const { return history != nullptr && history->is_chosen_range; }

  /// "leaf7[23] <-> spine5[7]" or "mlx5_0:1"
  std::string name;
  /// One or two.
  std::vector<LinkEnd> ends;
  model::LinkLayer layer = model::LinkLayer::infiniband;
  LinkType type;
  bool is_up = true;
  /// What came before the last two readings. Null if nothing is known of it.
  const model::History* history = nullptr;
  /// Those of late, oldest first. Their `link_downs` leave out what a restart is known to explain.
  std::vector<Outage> outages;
  /// Only the host's end is seen, by the check that decides whether the host is drained. A restart of the
  /// switch then looks like any other link-down, and a fault that has stopped must clear within minutes.
  bool is_seen_by_host = false;
  /// Its link-downs are known only from the carrier, which a change of settings drops too.
  bool has_only_carrier = false;
  /// How well the times of its outages are known.
  enum class Timing : std::uint8_t { by_sweeps, between_readings, undated };
  Timing timing = Timing::by_sweeps;
  /// What its symptoms have in common: their culprits, and in `id` what follows the kind.
  Symptom blank;
};

/// Each gives a note for what is within the thresholds, and nothing if there is nothing to tell.
std::optional<Symptom> judge_link_downs(const Link& link, const model::Thresholds& thresholds);
std::optional<Symptom> judge_errors(const Link& link, const model::Thresholds& thresholds);

/// A link counts errors as it goes down, while it is down and as it trains. They are no fault of their own,
/// but evidence for whatever took the link down, and critical if there is a flood of them.
std::optional<Symptom> errors_of_outage(const Link& link, const model::Thresholds& thresholds);

/// Those three, as far as they give anything.
std::vector<Symptom> judge_link(const Link& link, const model::Thresholds& thresholds);

/// How long after its last sign a host's check holds a fault that showed `count` times over `length`.
Duration hold_time(std::uint64_t count, Duration length);

/// "symbol_error_rise", the key of a counter's delta in JSON.
inline std::string delta_key(std::string_view counter) { return std::string(counter) + "_rise"; }

/// The counters of one port that are stuck at their maximum. Such a counter is blind, not clean.
struct StuckCounters {
  void add(const model::CounterInfo& counter, std::string_view name);
  /// "X has A and B at the maximum"
  [[nodiscard]] std::string text(std::string_view port) const;

  std::vector<std::string> names;
  /// For `perfquery -R`.
  std::uint32_t reset_mask = 0;
  /// A fault could hide behind one of them.
  bool hide_faults = false;
};

std::string summary_of_stuck_counters(const std::vector<std::string>& ports, bool hide_faults);

}  // namespace fabscope::rules
