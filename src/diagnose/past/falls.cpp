// Whether a link that went down is still flapping.
#include "diagnose/past/past.h"
#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

/// Plugging a cable in can bounce the link a few times.
bool is_one_event(const Outage& outage) {
  constexpr std::uint64_t kMaxBounces = 4;
  return outage.is_long() && outage.link_downs <= kMaxBounces;
}

std::uint64_t events_in(const Outage& outage) {
  return is_one_event(outage) ? std::min<std::uint64_t>(outage.link_downs, 1) : outage.link_downs;
}

/// Whether the link has been up for long enough since the last of `outages`, and that one was unlike its
/// flapping, as the time that it takes to change a cable is. `usual_peace` is longer than the flapping
/// paused.
bool ends_with_repair(std::span<const Outage> outages, Duration usual_peace) {
  const Outage& repair = outages.back();
  if (!repair.was_seen || !repair.is_over) return false;
  std::uint64_t alike = 0;
  std::uint64_t all = 0;
  for (const Outage& outage : outages.first(outages.size() - 1)) {
    all += outage.link_downs;
    alike += outage.link_downs > 0 && outage.was_seen && 2 * outage.length() > repair.length() ? 1U : 0U;
  }
  const Duration proof = repair.is_long() ? std::min(usual_peace, kLongestProofOfRepair) : usual_peace;
  return 2 * alike < all && repair.up_age >= std::max(proof, 2 * repair.interval);
}

/// A repair is undone by the next brief link-down, but not by one more long outage.
bool is_repaired(std::span<const Outage> outages, Duration usual_peace) {
  for (std::uint64_t later = 0; !outages.empty() && later <= 1; outages = outages.first(outages.size() - 1)) {
    if (ends_with_repair(outages, usual_peace)) return true;
    if (outages.back().link_downs > 0 && !is_one_event(outages.back())) return false;
    later += events_in(outages.back());
  }
  return false;
}

bool is_still_flapping(std::span<const Outage> outages, const Outage& last_fall,
                       const model::Thresholds& thresholds) {
  constexpr Duration kSettlingTime = 15min;
  constexpr int kUsualGapsOfPeace = 3;
  std::uint64_t events = 0;
  // Someone who mends a cable may reseat it, clean it and then change it.
  constexpr std::uint64_t kMaxOutagesOfRepair = 3;
  std::uint64_t events_in_an_hour = 0;
  std::uint64_t brief_in_an_hour = 0;
  Duration first_age{};
  for (const Outage& outage : outages) {
    events += events_in(outage);
    if (outage.link_downs > 0) first_age = std::max(first_age, outage.down_age);
    if (outage.up_age - last_fall.up_age >= 1h) continue;
    events_in_an_hour += events_in(outage);
    brief_in_an_hour += is_one_event(outage) ? 0 : outage.link_downs;
  }
  const auto gaps = static_cast<std::int64_t>(std::clamp<std::uint64_t>(events - 1, 1, INT32_MAX));
  const Duration usual_peace =
      kUsualGapsOfPeace * std::min<Duration>((first_age - last_fall.down_age) / gaps, 24h);
  if (is_repaired(outages, usual_peace)) return false;
  if (static_cast<double>(events) >= thresholds.link_downs_a_day)
    return last_fall.up_age < std::max<Duration>(1h, usual_peace);
  return last_fall.up_age < kSettlingTime &&
         (static_cast<double>(brief_in_an_hour) >= std::max(thresholds.link_downs, 2.0) ||
          events_in_an_hour > kMaxOutagesOfRepair);
}

}  // namespace

std::optional<Falls> falls_among(std::span<const Outage> outages, const model::History& history,
                                 const std::string& name, const model::Thresholds& thresholds) {
  const Duration window = link_down_window(history);
  outages = {std::ranges::find_if(outages, [&](const Outage& each) { return each.down_age < window; }),
             outages.end()};
  Falls falls{.span = std::min(window, history.length)};
  const Outage* last = nullptr;
  for (const Outage& outage : outages) {
    falls.count += outage.link_downs;
    if (outage.link_downs > 0) last = &outage;
  }
  if (last == nullptr) return std::nullopt;
  const Time last_down = last->was_seen ? last->down_at : last->up_at;
  falls.last = {last->down_at, last_down, last->down_age, last->up_age};
  falls.up_since = outages.back().up_at;
  falls.is_flapping = history.is_chosen_range ? static_cast<double>(falls.count) >= thresholds.link_downs
                                              : is_still_flapping(outages, *last, thresholds);
  falls.seen = {history.source,
                fmt::format("{} went down {} in {}, last at {}", name, times(falls.count),
                            readable(falls.span), readable(last_down)),
                {{"link_downs", falls.count},
                 {"interval_seconds", in_seconds(falls.span)},
                 {"last_down", rfc3339(last_down)}}};
  return falls;
}

std::optional<Falls> Past::falls(std::span<const model::PortId> ends, const Choice& choice,
                                 const std::string& name, const model::Thresholds& thresholds) const {
  for (const model::History& history : histories_) {
    if (auto found = falls_among(outages_in(history, ends, choice), history, name, thresholds)) return found;
  }
  return std::nullopt;
}

}  // namespace fabscope::diagnose
