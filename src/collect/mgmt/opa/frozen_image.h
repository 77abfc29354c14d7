// A lease on one of the PA's images, which keeps the manager from reusing its memory.
#pragma once

#include <csignal>

#include "collect/mgmt/sa/administrator.h"

namespace fabscope::mgmt {

/// Released when it goes out of scope, also after Ctrl-C. Signals that would end the process without that,
/// such as SIGHUP and SIGPIPE, are held back until then.
class FrozenImage {
 public:
  FrozenImage(const Administrator& pa, wire::ImageId image);
  FrozenImage(const FrozenImage&) = delete;
  FrozenImage& operator=(const FrozenImage&) = delete;
  ~FrozenImage();

  /// What the PA said to the freeze.
  [[nodiscard]] const Reply& reply() const { return reply_; }
  /// What to ask for the image by. Nothing if it is not frozen.
  [[nodiscard]] std::optional<std::uint64_t> number() const { return number_; }

  /// Any request for the image also renews the lease. One that has expired gives `kNoImage`.
  [[nodiscard]] Reply renew() const;
  /// Moves the lease to another image. While other clients hold every remaining slot, the PA grants this
  /// with a number that cannot be released: releasing and freezing anew is safer.
  Reply move_to(wire::ImageId image);
  void release();

 private:
  Administrator pa_;
  sigset_t mask_before_{};
  Reply reply_;
  std::optional<std::uint64_t> number_;
};

}  // namespace fabscope::mgmt
