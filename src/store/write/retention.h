// How much history a store keeps, and how old its sweeps are known to be.
#pragma once

#include "store/format/block_tiers.h"

namespace fabscope::store {

/// What a user asked for. The rest stays as the store remembers it.
struct RetentionChoice {
  std::optional<Duration> keep;
  std::optional<Duration> merge_after;
  std::optional<std::uint64_t> max_bytes;
};

struct Retention {
  /// Nothing if no sweep is dropped for its age.
  std::optional<Duration> keep = 24h * 90;
  Duration merge_after = 24h;
  std::uint64_t max_bytes = 10'000'000'000;
};

/// Within a transaction, before a run's first sweep: lays `choice` over what the store remembers, and has it
/// remember the result. What the user should hear of is added to `remarks`.
Retention settle_retention(Database& database, const RetentionChoice& choice,
                           std::vector<std::string>& remarks);

/// Of the pages in use.
std::uint64_t bytes_in_use(Database& database);

/// Notes that so much of the sweep's span rests on a wall clock alone, which may be wrong by years.
void note_unverified_time(Database& database, SweepId sweep, Duration amount);
void forget_unverified_time_before(Database& database, SweepId first);

/// The time from `sweep` to `newest`, less what is unverified. Only this age merges or drops a sweep.
Duration verified_age(Database& database, const SweepEntry& sweep, const SweepEntry& newest);

}  // namespace fabscope::store
