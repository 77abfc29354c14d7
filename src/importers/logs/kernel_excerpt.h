// The part of the kernel's log that may leave a host in its snapshot.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "importers/logs/matcher.h"

namespace fabscope::importers::logs {

/// Keeps the newest of the kernel's own messages about RDMA adapters, PCIe and GPUs.
class KernelExcerpt {
 public:
  static constexpr std::size_t kMaxLines = 200;
  static constexpr std::size_t kMaxLineBytes = 400;

  /// `origin` is when the kernel's clock read zero. No line is dated after `now`.
  KernelExcerpt(Time origin, Time now) : origin_(origin), now_(now) {}

  /// What one read of /dev/kmsg gives: "6,812,5140900,-;text", and perhaps further lines.
  void add(std::string_view record);
  /// Oldest first, as `dmesg --time-format iso` prints them.
  [[nodiscard]] std::vector<std::string> lines() const { return {lines_.begin(), lines_.end()}; }

 private:
  [[nodiscard]] bool is_wanted(std::string_view text);

  Time origin_;
  Time now_;
  Matcher matcher_;
  std::deque<std::string> lines_;
};

}  // namespace fabscope::importers::logs
