// One total from the narrow and the 64-bit form of an error counter.
#pragma once

#include <cstdint>
#include <optional>

namespace fabscope::mgmt {

/// Neither form is enough. The narrow one sticks at its maximum, a ConnectX-7 leaves some of the wide ones at
/// 0, and each can be cleared alone.
///
/// The total is the larger form whenever that shows the true delta, so that other runs of fabscope agree with
/// it. Otherwise it carries on from the last total.
class DualCounter {
 public:
  struct Reading {
    std::uint64_t narrow = 0;
    bool is_narrow_saturated = false;
    std::optional<std::uint64_t> wide;  ///< nothing if its value was refused
  };

  void take(const Reading& now);

  [[nodiscard]] std::uint64_t total() const { return total_; }
  /// Whether new errors would go unseen.
  [[nodiscard]] bool is_saturated() const {
    return last_ && last_->is_narrow_saturated && !(last_->wide && has_wide_counted_);
  }

 private:
  std::optional<Reading> last_;
  std::uint64_t total_ = 0;
  bool has_wide_counted_ = false;
};

}  // namespace fabscope::mgmt
