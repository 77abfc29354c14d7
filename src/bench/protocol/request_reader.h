// What a client sends first: qperf's request and, from a fabscope, the frame that holds its plan.
#pragma once

#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "wire/qperf.h"

namespace fabscope::bench {

/// Takes the bytes in pieces of any size, and never waits.
class RequestReader {
 public:
  /// A plan of this version takes under 1 KiB.
  static constexpr std::size_t kMaxPlanSize = 16 << 10;

  enum class Progress : std::uint8_t {
    partial,
    /// The client is a fabscope, and sends its plan once its offer has been accepted.
    offered,
    complete
  };

  /// The most that `take` may be given next. Zero once it is complete.
  [[nodiscard]] std::size_t wanted() const { return awaited_ - bytes_.size(); }
  /// An error is for the client, and ends the reading.
  Result<Progress> take(Bytes piece);

  /// What has not come yet reads as zeros.
  [[nodiscard]] wire::qperf::Request request() const;
  /// Empty for stock qperf.
  [[nodiscard]] Bytes plan_frame() const { return after(bytes_, wire::qperf::Request::kSize); }

 private:
  std::vector<std::uint8_t> bytes_;
  std::size_t awaited_ = wire::qperf::Request::kSize;
};

}  // namespace fabscope::bench
