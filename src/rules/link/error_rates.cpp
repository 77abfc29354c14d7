// The bit error rates that a port reports: before FEC, after it, and after retransmission.
#include <cmath>

#include "rules/link/ber_limits.h"
#include "rules/link/physical.h"

namespace fabscope::rules {
namespace {

/// A link cannot stay up with more.
constexpr double kMaxPossibleRate = 0.1;

bool is_possible_rate(const std::optional<double>& rate) {
  return !rate || (*rate >= 0 && *rate <= kMaxPossibleRate);
}

BerLimits limits_for(const PhysicalPort& port, const model::Thresholds& thresholds) {
  const BerLimits stated = port.is_ethernet
                               ? BerLimits::of_ethernet(port.bits_per_second, port.rate.lanes, port.fec)
                               : BerLimits::of(port.rate, port.fec, port.medium, port.nanometers);
  const double factor = thresholds.ber_limit_factor;
  return {factor * stated.raw, factor * stated.effective, factor * stated.symbol};
}

/// One of a port's three rates.
class ReportedRate {
 public:
  ReportedRate(const PhysicalPort& port, std::string_view name, std::optional<double> rate,
               std::optional<std::uint64_t> count, double limit)
      : port_(port), name_(name), rate_(rate.value_or(0)), count_(count.value_or(0)), limit_(limit) {}

  [[nodiscard]] double rate() const { return rate_; }
  [[nodiscard]] double share() const { return rate_ / limit_; }
  [[nodiscard]] double per_second() const {
    return rate_ * static_cast<double>(port_.bits_per_second.value_or(kUsualBitsPerSecond));
  }

  /// The share of the limit that chance cannot explain: the count less two standard deviations, over a time
  /// of at least five minutes, since a link counts errors as it trains.
  [[nodiscard]] double proven_share(const model::Thresholds& thresholds) const {
    constexpr Duration kShortestWatch = 5min;
    const std::optional<Duration>& since_clear = port_.read.rates.since_clear;
    if (rate_ == 0 || (!since_clear && count_ == 0)) return share();
    const auto count = static_cast<double>(count_);
    // mlxlink gives tenths of a minute.
    const double seconds =
        since_clear ? in_seconds(std::max<Duration>(*since_clear, 3s)) : count / per_second();
    const double errors = count_ > 0 ? count : per_second() * seconds;
    if (errors < thresholds.least_errors) return 0;
    return share() * std::max(1 - (2 / std::sqrt(errors)), 0.0) *
           std::min(seconds / in_seconds(kShortestWatch), 1.0);
  }

  /// `verdict` follows the rate, and the limit follows that.
  [[nodiscard]] PhysicalSign sign(PhysicalSign::Grade grade, double weight, std::string_view verdict) const {
    const std::optional<Duration>& since_clear = port_.read.rates.since_clear;
    const std::string key = fmt::format("{}_bit_error_rate", name_);
    PhysicalSign sign{
        grade,
        fmt::format("has {} {} bit error rate of {:.1e}{}{}, {} {:.2g}", name_ == "effective" ? "an" : "a",
                    name_, rate_, count_ > 0 ? " from " + counted(count_, "error") : "",
                    since_clear ? " in " + readable(*since_clear) : "", verdict, limit_),
        {{key, rate_}, {key + "_limit", limit_}},
        weight,
        Kind::link_errors,
        kCleanOrReplace};
    if (count_ > 0) sign.values.emplace_back(fmt::format("{}_errors", name_), count_);
    if (since_clear) sign.values.emplace_back("since_clear_seconds", in_seconds(*since_clear));
    return sign;
  }

 private:
  static constexpr std::uint64_t kUsualBitsPerSecond = 400'000'000'000;

  const PhysicalPort& port_;
  std::string_view name_;
  double rate_;
  std::uint64_t count_;
  double limit_;
};

/// True if the rate is more than normal. `loses_packets` is false where the link sends the block again.
bool judge_uncorrected(const ReportedRate& errors, bool loses_packets, const model::Thresholds& thresholds,
                       PhysicalSigns& signs) {
  using enum PhysicalSign::Grade;
  constexpr double kWeightOfRetransmission = 0.01;
  const double share = errors.proven_share(thresholds);
  if (share > 1) {
    const bool is_flood = loses_packets && errors.rate() > thresholds.critical_bit_error_rate;
    signs.push_back(errors.sign(is_flood ? critical : warning,
                                errors.per_second() * (loses_packets ? 1 : kWeightOfRetransmission),
                                "past the limit of"));
  } else if (share > BerLimits::kNormalShare) {
    signs.push_back(errors.sign(wear, share, "against a limit of"));
  } else if (errors.share() > 1) {
    signs.push_back(errors.sign(detail, 0, "too few errors to judge by the limit of"));
  }
  return share > BerLimits::kNormalShare;
}

/// Errors that FEC corrects hurt no work, so they are a fault only where it is about to be overwhelmed.
void judge_corrected(const PhysicalPort& port, const ReportedRate& raw, bool lets_errors_through,
                     const model::Thresholds& thresholds, PhysicalSigns& signs) {
  // Healthy lanes stay well under this, however much their standard allows.
  constexpr double kHighRawRate = 1e-5;
  // So that a link that loses anything comes first.
  constexpr double kWeightOfCorrectedError = 1e-12;
  const double share = raw.proven_share(thresholds);
  const bool is_weak_code = port.fec.code == model::FecMode::Code::fire_code;
  const bool is_high =
      raw.rate() > (is_weak_code ? correctable_rate(port.fec.code) : thresholds.raw_bit_error_rate);
  const std::string_view verdict = raw.share() > 1 ? "past the limit of" : "against a limit of";
  if (share > 1 && (is_high || lets_errors_through)) {
    signs.push_back(
        raw.sign(PhysicalSign::Grade::warning, raw.per_second() * kWeightOfCorrectedError, verdict));
  } else if (share > BerLimits::kWarningShare ||
             (share > 0 && raw.rate() > kHighRawRate * thresholds.ber_limit_factor)) {
    signs.push_back(raw.sign(PhysicalSign::Grade::wear, share / (1 + share), verdict));
  }
}

}  // namespace

void judge_error_rates(const PhysicalPort& port, const model::Thresholds& thresholds, PhysicalSigns& signs) {
  const model::BitErrorRates& rates = port.read.rates;
  // A port without a link counts noise.
  if (rates.empty() || port.is_down()) return;
  for (const std::optional<double>& rate : {rates.raw, rates.effective, rates.symbol}) {
    if (is_possible_rate(rate)) continue;
    signs.push_back(
        {PhysicalSign::Grade::impossible,
         fmt::format("reports a bit error rate of {:.2g}, which cannot be true", rate.value_or(0))});
    return;
  }
  const BerLimits limits = limits_for(port, thresholds);
  const ReportedRate raw(port, "raw", rates.raw, std::nullopt, limits.raw);
  const bool has_symbol_errors = judge_uncorrected(
      {port, "symbol", rates.symbol, rates.symbol_errors, limits.symbol}, true, thresholds, signs);
  const bool has_effective_errors =
      judge_uncorrected({port, "effective", rates.effective, rates.effective_errors, limits.effective},
                        !port.fec.retransmits, thresholds, signs);
  const bool lacks_fec = port.fec.code == model::FecMode::Code::none && limits.raw <= limits.effective;
  if (!lacks_fec) {
    judge_corrected(port, raw, has_symbol_errors || has_effective_errors, thresholds, signs);
  } else if (!rates.effective && !rates.symbol) {
    judge_uncorrected(raw, true, thresholds, signs);
  }
}

}  // namespace fabscope::rules
