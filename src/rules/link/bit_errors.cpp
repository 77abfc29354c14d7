#include "rules/link/bit_errors.h"

#include <fmt/core.h>

#include "base/text/units.h"

namespace fabscope::rules {
namespace {

constexpr Duration kLongestWatch = 125min;

double bits_in(Duration span, std::uint64_t bits_per_second) {
  return in_seconds(std::max<Duration>(span, 1ms)) * static_cast<double>(bits_per_second);
}

/// The longer the watch, the lower the rate that it can vouch for. A count that has used up what a longer
/// watch allows need not wait for its end.
double errors_allowed(Duration span, std::uint64_t bits_per_second, const LinkType& link,
                      const model::Thresholds& thresholds) {
  // NVIDIA gives the longer watches' limits as counts at this rate.
  constexpr std::uint64_t kNdr = 400'000'000'000;
  const std::array<std::pair<Duration, double>, 2> watches{
      {{12min, thresholds.bit_error_rate_12_minutes},
       {kLongestWatch, thresholds.bit_error_rate_125_minutes}}};
  double allowed = thresholds.bit_error_rate * bits_in(span, bits_per_second);
  for (const auto& [watch, stated] : watches) {
    const double limit = std::max(stated, link.strictest_share * thresholds.bit_error_rate);
    allowed = span >= watch ? limit * bits_in(span, bits_per_second)
                            : std::min(allowed, limit * bits_in(watch, std::max(bits_per_second, kNdr)));
  }
  return allowed;
}

}  // namespace

void ErrorCounts::add(std::string_view counter, std::uint64_t increase) {
  const model::Role role = model::role_of(counter);
  std::uint64_t* sort = &errors;
  if (role == model::Role::link_recoveries) sort = &recoveries;
  if (role == model::Role::uncorrectable_blocks) sort = &uncorrectable_blocks;
  *sort = std::max(*sort, increase);
}

LinkType LinkType::of(const model::LinkRate& rate) {
  const auto is_any_of = [&](std::initializer_list<std::string_view> speeds) {
    return std::ranges::count(speeds, rate.speed) > 0;
  };
  LinkType link{.bits_per_second = rate.bits_per_second(), .retransmits = is_any_of({"HDR", "NDR", "XDR"})};
  if (is_any_of({"SDR", "DDR", "QDR", "FDR10", "FDR"})) link.strictest_share = 1;
  if (rate.speed == "EDR") link.strictest_share = 0.1;
  return link;
}

LinkType LinkType::of_ethernet(std::optional<std::uint64_t> bits_per_second) {
  return {.bits_per_second = bits_per_second,
          .strictest_share = bits_per_second < 200'000'000'000U ? 0.1 : 0};
}

BitErrors::BitErrors(const ErrorCounts& counts, Duration span, const LinkType& link,
                     const model::Thresholds& thresholds) {
  using model::Severity;
  // ibdiagnet's manual wants a watch of so long for the effective bit error rate.
  constexpr Duration kShortestWatchOfBlocks = 5min;
  const auto errors =
      static_cast<double>(std::max(counts.errors, link.retransmits ? 0 : counts.uncorrectable_blocks));
  const auto blocks = static_cast<double>(link.retransmits ? counts.uncorrectable_blocks : 0);
  per_second = (errors > 0 ? errors : static_cast<double>(counts.largest())) /
               in_seconds(std::max<Duration>(span, 1ms));
  text = per_second >= 1 ? fmt::format("{:.0f} a second", per_second)
                         : fmt::format("{:.2g} a second", per_second);
  values = {{"interval_seconds", in_seconds(span)}, {"errors_per_second", per_second}};
  if (link.bits_per_second && errors > 0) {
    rate = errors / bits_in(span, *link.bits_per_second);
    text += fmt::format(", a bit error rate of at least {:.1e}", *rate);
    values.emplace_back("bit_error_rate", *rate);
  }
  if (errors > 0 && errors >= thresholds.least_errors &&
      (!link.bits_per_second || errors > errors_allowed(span, *link.bits_per_second, link, thresholds)))
    severity = rate > thresholds.critical_bit_error_rate ? Severity::critical : Severity::warning;
  if (severity != Severity::info) return;

  const double watches = std::max(in_seconds(span) / in_seconds(kLongestWatch), 1.0);
  if (counts.recoveries > 0 &&
      static_cast<double>(counts.recoveries) >= thresholds.link_recoveries * watches) {
    severity = Severity::warning;
    text = fmt::format("{} of the link in {}", counted(counts.recoveries, "retraining"), readable(span));
  } else if (link.bits_per_second &&
             blocks > thresholds.effective_bit_error_rate *
                          bits_in(std::max(span, kShortestWatchOfBlocks), *link.bits_per_second)) {
    severity = Severity::warning;
    const double effective = blocks / bits_in(span, *link.bits_per_second);
    text = fmt::format("blocks that cannot be corrected, an effective bit error rate of at least {:.1e}",
                       effective);
    values.emplace_back("effective_bit_error_rate", effective);
  }
}

}  // namespace fabscope::rules
