// Whether a link that went down is still flapping.
#include "model/host_memory.h"
#include "rules/link/link.h"
#include "rules/wording.h"

namespace fabscope::rules {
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
/// flapping, as the time that it takes to change a cable is. `peace` is longer than the flapping
/// paused.
bool ends_with_repair(std::span<const Outage> outages, Duration peace) {
  const Outage& repair = outages.back();
  if (!repair.was_seen || !repair.is_over) return false;
  std::uint64_t alike = 0;
  std::uint64_t all = 0;
  for (const Outage& outage : outages.first(outages.size() - 1)) {
    all += outage.link_downs;
    alike += outage.link_downs > 0 && outage.was_seen && 2 * outage.length() > repair.length() ? 1U : 0U;
  }
  const Duration proof = repair.is_long() ? std::min(peace, kLongestProofOfRepair) : peace;
  return 2 * alike < all && repair.up_age >= std::max(proof, 2 * repair.interval);
}

/// A repair is undone by the next brief link-down, but not by one more long outage.
bool is_repaired(std::span<const Outage> outages, Duration peace) {
  for (std::uint64_t later = 0; !outages.empty() && later <= 1; outages = outages.first(outages.size() - 1)) {
    if (ends_with_repair(outages, peace)) return true;
    if (outages.back().link_downs > 0 && !is_one_event(outages.back())) return false;
    later += events_in(outages.back());
  }
  return false;
}

bool is_still_flapping(std::span<const Outage> outages, const Outage& last,
                       const model::Thresholds& thresholds) {
  constexpr Duration kSettlingTime = 15min;
  std::uint64_t events = 0;
  // Someone who mends a cable may reseat it, clean it and then change it.
  constexpr std::uint64_t kMaxOutagesOfRepair = 3;
  std::uint64_t events_in_an_hour = 0;
  std::uint64_t brief_in_an_hour = 0;
  Duration first_age{};
  for (const Outage& outage : outages) {
    events += events_in(outage);
    if (outage.link_downs > 0) first_age = std::max(first_age, outage.down_age);
    if (outage.up_age - last.up_age >= 1h) continue;
    events_in_an_hour += events_in(outage);
    brief_in_an_hour += is_one_event(outage) ? 0 : outage.link_downs;
  }
  const Duration peace = usual_peace(events, first_age - last.down_age);
  if (is_repaired(outages, peace)) return false;
  if (static_cast<double>(events) >= thresholds.link_downs_a_day)
    return last.up_age < std::max<Duration>(1h, peace);
  return last.up_age < kSettlingTime &&
         (static_cast<double>(brief_in_an_hour) >= std::max(thresholds.link_downs, 2.0) ||
          events_in_an_hour > kMaxOutagesOfRepair);
}

/// The link-downs that count.
struct LinkDowns {
  std::span<const Outage> outages;
  const Outage* last = nullptr;
  std::uint64_t count = 0;
  Duration span{};
  /// Enough to count, and not yet followed by enough peace.
  bool is_flapping = false;
  /// No more than one restart or one repair would bring.
  bool are_few = false;
};

/// A switch's restart or a new cable takes a link down once or twice.
constexpr std::uint64_t kLinkDownsOfRestart = 2;

/// Link-downs with no long pause between them are one burst, which a restart of the switch may explain. A
/// link flaps if a burst is more than that, or if bursts are many.
std::optional<LinkDowns> as_host_sees_them(std::span<const Outage> outages,
                                           const model::Thresholds& thresholds) {
  LinkDowns downs;
  std::size_t first = 0;
  double in_burst = 0;
  double bursts_a_day = 0;
  const auto is_flapping = [&] {
    return in_burst >= std::max(double{kLinkDownsOfRestart + 1}, thresholds.link_downs) ||
           bursts_a_day >= thresholds.link_downs_a_day;
  };
  const auto hold = [&] { return hold_time(downs.count, outages[first].up_age - downs.last->up_age); };
  for (std::size_t index = 0; index < outages.size(); ++index) {
    const Outage& outage = outages[index];
    if (outage.link_downs == 0) continue;
    const Duration quiet = downs.last == nullptr ? Duration::max() : downs.last->up_age - outage.up_age;
    // A fault that has cleared is not brought back by one link-down.
    if (downs.last == nullptr || (is_flapping() && quiet > hold()))
      std::tie(first, downs.count, bursts_a_day) = std::tuple(index, 0, 0);
    if (quiet > model::kHoldTime) std::tie(in_burst, bursts_a_day) = std::pair(0, bursts_a_day + 1);
    const auto count = static_cast<double>(outage.link_downs);
    if (outage.interval <= 1h + model::kHoldTime) {
      in_burst += count;
    } else {
      // Nothing says that they came close together.
      bursts_a_day += (count * std::min(1.0, in_seconds(24h) / in_seconds(outage.interval))) - 1;
    }
    downs.count += outage.link_downs;
    downs.last = &outage;
  }
  if (downs.last == nullptr) return std::nullopt;
  downs.outages = outages.subspan(first);
  downs.span = outages[first].down_age + outages[first].interval - downs.last->up_age;
  downs.are_few = !is_flapping();
  downs.is_flapping =
      downs.last->up_age <= (downs.are_few ? model::kHoldTime : hold()) &&
      (is_flapping() || in_burst >= std::max(double{kLinkDownsOfRestart}, thresholds.link_downs));
  return downs;
}

std::optional<LinkDowns> link_downs_of(const Link& link, const model::Thresholds& thresholds) {
  const Duration window = link.history == nullptr ? Duration::max() : link_down_window(*link.history);
  LinkDowns downs{
      {std::ranges::find_if(link.outages, [&](const Outage& each) { return each.down_age < window; }),
       link.outages.end()}};
  if (link.is_seen_by_host && !link.is_of_range()) return as_host_sees_them(downs.outages, thresholds);
  for (const Outage& outage : downs.outages) {
    downs.count += outage.link_downs;
    if (outage.link_downs > 0) downs.last = &outage;
  }
  if (downs.last == nullptr) return std::nullopt;
  const Outage& newest = downs.outages.back();
  const auto count = static_cast<double>(downs.count);
  downs.are_few = downs.count <= (link.is_seen_by_host ? kLinkDownsOfRestart : 1);
  downs.span = link.history == nullptr ? newest.interval : std::min(window, link.history->length);
  if (link.history == nullptr) {
    if (count < thresholds.link_downs) return std::nullopt;
    downs.is_flapping =
        downs.span <= 24h || count >= thresholds.link_downs_a_day * in_seconds(downs.span) / in_seconds(24h);
  } else if (link.is_of_range()) {
    // Even one link-down may have ended a job.
    downs.is_flapping = count >= thresholds.link_downs;
  } else {
    // The last sweeps are judged as a live check would judge them.
    downs.is_flapping = is_still_flapping(downs.outages, *downs.last, thresholds) ||
                        (static_cast<double>(newest.link_downs) >= std::max(thresholds.link_downs, 1.0) &&
                         !newest.was_seen && newest.up_age < link.ends.front().latest.span);
  }
  return downs;
}

Certainty certainty_of(const Link& link, const LinkDowns& downs) {
  constexpr std::uint64_t kMoreThanReseating = 3;
  if (downs.are_few) return Certainty::one_of;
  std::uint64_t unseen = 0;
  std::uint64_t sightings = 0;
  for (const Outage& outage : downs.outages) {
    unseen += outage.link_downs - std::min<std::uint64_t>(outage.link_downs, outage.was_seen ? 1 : 0);
    sightings += outage.link_downs > 0 ? 1 : 0;
  }
  // A script that tunes an interface drops its carrier a few times, all at once.
  if (link.has_only_carrier)
    return sightings > 3 || downs.count >= 10 || link.is_of_range() ? Certainty::likely : Certainty::one_of;
  // A link that sweeps found down may have been pulled, or its host restarted. One that went down between two
  // sweeps, and more often than a reseating would make it, was not.
  return link.is_seen_by_host || unseen >= kMoreThanReseating ? Certainty::confirmed : Certainty::likely;
}

/// ", between A and B", where a few readings are all that there is to tell the time by.
std::string time_between_readings(const Link& link, const LinkDowns& downs, model::Values& values) {
  if (link.timing == Link::Timing::undated) return "";
  const Time after = downs.outages.front().down_at - downs.outages.front().interval;
  values.emplace_back("down_after", rfc3339(after));
  values.emplace_back("down_before", rfc3339(downs.last->up_at));
  return fmt::format(", between {} and {}", readable(after), readable(downs.last->up_at));
}

void observe_link_downs(const Link& link, const LinkDowns& downs, Symptom& symptom) {
  const Time last = downs.last->was_seen ? downs.last->down_at : downs.last->up_at;
  if (link.history != nullptr) {
    model::Values values{{"link_downs", downs.count}, {"interval_seconds", in_seconds(downs.span)}};
    const bool is_timed = link.timing == Link::Timing::by_sweeps;
    if (is_timed) values.emplace_back("last_down", rfc3339(last));
    const std::string when =
        is_timed ? ", last at " + readable(last) : time_between_readings(link, downs, values);
    if (link.is_seen_by_host && !downs.last->counter.empty())
      values.emplace(values.begin(), delta_key(downs.last->counter), downs.count);
    return link.ends.front().observe(symptom,
                                     fmt::format("{} went down {} in {}{}", link.name, times(downs.count),
                                                 readable(std::max<Duration>(downs.span, 1ms)), when),
                                     values);
  }
  for (const LinkEnd& end : link.ends) {
    for (const auto& [name, delta] : end.latest.increases) {
      if (!shows_link_down(name)) continue;
      end.observe(symptom,
                  fmt::format("at {}, {} increased by {} in {}", end.name, model::find_counter(name)->name(),
                              grouped(delta), readable(end.latest.span)),
                  {{delta_key(name), delta}, {"interval_seconds", in_seconds(end.latest.span)}});
    }
  }
}

void word_link_downs(const Link& link, const LinkDowns& downs, Symptom& symptom) {
  const std::string name = (link.is_seen_by_host ? "" : "The link ") + link.name;
  const std::string went_down = fmt::format("{} went down {}", name, times(downs.count));
  if (symptom.severity == Severity::info) {
    symptom.summary =
        link.timing == Link::Timing::by_sweeps
            ? fmt::format("{}, and has been stable since {}", went_down, readable(downs.outages.back().up_at))
            : fmt::format("{} in {}", went_down, readable(std::max<Duration>(downs.span, 1ms)));
    symptom.action = "Nothing, unless it happens again.";
  } else if (symptom.certainty == Certainty::one_of) {
    symptom.summary = went_down + " while it was watched: it flaps, or one end was restarted or unplugged";
    if (link.has_only_carrier) symptom.summary += ", or its settings were changed";
    symptom.action =
        link.is_of_range()
            ? "Ask whether someone handled the cable then. If not, reseat it at both ends, then replace it."
            : "Check again in a few minutes. If it has gone down again, reseat the cable at both ends, then "
              "replace it.";
  } else {
    symptom.summary = link.history == nullptr || link.is_of_range() || link.is_seen_by_host
                          ? fmt::format("{} in {}", went_down, readable(std::max<Duration>(downs.span, 1ms)))
                          : fmt::format("{} is still flapping: it went down {} in {}", name,
                                        times(downs.count), readable(downs.span));
    symptom.action = "Reseat the cable at both ends, then replace it.";
  }
}

}  // namespace

std::optional<Symptom> judge_link_downs(const Link& link, const model::Thresholds& thresholds) {
  const std::optional<LinkDowns> downs = link_downs_of(link, thresholds);
  if (!downs) return std::nullopt;
  // A change of settings drops the carrier once or twice.
  const bool may_be_settings = downs->are_few && link.has_only_carrier && !link.is_of_range();
  const bool counts = downs->is_flapping && !may_be_settings;
  const bool may_be_repair = downs->are_few || (link.is_of_range() && downs->count <= kLinkDownsOfRestart);
  Symptom symptom = symptom_of(Kind::link_flapping, may_be_repair ? Fault::few_link_downs : Fault::flapping,
                               counts ? Severity::warning : Severity::info,
                               counts ? certainty_of(link, *downs) : Certainty::one_of, link.blank);
  symptom.may_be_restart = downs->are_few && !link.is_seen_by_host;
  symptom.amount = downs->count;
  symptom.last_seen = downs->outages.back().up_at;
  if (link.is_seen_by_host && !counts && downs->last->up_age > model::kHoldTime)
    symptom.until = symptom.last_seen;
  if (link.history != nullptr && symptom.history == nullptr)
    symptom.first_seen = downs->outages.front().down_at;
  observe_link_downs(link, *downs, symptom);
  word_link_downs(link, *downs, symptom);
  return symptom;
}

}  // namespace fabscope::rules
