// How bad a count of physical errors is.
#pragma once

#include "evidence/finding.h"

namespace fabscope::diagnose {

/// The counters that a damaged signal raises at the port that receives it. PortRcvRemotePhysicalErrors is not
/// one: it counts packets that were damaged on an earlier cable.
inline constexpr std::array kPhysicalErrors{
    evidence::Counter::symbol_errors,        evidence::Counter::rcv_errors,
    evidence::Counter::link_recoveries,      evidence::Counter::link_integrity_errors,
    evidence::Counter::buffer_overruns,      evidence::Counter::fec_uncorrectable,
    evidence::Counter::uncorrectable_errors, evidence::Counter::config_errors,
};

struct BitErrors {
  /// `errors` in `span`, on a link of that speed.
  BitErrors(std::uint64_t errors, Duration span, std::optional<std::uint64_t> bits_per_second,
            const evidence::Thresholds& thresholds);

  double per_second = 0;
  /// A lower bound, since each error is taken for one bit. Nothing if the link's speed is not known.
  std::optional<double> rate;
  evidence::Severity severity = evidence::Severity::info;
  /// "8.00 a second, a bit error rate of at least 4e-11"
  std::string text;
  evidence::Values values;
};

}  // namespace fabscope::diagnose
