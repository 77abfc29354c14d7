// A file descriptor of any kind, closed by its owner.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <utility>

#include "base/time.h"

namespace fabscope::capture {

class Descriptor {
 public:
  /// A negative number, as from a call that failed, gives one that is false.
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// The events that came, errors included; none after `limit` or a signal.
inline int wait_for(int descriptor, short events, std::chrono::milliseconds limit) {
  pollfd request{descriptor, events, 0};
  return ::poll(&request, 1, static_cast<int>(limit.count())) > 0 ? request.revents : 0;
}

}  // namespace fabscope::capture
