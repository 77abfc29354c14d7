#include "rules/link/totals.h"

#include "base/text/units.h"
#include "rules/link/wear.h"

namespace fabscope::rules {
namespace {

/// Errors follow the load and the heat, and so may pause for hours.
constexpr Duration kProofOfRepair = 12h;

Duration counting_time(const EndTotals& end) {
  // A link counts some errors as it trains, which must not look like a rate just after a boot.
  return std::max<Duration>(end.uptime.value_or(kAssumedUptime), 1h);
}

std::string days_or_less(Duration time) {
  return time < 48h ? readable(time) : three_digits(in_seconds(time) / in_seconds(24h)) + " days";
}

std::string in_uptime(const EndTotals& end) {
  return end.uptime ? "in " + days_or_less(*end.uptime) : "in an unknown time, taken as a year";
}

/// Whether the watch would have shown many events, had they gone on as often as `count` says.
bool would_have_shown(const LinkTotals& link, const EndTotals& end, std::uint64_t count, double enough) {
  return link.watched >= 1h &&
         static_cast<double>(count) * in_seconds(link.watched) >= enough * in_seconds(counting_time(end));
}

/// The physical errors of one end, as a rate.
struct TotalErrors {
  TotalErrors(const LinkTotals& link, const EndTotals& at, double limit_factor)
      : end(&at), limit(at.limits.symbol * limit_factor) {
    constexpr double kWeightOfLostPacket = 100;
    constexpr double kEnoughToShow = 20;
    bool is_blind = false;
    for (const auto& [counter, value, is_saturated] : at.errors) {
      if (counter->role != Role::physical_errors) continue;
      count = std::max(count, value);
      is_blind = is_blind || is_saturated;
      // A saturated count of symbols cannot rank cables, and the packets that they damaged can.
      weight += static_cast<double>(value) *
                (counter->key.find("symbol") == counter->key.npos ? kWeightOfLostPacket : 1);
    }
    const double seconds = in_seconds(counting_time(at));
    weight /= seconds;
    has_paused = !is_blind && would_have_shown(link, at, count, kEnoughToShow);
    if (link.bits_per_second > 0U && (!has_paused || link.watched < kProofOfRepair))
      rate = static_cast<double>(count) / (seconds * static_cast<double>(link.bits_per_second.value_or(1)));
  }

  [[nodiscard]] double share_of_limit() const { return rate / limit; }

  void observe(Symptom& symptom) const {
    std::vector<std::string> parts;
    model::Values values;
    for (const auto& [counter, value, is_saturated] : end->errors) {
      if (value == 0) continue;
      parts.push_back(
          fmt::format("{} {}{}", counter->name(), grouped(value), is_saturated ? " (saturated)" : ""));
      values.emplace_back(counter->key, value);
    }
    if (end->uptime) values.emplace_back("uptime_seconds", in_seconds(*end->uptime));
    values.emplace_back("bit_error_rate", rate);
    values.emplace_back("bit_error_rate_limit", limit);
    add_observation(
        symptom, end->blank,
        fmt::format("{} has counted {} {}: a bit error rate of at least {:.1e}, against a limit of {:.0e}",
                    end->name, listed(parts, parts.size()), in_uptime(*end), rate, limit),
        values);
  }

  const EndTotals* end;
  double limit;
  std::uint64_t count = 0;
  /// A lower bound: each error is taken for one bit, and the counters may have been cleared.
  double rate = 0;
  double weight = 0;
  /// A watch has shown that they no longer come at that rate.
  bool has_paused = false;
};

/// The link-downs of one end that no reboot explains.
struct ExcessLinkDowns {
  ExcessLinkDowns(const LinkTotals& link, const EndTotals& at) : end(&at) {
    if (!has_excess(at.link_downs)) return;
    total = at.link_downs.value_or(total);
    const std::uint64_t beyond = total.count - total.usual;
    if (would_have_shown(link, at, beyond, kMinExcessLinkDowns)) return;
    excess = beyond;
    per_day = static_cast<double>(excess) * in_seconds(24h) /
              in_seconds(std::max<Duration>(counting_time(at), 24h));
  }

  void observe(Symptom& symptom) const {
    model::Values values{{"link_downs", total.count}, {"usual_link_downs", total.usual}};
    if (end->uptime) values.emplace_back("uptime_seconds", in_seconds(*end->uptime));
    add_observation(
        symptom, end->blank,
        fmt::format("{} has counted {} {}{}", end->name, counted(total.count, "link-down"), in_uptime(*end),
                    total.others.empty()
                        ? ""
                        : fmt::format(", against {} on {}", grouped(total.usual), total.others)),
        values);
  }

  const EndTotals* end;
  LinkDownTotal total;
  std::uint64_t excess = 0;
  double per_day = 0;
};

/// The time for which the other end shows that the link has stayed up, if that end started later. One that
/// should have counted the same link-downs has been cleared.
Duration time_without_link_downs(const LinkTotals& link, const EndTotals& counting) {
  for (const EndTotals& end : link.ends) {
    if (end.link_downs && end.link_downs->count == 0 && end.uptime < counting.uptime)
      return end.uptime.value_or(Duration());
  }
  return {};
}

Symptom convict_by_errors(const LinkTotals& link, const TotalErrors& errors, const ExcessLinkDowns& downs,
                          const model::Thresholds& thresholds) {
  const bool is_critical =
      errors.rate > thresholds.critical_bit_error_rate || downs.per_day >= thresholds.link_downs_a_day;
  Symptom symptom =
      symptom_of(Kind::link_errors, Fault::lifetime_errors,
                 is_critical ? Severity::critical : Severity::warning, Certainty::likely, link.blank);
  symptom.weight = errors.weight;
  symptom.may_have_ended = !errors.end->uptime || errors.has_paused;
  symptom.summary = fmt::format(
      "{} is past its error limit: a bit error rate of at least {:.1e} {}, where {:.0e} is allowed{}",
      link.name, errors.rate, in_uptime(*errors.end), errors.limit,
      downs.excess > 0 ? "; it also went down " + times(downs.excess) : "");
  if (errors.has_paused) symptom.summary += "; none came in the last " + readable(link.watched);
  symptom.action = fmt::format(
      "Reseat and clean the cable at both ends, then replace it. If the errors stay with {}, it is the port. "
      "Reset its counters after the repair, and not before.",
      errors.end->name);
  return symptom;
}

Symptom convict_by_link_downs(const LinkTotals& link, const ExcessLinkDowns& downs) {
  const Duration stable = time_without_link_downs(link, *downs.end);
  // It has then been well for longer than it can have flapped.
  const bool has_stopped = 2 * stable > counting_time(*downs.end);
  // With no time to make them a rate, and no rail to rule out reloads of the driver, they prove too little.
  const bool is_telling = downs.end->uptime || downs.total.are_others_rails;
  const bool is_fault = is_telling && !has_stopped && 7 * downs.per_day >= 1;
  if (!is_fault) return wear_of(link.name, has_stopped ? 0 : 7 * downs.per_day, link.blank);
  Symptom symptom = symptom_of(Kind::link_flapping, Fault::lifetime_link_downs, Severity::warning,
                               Certainty::likely, link.blank);
  symptom.weight = downs.per_day / in_seconds(24h);
  symptom.may_have_ended = stable > Duration::zero() || !downs.end->uptime;
  symptom.summary =
      fmt::format("{} went down {} more than reboots explain, {}{}", link.name, times(downs.excess),
                  in_uptime(*downs.end),
                  stable > Duration::zero() ? ", though not in the last " + days_or_less(stable) : "");
  symptom.action =
      fmt::format("{}eseat the cable at both ends, then replace it. Reset its counters after the repair.",
                  symptom.may_have_ended ? "Unless it has been repaired since, r" : "R");
  return symptom;
}

}  // namespace

bool has_excess(const std::optional<LinkDownTotal>& downs) {
  return downs && downs->count > downs->usual &&
         downs->count - downs->usual >= std::max(kMinExcessLinkDowns, downs->usual / 2);
}

std::optional<Symptom> judge_totals(const LinkTotals& link, const model::Thresholds& thresholds) {
  std::vector<TotalErrors> errors;
  std::vector<ExcessLinkDowns> downs;
  for (const EndTotals& end : link.ends) {
    errors.emplace_back(link, end, thresholds.ber_limit_factor);
    downs.emplace_back(link, end);
  }
  std::ranges::stable_sort(errors, std::greater(), &TotalErrors::share_of_limit);
  std::ranges::stable_sort(downs, std::greater(), &ExcessLinkDowns::per_day);
  const double share = errors.front().share_of_limit();

  Symptom symptom;
  if (share > 1 && static_cast<double>(errors.front().count) >= thresholds.least_errors) {
    symptom = convict_by_errors(link, errors.front(), downs.front(), thresholds);
  } else if (downs.front().excess > 0) {
    symptom = convict_by_link_downs(link, downs.front());
    if (symptom.kind == Kind::link_wear) symptom.weight = std::max(symptom.weight, share);
  } else if (share > BerLimits::kNormalShare) {
    symptom = wear_of(link.name, share, link.blank);
  } else {
    return std::nullopt;
  }
  for (const TotalErrors& each : errors) {
    if (each.rate > 0) each.observe(symptom);
  }
  for (const ExcessLinkDowns& each : downs) {
    if (each.excess > 0) each.observe(symptom);
  }
  return symptom;
}

}  // namespace fabscope::rules
