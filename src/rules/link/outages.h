// The times for which a link was down.
#pragma once

#include <span>

#include "model/history.h"

namespace fabscope::rules {

/// A counter of link-downs, or the sweeps that found a link gone.
bool shows_link_down(std::string_view counter);

/// Three times the usual pause of what showed `count` times over `length`. A fault that has been quiet for so
/// long has stopped.
Duration usual_peace(std::uint64_t count, Duration length);

/// A link that may have been repaired counts as well once it has been clean for three of its fault's usual
/// pauses, or for this long.
inline constexpr Duration kLongestProofOfRepair = 15min;

/// Ages run back from the sweep that is being checked.
struct Outage {
  /// Long enough for a restart, or for someone to change the cable. One sweep can catch the briefest outage.
  [[nodiscard]] bool is_long() const { return length() >= std::max<Duration>(20s, interval * 3 / 2); }
  /// Zero unless a sweep found it down.
  [[nodiscard]] Duration length() const { return was_seen ? down_age - up_age : Duration::zero(); }
  /// Whether what was counted between those two ages may be due to the link's going down or training again.
  [[nodiscard]] bool touches(Duration older, Duration newer) const;
  [[nodiscard]] bool touches(const model::ErrorInterval& errors) const {
    return touches(errors.first_age + errors.first_span, errors.last_age);
  }

  /// Of the first sweep to show that it went down, and of the first to show it back.
  Time down_at;
  Time up_at;
  Duration down_age{};
  Duration up_age{};
  /// The time between two sweeps. The link went down up to so long before `down_at`.
  Duration interval{};
  /// How often the link went down in it, apart from what a restart explains.
  std::uint64_t link_downs = 0;
  /// A sweep found the link down. Otherwise only a counter tells of it.
  bool was_seen = false;
  bool is_over = true;
  /// A host or switch at one end restarted.
  bool is_restart = false;
  std::uint64_t link_downs_of_restart = 0;
  /// The one that counted its link-downs, if any did.
  std::string_view counter;
};

/// `outages` are oldest first.
bool any_touches(std::span<const Outage> outages, Duration older, Duration newer);

/// Oldest first.
std::vector<Outage> outages_in(const model::History& history, std::span<const model::PortId> ends);

/// The link-downs of the last day count, or those of the range that the user chose.
inline Duration link_down_window(const model::History& history) {
  return history.is_chosen_range ? history.length : Duration(24h);
}

}  // namespace fabscope::rules
