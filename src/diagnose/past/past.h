// Questions to the stores' histories that several rules ask.
#pragma once

#include <span>

#include "diagnose/bit_errors.h"
#include "diagnose/past/outages.h"

namespace fabscope::diagnose {

/// What the spells add up to that began less than `age` ago.
std::uint64_t amount_within(const std::vector<model::ErrorInterval>& error_intervals, Duration age);

/// Some counters of some ports, as one store remembers them.
struct Trail {
  /// One event may raise several counters, at both ends of a cable, so the largest rise stands for them all.
  [[nodiscard]] std::uint64_t risen_within(Duration age) const;
  /// All their spells, by their first sweeps.
  [[nodiscard]] std::vector<model::ErrorInterval> error_intervals() const;

  /// Null, with no counters, if none of them ever rose.
  const model::History* history = nullptr;
  std::vector<std::pair<std::string_view, const std::vector<model::ErrorInterval>*>> counters;
};

/// How often a link went down in the last day, or in the range that the user chose.
struct Falls {
  std::uint64_t count = 0;
  model::ErrorInterval last;
  Duration span{};
  /// Enough to count, and not yet followed by enough peace.
  bool is_flapping = false;
  /// When it came back, if a sweep saw it down.
  Time up_since;
  model::Observation seen;
};

/// Nothing if none of the link-downs in those outages counts. `name` is the link's.
std::optional<Falls> falls_among(std::span<const Outage> outages, const model::History& history,
                                 const std::string& name, const model::Thresholds& thresholds);

/// The errors of the long window in which they look worst.
struct PastErrors {
  BitErrors judged;
  Duration span{};
  model::ErrorInterval last;
  /// "SymbolErrorCounter by 412"
  std::vector<std::string> parts;
  model::Values deltas;
  /// The bit error rate of each long window that the store fills.
  model::Values long_rates;
  std::string source;
  /// No earlier sweep has any that count.
  bool are_of_last_sweep = false;
};

class Past {
 public:
  using Choice = CounterChoice;

  explicit Past(std::span<const model::History> histories) : histories_(histories) {}

  [[nodiscard]] bool empty() const { return histories_.empty(); }
  [[nodiscard]] bool is_of_range() const { return !empty() && histories_.front().is_chosen_range; }
  [[nodiscard]] std::span<const model::History> histories() const { return histories_; }
  /// From the first store in which any of them rose.
  [[nodiscard]] Trail trail(std::span<const model::PortId> ports, const Choice& choice) const;

  [[nodiscard]] std::optional<Falls> falls(std::span<const model::PortId> ends, const Choice& choice,
                                           const std::string& name,
                                           const model::Thresholds& thresholds) const;
  /// In a range that the user chose, each window is where it is worst, and one that is longer than the range
  /// reaches back before it. Nothing if there were none in the range itself. Errors that came with an outage
  /// of the link do not count, nor do those from before one, once the link is back.
  [[nodiscard]] std::optional<PastErrors> errors(const model::PortId& port, const Choice& choice,
                                                 const LinkType& link, const model::Thresholds& thresholds,
                                                 const std::optional<model::PortId>& peer = {}) const;

 private:
  std::span<const model::History> histories_;
};

bool counts_falls(std::string_view counter);

}  // namespace fabscope::diagnose
