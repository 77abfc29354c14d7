// What a link has counted in all, judged over the time for which its counters can have run.
#pragma once

#include "rules/link/ber_limits.h"
#include "rules/symptom.h"

namespace fabscope::rules {

struct CounterTotal {
  const model::CounterInfo* counter = nullptr;
  std::uint64_t value = 0;
  /// It is stuck at its maximum, so the true count is at least `value`.
  bool is_saturated = false;
};

/// Taken where the uptime is not known. Few devices run for longer between two firmware updates.
inline constexpr Duration kAssumedUptime = std::chrono::days(365);

/// Installing and reseating a cable take it down a few times.
inline constexpr std::uint64_t kMinExcessLinkDowns = 5;

/// The link-downs of one end, beside those that a reboot or a restart would have brought.
struct LinkDownTotal {
  std::uint64_t count = 0;
  /// What the ports count that go down together with this one.
  std::uint64_t usual = 0;
  /// "the host's other rails". Empty if there are none.
  std::string others;
  /// They are of the same host, and so share a reload of its driver too.
  bool are_others_rails = false;
};

struct EndTotals {
  /// "leaf7[23]" or "mlx5_0:1"
  std::string name;
  /// With the source, and the values that say which port it is.
  model::Observation blank;
  /// Of physical errors.
  std::vector<CounterTotal> errors;
  /// Nothing if they cannot be told from reboots.
  std::optional<LinkDownTotal> link_downs;
  /// Of its device, or the time since its counters were cleared.
  std::optional<Duration> uptime;
  BerLimits limits;
};

struct LinkTotals {
  /// "leaf7[23] <-> spine5[7]" or "mlx5_0:1"
  std::string name;
  /// One or two.
  std::vector<EndTotals> ends;
  std::optional<std::uint64_t> bits_per_second;
  /// For how long increases have been watched. Over a long enough time they decide, and the totals do not.
  Duration watched{};
  /// What its symptoms have in common: their culprits, and in `id` what follows the kind.
  Symptom blank;
};

/// Whether it went down clearly more often than reboots explain.
bool has_excess(const std::optional<LinkDownTotal>& downs);

/// A `link-errors` or a `link-flapping` symptom, or one of wear. Nothing if the totals are harmless.
std::optional<Symptom> judge_totals(const LinkTotals& link, const model::Thresholds& thresholds);

}  // namespace fabscope::rules
