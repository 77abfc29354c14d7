// Works out how many congestion marks the CNPs of a flow may stand for.
#pragma once

#include <cstdint>

#include "base/time.h"

namespace fabscope::packets {

/// After a CNP, a receiver answers no mark of that flow for a while. So a tap beside the sender sees few CNPs
/// even if every packet is marked, and they must be set against the packets that could have drawn one.
class CnpPacing {
 public:
  /// `requests` is how many the flow has had so far.
  void add(Time now, std::uint64_t requests) {
    const Duration interval = elapsed(last_, now);
    if (cnps_++ > 0) {
      if (interval < kSilence * 3 / 4) ++sooner_;
      if (requests > requests_) {
        const double silent_share = interval > kSilence ? in_seconds(kSilence) / in_seconds(interval) : 1;
        passed_over_ += static_cast<double>(requests - requests_ - 1) * silent_share;
      }
    }
    last_ = now;
    requests_ = requests;
  }

  /// Zero if the receiver evidently keeps no such silence.
  [[nodiscard]] std::uint64_t requests_passed_over() const {
    constexpr std::uint64_t kCnpsPerOddOne = 10;
    return sooner_ * kCnpsPerOddOne > cnps_ ? 0 : static_cast<std::uint64_t>(passed_over_);
  }

 private:
  /// The default of ConnectX's min_time_between_cnps.
  static constexpr Duration kSilence = 4us;

  Time last_;
  std::uint64_t requests_ = 0;
  std::uint64_t cnps_ = 0;
  std::uint64_t sooner_ = 0;
  double passed_over_ = 0;
};

}  // namespace fabscope::packets
